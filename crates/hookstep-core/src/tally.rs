//! Counts of attempts by hour, outcome and duration, from which charts are drawn without reading the attempts.

use crate::time::Timestamp;
use std::time::Duration;

pub const HOUR: Duration = Duration::from_secs(60 * 60);
/// The present hour and those before it that a chart shows.
pub const HOURS: usize = 24;
/// Each bin of durations is 19% wider than the one before.
const BINS_PER_DOUBLING: f64 = 4.0;

/// A kind of attempt.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Bin {
    pub hour: Timestamp,
    pub succeeded: bool,
    pub duration_class: u32,
}

impl Bin {
    pub fn of(started_at: Timestamp, succeeded: bool, duration_ms: u32) -> Self {
        let duration_class = ((f64::from(duration_ms) + 1.0).log2() * BINS_PER_DOUBLING).round() as u32;
        Self { hour: hour_of(started_at), succeeded, duration_class }
    }
}

fn hour_of(time: Timestamp) -> Timestamp {
    Timestamp::from_micros(time.micros() - time.micros().rem_euclid(HOUR.as_micros() as i64))
}

/// The first hour that a chart drawn at `now` shows.
pub fn first_hour(now: Timestamp) -> Timestamp {
    hour_of(now) - HOUR * (HOURS as u32 - 1)
}

/// The attempts of some period.
#[derive(Clone, Debug, Default)]
pub struct Tally {
    pub succeeded: u64,
    pub failed: u64,
    by_duration: std::collections::BTreeMap<u32, u64>,
}

impl Tally {
    fn add(&mut self, bin: Bin, count: u64) {
        *(if bin.succeeded { &mut self.succeeded } else { &mut self.failed }) += count;
        *self.by_duration.entry(bin.duration_class).or_default() += count;
    }

    pub fn attempts(&self) -> u64 {
        self.succeeded + self.failed
    }

    /// The duration that `percent` of the attempts stayed within, to about a tenth. `None` if there were none.
    pub fn percentile_ms(&self, percent: u64) -> Option<u32> {
        let (rank, mut seen) = ((self.attempts() * percent).div_ceil(100), 0);
        let (&class, _) = self.by_duration.iter().find(|&(_, count)| {
            seen += count;
            seen >= rank
        })?;
        Some(((f64::from(class) / BINS_PER_DOUBLING).exp2() - 1.0).round() as u32)
    }
}

/// One webhook's last day.
#[derive(Clone, Debug)]
pub struct Day {
    pub first_hour: Timestamp,
    /// Oldest first.
    pub hours: [Tally; HOURS],
    pub total: Tally,
}

impl Day {
    pub fn ending(now: Timestamp) -> Self {
        Self { first_hour: first_hour(now), hours: Default::default(), total: Tally::default() }
    }

    /// Ignores an hour outside the day.
    pub fn add(&mut self, bin: Bin, count: u64) {
        let index = (bin.hour.since(self.first_hour).as_secs() / HOUR.as_secs()) as usize;
        if let Some(hour) = self.hours.get_mut(index).filter(|_| bin.hour >= self.first_hour) {
            hour.add(bin, count);
            self.total.add(bin, count);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_day_counts_its_own_hours_and_finds_percentiles_within_a_tenth() {
        let now: Timestamp = "2026-10-05T10:30:00Z".parse().unwrap();
        let mut day = Day::ending(now);
        day.add(Bin::of(now, true, 40), 98);
        day.add(Bin::of(now - HOUR * 23, false, 10_000), 2);
        day.add(Bin::of(now - HOUR * 24, false, 1), 1000);

        assert_eq!((day.hours[23].succeeded, day.hours[0].failed, day.total.attempts()), (98, 2, 100));
        assert!((36..=44).contains(&day.total.percentile_ms(50).unwrap()));
        assert!((9000..=11_000).contains(&day.total.percentile_ms(99).unwrap()));
        assert_eq!(day.hours[1].percentile_ms(50), None);
    }
}

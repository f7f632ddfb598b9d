//! Counts of attempts by time, outcome and answer time, from which charts are drawn without reading the attempts.

use crate::time::Timestamp;
use serde::Deserialize;
use std::{collections::BTreeMap, time::Duration};

/// The middle of a class is within 2.2% of every answer time in it.
const CLASSES_PER_DOUBLING: f64 = 16.0;
/// A lower class has no answer time: 0 is for attempts that got no answer, and format 1 timed those with the rest.
const FIRST_TIMED_CLASS: u32 = 1000;

/// How far back a chart reaches.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Span {
    Hour,
    Day,
    Week,
}

impl Span {
    pub const ALL: [Self; 3] = [Self::Hour, Self::Day, Self::Week];

    /// What one bar covers.
    pub fn step(self) -> Duration {
        match self {
            Self::Hour => Duration::from_mins(2),
            Self::Day => Duration::from_hours(1),
            Self::Week => Duration::from_hours(6),
        }
    }

    /// The present one among them.
    fn steps(self) -> u32 {
        match self {
            Self::Hour => 30,
            Self::Day => 24,
            Self::Week => 28,
        }
    }

    /// Where the step that holds this time begins.
    pub fn step_of(self, time: Timestamp) -> Timestamp {
        Timestamp::from_micros(time.micros() - time.micros().rem_euclid(self.step().as_micros() as i64))
    }

    /// Where a chart that is drawn at `now` begins.
    pub fn start(self, now: Timestamp) -> Timestamp {
        self.step_of(now) - self.step() * (self.steps() - 1)
    }
}

/// A kind of attempt.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Bin {
    pub start: Timestamp,
    pub succeeded: bool,
    pub duration_class: u32,
}

impl Bin {
    /// `answer_ms` is `None` if no answer came.
    pub fn of(started_at: Timestamp, succeeded: bool, answer_ms: Option<u32>) -> Self {
        let class = |ms| FIRST_TIMED_CLASS + ((f64::from(ms) + 1.0).log2() * CLASSES_PER_DOUBLING).round() as u32;
        Self { start: Span::Hour.step_of(started_at), succeeded, duration_class: answer_ms.map_or(0, class) }
    }
}

/// The attempts of some period.
#[derive(Clone, Debug, Default)]
pub struct Tally {
    pub succeeded: u64,
    pub failed: u64,
    answers: BTreeMap<u32, u64>,
}

impl Tally {
    fn add(&mut self, bin: Bin, count: u64) {
        *(if bin.succeeded { &mut self.succeeded } else { &mut self.failed }) += count;
        if let Some(class) = bin.duration_class.checked_sub(FIRST_TIMED_CLASS) {
            *self.answers.entry(class).or_default() += count;
        }
    }

    pub fn attempts(&self) -> u64 {
        self.succeeded + self.failed
    }

    /// The time within which `percent` of the answers came, to 5%. `None` if there were none.
    pub fn percentile_ms(&self, percent: u64) -> Option<u32> {
        let (rank, mut seen) = ((self.answers.values().sum::<u64>() * percent).div_ceil(100), 0);
        let (&class, _) = self.answers.iter().find(|&(_, count)| {
            seen += count;
            seen >= rank
        })?;
        Some(((f64::from(class) / CLASSES_PER_DOUBLING).exp2() - 1.0).round() as u32)
    }
}

/// One webhook's last hour, day or week.
#[derive(Clone, Debug)]
pub struct History {
    pub span: Span,
    pub start: Timestamp,
    /// Oldest first.
    pub steps: Vec<Tally>,
    pub total: Tally,
}

impl History {
    pub fn ending(now: Timestamp, span: Span) -> Self {
        let steps = vec![Tally::default(); span.steps() as usize];
        Self { span, start: span.start(now), steps, total: Tally::default() }
    }

    /// Ignores a bin outside the span.
    pub fn add(&mut self, bin: Bin, count: u64) {
        let index = (bin.start.since(self.start).as_secs() / self.span.step().as_secs()) as usize;
        if let Some(step) = self.steps.get_mut(index).filter(|_| bin.start >= self.start) {
            step.add(bin, count);
            self.total.add(bin, count);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const NOW: Timestamp = Timestamp::from_micros(1_800_000_000_000_000);

    #[test]
    fn each_span_counts_its_own_steps() {
        for span in Span::ALL {
            let mut history = History::ending(NOW, span);
            history.add(Bin::of(NOW, true, Some(40)), 98);
            history.add(Bin::of(history.start, false, None), 2);
            history.add(Bin::of(history.start.previous(), false, None), 1000);

            let (first, last) = (&history.steps[0], history.steps.last().unwrap());
            assert_eq!((last.succeeded, first.failed, history.total.attempts()), (98, 2, 100));
        }
    }

    #[test]
    fn only_answers_have_an_answer_time() {
        let mut tally = Tally::default();
        tally.add(Bin::of(NOW, false, None), 8);
        assert_eq!(tally.percentile_ms(50), None);

        tally.add(Bin::of(NOW, true, Some(255)), 4);
        assert_eq!([50, 99].map(|percent| tally.percentile_ms(percent)), [Some(255); 2]);
    }

    #[test]
    fn every_answer_time_up_to_two_minutes_is_estimated_within_five_percent() {
        for ms in 0..120_000 {
            let mut tally = Tally::default();
            tally.add(Bin::of(NOW, true, Some(ms)), 1);
            assert!(tally.percentile_ms(50).unwrap().abs_diff(ms) * 1000 <= ms * 45, "{ms}");
        }
    }
}

//! The time that deleting and expiring go by. What they do cannot be undone, so they do not believe a clock that has
//! leapt ahead until it has stayed there for a day of running.

use crate::time::Timestamp;
use serde::{Deserialize, Serialize};
use std::time::Duration;

/// The clock is believed at once if it is no further ahead than this.
const LARGEST_STEP: Duration = Duration::from_secs(24 * 3600);
/// How long the program must run on a larger leap before it is believed.
const PROBATION: Duration = Duration::from_secs(24 * 3600);

/// Follows the wall clock, but never gets ahead of it. It is stored as JSON, so that a restart neither ends a doubt nor
/// begins it anew.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct TrustedTime {
    trusted: Timestamp,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    leap: Option<Leap>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
struct Leap {
    /// What the time is if the leap was right. A further leap does not move it, and gets a probation of its own.
    to: Timestamp,
    run: Duration,
}

impl TrustedTime {
    /// Starts from the last instant at which the program is known to have run: the present for new data, and the newest
    /// stamp for data that has no trusted time yet.
    pub const fn new(last_known: Timestamp) -> Self {
        Self { trusted: last_known, leap: None }
    }

    /// The instant to delete and expire by.
    pub const fn now(&self) -> Timestamp {
        self.trusted
    }

    /// While the clock is doubted, how much longer the program must run on it.
    pub fn probation_left(&self) -> Option<Duration> {
        self.leap.map(|leap| PROBATION.saturating_sub(leap.run))
    }

    /// Takes in a reading of the wall clock. `ran` is the time that this process has run since the last reading, or
    /// since it loaded the value, by a monotonic clock.
    pub fn observe(&mut self, wall: Timestamp, ran: Duration) {
        self.trusted = self.trusted + ran;
        self.leap = self.leap.map(|leap| {
            let to = leap.to + ran;
            Leap { to: if is_leap(to, wall) { to } else { wall }, run: leap.run.saturating_add(ran) }
        });
        if let Some(served) = self.leap.take_if(|leap| leap.run >= PROBATION) {
            self.trusted = served.to;
        }
        if is_leap(self.trusted, wall) {
            self.leap.get_or_insert(Leap { to: wall, run: Duration::ZERO });
        } else {
            *self = Self::new(wall);
        }
    }
}

fn is_leap(expected: Timestamp, wall: Timestamp) -> bool {
    wall.since(expected) > LARGEST_STEP
}

#[cfg(test)]
mod tests {
    use super::*;

    const START: Timestamp = Timestamp::from_micros(1_790_000_000_000_000);

    fn hours(count: u64) -> Duration {
        Duration::from_secs(count * 3600)
    }

    /// Gives readings as (the clock's hours since the start, hours run), with a restart before each. Returns the trusted
    /// hours since the start, and the hours of probation left.
    fn after(readings: &[(u64, u64)]) -> (u64, Option<u64>) {
        let mut time = TrustedTime::new(START);
        for &(wall, ran) in readings {
            time = serde_json::from_str(&serde_json::to_string(&time).unwrap()).unwrap();
            time.observe(START + hours(wall), hours(ran));
            assert!(time.now() <= START + hours(wall));
        }
        (time.now().since(START).as_secs() / 3600, time.probation_left().map(|left| left.as_secs() / 3600))
    }

    #[test]
    fn a_step_of_up_to_a_day_is_believed_at_once() {
        assert_eq!(after(&[(1, 1), (26, 1)]), (26, None));
        assert_eq!(after(&[(1, 1), (27, 1)]), (2, Some(24)));
    }

    #[test]
    fn time_spent_running_is_no_leap() {
        assert_eq!(after(&[(100, 100)]), (100, None));
    }

    #[test]
    fn a_leap_is_believed_after_a_day_of_running_on_it() {
        assert_eq!(after(&[(9000, 5), (9010, 10), (9023, 13)]), (28, Some(1)));
        assert_eq!(after(&[(9000, 5), (9010, 10), (9023, 13), (9024, 1)]), (9024, None));
    }

    #[test]
    fn time_spent_stopped_does_not_count_as_running() {
        assert_eq!(after(&[(9000, 0), (9020, 1), (9040, 1), (9100, 1)]), (3, Some(21)));
    }

    #[test]
    fn a_leap_that_is_taken_back_leaves_no_trace() {
        assert_eq!(after(&[(9000, 0), (9023, 23), (23, 0)]), (23, None));
        assert_eq!(after(&[(9000, 0), (9023, 23), (23, 0), (9024, 1)]), (24, Some(24)));
    }

    #[test]
    fn a_second_leap_does_not_ride_on_the_probation_of_the_first() {
        assert_eq!(after(&[(72, 0), (95, 23), (9000, 1)]), (96, Some(24)));
    }

    #[test]
    fn a_clock_that_is_set_back_is_followed() {
        assert_eq!(after(&[(100, 100), (3, 1)]), (3, None));
    }

    #[test]
    fn the_stored_form_stays_readable() {
        let stored = r#"{"trusted":"2026-10-05T00:00:00.000000Z","leap":{"to":"2027-10-05T00:00:00.000000Z","run":{"secs":3600,"nanos":0}}}"#;
        let time: TrustedTime = serde_json::from_str(stored).unwrap();
        assert_eq!((time.now(), time.probation_left()), ("2026-10-05".parse().unwrap(), Some(hours(23))));
    }
}

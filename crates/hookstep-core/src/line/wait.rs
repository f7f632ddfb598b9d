//! A wait that is stored, and so has to go by the wall clock, which anyone may set.

use crate::time::Timestamp;
use std::time::Duration;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Wait {
    pub since: Timestamp,
    pub until: Timestamp,
}

impl Wait {
    pub fn new(since: Timestamp, length: Duration) -> Self {
        Self { since, until: since + length }
    }

    /// A clock that shows a time before the wait began cannot tell how much has passed, so nothing is left then.
    pub fn left(self, now: Timestamp) -> Duration {
        if now < self.since { Duration::ZERO } else { self.until.since(now) }
    }

    /// The latest time at which it may end, on a clock that perhaps was set back since it began.
    pub fn ends_by(self, now: Timestamp) -> Timestamp {
        self.until.min(now + self.until.since(self.since))
    }
}

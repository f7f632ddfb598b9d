//! A wait that is stored, and so has to go by the wall clock, which anyone may set.

use super::{Extras, Line};
use crate::time::Timestamp;
use serde::{Deserialize, Serialize};
use std::time::Duration;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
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

    pub fn is_over(self, now: Timestamp) -> bool {
        self.left(now).is_zero()
    }

    /// The latest time at which it may end, on a clock that perhaps was set back since it began.
    pub fn ends_by(self, now: Timestamp) -> Timestamp {
        self.until.min(now + self.until.since(self.since))
    }
}

/// All that a line may be waiting out.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Waits {
    pub retry: Option<Wait>,
    pub due: Option<Wait>,
    pub probe: Option<Wait>,
    pub probing: Option<Wait>,
}

impl Waits {
    /// Moves stored waits to another clock. Those that were moved `before` stay, whatever the wall clock has done since.
    pub fn moved(self, before: (Self, Self), wall: Timestamp, other: Timestamp) -> Self {
        let one = |member: fn(&Self) -> Option<Wait>| match member(&self) {
            stored if stored == member(&before.0) => member(&before.1),
            stored => stored.map(|stored| Wait::new(other, stored.left(wall))),
        };
        Self { retry: one(|w| w.retry), due: one(|w| w.due), probe: one(|w| w.probe), probing: one(|w| w.probing) }
    }
}

impl Line {
    pub fn waits(&self) -> Waits {
        let Extras { lot, probes, .. } = self.extras;
        Waits { retry: self.retry, due: lot.due, probe: probes.next, probing: probes.period }
    }

    pub fn with_waits(mut self, waits: Waits) -> Self {
        let Extras { lot, probes, .. } = &mut self.extras;
        Waits { retry: self.retry, due: lot.due, probe: probes.next, probing: probes.period } = waits;
        self
    }
}

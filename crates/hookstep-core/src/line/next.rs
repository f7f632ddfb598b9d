//! What a line wants done: a request, or a chore that the store must do first.

use super::parking::Cleanup;
use super::{Line, Status};
use crate::time::Timestamp;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Next {
    /// Make the oldest redelivery that was asked for.
    Redeliver,
    /// Attempt the oldest pending delivery, which has this position, or the batch that begins with it.
    Head(i64),
    /// Attempt the deliveries that wait for no other, oldest first.
    Free,
    Probe,
    /// Nothing is sent before this is done.
    Tend(Chore),
    WaitUntil(Timestamp),
    Rest,
}

/// A change to a line that needs no request. Each is one small commit, and does no harm if it has become needless.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Chore {
    /// Park the queued deliveries through this position, and any long run behind them that cannot go.
    Park(i64),
    /// Make the retries that are due ready.
    Ripen,
    /// Give the parked deliveries the turns that a new ordering calls for.
    Reorder,
    /// Let no delivery after this position join the next batch.
    Pin(i64),
    /// Pause a line that has probed for long enough.
    GiveUp,
    /// Ask for a try at a paused line, if one is due, and set the wait for the next.
    Try,
    /// Resume a line whose try has succeeded.
    Resume,
}

impl Line {
    pub fn next(&self, now: Timestamp) -> Next {
        if self.redeliveries > 0 && self.may_redeliver().is_ok() {
            return Next::Redeliver;
        }
        match self.status {
            Status::Active => self.next_while_active(now),
            Status::PausedByFailures if self.extras.auto_resume => match self.extras.probes.next {
                _ if self.failures == 0 => Next::Tend(Chore::Resume),
                _ if self.pending() == 0 && self.exhausted_from.is_none() => Next::Rest,
                Some(wait) if !wait.is_over(now) => Next::WaitUntil(wait.until),
                _ => Next::Tend(Chore::Try),
            },
            _ => Next::Rest,
        }
    }

    fn next_while_active(&self, now: Timestamp) -> Next {
        let (lot, probes) = (self.extras.lot, self.extras.probes);
        match lot.cleanup {
            Some(Cleanup::Reorder { .. }) => return Next::Tend(Chore::Reorder),
            Some(Cleanup::Ripen) => return Next::Tend(Chore::Ripen),
            None if probes.period.is_some_and(|period| period.is_over(now)) => return Next::Tend(Chore::GiveUp),
            None => {}
        }
        // Until when each thing keeps the line from sending.
        let has_candidates = self.queued > 0 || lot.ready > 0 || self.ordering().is_strict() && self.parked > 0;
        let until = |wait: Option<super::Wait>| wait.filter(|wait| !wait.is_over(now)).map(|wait| wait.until);
        let for_a_delivery = match lot.due {
            _ if has_candidates => None,
            Some(due) => until(Some(due)),
            None => Some(Timestamp::MAX),
        };
        match for_a_delivery.max(until(self.retry)).max(until(probes.next)) {
            Some(at) => match probes.period.map_or(at, |period| at.min(period.until)) {
                Timestamp::MAX => Next::Rest,
                at => Next::WaitUntil(at),
            },
            None if !has_candidates => Next::Tend(Chore::Ripen),
            None if self.ordering().is_strict() => Next::Head(self.first()),
            None if self.is_probing() => Next::Probe,
            None => Next::Free,
        }
    }

    /// Whether it has anything to do, now or later.
    pub fn is_busy(&self) -> bool {
        self.next(Timestamp::default()) != Next::Rest
    }

    /// When the scheduler must look at the line again although requests are in flight.
    pub fn alarm(&self, now: Timestamp) -> Option<Timestamp> {
        match self.next(now) {
            Next::WaitUntil(at) => Some(at),
            Next::Free => self.extras.lot.due.map(|due| due.until),
            Next::Probe => self.extras.probes.period.map(|period| period.until),
            _ => None,
        }
        .filter(|&at| at > now)
    }
}

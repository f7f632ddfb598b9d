//! What an admin, or retention, does to a line.

use super::parking::{Cleanup, Lot};
use super::{Batches, DeliveryStatus, Line, Probes, Progress, Status};
use crate::options::Options;

/// Why a line's state forbids what was asked.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Refusal {
    #[error("the webhook is disabled; resume it first")]
    Disabled,
    #[error("the webhook has stopped at damage in the store; deal with that and resume it first")]
    Damaged,
    #[error("the delivery is not pending, so there is nothing to skip")]
    NotPending,
    #[error("the delivery waits behind an earlier one, and redelivering it would break the order")]
    NotItsTurn,
    #[error("the webhook already has {} redeliveries waiting", Line::MAX_REDELIVERIES)]
    TooManyRedeliveries,
}

/// Which exhausted deliveries a resume puts back in the line.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Revival {
    Nothing,
    /// Those that the outage cost, for one more attempt each. Nothing has overtaken them.
    SinceLastSuccess,
    /// Each with a fresh schedule.
    All,
}

/// From an admin's answer, if any, to whether exhausted deliveries are to be sent.
impl From<Option<bool>> for Revival {
    fn from(redeliver_exhausted: Option<bool>) -> Self {
        match redeliver_exhausted {
            None => Self::SinceLastSuccess,
            Some(true) => Self::All,
            Some(false) => Self::Nothing,
        }
    }
}

impl Line {
    pub const MAX_REDELIVERIES: u32 = 1000;

    /// Takes on a webhook's options. A new ordering starts with no delivery waiting for a retry.
    pub fn configure(&mut self, options: &Options) {
        self.revise();
        if self.extras.ordering != options.ordering {
            (self.extras.ordering, self.retry) = (options.ordering, None);
            self.extras.lot =
                if self.parked > 0 { self.extras.lot.awaiting(Cleanup::Reorder { after: 0 }) } else { Lot::default() };
            if options.ordering.is_strict() && self.is_probing() {
                self.extras.probes = Probes::default();
            }
        }
        if options.batch.is_none() {
            self.extras.batches = Batches::default();
        }
        self.extras.auto_resume = options.auto_resume;
        if self.status == Status::PausedByFailures {
            // The schedule may have changed, so the wait for the next try is set anew.
            self.extras.probes = Probes::default();
        }
    }

    pub fn pause(&mut self) -> Result<(), Refusal> {
        match self.status {
            Status::Active => self.status = Status::PausedByHand,
            Status::PausedByFailures if self.extras.auto_resume => self.status = Status::PausedByHand,
            Status::PausedByHand | Status::PausedByFailures | Status::PausedByDamage => {}
            Status::Disabled | Status::DisabledByHand => return Err(Refusal::Disabled),
        }
        Ok(())
    }

    pub fn disable(&mut self) {
        self.status = Status::DisabledByHand;
    }

    pub fn resume(&mut self) {
        (self.status, self.failures, self.extras.probes) = (Status::Active, 0, Probes::default());
        self.end_waits();
    }

    pub fn change_url(&mut self) {
        self.revise();
        self.url_revision = self.revision;
        self.end_waits();
    }

    /// As for a new URL. A script that skips gives no success to end probing or a pause, so the change itself does.
    pub fn change_script(&mut self) {
        self.change_url();
        if self.is_probing() || self.resumes_by_itself() {
            (self.failures, self.extras.probes) = (0, Probes::default());
        }
    }

    /// Makes every retry and probe due.
    pub fn end_waits(&mut self) {
        self.retry = None;
        self.extras.probes.end_wait();
        if !self.ordering().is_strict() {
            self.extras.lot.end_waits();
        }
    }

    /// The lowest position that a revival may put back, if there is any.
    pub fn revives_from(&self, revival: Revival) -> Option<i64> {
        match revival {
            Revival::Nothing => None,
            Revival::SinceLastSuccess => self.exhausted_from.map(|from| from.max(self.extras.exhausted_before + 1)),
            Revival::All => Some(0),
        }
    }

    /// Call when a delivery is the first to be exhausted since the last success, with the highest position that was
    /// exhausted before it. Later ones may have overtaken that one, so a plain resume must not reach back to it.
    pub fn bound_revival(&mut self, exhausted_before: i64) {
        self.extras.exhausted_before = exhausted_before;
    }

    /// Puts an exhausted delivery back in its old place. If that is before the head, it must then be
    /// [parked](super::parking::admit).
    pub fn revive(&mut self, delivery: &mut Progress, revival: Revival) {
        if delivery.status != DeliveryStatus::Exhausted {
            return;
        }
        delivery.status = DeliveryStatus::Pending;
        if revival == Revival::All {
            (delivery.failures, self.extras.exhausted_before) = (0, 0);
        }
        self.revise();
        if self.ordering().is_strict() && delivery.position < self.first() {
            (self.retry, self.extras.batches) = (None, Batches::default());
        }
        if delivery.position >= self.head {
            self.queued += 1;
        } else if self.ordering().is_strict() && self.parked == 0 {
            (self.head, self.queued) = (delivery.position, self.queued + 1);
        } else {
            self.parked += 1;
        }
    }

    pub(super) fn may_redeliver(&self) -> Result<(), Refusal> {
        match self.status {
            Status::Active | Status::PausedByHand | Status::PausedByFailures => Ok(()),
            Status::PausedByDamage => Err(Refusal::Damaged),
            Status::Disabled | Status::DisabledByHand => Err(Refusal::Disabled),
        }
    }

    /// `is_free` tells whether the delivery [waits for no other](super::parking::is_free).
    pub fn ask_redelivery(&mut self, delivery: &Progress, is_free: bool) -> Result<(), Refusal> {
        self.may_redeliver()?;
        if delivery.status == DeliveryStatus::Pending && !is_free {
            return Err(Refusal::NotItsTurn);
        }
        if self.redeliveries >= Self::MAX_REDELIVERIES {
            return Err(Refusal::TooManyRedeliveries);
        }
        self.redeliveries += 1;
        Ok(())
    }

    /// Ends the wait that holds the whole line. It changes nothing while a request is in flight in strict order.
    pub fn hasten(&mut self) {
        self.retry = None;
    }

    /// Takes back redeliveries of a delivery that was skipped, or no longer exists.
    pub fn cancel_redeliveries(&mut self, count: u64) {
        self.redeliveries = self.redeliveries.saturating_sub(count.try_into().unwrap_or(u32::MAX));
        self.revise();
    }

    pub fn skip(&mut self, delivery: &mut Progress) -> Result<(), Refusal> {
        if delivery.status != DeliveryStatus::Pending {
            return Err(Refusal::NotPending);
        }
        self.finish(delivery, DeliveryStatus::Skipped);
        self.revise();
        Ok(())
    }

    /// Gives up on a delivery that has waited too long or is being erased, if it still waits.
    pub fn expire(&mut self, delivery: &mut Progress) {
        if delivery.status == DeliveryStatus::Pending {
            self.finish(delivery, DeliveryStatus::Expired);
            self.revise();
        }
    }
}

//! One webhook's line of deliveries, as a state machine.
//!
//! [`Line`] is small and has a fixed size, however many deliveries wait: it counts them and knows the first. The store
//! applies every transition inside a transaction, and the scheduler only asks its [`Window`] what the committed state
//! wants sent.

mod notice;
mod outcome;
#[cfg(test)]
mod tests;
mod wait;
mod window;

pub use notice::Notice;
pub use outcome::{Attempted, Kind, Outcome};
pub use wait::Wait;
pub use window::{Wanted, Window};

use crate::id::{OrgKey, WebhookKey};
use crate::time::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    Active,
    /// Collects deliveries and sends none.
    PausedByHand,
    PausedByFailures,
    /// What it was to send next cannot be read from the store.
    PausedByDamage,
    /// The receiver answered 410. Keeps what was pending, and collects nothing new.
    Disabled,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum DeliveryStatus {
    Pending,
    Succeeded,
    Exhausted,
    Skipped,
    Expired,
}

/// How far one delivery has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Progress {
    pub position: i64,
    pub status: DeliveryStatus,
    /// Attempts of every kind so far.
    pub attempts: u32,
    /// Failures that used up a place in the retry schedule.
    pub failures: u32,
}

/// What a line wants done.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Next {
    /// Make the oldest redelivery that was asked for.
    Redeliver,
    /// Attempt the delivery with this position.
    Send(i64),
    WaitUntil(Timestamp),
    Rest,
}

/// Why a line's state forbids what was asked.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Refusal {
    #[error("the webhook is disabled, because its receiver answered 410; resume it first")]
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

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Line {
    pub status: Status,
    /// Failed attempts in a row, across deliveries.
    pub failures: u32,
    /// Whether [`Notice::Failing`] was raised, and [`Notice::Recovered`] is still to come.
    pub failing: bool,
    pub next_position: i64,
    /// The lowest pending position, or `next_position` if nothing is pending. See [`Line::has_gaps`].
    pub head: i64,
    pub pending: i64,
    /// Before the head may be tried again.
    pub retry: Option<Wait>,
    /// The highest position that has failed. Until the head is past it, deliveries go one at a time.
    pub failed_through: i64,
    /// The lowest position that was exhausted since the last success.
    pub exhausted_from: Option<i64>,
    /// Redeliveries that were accepted and not yet made.
    pub redeliveries: u32,
    /// Rises whenever what was read ahead for sending may be out of date.
    pub revision: i64,
    /// The revision that brought the present URL.
    pub url_revision: i64,
}

/// A line as it was committed.
#[derive(Clone, Copy, Debug)]
pub struct LineState {
    pub webhook: WebhookKey,
    pub org: OrgKey,
    /// Rises with every commit that changes the line, so that the newer of two states can be told.
    pub version: i64,
    pub line: Line,
}

impl Line {
    pub const MAX_REDELIVERIES: u32 = 1000;

    pub const NEW: Self = Self {
        status: Status::Active,
        failures: 0,
        failing: false,
        next_position: 1,
        head: 1,
        pending: 0,
        retry: None,
        failed_through: 0,
        exhausted_from: None,
        redeliveries: 0,
        revision: 0,
        url_revision: 0,
    };

    pub fn next(&self, now: Timestamp) -> Next {
        if self.redeliveries > 0 && self.may_redeliver().is_ok() {
            return Next::Redeliver;
        }
        if self.pending == 0 || self.status != Status::Active {
            return Next::Rest;
        }
        match self.wait_of(self.head) {
            Some(wait) if !wait.left(now).is_zero() => Next::WaitUntil(wait.until),
            _ => Next::Send(self.head),
        }
    }

    /// What the delivery with this position waits out, if a retry is scheduled.
    pub fn wait_of(&self, position: i64) -> Option<Wait> {
        self.retry.filter(|_| self.status == Status::Active && position == self.head && self.is_recovering())
    }

    /// Whether a success would do no more than move the head on.
    pub fn is_healthy(&self) -> bool {
        !self.failing && self.failures == 0 && self.exhausted_from.is_none()
    }

    /// Whether a delivery that has failed may still be in the line.
    pub fn is_recovering(&self) -> bool {
        self.head <= self.failed_through
    }

    /// Whether no failure is left to get over. The count outlasts a failed delivery that was skipped or exhausted.
    fn is_well(&self) -> bool {
        self.failures == 0 && !self.is_recovering()
    }

    /// Whether some deliveries behind the head have left the line already. A head that moved may then have landed on
    /// one of those, and whoever keeps the deliveries must move it on to the first that is pending.
    pub fn has_gaps(&self) -> bool {
        self.pending != self.next_position - self.head
    }

    pub fn collects(&self) -> bool {
        self.status != Status::Disabled
    }

    /// Adds a delivery at the end, and returns its position.
    pub fn enqueue(&mut self) -> i64 {
        self.pending += 1;
        self.next_position += 1;
        self.next_position - 1
    }

    pub fn pause(&mut self) -> Result<(), Refusal> {
        match self.status {
            Status::Active => self.status = Status::PausedByHand,
            Status::PausedByHand | Status::PausedByFailures | Status::PausedByDamage => {}
            Status::Disabled => return Err(Refusal::Disabled),
        }
        Ok(())
    }

    pub fn resume(&mut self) {
        self.status = Status::Active;
        self.failures = 0;
        self.retry = None;
    }

    /// The lowest position that a revival may put back, if there is any.
    pub fn revives_from(&self, revival: Revival) -> Option<i64> {
        match revival {
            Revival::Nothing => None,
            Revival::SinceLastSuccess => self.exhausted_from,
            Revival::All => Some(0),
        }
    }

    /// Puts an exhausted delivery back in its old place.
    pub fn revive(&mut self, delivery: &mut Progress, revival: Revival) {
        if delivery.status == DeliveryStatus::Exhausted {
            let failures = if revival == Revival::All { 0 } else { delivery.failures };
            *delivery = Progress { status: DeliveryStatus::Pending, failures, ..*delivery };
            self.pending += 1;
            self.revise();
            if delivery.position < self.head {
                self.head = delivery.position;
                self.retry = None;
            }
        }
    }

    pub fn revise(&mut self) {
        self.revision += 1;
    }

    pub fn change_url(&mut self) {
        self.revise();
        self.url_revision = self.revision;
        self.retry = None;
    }

    fn may_redeliver(&self) -> Result<(), Refusal> {
        match self.status {
            Status::Active | Status::PausedByHand | Status::PausedByFailures => Ok(()),
            Status::PausedByDamage => Err(Refusal::Damaged),
            Status::Disabled => Err(Refusal::Disabled),
        }
    }

    pub fn ask_redelivery(&mut self, delivery: &Progress) -> Result<(), Refusal> {
        self.may_redeliver()?;
        if delivery.status == DeliveryStatus::Pending && delivery.position != self.head {
            return Err(Refusal::NotItsTurn);
        }
        if self.redeliveries >= Self::MAX_REDELIVERIES {
            return Err(Refusal::TooManyRedeliveries);
        }
        self.redeliveries += 1;
        Ok(())
    }

    /// Makes the head's retry due. It changes nothing if that is due already, as it is while a request is in flight.
    pub fn hasten(&mut self, delivery: &Progress) -> Result<(), Refusal> {
        if delivery.position != self.head {
            return Err(Refusal::NotItsTurn);
        }
        self.retry = None;
        Ok(())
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

    /// Skips a head whose own record is lost.
    pub fn skip_unreadable_head(&mut self) -> Result<(), Refusal> {
        let status = if self.pending > 0 { DeliveryStatus::Pending } else { DeliveryStatus::Skipped };
        self.retry = None;
        self.skip(&mut Progress { position: self.head, status, attempts: 0, failures: 0 })
    }

    /// Gives up on a delivery that has waited too long or is being erased, if it still waits.
    pub fn expire(&mut self, delivery: &mut Progress) {
        if delivery.status == DeliveryStatus::Pending {
            self.finish(delivery, DeliveryStatus::Expired);
            self.revise();
        }
    }

    fn finish(&mut self, delivery: &mut Progress, status: DeliveryStatus) {
        if delivery.status == DeliveryStatus::Pending {
            self.pending -= 1;
            if delivery.position == self.head {
                self.head += 1;
                // A head that never failed leaves in place the wait of a later delivery that did.
                self.retry.take_if(|_| delivery.failures > 0);
            }
            if self.pending == 0 {
                self.head = self.next_position;
            }
        }
        delivery.status = status;
    }
}

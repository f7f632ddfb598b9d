//! One webhook's line of deliveries, as a state machine.
//!
//! [`Line`] is small and has a fixed size, however many deliveries wait: it counts them and knows the first. The store
//! applies every transition inside a transaction, and the dispatcher only asks its [`Window`] what the committed state
//! wants sent.

mod notice;
mod outcome;
#[cfg(test)]
mod tests;
mod window;

pub use notice::Notice;
pub use outcome::{Attempted, Kind, Outcome};
pub use window::{Wanted, Window};

use crate::time::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    Active,
    /// Collects deliveries and sends none.
    PausedByHand,
    PausedByFailures,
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
    pub sequence: i64,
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
    /// Attempt the delivery with this sequence.
    Send(i64),
    WaitUntil(Timestamp),
    Rest,
}

/// Why a line's state forbids what was asked.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Refusal {
    #[error("the webhook is disabled, because its receiver answered 410; resume it first")]
    Disabled,
    #[error("the delivery is not pending, so there is nothing to skip")]
    NotPending,
    #[error("the delivery waits behind an earlier one, and redelivering it would break the order")]
    NotItsTurn,
    #[error("the webhook already has {} redeliveries waiting", Line::MAX_REDELIVERIES)]
    TooManyRedeliveries,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Line {
    pub status: Status,
    /// Failed attempts in a row, across deliveries.
    pub failures: u32,
    /// Whether [`Notice::Failing`] was raised, and [`Notice::Recovered`] is still to come.
    pub failing: bool,
    pub next_sequence: i64,
    /// The lowest pending sequence, or `next_sequence` if nothing is pending. See [`Line::has_gaps`].
    pub head: i64,
    pub pending: i64,
    /// When the head may be tried again.
    pub retry_at: Option<Timestamp>,
    /// The highest sequence that has failed. Until the head is past it, deliveries go one at a time.
    pub failed_through: i64,
    /// Redeliveries that were accepted and not yet made.
    pub redeliveries: u32,
    /// Rises whenever what was read ahead for sending may be out of date.
    pub revision: i64,
    /// The revision that brought the present URL.
    pub url_revision: i64,
}

impl Line {
    pub const MAX_REDELIVERIES: u32 = 1000;

    pub const NEW: Self = Self {
        status: Status::Active,
        failures: 0,
        failing: false,
        next_sequence: 1,
        head: 1,
        pending: 0,
        retry_at: None,
        failed_through: 0,
        redeliveries: 0,
        revision: 0,
        url_revision: 0,
    };

    pub fn next(&self, now: Timestamp) -> Next {
        if self.redeliveries > 0 && self.status != Status::Disabled {
            return Next::Redeliver;
        }
        if self.pending == 0 || self.status != Status::Active {
            return Next::Rest;
        }
        match self.next_attempt_at(self.head) {
            Some(at) if at > now => Next::WaitUntil(at),
            _ => Next::Send(self.head),
        }
    }

    /// When the delivery with this sequence is to be tried again, if a retry is scheduled.
    pub fn next_attempt_at(&self, sequence: i64) -> Option<Timestamp> {
        self.retry_at.filter(|_| self.status == Status::Active && sequence == self.head && self.is_recovering())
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
        self.pending != self.next_sequence - self.head
    }

    pub fn collects(&self) -> bool {
        self.status != Status::Disabled
    }

    /// Adds a delivery at the end, and returns its sequence.
    pub fn enqueue(&mut self) -> i64 {
        self.pending += 1;
        self.next_sequence += 1;
        self.next_sequence - 1
    }

    pub fn pause(&mut self) -> Result<(), Refusal> {
        match self.status {
            Status::Active => self.status = Status::PausedByHand,
            Status::PausedByHand | Status::PausedByFailures => {}
            Status::Disabled => return Err(Refusal::Disabled),
        }
        Ok(())
    }

    pub fn resume(&mut self) {
        self.status = Status::Active;
        self.failures = 0;
        self.retry_at = None;
    }

    /// Puts an exhausted delivery back in its old place, with a fresh schedule.
    pub fn revive(&mut self, delivery: &mut Progress) {
        if delivery.status == DeliveryStatus::Exhausted {
            *delivery = Progress { status: DeliveryStatus::Pending, failures: 0, ..*delivery };
            self.pending += 1;
            self.revise();
            if delivery.sequence < self.head {
                self.head = delivery.sequence;
                self.retry_at = None;
            }
        }
    }

    pub fn revise(&mut self) {
        self.revision += 1;
    }

    pub fn change_url(&mut self) {
        self.revise();
        self.url_revision = self.revision;
        self.retry_at = None;
    }

    pub fn ask_redelivery(&mut self, delivery: &Progress) -> Result<(), Refusal> {
        if self.status == Status::Disabled {
            return Err(Refusal::Disabled);
        }
        if delivery.status == DeliveryStatus::Pending && delivery.sequence != self.head {
            return Err(Refusal::NotItsTurn);
        }
        if self.redeliveries >= Self::MAX_REDELIVERIES {
            return Err(Refusal::TooManyRedeliveries);
        }
        self.redeliveries += 1;
        Ok(())
    }

    /// Takes back redeliveries of a delivery that no longer exists.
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

    fn finish(&mut self, delivery: &mut Progress, status: DeliveryStatus) {
        if delivery.status == DeliveryStatus::Pending {
            self.pending -= 1;
            if delivery.sequence == self.head {
                self.head += 1;
                // A head that never failed leaves in place the wait of a later delivery that did.
                self.retry_at.take_if(|_| delivery.failures > 0);
            }
            if self.pending == 0 {
                self.head = self.next_sequence;
            }
        }
        delivery.status = status;
    }
}

//! One webhook's line of deliveries, as a state machine.
//!
//! [`Line`] is small and has a fixed size, however many deliveries wait: it counts them and knows the first. The store
//! applies every transition inside a transaction, and the scheduler only asks what the committed state wants [`Next`].
//!
//! Without strict order, a delivery that cannot go at once is [parked](parking), and the head moves on past it.

mod batch;
mod next;
mod notice;
mod outcome;
pub mod parking;
mod probes;
mod steering;
#[cfg(test)]
mod tests;
mod wait;

pub use next::{Chore, Next};
pub use notice::Notice;
pub use outcome::{Attempted, Consequences, Kind, Outcome};
pub use steering::{Refusal, Revival};
pub use wait::{Wait, Waits};

use crate::id::{OrgKey, WebhookKey};
use crate::options::Ordering;
use batch::Batches;
use parking::Lot;
use probes::Probes;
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
    /// As [`Self::Disabled`], but its owner wants no events, so none counts as missed.
    DisabledByHand,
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

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Line {
    pub status: Status,
    /// Failed attempts in a row, across deliveries.
    pub failures: u32,
    /// Whether [`Notice::Failing`] was raised, and [`Notice::Recovered`] is still to come.
    pub failing: bool,
    pub next_position: i64,
    /// The lowest position that is queued, or `next_position` if none is. See [`Line::has_gaps`].
    pub head: i64,
    /// The pending deliveries from the head on.
    pub queued: i64,
    /// The pending deliveries before the head.
    pub parked: i64,
    /// Before anything but a redelivery is sent: the head's retry in strict order, and otherwise a `Retry-After`.
    pub retry: Option<Wait>,
    /// The lowest position that was exhausted since the last success.
    pub exhausted_from: Option<i64>,
    /// Redeliveries that were accepted and not yet made.
    pub redeliveries: u32,
    /// Rises whenever what was read ahead for sending may be out of date.
    pub revision: i64,
    /// The revision that brought the present URL.
    pub url_revision: i64,
    pub extras: Extras,
}

/// What a plain line has no use for. It is stored as one document, and not at all while it is the default.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Extras {
    #[serde(skip_serializing_if = "is_default")]
    ordering: Ordering,
    #[serde(skip_serializing_if = "is_default")]
    auto_resume: bool,
    #[serde(skip_serializing_if = "is_default")]
    lot: Lot,
    #[serde(skip_serializing_if = "is_default")]
    probes: Probes,
    #[serde(skip_serializing_if = "is_default")]
    batches: Batches,
    /// The highest position that was exhausted before the last success, while `exhausted_from` is set.
    #[serde(skip_serializing_if = "is_default")]
    exhausted_before: i64,
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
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

impl Default for Line {
    fn default() -> Self {
        Self {
            status: Status::Active,
            failures: 0,
            failing: false,
            next_position: 1,
            head: 1,
            queued: 0,
            parked: 0,
            retry: None,
            exhausted_from: None,
            redeliveries: 0,
            revision: 0,
            url_revision: 0,
            extras: Extras::default(),
        }
    }
}

impl Line {
    pub fn ordering(&self) -> Ordering {
        self.extras.ordering
    }

    pub fn pending(&self) -> i64 {
        self.queued + self.parked
    }

    /// Whether a success would do no more than take its delivery out of the line.
    pub fn is_healthy(&self) -> bool {
        !self.failing && self.failures == 0 && self.exhausted_from.is_none()
    }

    /// Whether some deliveries behind the head have left the line already. A head that moved may then have landed on
    /// one of those, and whoever keeps the deliveries must move it on to the first that is pending.
    pub fn has_gaps(&self) -> bool {
        self.queued != self.next_position - self.head
    }

    pub fn collects(&self) -> bool {
        !matches!(self.status, Status::Disabled | Status::DisabledByHand)
    }

    /// Whether an event that it does not collect counts as undelivered.
    pub fn misses(&self) -> bool {
        self.status == Status::Disabled
    }

    /// Adds a delivery at the end, and returns its position.
    pub fn enqueue(&mut self) -> i64 {
        self.queued += 1;
        self.next_position += 1;
        self.next_position - 1
    }

    pub fn revise(&mut self) {
        self.revision += 1;
    }

    fn finish(&mut self, delivery: &mut Progress, status: DeliveryStatus) {
        if std::mem::replace(&mut delivery.status, status) != DeliveryStatus::Pending {
            return;
        }
        if self.is_first(delivery.position) {
            self.retry = None;
        }
        if delivery.position < self.head {
            self.parked -= 1;
            return;
        }
        self.queued -= 1;
        self.head += i64::from(delivery.position == self.head);
        if self.queued == 0 {
            self.head = self.next_position;
        }
    }
}

//! What the lines of one server share, and compete for.

use super::cache::CacheBudget;
use super::fair_queue::FairQueue;
use super::in_flight::BytesInFlight;
use super::messages::{Driver, Effect, Limits};
use super::ownership::Ownership;
use crate::id::WebhookKey;
use crate::time::Timestamp;
use std::collections::BTreeSet;

pub(super) struct Shared<D: Driver> {
    pub ownership: Ownership,
    pub is_stopping: bool,
    pub requests: FairQueue,
    pub reads: FairQueue,
    pub in_flight: BytesInFlight,
    pub cache: CacheBudget,
    /// How many more lines may be kept warm.
    pub warm_places: usize,
    pub timers: BTreeSet<(Timestamp, WebhookKey)>,
    pub effects: Vec<Effect<D>>,
}

impl<D: Driver> Shared<D> {
    pub(super) fn new(limits: Limits, ownership: Ownership) -> Self {
        Self {
            ownership,
            is_stopping: false,
            requests: FairQueue::new(limits.requests),
            reads: FairQueue::new(limits.reads),
            in_flight: BytesInFlight::new(limits.bytes_in_flight),
            cache: CacheBudget::new(&limits),
            warm_places: limits.warm_lines,
            timers: BTreeSet::new(),
            effects: Vec::new(),
        }
    }

    /// The epoch under which a line may start a request now, if it may.
    pub(super) fn epoch(&self, webhook: WebhookKey, now: Timestamp) -> Option<i64> {
        self.ownership.epoch(webhook, now).filter(|_| !self.is_stopping)
    }
}

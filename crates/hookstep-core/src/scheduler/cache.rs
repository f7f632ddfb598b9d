//! The first deliveries of a line that have yet to start.
//!
//! They spare a line that keeps up any read from the store, and can be dropped at any time.

use super::messages::{Limits, Queued};
use crate::fairness::Pool;
use crate::id::OrgKey;
use crate::line::Wanted;
use std::collections::VecDeque;

/// What the caches of all lines hold, and may hold.
pub(super) struct CacheBudget {
    bytes: Pool,
    line_bytes: usize,
}

impl CacheBudget {
    pub(super) fn new(limits: &Limits) -> Self {
        Self { bytes: Pool::new(limits.cache_bytes), line_bytes: limits.line_cache_bytes }
    }

    /// How much a line may read ahead, as one of so many that read.
    pub(super) fn room_bytes(&self, org: OrgKey, readers: usize) -> usize {
        (self.bytes.room(org) / readers.max(1)).min(self.line_bytes)
    }
}

pub(super) struct Cache<Delivery> {
    org: OrgKey,
    deliveries: VecDeque<Delivery>,
    bytes: usize,
    /// The last position that was put in, though it may have started since.
    through: i64,
    /// The line's version when the first of these joined it, unless they were read.
    joined_at: Option<i64>,
}

impl<Delivery: Queued> Cache<Delivery> {
    pub(super) fn new(org: OrgKey) -> Self {
        Self { org, deliveries: VecDeque::new(), bytes: 0, through: 0, joined_at: None }
    }

    /// Takes a delivery that joined the line at this version, if there is room and it leaves no gap.
    pub(super) fn offer(&mut self, delivery: Delivery, version: i64, head: i64, budget: &mut CacheBudget) {
        let is_next = delivery.position() == head.max(self.through + 1);
        if is_next && self.bytes < budget.line_bytes && budget.bytes.room(self.org) > 0 {
            if self.deliveries.is_empty() {
                self.joined_at = Some(version);
            }
            self.push(delivery, budget);
        }
    }

    pub(super) fn replace(&mut self, read: Vec<Delivery>, budget: &mut CacheBudget) {
        self.clear(budget);
        for delivery in read {
            // Other lines may have taken the room during the read. The first is needed in any case.
            if self.deliveries.is_empty() || budget.bytes.room(self.org) > 0 {
                self.push(delivery, budget);
            }
        }
    }

    pub(super) fn get(&self, wanted: Wanted) -> Option<&Delivery> {
        self.deliveries.front().filter(|first| match wanted {
            Wanted::Head(head) => first.position() == head,
            Wanted::After(started) => first.position() > started,
            Wanted::Redelivery => false,
        })
    }

    /// A version of the line at which the head is known to be as it is held here.
    pub(super) fn has_head_at(&self, head: i64) -> Option<i64> {
        self.get(Wanted::Head(head)).and(self.joined_at)
    }

    pub(super) fn evict_below(&mut self, position: i64, budget: &mut CacheBudget) {
        while let Some(delivery) = self.deliveries.pop_front_if(|first| first.position() < position) {
            self.bytes -= delivery.size_bytes();
            budget.bytes.give_back(self.org, delivery.size_bytes());
        }
    }

    pub(super) fn clear(&mut self, budget: &mut CacheBudget) {
        budget.bytes.give_back(self.org, self.bytes);
        *self = Self::new(self.org);
    }

    fn push(&mut self, delivery: Delivery, budget: &mut CacheBudget) {
        self.bytes += delivery.size_bytes();
        budget.bytes.take(self.org, delivery.size_bytes());
        self.through = delivery.position();
        self.deliveries.push_back(delivery);
    }
}

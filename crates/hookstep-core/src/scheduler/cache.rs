//! The first deliveries of a line that have yet to start.
//!
//! They spare a line that keeps up any read from the store, and can be dropped at any time.

use super::messages::{Limits, Queued};
use crate::line::Wanted;
use std::collections::VecDeque;

/// What the caches of all lines hold, and may hold.
pub(super) struct CacheBudget {
    used_bytes: usize,
    line_bytes: usize,
    total_bytes: usize,
}

impl CacheBudget {
    pub(super) fn new(limits: &Limits) -> Self {
        Self { used_bytes: 0, line_bytes: limits.line_cache_bytes, total_bytes: limits.cache_bytes }
    }

    /// How much a line may read ahead.
    pub(super) fn room_bytes(&self) -> usize {
        self.total_bytes.saturating_sub(self.used_bytes).min(self.line_bytes)
    }
}

pub(super) struct Cache<Delivery> {
    deliveries: VecDeque<Delivery>,
    bytes: usize,
    /// The last position that was put in, though it may have started since.
    through: i64,
}

impl<Delivery: Queued> Cache<Delivery> {
    pub(super) fn new() -> Self {
        Self { deliveries: VecDeque::new(), bytes: 0, through: 0 }
    }

    /// Takes a delivery that has just joined the line, if there is room and it leaves no gap.
    pub(super) fn offer(&mut self, delivery: Delivery, head: i64, budget: &mut CacheBudget) {
        let has_room = self.bytes < budget.line_bytes && budget.room_bytes() > 0;
        if has_room && delivery.position() == head.max(self.through + 1) {
            self.push(delivery, budget);
        }
    }

    pub(super) fn replace(&mut self, read: Vec<Delivery>, budget: &mut CacheBudget) {
        self.clear(budget);
        for delivery in read {
            // Other lines may have taken the room during the read. The first is needed in any case.
            if self.deliveries.is_empty() || budget.room_bytes() > 0 {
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

    pub(super) fn evict_below(&mut self, position: i64, budget: &mut CacheBudget) {
        while let Some(delivery) = self.deliveries.pop_front_if(|first| first.position() < position) {
            self.bytes -= delivery.size_bytes();
            budget.used_bytes -= delivery.size_bytes();
        }
    }

    pub(super) fn clear(&mut self, budget: &mut CacheBudget) {
        budget.used_bytes -= self.bytes;
        *self = Self::new();
    }

    fn push(&mut self, delivery: Delivery, budget: &mut CacheBudget) {
        self.bytes += delivery.size_bytes();
        budget.used_bytes += delivery.size_bytes();
        self.through = delivery.position();
        self.deliveries.push_back(delivery);
    }
}

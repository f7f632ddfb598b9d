//! The first deliveries of a line that have yet to start.
//!
//! They spare a line that keeps up any read from the store, and can be dropped at any time.

use super::messages::{Limits, Queued, Reach};
use crate::fairness::Pool;
use crate::id::OrgKey;
use crate::line::Line;
use std::collections::VecDeque;

/// Deliveries that wait for requests in flight. Past this, they are parked so that the line can look further.
const MAX_WAITING: usize = 64;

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
    /// Without strict order: the line's outlook, under which these and the requests in flight are all that no parked
    /// delivery blocks, up to `through`.
    outlook: Option<(i64, i64)>,
    /// If the read [left out blocked ones](Reach::has_blocked), how many were parked. One fewer may have freed them.
    blocked_among: Option<i64>,
}

/// What a line without strict order must do to find more, when none of its cache can start.
pub(super) enum Beyond {
    ReadAfter(i64),
    ParkThrough(i64),
    Nothing,
}

impl<Delivery: Queued> Cache<Delivery> {
    pub(super) fn new(org: OrgKey) -> Self {
        Self {
            org,
            deliveries: VecDeque::new(),
            bytes: 0,
            through: 0,
            joined_at: None,
            outlook: None,
            blocked_among: None,
        }
    }

    /// Takes a delivery that joined the line at this version, if there is room and it leaves no gap.
    pub(super) fn offer(&mut self, delivery: Delivery, version: i64, line: &Line, budget: &mut CacheBudget) {
        if !line.ordering().is_strict() && !self.is_fresh(line) {
            self.clear(budget);
        }
        let is_next = delivery.position() == line.head.max(self.through + 1) && line.parked == 0;
        if is_next && self.has_room(budget) {
            if self.deliveries.is_empty() {
                self.joined_at = Some(version);
            }
            self.outlook = (!line.ordering().is_strict()).then(|| line.outlook());
            self.push(delivery, budget);
        }
    }

    pub(super) fn replace(&mut self, read: Vec<Delivery>, budget: &mut CacheBudget) {
        self.clear(budget);
        self.append(read, budget);
    }

    /// Takes in what was read after a position of a line without strict order.
    pub(super) fn extend(
        &mut self,
        after: i64,
        mut read: Vec<Delivery>,
        reach: Reach,
        line: &Line,
        budget: &mut CacheBudget,
    ) {
        if after == 0 {
            self.clear(budget);
        } else if !self.is_fresh(line) || self.through < after {
            return self.clear(budget);
        }
        read.retain(|delivery| delivery.position() > self.through);
        if self.append(read, budget) {
            self.through = self.through.max(reach.through);
        }
        self.outlook = Some(line.outlook());
        self.blocked_among = (reach.has_blocked && self.through >= line.head).then_some(line.parked);
    }

    /// Returns whether there was room for all.
    fn append(&mut self, read: Vec<Delivery>, budget: &mut CacheBudget) -> bool {
        for (index, delivery) in read.into_iter().enumerate() {
            // Other lines may have taken the room during the read. The first is needed in any case.
            if index > 0 && budget.bytes.room(self.org) == 0 {
                return false;
            }
            self.push(delivery, budget);
        }
        true
    }

    fn has_room(&self, budget: &CacheBudget) -> bool {
        self.bytes < budget.line_bytes && budget.bytes.room(self.org) > 0
    }

    pub(super) fn is_fresh(&self, line: &Line) -> bool {
        self.outlook == Some(line.outlook()) && self.blocked_among.is_none_or(|parked| parked == line.parked)
    }

    pub(super) fn beyond(&self, line: &Line, budget: &CacheBudget) -> Beyond {
        let is_crowded = self.deliveries.len() >= MAX_WAITING || !self.deliveries.is_empty() && !self.has_room(budget);
        match self.through + 1 < line.next_position {
            _ if self.blocked_among.is_some() => Beyond::ParkThrough(self.through),
            true if is_crowded && self.through >= line.head => Beyond::ParkThrough(self.through),
            true => Beyond::ReadAfter(self.through),
            false => Beyond::Nothing,
        }
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = &Delivery> {
        self.deliveries.iter()
    }

    pub(super) fn first_position(&self) -> Option<i64> {
        self.deliveries.front().map(Queued::position)
    }

    /// A version of the line at which the head is known to be as it is held here.
    pub(super) fn has_head_at(&self, head: i64) -> Option<i64> {
        self.joined_at.filter(|_| self.first_position() == Some(head))
    }

    pub(super) fn take(&mut self, index: usize, budget: &mut CacheBudget) -> Option<Delivery> {
        let delivery = self.deliveries.remove(index)?;
        self.bytes -= delivery.size_bytes();
        budget.bytes.give_back(self.org, delivery.size_bytes());
        Some(delivery)
    }

    pub(super) fn evict_below(&mut self, position: i64, budget: &mut CacheBudget) {
        while self.first_position().is_some_and(|first| first < position) {
            self.take(0, budget);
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

//! A number of permits. When none is free, organisations take turns, however many lines each has waiting.

use crate::id::{OrgKey, WebhookKey};
use std::collections::{HashMap, VecDeque};

pub(super) struct FairQueue {
    free: usize,
    /// Each organisation that has lines waiting, once.
    round: VecDeque<OrgKey>,
    waiting: HashMap<OrgKey, VecDeque<WebhookKey>>,
}

impl FairQueue {
    pub(super) fn new(permits: usize) -> Self {
        Self { free: permits, round: VecDeque::new(), waiting: HashMap::new() }
    }

    /// Takes a permit, or else queues the line for [`Self::grant`].
    pub(super) fn acquire(&mut self, org: OrgKey, webhook: WebhookKey) -> bool {
        if self.free > 0 && self.round.is_empty() {
            self.free -= 1;
            return true;
        }
        let lines = self.waiting.entry(org).or_default();
        if lines.is_empty() {
            self.round.push_back(org);
        }
        lines.push_back(webhook);
        false
    }

    pub(super) fn release(&mut self) {
        self.free += 1;
    }

    /// Gives a free permit to the line whose turn it is.
    pub(super) fn grant(&mut self) -> Option<WebhookKey> {
        let org = self.round.pop_front_if(|_| self.free > 0)?;
        let lines = self.waiting.get_mut(&org)?;
        let webhook = lines.pop_front()?;
        if lines.is_empty() {
            self.waiting.remove(&org);
        } else {
            self.round.push_back(org);
        }
        self.free -= 1;
        Some(webhook)
    }
}

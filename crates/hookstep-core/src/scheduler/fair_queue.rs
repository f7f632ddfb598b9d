//! A number of permits. No organisation gets the last, and those that wait take turns, however many lines each has.

use crate::fairness::{Pool, RoundRobin};
use crate::id::{OrgKey, WebhookKey};

pub(super) struct FairQueue {
    permits: Pool,
    taken: usize,
    waiting: RoundRobin<WebhookKey>,
}

impl FairQueue {
    pub(super) fn new(permits: usize) -> Self {
        Self { permits: Pool::new(permits), taken: 0, waiting: RoundRobin::default() }
    }

    pub(super) fn taken(&self) -> usize {
        self.taken
    }

    /// Queues the line for [`Self::grant`].
    pub(super) fn ask(&mut self, org: OrgKey, webhook: WebhookKey) {
        self.waiting.push(org, webhook);
    }

    pub(super) fn release(&mut self, org: OrgKey) {
        self.permits.give_back(org, 1);
        self.taken -= 1;
    }

    /// Gives a permit to the line whose turn it is, among the organisations that may go.
    pub(super) fn grant(&mut self, may_go: impl Fn(OrgKey) -> bool) -> Option<WebhookKey> {
        if self.permits.is_used_up() {
            return None;
        }
        let (org, webhook) = self.waiting.pop(|org| self.permits.room(org) > 0 && may_go(org))?;
        self.permits.take(org, 1);
        self.taken += 1;
        Some(webhook)
    }
}

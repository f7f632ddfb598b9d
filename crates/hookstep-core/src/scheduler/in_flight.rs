//! The memory that large events and batches take while they are sent. Each counts once, however many requests carry it.

use super::messages::Queued;
use crate::fairness::Pool;
use crate::id::{OrgKey, WebhookKey};
use crate::time::Timestamp;
use std::collections::hash_map::{Entry, HashMap};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Large {
    /// Tells an organisation's events apart.
    created_at: Timestamp,
    /// A batch has a body of its own.
    batch_of: Option<WebhookKey>,
    bytes: usize,
}

impl Large {
    pub(super) fn of(webhook: WebhookKey, first: &impl Queued, rest: &[impl Queued]) -> Option<Self> {
        let (created_at, bytes) = (first.created_at(), first.size_bytes());
        if rest.is_empty() {
            return first.is_large().then_some(Self { created_at, batch_of: None, bytes });
        }
        // Once as events, and once as the body.
        let bytes = 2 * (bytes + rest.iter().map(Queued::size_bytes).sum::<usize>());
        Some(Self { created_at, batch_of: Some(webhook), bytes })
    }
}

pub(super) struct BytesInFlight {
    bytes: Pool,
    requests: HashMap<(OrgKey, Large), usize>,
}

impl BytesInFlight {
    pub(super) fn new(total_bytes: usize) -> Self {
        Self { bytes: Pool::new(total_bytes), requests: HashMap::new() }
    }

    pub(super) fn has_room(&self, org: OrgKey) -> bool {
        self.bytes.has_room(org)
    }

    pub(super) fn admits(&self, org: OrgKey, event: Large) -> bool {
        self.has_room(org) || self.requests.contains_key(&(org, event))
    }

    pub(super) fn start(&mut self, org: OrgKey, event: Large) {
        let requests = self.requests.entry((org, event)).or_default();
        *requests += 1;
        if *requests == 1 {
            self.bytes.take(org, event.bytes);
        }
    }

    pub(super) fn finish(&mut self, org: OrgKey, event: Large) {
        if let Entry::Occupied(mut requests) = self.requests.entry((org, event)) {
            *requests.get_mut() -= 1;
            if *requests.get() == 0 {
                requests.remove();
                self.bytes.give_back(org, event.bytes);
            }
        }
    }
}

//! Which lines this server may send for.

use crate::id::WebhookKey;
use crate::lease::{LeaseGrant, Unrecorded, shard_of};
use crate::time::Timestamp;
use std::collections::{BTreeMap, BTreeSet, HashSet};

pub enum Ownership {
    /// The store is this process's alone.
    Sole,
    Leased(Leases),
}

#[derive(Default)]
pub struct Leases {
    epochs: BTreeMap<i64, i64>,
    held: HashSet<WebhookKey>,
    /// The last moment at which an attempt can start and still end within the leases.
    last_start: Option<Timestamp>,
}

/// Lines that have come under this server, and whose state must be read.
pub struct Gained {
    shards: BTreeSet<i64>,
    released: HashSet<WebhookKey>,
}

impl Gained {
    pub fn is_empty(&self) -> bool {
        self.shards.is_empty() && self.released.is_empty()
    }

    pub fn contains(&self, webhook: WebhookKey) -> bool {
        self.shards.contains(&shard_of(webhook)) || self.released.contains(&webhook)
    }
}

impl Ownership {
    /// Leases on nothing.
    pub fn none() -> Self {
        Self::Leased(Leases::default())
    }

    /// The epoch under which an attempt may start now, if one may.
    pub(super) fn epoch(&self, webhook: WebhookKey, now: Timestamp) -> Option<i64> {
        match self {
            Self::Sole => Some(0),
            Self::Leased(leases) if leases.has_lapsed(now) || leases.held.contains(&webhook) => None,
            Self::Leased(leases) => leases.epochs.get(&shard_of(webhook)).copied(),
        }
    }

    /// Whether the lease under which an attempt began is still this server's.
    pub(super) fn covers(&self, attempt: &Unrecorded) -> bool {
        match self {
            Self::Sole => true,
            Self::Leased(leases) => leases.epochs.get(&shard_of(attempt.webhook)) == Some(&attempt.epoch),
        }
    }

    pub(super) fn shards(&self) -> BTreeSet<i64> {
        match self {
            Self::Sole => BTreeSet::new(),
            Self::Leased(leases) => leases.epochs.keys().copied().collect(),
        }
    }

    /// Takes on no more than this server's share, which leaves the rest to be given up at the next renewal.
    pub(super) fn renew(&mut self, grant: LeaseGrant, last_start: Timestamp, now: Timestamp) -> Gained {
        let old = match std::mem::replace(self, Self::Sole) {
            Self::Leased(old) if !old.has_lapsed(now) && !grant.is_newcomer => old,
            _ => Leases::default(),
        };
        let epochs: BTreeMap<_, _> = grant.epochs.into_iter().take(grant.share).collect();
        let new = epochs.iter().filter(|(shard, epoch)| old.epochs.get(shard) != Some(epoch));
        let gained = Gained {
            shards: new.map(|(&shard, _)| shard).collect(),
            released: old.held.difference(&grant.held).copied().collect(),
        };
        *self = Self::Leased(Leases { epochs, held: grant.held, last_start: Some(last_start) });
        gained
    }

    pub(super) fn lapse(&mut self) {
        if let Self::Leased(leases) = self {
            leases.last_start = None;
        }
    }
}

impl Leases {
    fn has_lapsed(&self, now: Timestamp) -> bool {
        self.last_start.is_none_or(|last| now > last)
    }
}

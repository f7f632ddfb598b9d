//! Which lines this server may send for.

use hookstep_core::id::WebhookKey;
use hookstep_store::{Flight, Standing, shard_of};
use std::collections::{BTreeMap, BTreeSet, HashSet};
use tokio::time::Instant;

pub(super) enum Tenure {
    /// The store is this process's alone.
    Sole,
    Leased(Leases),
}

#[derive(Default)]
pub(super) struct Leases {
    epochs: BTreeMap<i64, i64>,
    held: HashSet<WebhookKey>,
    /// The last moment at which an attempt can start and still end within the leases.
    last_start: Option<Instant>,
}

/// Lines that have come under this server, and whose state must be read.
pub(crate) struct Gained {
    shards: BTreeSet<i64>,
    released: HashSet<WebhookKey>,
}

impl Gained {
    pub(crate) fn is_empty(&self) -> bool {
        self.shards.is_empty() && self.released.is_empty()
    }

    pub(crate) fn contains(&self, webhook: WebhookKey) -> bool {
        self.shards.contains(&shard_of(webhook)) || self.released.contains(&webhook)
    }
}

impl Tenure {
    /// Leases on nothing.
    pub(super) fn none() -> Self {
        Self::Leased(Leases::default())
    }

    /// The epoch under which an attempt may start now, if one may.
    pub(super) fn epoch(&self, webhook: WebhookKey) -> Option<i64> {
        match self {
            Self::Sole => Some(0),
            Self::Leased(leases) if leases.has_lapsed() || leases.held.contains(&webhook) => None,
            Self::Leased(leases) => leases.epochs.get(&shard_of(webhook)).copied(),
        }
    }

    /// Whether a flight's lease is still this server's.
    pub(super) fn covers(&self, flight: &Flight) -> bool {
        match self {
            Self::Sole => true,
            Self::Leased(leases) => leases.epochs.get(&shard_of(flight.webhook)) == Some(&flight.epoch),
        }
    }

    pub(super) fn shards(&self) -> BTreeSet<i64> {
        match self {
            Self::Sole => BTreeSet::new(),
            Self::Leased(leases) => leases.epochs.keys().copied().collect(),
        }
    }

    /// Takes on no more than this server's share, which leaves the rest to be given up at the next renewal.
    pub(super) fn renew(&mut self, standing: Standing, last_start: Instant) -> Gained {
        let old = match std::mem::replace(self, Self::Sole) {
            Self::Leased(old) if !old.has_lapsed() && !standing.is_newcomer => old,
            _ => Leases::default(),
        };
        let epochs: BTreeMap<_, _> = standing.epochs.into_iter().take(standing.share).collect();
        let gained = Gained {
            shards: epochs
                .iter()
                .filter(|(shard, epoch)| old.epochs.get(shard) != Some(epoch))
                .map(|(&s, _)| s)
                .collect(),
            released: old.held.difference(&standing.held).copied().collect(),
        };
        *self = Self::Leased(Leases { epochs, held: standing.held, last_start: Some(last_start) });
        gained
    }

    /// Stops all sending until the next renewal, which then has every line read afresh.
    pub(super) fn lapse(&mut self) {
        if let Self::Leased(leases) = self {
            leases.last_start = None;
        }
    }
}

impl Leases {
    fn has_lapsed(&self) -> bool {
        self.last_start.is_none_or(|last| Instant::now() > last)
    }
}

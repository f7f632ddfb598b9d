//! What servers that share a store lease from it: shards of webhooks, each under an epoch.

use crate::id::WebhookKey;
use std::collections::{BTreeMap, HashSet};

pub const SHARDS: i64 = 64;

/// The multiplier scatters neighbouring webhooks, so that even a handful spreads over the servers.
pub fn shard_of(webhook: WebhookKey) -> i64 {
    webhook.0 % SHARDS * 39 % SHARDS
}

/// A webhook with an attempt whose outcome is not recorded yet.
#[derive(Clone, Copy, Debug)]
pub struct Unrecorded {
    pub webhook: WebhookKey,
    /// Of the lease under which the attempt began.
    pub epoch: i64,
}

/// What a renewal gives a server.
pub struct LeaseGrant {
    /// The epoch of each shard that it holds.
    pub epochs: BTreeMap<i64, i64>,
    /// The webhooks on which some server, perhaps this one, has a hold.
    pub held: HashSet<WebhookKey>,
    pub servers: usize,
    /// How many shards are this server's due.
    pub share: usize,
    /// The database did not know this server, which may have missed changes, or know what the database forgot.
    pub is_newcomer: bool,
}

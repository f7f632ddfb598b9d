//! The lease on the line's shard, as the database keeps it.

use crate::store::WEBHOOK;
use crate::world::{DELIVERY_TIMEOUT, Process};
use hookstep_core::lease::{LeaseGrant, shard_of};
use std::time::Duration;

/// How long after a renewal a server may start requests.
pub(crate) const SLACK: Duration = Duration::from_secs(4);
pub(crate) const LASTS: Duration = Duration::from_secs(SLACK.as_secs() + DELIVERY_TIMEOUT.as_secs() + 1);

#[derive(Clone, Copy, Default)]
struct Term {
    owner: Option<Process>,
    epoch: i64,
    expires_at: Duration,
}

#[derive(Default)]
pub(crate) struct Lease {
    shard: Term,
    /// Left on the line by a server that gave up the shard with a request in flight.
    hold: Term,
}

pub(crate) struct Renewal {
    pub keeps: bool,
    pub takes: bool,
    /// The epoch of its requests in flight, if they began under a lease that it does not keep.
    pub straggler: Option<i64>,
}

impl Lease {
    pub(crate) fn renew(&mut self, process: Process, renewal: Renewal, now: Duration) -> LeaseGrant {
        let (me, expires_at) = (Some(process), now + LASTS);
        self.hold.owner.take_if(|&mut owner| owner == process && renewal.straggler.is_none());
        if self.shard.owner == me && renewal.straggler == Some(self.shard.epoch) {
            self.hold = self.shard;
        }
        self.shard.owner.take_if(|&mut owner| owner == process && !renewal.keeps);

        if self.shard.owner == me {
            self.shard.expires_at = expires_at;
        } else if renewal.takes && (self.shard.owner.is_none() || self.shard.expires_at < now) {
            self.shard = Term { owner: me, epoch: self.shard.epoch + 1, expires_at };
        }
        let is_held = self.hold.owner.is_some() && self.hold.expires_at > now;
        LeaseGrant {
            epochs: (self.shard.owner == me).then_some((shard_of(WEBHOOK), self.shard.epoch)).into_iter().collect(),
            held: is_held.then_some(WEBHOOK).into_iter().collect(),
            servers: 2,
            share: 1,
            is_newcomer: false,
        }
    }

    pub(crate) fn fences(&self, process: Process, epoch: i64, now: Duration) -> bool {
        let covers = |term: Term| term.owner == Some(process) && term.epoch == epoch;
        !(covers(self.shard) || (covers(self.hold) && self.hold.expires_at > now))
    }
}

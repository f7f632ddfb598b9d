//! The lease on the line's shard, after `postgres/leases.rs` in `hookstep-store`.

use crate::world::{DELIVERY_TIMEOUT, Process};
use std::time::Duration;

/// How long after a renewal a server may start requests.
pub(crate) const SLACK: Duration = Duration::from_secs(4);
pub(crate) const LASTS: Duration = Duration::from_secs(SLACK.as_secs() + DELIVERY_TIMEOUT.as_secs() + 1);

#[derive(Clone, Copy, Default)]
struct Claim {
    owner: Option<Process>,
    epoch: i64,
    expires_at: Duration,
}

#[derive(Default)]
pub(crate) struct Lease {
    shard: Claim,
    /// Left on the line by a server that gave up the shard with a request in flight.
    hold: Claim,
}

pub(crate) struct Renewal {
    pub keeps: bool,
    pub takes: bool,
    /// The epoch of its requests in flight, if they began under a lease that it does not keep.
    pub flight: Option<i64>,
}

#[derive(Clone, Copy, Default)]
pub(crate) struct Standing {
    pub epoch: Option<i64>,
    pub is_held: bool,
}

impl Lease {
    pub(crate) fn renew(&mut self, process: Process, renewal: Renewal, now: Duration) -> Standing {
        let (me, expires_at) = (Some(process), now + LASTS);
        self.hold.owner.take_if(|&mut owner| owner == process && renewal.flight.is_none());
        if self.shard.owner == me && renewal.flight == Some(self.shard.epoch) {
            self.hold = self.shard;
        }
        self.shard.owner.take_if(|&mut owner| owner == process && !renewal.keeps);

        if self.shard.owner == me {
            self.shard.expires_at = expires_at;
        } else if renewal.takes && (self.shard.owner.is_none() || self.shard.expires_at < now) {
            self.shard = Claim { owner: me, epoch: self.shard.epoch + 1, expires_at };
        }
        let is_held = self.hold.owner.is_some() && self.hold.expires_at > now;
        Standing { epoch: (self.shard.owner == me).then_some(self.shard.epoch), is_held }
    }

    pub(crate) fn fences(&self, process: Process, epoch: i64, now: Duration) -> bool {
        let covers = |claim: Claim| claim.owner == Some(process) && claim.epoch == epoch;
        !(covers(self.shard) || (covers(self.hold) && self.hold.expires_at > now))
    }
}

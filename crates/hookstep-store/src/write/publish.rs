//! Publishing. All that is slow is done before the queue, against what is known of the organisation. A commit only
//! checks that this still holds, and otherwise hands the request back.

use crate::access::orgs::Org;
use crate::error::{Error, Result};
use crate::events::{Draft, Published};
use crate::tx::Tx;
use crate::tx::batcher::GROUP_COST;
use crate::tx::idempotency::IdempotencyKey;
use crate::tx::store::wait_while_busy;
use crate::write::GroupCommit;
use crate::write::group::Job;
use crate::write::request::{Item, Offer, Publish, Refusal, Request, Verdict};
use hookstep_core::time::Timestamp;
use std::sync::Arc;
use std::time::Instant;
use tokio::sync::{OwnedMutexGuard, oneshot};
use tokio::task::spawn_blocking;

const MAX_DELIVERIES: usize = 100_000;
/// After so many refusals a request has its organisation to itself, as far as this server can see to that.
const SHARED_TRIES: usize = 3;
/// Of refusals for keys and routes, which others would have to keep on changing.
const MAX_TRIES: usize = 8;

impl GroupCommit {
    /// Returns once the event and its deliveries are on disk.
    pub async fn publish(
        self: &Arc<Self>,
        org: &Org,
        draft: Draft,
        once: Option<IdempotencyKey<Published>>,
    ) -> Result<Published> {
        self.submit(request(org, vec![draft], false, once)).await
    }

    /// As [`Self::publish`], but a conflict if an event has the draft's idempotency key.
    pub async fn publish_new(
        self: &Arc<Self>,
        org: &Org,
        draft: Draft,
        once: Option<IdempotencyKey<Published>>,
    ) -> Result<Published> {
        let mut request = request(org, vec![draft], false, once);
        request.must_be_new = true;
        self.submit(request).await
    }

    /// Stores all of the events, in order, or none.
    pub async fn publish_batch(
        self: &Arc<Self>,
        org: &Org,
        drafts: Vec<Draft>,
        once: Option<IdempotencyKey<Published>>,
    ) -> Result<Published> {
        self.submit(request(org, drafts, true, once)).await
    }

    async fn submit(self: &Arc<Self>, mut request: Box<Request>) -> Result<Published> {
        let (org, began) = (request.org, Instant::now());
        let _place = self.store.admit(org)?;
        if request.repeats_itself() {
            request = self.resolve_repeats(request).await?;
        }
        let (mut tries, mut waits) = (0, 0);
        while tries < MAX_TRIES {
            let refusal;
            (refusal, request) = match self.try_once(request, tries + waits >= SHARED_TRIES).await? {
                Ok(published) => return Ok(published),
                Err(refused) => refused,
            };
            match refusal {
                Refusal::Rerouted => self.routes.forget(org, request.routes_version),
                Refusal::KeyInUse => request = self.resolve_repeats(request).await?,
                Refusal::Busy => {
                    if waits % SHARED_TRIES == SHARED_TRIES - 1 {
                        Box::pin(self.store.read_for(org, move |tx| tx.check_exists(org))).await?;
                    }
                    wait_while_busy(began).await?;
                }
            }
            *(if refusal == Refusal::Busy { &mut waits } else { &mut tries }) += 1;
        }
        Err(Error::Overloaded)
    }

    async fn try_once(self: &Arc<Self>, request: Box<Request>, goes_alone: bool) -> Result<Verdict> {
        let (org, mut turn) = (request.org, None);
        let mut alone = None;
        if goes_alone {
            turn = Some(self.turns.get(org).lock_owned().await);
            alone = Some(self.store.gate(org).write_owned().await);
        }
        let request = self.route(request, &mut turn).await?;
        if alone.is_none() && !request.is_large() {
            drop(turn);
            let _together = self.store.gate(org).read_owned().await;
            return self.commit(request).await;
        }
        let alone = match alone {
            Some(alone) => alone,
            None => self.store.gate(org).write_owned().await,
        };
        let this = self.clone();
        // A task of its own, since the gate must stay shut until the deliveries are made, even if the caller leaves.
        let commit = tokio::spawn(async move {
            let (_held, verdict) = ((turn, alone), this.commit(request).await?);
            if this.calls.is_none() {
                this.store.fan_out(org).await?;
            }
            Ok(verdict)
        });
        commit.await.map_err(Error::unavailable)?
    }

    /// Finds each event's webhooks. If that may take long or much memory, it first takes the organisation's turn.
    async fn route(&self, mut request: Box<Request>, turn: &mut Option<OwnedMutexGuard<()>>) -> Result<Box<Request>> {
        let (org, routes);
        (org, (request.routes_version, routes)) = (request.org, self.routes.get(request.org).await?);
        if request.offers().map(|offer| routes.effort(&offer.draft.data)).sum::<usize>() <= GROUP_COST {
            request.route(&routes);
            return Ok(request);
        }
        if turn.is_none() {
            *turn = Some(self.turns.get(org).lock_owned().await);
        }
        let route = move || {
            request.route(&routes);
            request
        };
        let request = spawn_blocking(route).await.map_err(Error::unavailable)?;
        match request.deliveries() {
            ..=MAX_DELIVERIES => Ok(request),
            _ => Box::pin(self.store.read_for(org, move |tx| request.fit_the_limit(tx))).await,
        }
    }

    async fn resolve_repeats(&self, request: Box<Request>) -> Result<Box<Request>> {
        Box::pin(self.store.read_for(request.org, move |tx| request.resolve_repeats(tx))).await
    }

    async fn commit(&self, request: Box<Request>) -> Result<Verdict> {
        let (org, cost, (done, verdict)) = (request.org, request.cost(), oneshot::channel());
        match &self.calls {
            Some(calls) => calls.publishes.push(org, cost, Publish { request, done })?,
            None => self.group.push(org, cost, Job::Publish(Publish { request, done }))?,
        }
        verdict.await.map_err(Error::closed)?
    }
}

fn request(org: &Org, drafts: Vec<Draft>, is_batch: bool, once: Option<IdempotencyKey<Published>>) -> Box<Request> {
    let offer = |draft| Item::New(Offer { draft, nonce: rand::random(), webhooks: Vec::new() });
    let (items, void_through) = (drafts.into_iter().map(offer).collect(), Timestamp::default());
    Box::new(Request {
        org: org.key,
        org_id: org.id,
        items,
        is_batch,
        must_be_new: false,
        once,
        void_through,
        routes_version: 0,
    })
}

impl Request {
    /// Repeats do not count against the limit on deliveries. What a disabled webhook misses does, since that is stored too.
    fn fit_the_limit(self: Box<Self>, tx: &mut Tx<'_>) -> Result<Box<Self>> {
        let request = self.resolve_repeats(tx)?;
        match request.deliveries() {
            ..=MAX_DELIVERIES => Ok(request),
            count => Err(Error::Invalid(format!(
                "events: these would queue {count} deliveries, and the limit is {MAX_DELIVERIES}; send smaller batches"
            ))),
        }
    }
}

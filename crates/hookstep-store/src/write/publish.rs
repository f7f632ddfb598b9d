//! Publishing. Each request is judged before any of it is appended, so a refused one costs its group nothing.

use super::repeats::{Firsts, load_firsts};
use super::{Job, append::Appender};
use crate::replies::Remembered;
use crate::{Claim, Draft, Error, Org, Published, Receipt, Result, Store};
use crate::{lines::Lines, sql::params, tx::Tx};
use hookstep_core::id::{EventId, OrgId, OrgKey, WebhookKey};
use std::collections::HashSet;

const MAX_DELIVERIES: usize = 100_000;
/// A request needs a third round only if others take more of its keys while it is being compared.
const MAX_ROUNDS: usize = 8;

pub(super) struct Request {
    pub org: OrgKey,
    org_id: OrgId,
    pub drafts: Vec<Draft>,
    pub is_batch: bool,
    claim: Option<Claim>,
    /// The stored events that its drafts were found to repeat faithfully. `None` until they have been compared.
    pub repeated: Option<HashSet<EventId>>,
}

pub(super) enum Outcome {
    Published(Published),
    /// Nothing was done, since some keys are in use. Comparing may take long, so it is not the writer's job.
    Uncompared(Request),
}

impl Store {
    /// Returns once the event and its deliveries are on disk.
    pub async fn publish(&self, org: &Org, draft: Draft, claim: Option<Claim>) -> Result<Published> {
        let drafts = vec![draft];
        self.submit(Request { org: org.key, org_id: org.id, drafts, is_batch: false, claim, repeated: None }).await
    }

    /// Whether an event with this idempotency key of its own is kept.
    pub async fn has_event_key(&self, org: OrgKey, key: Option<String>) -> Result<bool> {
        let Some(key) = key else { return Ok(false) };
        self.read(move |tx| {
            tx.exists("SELECT org FROM events WHERE org = ?1 AND idempotency_key = ?2", &params![org, &key])
        })
        .await
    }

    /// Stores all of the events, in order, or none.
    pub async fn publish_batch(&self, org: &Org, drafts: Vec<Draft>, claim: Option<Claim>) -> Result<Published> {
        self.submit(Request { org: org.key, org_id: org.id, drafts, is_batch: true, claim, repeated: None }).await
    }

    async fn submit(&self, mut request: Request) -> Result<Published> {
        for _ in 0..MAX_ROUNDS {
            match self.0.writer.try_ask(|done| Job::Publish(request, done)).await? {
                Outcome::Published(published) => return Ok(published),
                Outcome::Uncompared(returned) => request = self.read(move |tx| returned.compare_repeats(tx)).await?,
            }
        }
        Err(Error::Overloaded)
    }
}

pub(super) fn apply(
    tx: &mut Tx<'_>,
    requests: Vec<Request>,
    lines: &mut Lines,
    appender: &mut Appender<'_>,
) -> Result<Vec<Result<Outcome>>> {
    appender.open(tx, requests.iter().map(|request| request.org))?;
    let mut remembered =
        tx.recall(requests.iter().filter_map(|request| Some((request.org, request.claim.as_ref()?))))?;
    let mut firsts = load_firsts(tx, &requests)?;
    let route = |request: &Request| request.drafts.iter().map(|d| appender.matching(request.org, d)).collect();
    let routed: Vec<Vec<Vec<WebhookKey>>> = requests.iter().map(route).collect();
    lines.load(tx, routed.iter().flatten().flatten().copied())?;

    let (mut results, mut replies) = (Vec::with_capacity(requests.len()), Vec::new());
    for (request, routed) in requests.into_iter().zip(routed) {
        if let Err(refusal) = judge(&request, &routed, appender, &remembered, &firsts, lines) {
            results.push(Err(refusal));
            continue;
        }
        if request.has_uncompared_repeats(&firsts) {
            results.push(Ok(Outcome::Uncompared(request)));
            continue;
        }
        let Request { org, org_id, drafts, is_batch, claim, .. } = request;
        let mut receipts = Vec::with_capacity(drafts.len());
        for (draft, webhooks) in drafts.into_iter().zip(routed) {
            let key = draft.idempotency_key.clone().map(|key| (org, key));
            let heading = match key.as_ref().and_then(|key| firsts.get(key)) {
                Some(first) => first.clone(),
                None => appender.append(tx, lines, org, draft, &webhooks)?.heading(),
            };
            firsts.extend(key.map(|key| (key, heading.clone())));
            receipts.push(Receipt::new(org_id, heading));
        }
        let published = Published::new(receipts, is_batch);
        if let Some(claim) = claim {
            let reply = claim.reply(&published)?;
            remembered.add(org, &claim, reply.clone());
            replies.push((org, claim, reply));
        }
        results.push(Ok(Outcome::Published(published)));
    }
    tx.remember(replies.iter().map(|(org, claim, reply)| (*org, claim, reply)))?;
    Ok(results)
}

fn judge(
    request: &Request,
    routed: &[Vec<WebhookKey>],
    appender: &Appender<'_>,
    remembered: &Remembered,
    firsts: &Firsts,
    lines: &Lines,
) -> Result<()> {
    if !appender.is_open(request.org) {
        return Err(Error::NotFound("organisation"));
    }
    if let Some(claim) = &request.claim {
        remembered.check(request.org, claim)?;
    }
    let mut seen = HashSet::new();
    let is_new = |(draft, _): &(&Draft, _)| match &draft.idempotency_key {
        Some(key) => !firsts.contains_key(&(request.org, key.clone())) && seen.insert(key.clone()),
        None => true,
    };
    let webhooks = request.drafts.iter().zip(routed).filter(is_new).flat_map(|(_, webhooks)| webhooks);
    match webhooks.filter(|&&webhook| lines.get(webhook).is_some_and(|line| line.collects())).count() {
        ..=MAX_DELIVERIES => Ok(()),
        count => Err(Error::Invalid(format!(
            "events: these would queue {count} deliveries, and the limit is {MAX_DELIVERIES}; send smaller batches"
        ))),
    }
}

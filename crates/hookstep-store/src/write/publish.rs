//! Publishing. Each request is judged before any of it is appended, so a refused one costs its group nothing.

use super::repeats::{Firsts, load_firsts};
use super::{Job, append::Appender};
use crate::access::orgs::Org;
use crate::error::{Error, Result};
use crate::events::{Draft, EventHeader, Published, Receipt};
use crate::lines::Lines;
use crate::tx::Tx;
use crate::tx::idempotency::{IdempotencyKey, Remembered};
use crate::write::GroupCommit;
use hookstep_core::id::{EventId, OrgId, OrgKey, WebhookKey};
use std::collections::HashSet;
use std::sync::Arc;

const MAX_DELIVERIES: usize = 100_000;
/// A request needs a third round only if others take more of its keys while it is being compared.
const MAX_ROUNDS: usize = 8;

pub(super) struct Request {
    pub org: OrgKey,
    org_id: OrgId,
    pub drafts: Vec<Draft>,
    pub is_batch: bool,
    once: Option<IdempotencyKey<Published>>,
    /// The stored events that its drafts were found to repeat faithfully. `None` until they have been compared.
    pub repeated: Option<HashSet<EventId>>,
}

pub(super) enum Verdict {
    Published(Published),
    /// Nothing was done, since some keys are in use. Comparing may take long, so it is not the writer's job.
    Uncompared(Request),
}

impl GroupCommit {
    /// Returns once the event and its deliveries are on disk.
    pub async fn publish(
        self: &Arc<Self>,
        org: &Org,
        draft: Draft,
        once: Option<IdempotencyKey<Published>>,
    ) -> Result<Published> {
        let drafts = vec![draft];
        self.submit(Request { org: org.key, org_id: org.id, drafts, is_batch: false, once, repeated: None }).await
    }

    /// Stores all of the events, in order, or none.
    pub async fn publish_batch(
        self: &Arc<Self>,
        org: &Org,
        drafts: Vec<Draft>,
        once: Option<IdempotencyKey<Published>>,
    ) -> Result<Published> {
        self.submit(Request { org: org.key, org_id: org.id, drafts, is_batch: true, once, repeated: None }).await
    }

    async fn submit(self: &Arc<Self>, mut request: Request) -> Result<Published> {
        for _ in 0..MAX_ROUNDS {
            match self.ask(self.store.0.writer.try_reserve()?, |done| Job::Publish(request, done)).await? {
                Verdict::Published(published) => return Ok(published),
                Verdict::Uncompared(returned) => {
                    request = self.store.read(move |tx| returned.compare_repeats(tx)).await?
                }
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
) -> Result<Vec<Result<Verdict>>> {
    appender.open(tx, requests.iter().map(|request| request.org))?;
    let mut remembered =
        tx.recall(requests.iter().filter_map(|request| Some((request.org, request.once.as_ref()?))))?;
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
            results.push(Ok(Verdict::Uncompared(request)));
            continue;
        }
        let Request { org, org_id, drafts, is_batch, once, .. } = request;
        let mut receipts = Vec::with_capacity(drafts.len());
        for (draft, webhooks) in drafts.into_iter().zip(routed) {
            let key = draft.idempotency_key.clone().map(|key| (org, key));
            let header = match key.as_ref().and_then(|key| firsts.get(key)) {
                Some(first) => first.clone(),
                None => EventHeader::from(&*appender.append(tx, lines, org, draft, &webhooks)?),
            };
            firsts.extend(key.map(|key| (key, header.clone())));
            receipts.push(Receipt::new(org_id, header));
        }
        let published = Published::new(receipts, is_batch);
        if let Some(once) = once {
            let reply = once.reply(&published)?;
            remembered.add(org, &once, reply.clone());
            replies.push((org, once, reply));
        }
        results.push(Ok(Verdict::Published(published)));
    }
    tx.remember(replies.iter().map(|(org, once, reply)| (*org, once, reply)))?;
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
    if let Some(once) = &request.once {
        remembered.check(request.org, once)?;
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

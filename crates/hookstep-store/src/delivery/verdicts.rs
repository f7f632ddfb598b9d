//! What became of an event at each webhook.
//!
//! Publishing writes nothing for this. A webhook that has no delivery of an event is judged by what it asked for at the
//! time, which is the first of its `past_subscriptions` that reaches the event, or else what it asks for now. If that
//! wanted the event, the webhook was disabled.

use crate::engine::sql::{SqlExt, params};
use crate::error::{Error, Result};
use crate::events::feed::Subscription;
use crate::lines::deliveries::{Delivery, DeliveryRow};
use crate::tx::Tx;
use crate::tx::page::{List, MAX_PAGE_BYTES, Page, Paging};
use crate::tx::store::Store;
use crate::webhooks::Webhook;
use hookstep_core::channels::Channels;
use hookstep_core::filter::{Filter, Subject};
use hookstep_core::id::{EventId, OrgKey, WebhookId, WebhookKey};
use hookstep_core::{outgoing::Event, pattern::Patterns, time::Timestamp, verdict::Verdict};

/// Each may have 128 KiB of patterns and filter.
const STEP_WEBHOOKS: usize = 25;
/// Of one event to one webhook. Each replay adds one.
const MAX_DELIVERIES: usize = 20;

pub struct Outcome {
    pub webhook_id: WebhookId,
    /// `None` if it is deleted.
    pub webhook: Option<Webhook>,
    pub verdict: Verdict,
    /// The last few, oldest first.
    pub deliveries: Vec<Delivery>,
}

/// What is known of a webhook as it was at some event.
struct Past {
    registered_after: Timestamp,
    recorded_after: Timestamp,
    subscription: Option<(Patterns, Option<Filter>, Channels)>,
}

impl Store {
    /// In the order in which the webhooks were registered.
    pub async fn outcomes(
        &self,
        org: OrgKey,
        id: EventId,
        horizon: Timestamp,
        paging: Paging,
    ) -> Result<Page<Outcome>> {
        const SELECT: &str = "SELECT key, id FROM webhooks WHERE org = ?1 AND key > ?2
            UNION ALL SELECT key, id FROM deleted_webhooks WHERE org = ?1 AND key > ?2 AND through >= ?3
            ORDER BY 1 LIMIT ?4";
        let (after, at) = (paging.after(List::Outcomes)?.unwrap_or(0), id.created_at());
        self.read_for(org, move |tx| {
            let event = tx.events(org, &[at], 0)?.pop().filter(|event| event.id == id && at >= horizon);
            let event = event.ok_or(Error::NotFound("event"))?;
            let webhooks: Vec<(WebhookKey, WebhookId)> =
                tx.sql.all(SELECT, &params![org, after, at, paging.fetch()], |row| Ok((row.get()?, row.parse()?)))?;
            let mut deliveries = tx.deliveries_of(&[(org, at)])?;
            deliveries.sort_unstable_by_key(|row| (row.webhook, row.progress.position));
            let is_fanning_out = tx.unfinished_fan_outs()?.get(&org).is_some_and(|&first| first <= at);
            let (mut subject, mut rows, mut bytes) = (event.subject(), Vec::new(), 0);
            for some in webhooks[..webhooks.len().min(paging.limit)].chunks(STEP_WEBHOOKS) {
                let range = params![org, some[0].0, some[some.len() - 1].0];
                let mut live = tx
                    .webhooks("w.org = ?1 AND w.key BETWEEN ?2 AND ?3 ORDER BY w.key", &range)?
                    .into_iter()
                    .peekable();
                let mut pasts = tx.pasts(some.iter().map(|&(key, _)| key), at)?.into_iter();
                for &(key, webhook_id) in some {
                    let outcome = match live
                        .next_if(|&(next, _)| next == key.0)
                        .and_then(|(_, webhook)| Some((webhook, pasts.next()?)))
                    {
                        None => Ok(Outcome {
                            webhook_id,
                            webhook: None,
                            verdict: Verdict::WebhookDeleted,
                            deliveries: Vec::new(),
                        }),
                        Some((Err(damage), _)) => Err(damage),
                        Some((Ok(webhook), past)) => {
                            let own = &deliveries[deliveries.partition_point(|row| row.webhook < key)..];
                            let own = &own[..own.partition_point(|row| row.webhook == key)];
                            let verdict = Verdict::of(own.iter().map(|row| row.progress.status))
                                .unwrap_or_else(|| past.judge(&webhook, &event, &mut subject));
                            let is_on_its_way =
                                is_fanning_out && verdict == Verdict::Disabled && webhook.state.line.collects();
                            let verdict = if is_on_its_way { Verdict::Pending } else { verdict };
                            Ok(tx.outcome(webhook, verdict, own)?)
                        }
                    };
                    bytes += outcome.as_ref().map_or(0, Outcome::size_bytes);
                    rows.push((key.0, outcome));
                    if bytes >= MAX_PAGE_BYTES {
                        let has_more = rows.len() < webhooks.len();
                        return Ok(Page::new(List::Outcomes, rows, has_more));
                    }
                }
            }
            Ok(Page::new(List::Outcomes, rows, webhooks.len() > paging.limit))
        })
        .await
    }
}

impl Outcome {
    fn size_bytes(&self) -> usize {
        let attempts = self.deliveries.iter().map(Delivery::attempts_bytes);
        attempts.chain(self.webhook.iter().map(Webhook::routing_bytes)).sum()
    }
}

impl Past {
    fn judge(&self, webhook: &Webhook, event: &Event, subject: &mut Subject<'_>) -> Verdict {
        let subscription = self.subscription.as_ref().map_or(webhook.subscription(), |(events, filter, channels)| {
            Subscription { webhook: webhook.id, events, filter: filter.as_ref(), channels }
        });
        match event.id.created_at() {
            at if at <= self.registered_after => Verdict::RegisteredLater,
            at if at <= self.recorded_after => Verdict::Unknown,
            _ => subscription.objection(event, subject).unwrap_or(Verdict::Disabled),
        }
    }
}

impl Tx<'_> {
    /// One for each of the webhooks that still exists.
    fn pasts(&mut self, webhooks: impl Iterator<Item = WebhookKey>, at: Timestamp) -> Result<Vec<Past>> {
        const SELECT: &str =
            "SELECT w.registered_after, w.recorded_after, p.patterns, p.filter, p.channels FROM webhooks w
            LEFT JOIN past_subscriptions p ON p.webhook = w.key
                AND p.through = (SELECT min(through) FROM past_subscriptions WHERE webhook = ?1 AND through >= ?2)
            WHERE w.key = ?1";
        self.sql.query_each(SELECT, webhooks.map(|key| params![key, at]), |row| {
            let (registered_after, recorded_after) = (row.get()?, row.get()?);
            let subscription = match row.parse_optional()? {
                Some(patterns) => Some((patterns, row.json()?, row.json()?)),
                None => None,
            };
            Ok(Past { registered_after, recorded_after, subscription })
        })
    }

    fn outcome(&mut self, webhook: Webhook, verdict: Verdict, rows: &[DeliveryRow]) -> Result<Outcome> {
        let described = self.describe(&webhook.state, &rows[rows.len().saturating_sub(MAX_DELIVERIES)..])?;
        let deliveries = described.into_iter().flatten().collect();
        Ok(Outcome { webhook_id: webhook.id, webhook: Some(webhook), verdict, deliveries })
    }
}

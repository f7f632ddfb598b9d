//! What the dispatcher reads in order to send, and what it hands back.

use crate::damage::isolate;
use crate::deliveries::Kept;
use crate::{Attempt, Error, Event, LineState, Result, Secrets, Store, sql::params, tx::Tx};
use hookstep_core::id::{DeliveryId, OrgId, OrgKey, Slug, WebhookId, WebhookKey};
use hookstep_core::line::{Attempted, Kind, Line, Outcome};
use hookstep_core::pace::{MaxInFlight, RateLimit};
use hookstep_core::{destination::Destination, event::Payload, headers::Headers};
use ipnet::IpNet;
use std::sync::Arc;

/// Deliveries read ahead in one go.
const MAX_PARCELS: usize = 128;

/// A delivery with its event, ready to send.
#[derive(Clone, Debug)]
pub struct Parcel {
    pub id: DeliveryId,
    /// Its place in the line.
    pub position: i64,
    /// What the receiver is told. See `sequences.rs`.
    pub sequence: i64,
    /// Attempts so far.
    pub attempts: u32,
    pub event: Arc<Event>,
}

/// How a webhook's requests are made.
pub struct Target {
    pub id: WebhookId,
    pub org_id: OrgId,
    pub org_slug: Option<Slug>,
    pub url: Destination,
    pub payload: Payload,
    pub secrets: Secrets,
    pub headers: Headers,
    pub max_in_flight: MaxInFlight,
    pub rate_limit: Option<RateLimit>,
    /// Ranges that are open to its organisation alone.
    pub allowed_networks: Vec<IpNet>,
}

/// One snapshot of a line.
pub struct Work {
    pub state: LineState,
    pub target: Target,
    /// The oldest redelivery that was asked for.
    pub redelivery: Option<Parcel>,
    /// The first pending deliveries, unless a redelivery goes before them.
    pub parcels: Vec<Parcel>,
}

/// An attempt that has ended.
pub struct Record {
    pub org: OrgKey,
    pub webhook: WebhookKey,
    /// Of the lease under which the attempt began.
    pub epoch: i64,
    pub parcel: Parcel,
    pub attempted: Attempted,
    pub attempt: Attempt,
    /// Whether the line had no failure to recover from when the attempt began, so that a success raises no event.
    pub was_healthy: bool,
    /// For any event that reports what the attempt did to the webhook.
    pub own_api_version: Arc<str>,
}

impl Record {
    pub(crate) fn is_plain_success(&self) -> bool {
        self.attempted.outcome == Outcome::Succeeded && self.was_healthy
    }

    /// A plain success at the first attempt, and the only outcome that its line has to record.
    pub(crate) fn is_first_success(&self) -> bool {
        self.is_plain_success() && self.attempt.number == 1 && self.attempted.kind == Kind::Alone
    }
}

impl Store {
    /// Reads the first pending delivery after a position, and more up to `max_bytes`. `None` if the webhook was deleted.
    ///
    /// Fails with [`Error::Damaged`] only if that first one, or the webhook itself, cannot be read.
    pub async fn work(&self, webhook: WebhookKey, after: i64, max_bytes: usize) -> Result<Option<Work>> {
        let read = |most| self.read(move |tx| tx.work(webhook, after, most, max_bytes));
        match isolate(read(MAX_PARCELS).await)? {
            Ok(work) => Ok(work),
            Err(_) => read(1).await,
        }
    }

    pub async fn target(&self, org: OrgKey, id: WebhookId) -> Result<Target> {
        self.read(move |tx| tx.webhook_key(org, id).and_then(|key| tx.target(key))).await
    }
}

impl Tx<'_> {
    fn work(&mut self, webhook: WebhookKey, after: i64, most: usize, max_bytes: usize) -> Result<Option<Work>> {
        let Some(state) = self.line(webhook)? else { return Ok(None) };
        let target = self.target(webhook)?;
        let kept = match state.line.redeliveries {
            0 => self.next_pending(webhook, &state.line, after, most)?,
            _ => vec![self.next_redelivery(webhook)?],
        };
        let times = Vec::from_iter(kept.iter().map(|kept| kept.event_at));
        let mut events = self.events_at(state.org, &times, max_bytes)?.into_iter();
        let first = events.next().transpose()?;
        let events = Vec::from_iter(first.into_iter().chain(events.map_while(Result::ok)));
        let sequences = self.sequences(&kept[..events.len()])?;
        let mut parcels =
            Vec::from_iter(kept.iter().zip(sequences).zip(events).map(|((kept, sequence), event)| Parcel {
                id: kept.id,
                position: kept.progress.position,
                sequence,
                attempts: kept.progress.attempts,
                event: Arc::new(event),
            }));
        let redelivery = parcels.pop_if(|_| state.line.redeliveries > 0);
        Ok(Some(Work { state, target, redelivery, parcels }))
    }

    fn next_pending(&mut self, webhook: WebhookKey, line: &Line, after: i64, most: usize) -> Result<Vec<Kept>> {
        let from = line.head.max(after + 1);
        let row = || format!("the delivery at position {from} (`webhook` {} in `deliveries`)", webhook.0);
        let most = most.min((line.next_position - from).try_into().unwrap_or(0));
        let kept = self.pending(webhook, from, most).map_err(|error| error.in_row(row()))?;
        let is_head_lost =
            from == line.head && line.pending > 0 && kept.first().is_none_or(|k| k.progress.position != from);
        if is_head_lost { Err(Error::Damaged(row())) } else { Ok(kept) }
    }

    fn next_redelivery(&mut self, webhook: WebhookKey) -> Result<Kept> {
        let select = "SELECT delivery FROM redeliveries WHERE webhook = ?1 ORDER BY key LIMIT 1";
        let id = self.sql.one(select, &params![webhook], |row| row.get())?;
        self.deliveries_by_id(id)?.pop().ok_or_else(|| Error::damaged("redelivery"))
    }

    pub(crate) fn target(&mut self, webhook: WebhookKey) -> Result<Target> {
        let select = "SELECT w.id, o.id, o.slug, w.url, w.thin, w.secrets, w.headers, w.max_in_flight, w.rate_limit,
            o.allowed_networks FROM webhooks w JOIN orgs o ON o.key = w.org WHERE w.key = ?1";
        let cipher = self.cipher;
        let target = self.sql.one(select, &params![webhook], |row| {
            Ok(Target {
                id: row.parse()?,
                org_id: row.get()?,
                org_slug: row.parse_optional()?,
                url: row.parse()?,
                payload: if row.get()? { Payload::Thin } else { Payload::Full },
                secrets: Secrets::open(&row.get::<Vec<u8>>()?, cipher)?,
                headers: crate::registration::open_headers(&row.get::<Vec<u8>>()?, cipher)?,
                max_in_flight: row.get()?,
                rate_limit: row.parse_optional()?,
                allowed_networks: row.json()?,
            })
        });
        let target = target.map_err(|error| error.in_row(format_args!("row {} of `webhooks`", webhook.0)))?;
        target.ok_or(Error::NotFound("webhook"))
    }
}

//! Webhooks, as callers see them.

use crate::damage::isolate;
use crate::page::{List, Listed, MAX_PAGE_BYTES, listed};
use crate::sql::{Row, Value, params};
use crate::{Error, LineState, Page, Paging, Replay, Result, Store, lines, tx::Tx};
use hookstep_core::id::{OrgId, OrgKey, WebhookId, WebhookKey};
use hookstep_core::line::Status;
use hookstep_core::pace::{MaxInFlight, RateLimit};
use hookstep_core::{event::Payload, filter::Filter, pattern::Patterns, time::Timestamp};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// A page is read a few at a time, since each may have 64 KiB of patterns and as much of filter.
const STEP_WEBHOOKS: usize = 25;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum WebhookStatus {
    Active,
    Paused,
    Disabled,
}

#[derive(Clone, Copy, Debug)]
pub enum WebhookFilter {
    All,
    Status(WebhookStatus),
    /// Failing, paused or disabled.
    Troubled,
    /// As [`Self::Troubled`], without those that an admin has paused.
    Unwell,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum StatusReason {
    Manual,
    Failures,
    Gone,
    Damaged,
}

#[derive(Serialize, ToSchema)]
pub struct Webhook {
    #[serde(skip)]
    pub state: LineState,
    pub id: WebhookId,
    pub org_id: OrgId,
    pub url: String,
    pub description: Option<String>,
    pub events: Patterns,
    pub payload: Payload,
    pub filter: Option<Filter>,
    pub max_in_flight: MaxInFlight,
    pub rate_limit: Option<RateLimit>,
    /// Of its fixed headers, whose values are never shown.
    pub header_names: Vec<String>,
    pub status: WebhookStatus,
    pub status_reason: Option<StatusReason>,
    /// While it is paused at damage in the store: the row, and the way out.
    pub damage: Option<String>,
    pub consecutive_failures: u32,
    /// The deliveries in its line.
    pub pending: i64,
    pub oldest_pending_at: Option<Timestamp>,
    /// When the last of its previous secrets stops being used.
    pub previous_secret_expires_at: Option<Timestamp>,
    pub created_at: Timestamp,
    pub updated_at: Timestamp,
    pub replay: Option<Replay>,
}

#[derive(Serialize, ToSchema)]
pub struct WebhookWithSecret {
    #[serde(flatten)]
    pub webhook: Webhook,
    /// The signing secret, shown only here.
    pub secret: String,
}

impl Webhook {
    fn routing_bytes(&self) -> usize {
        self.events.to_string().len() + self.filter.as_ref().map_or(0, |filter| filter.to_string().len())
    }

    fn read(row: &mut Row<'_>, now: Timestamp) -> Result<Self> {
        let state = LineState::read(row)?;
        let (status, status_reason) = match state.line.status {
            Status::Active => (WebhookStatus::Active, None),
            Status::PausedByHand => (WebhookStatus::Paused, Some(StatusReason::Manual)),
            Status::PausedByFailures => (WebhookStatus::Paused, Some(StatusReason::Failures)),
            Status::PausedByDamage => (WebhookStatus::Paused, Some(StatusReason::Damaged)),
            Status::Disabled => (WebhookStatus::Disabled, Some(StatusReason::Gone)),
        };
        Ok(Self {
            state,
            id: row.parse()?,
            org_id: row.get()?,
            url: row.get()?,
            description: row.get_optional()?,
            events: row.parse()?,
            payload: if row.get()? { Payload::Thin } else { Payload::Full },
            filter: row.json()?,
            max_in_flight: row.get()?,
            rate_limit: row.parse_optional()?,
            header_names: row.json()?,
            status,
            status_reason,
            damage: row.get_optional()?.filter(|_| state.line.status == Status::PausedByDamage),
            consecutive_failures: state.line.failures,
            pending: state.line.pending,
            oldest_pending_at: None,
            previous_secret_expires_at: row.get_optional()?.filter(|&at| at > now),
            created_at: row.get()?,
            updated_at: row.get()?,
            replay: Replay::read(row)?,
        })
    }
}

impl Store {
    pub async fn webhook(&self, org: OrgKey, id: WebhookId) -> Result<Webhook> {
        self.read(move |tx| tx.webhook_key(org, id).and_then(|key| tx.webhook(key))).await
    }

    /// One organisation's webhooks, or with `None` those of all, oldest first.
    pub async fn webhooks(&self, org: Option<OrgKey>, filter: WebhookFilter, paging: Paging) -> Result<Page<Webhook>> {
        let filter = match filter {
            WebhookFilter::All => "",
            WebhookFilter::Status(WebhookStatus::Active) => "AND l.status = 0",
            WebhookFilter::Status(WebhookStatus::Paused) => "AND l.status IN (1, 2, 4)",
            WebhookFilter::Status(WebhookStatus::Disabled) => "AND l.status = 3",
            WebhookFilter::Troubled => "AND (l.status != 0 OR l.failing = 1)",
            WebhookFilter::Unwell => "AND l.status != 1 AND (l.status != 0 OR l.failing = 1)",
        };
        let of_org = if org.is_some() { "AND w.org = ?3" } else { "" };
        let clause = format!("w.key > ?1 {of_org} {filter} ORDER BY w.key LIMIT ?2");
        let (mut after, limit) = (paging.after(List::Webhooks)?.unwrap_or(0), paging.limit);
        self.read(move |tx| {
            let (mut data, mut bytes, mut has_more) = (Vec::new(), 0, true);
            while has_more && data.len() < limit && bytes < MAX_PAGE_BYTES {
                let wanted = STEP_WEBHOOKS.min(limit - data.len());
                let params = Vec::from_iter(params![after, wanted + 1].into_iter().chain(org.map(Value::from)));
                let mut some = tx.webhooks(&clause, &params)?;
                has_more = some.len() > wanted;
                some.truncate(wanted);
                after = some.last().map_or(after, |&(key, _)| key);
                bytes += some.iter().flat_map(|(_, webhook)| webhook).map(Webhook::routing_bytes).sum::<usize>();
                data.extend(some);
            }
            Ok(Page::new(List::Webhooks, data, has_more))
        })
        .await
    }
}

impl Tx<'_> {
    /// The only way from a caller's id to a webhook, so no operation can reach another organisation's.
    pub(crate) fn webhook_key(&mut self, org: OrgKey, id: WebhookId) -> Result<WebhookKey> {
        let select = "SELECT key FROM webhooks WHERE org = ?1 AND id = ?2";
        self.sql.one(select, &params![org, &id.to_string()], |row| row.get())?.ok_or(Error::NotFound("webhook"))
    }

    pub(crate) fn webhook(&mut self, key: WebhookKey) -> Result<Webhook> {
        Ok(self.webhooks("w.key = ?1", &params![key])?.pop().ok_or(Error::NotFound("webhook"))?.1?)
    }

    pub(crate) fn updated_webhook(&mut self, key: WebhookKey) -> Result<Webhook> {
        self.sql.execute("UPDATE webhooks SET updated_at = ?2 WHERE key = ?1", &params![key, self.now])?;
        self.webhook(key)
    }

    fn webhooks(&mut self, clause: &str, params: &[Value<'_>]) -> Result<Vec<Listed<Webhook>>> {
        let select = format!(
            "SELECT {}, w.id, o.id, w.url, w.description, w.patterns, w.thin, w.filter, w.max_in_flight, w.rate_limit,
             w.header_names, w.damage, w.previous_secret_expires_at, w.created_at, w.updated_at,
             r.since, r.through, r.reached, r.queued
             FROM webhooks w JOIN lines l ON l.webhook = w.key JOIN orgs o ON o.key = w.org
             LEFT JOIN replays r ON r.webhook = w.key WHERE {clause}",
            lines::COLUMNS
        );
        let now = self.now;
        let mut webhooks =
            self.sql.all(&select, params, |row| listed("webhooks", row, |row| Webhook::read(row, now)))?;
        for webhook in webhooks.iter_mut().flat_map(|(_, webhook)| webhook).filter(|webhook| webhook.pending > 0) {
            let head =
                isolate(self.pending(webhook.state.webhook, webhook.state.line.head, 1))?.unwrap_or_default().pop();
            webhook.oldest_pending_at = head.map(|head| head.created_at);
        }
        Ok(webhooks)
    }
}

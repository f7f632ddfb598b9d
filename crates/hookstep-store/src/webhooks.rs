//! Webhooks: registering, reading, changing and deleting them.

use crate::page::List;
use crate::sql::{Row, Value, params};
use crate::tx::{Change, Tx};
use crate::{Claim, Error, LineState, Page, Paging, Result, Secrets, Store, lines};
use hookstep_core::id::{OrgId, OrgKey, WebhookId, WebhookKey};
use hookstep_core::line::Status;
use hookstep_core::{destination::Destination, event::Payload, pattern::Patterns, time::Timestamp};
use hookstep_protocol::Secret;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

const MAX_PER_ORG: usize = 1000;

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
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum StatusReason {
    Manual,
    Failures,
    Gone,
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
    pub status: WebhookStatus,
    pub status_reason: Option<StatusReason>,
    pub consecutive_failures: u32,
    /// The deliveries in its line.
    pub pending: i64,
    pub oldest_pending_at: Option<Timestamp>,
    /// When the last of its previous secrets stops being used.
    pub previous_secret_expires_at: Option<Timestamp>,
    pub created_at: Timestamp,
    pub updated_at: Timestamp,
}

#[derive(Serialize, ToSchema)]
pub struct WebhookWithSecret {
    #[serde(flatten)]
    pub webhook: Webhook,
    /// The signing secret, shown only here.
    pub secret: String,
}

pub struct NewWebhook {
    pub url: Destination,
    pub events: Patterns,
    pub description: Option<String>,
    pub payload: Payload,
    pub secret: Secret,
}

pub struct WebhookPatch {
    pub url: Option<Destination>,
    pub events: Option<Patterns>,
    /// `Some(None)` removes it.
    pub description: Option<Option<String>>,
    pub payload: Option<Payload>,
}

impl Webhook {
    fn read(row: &mut Row<'_>, now: Timestamp) -> Result<Self> {
        let state = LineState::read(row)?;
        let (status, status_reason) = match state.line.status {
            Status::Active => (WebhookStatus::Active, None),
            Status::PausedByHand => (WebhookStatus::Paused, Some(StatusReason::Manual)),
            Status::PausedByFailures => (WebhookStatus::Paused, Some(StatusReason::Failures)),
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
            status,
            status_reason,
            consecutive_failures: state.line.failures,
            pending: state.line.pending,
            oldest_pending_at: None,
            previous_secret_expires_at: row.get_optional()?.filter(|&at| at > now),
            created_at: row.get()?,
            updated_at: row.get()?,
        })
    }
}

impl Store {
    pub async fn create_webhook(
        &self,
        org: OrgKey,
        new: NewWebhook,
        claim: Option<Claim>,
    ) -> Result<WebhookWithSecret> {
        self.change(org, claim, move |tx| {
            let count = tx.sql.one("SELECT count(*) FROM webhooks WHERE org = ?1", &params![org], |row| row.get())?;
            if count >= Some(MAX_PER_ORG) {
                return Err(Error::Conflict(format!(
                    "the organisation has its {MAX_PER_ORG} webhooks; delete one first"
                )));
            }
            let (id, secret) = (WebhookId(rand::random()), new.secret.expose().to_owned());
            tx.sql.execute(
                "INSERT INTO webhooks (org, id, url, description, patterns, thin, secrets, created_at, updated_at)
                 VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?8)",
                &params![
                    org,
                    &id.to_string(),
                    new.url.as_str(),
                    new.description.as_deref(),
                    &new.events.to_string(),
                    new.payload == Payload::Thin,
                    Secrets::only(new.secret).seal(tx.cipher)?.as_slice(),
                    tx.now,
                ],
            )?;
            let key = tx.webhook_key(org, id)?;
            tx.sql.execute("INSERT INTO lines (webhook, org) VALUES (?1, ?2)", &params![key, org])?;
            tx.reroute(org)?;
            Ok(WebhookWithSecret { webhook: tx.webhook(key)?, secret })
        })
        .await
    }

    pub async fn webhook(&self, org: OrgKey, id: WebhookId) -> Result<Webhook> {
        self.read(move |tx| tx.webhook_key(org, id).and_then(|key| tx.webhook(key))).await
    }

    /// One organisation's webhooks, or with `None` those of all, oldest first.
    pub async fn webhooks(&self, org: Option<OrgKey>, filter: WebhookFilter, paging: Paging) -> Result<Page<Webhook>> {
        let filter = match filter {
            WebhookFilter::All => "",
            WebhookFilter::Status(WebhookStatus::Active) => "AND l.status = 0",
            WebhookFilter::Status(WebhookStatus::Paused) => "AND l.status IN (1, 2)",
            WebhookFilter::Status(WebhookStatus::Disabled) => "AND l.status = 3",
            WebhookFilter::Troubled => "AND (l.status != 0 OR l.failing = 1)",
        };
        let mut params = params![paging.after(List::Webhooks)?.unwrap_or(0), paging.fetch()].to_vec();
        params.extend(org.map(Value::from));
        let of_org = if org.is_some() { "AND w.org = ?3" } else { "" };
        let clause = format!("w.key > ?1 {of_org} {filter} ORDER BY w.key LIMIT ?2");
        let webhooks = self.read(move |tx| tx.webhooks(&clause, &params)).await?;
        Ok(paging.page(List::Webhooks, webhooks, |webhook| webhook.state.webhook.0))
    }

    pub async fn update_webhook(&self, org: OrgKey, id: WebhookId, patch: WebhookPatch) -> Result<Webhook> {
        self.change(org, None, move |tx| {
            let key = tx.webhook_key(org, id)?;
            let old = tx.webhook(key)?;
            let url = patch.url.as_ref().map_or(old.url.as_str(), Destination::as_str);
            tx.sql.execute(
                "UPDATE webhooks SET url = ?2, description = ?3, patterns = ?4, thin = ?5 WHERE key = ?1",
                &params![
                    key,
                    url,
                    patch.description.unwrap_or(old.description).as_deref(),
                    &patch.events.unwrap_or(old.events).to_string(),
                    patch.payload.unwrap_or(old.payload) == Payload::Thin,
                ],
            )?;
            tx.change_line(key, |_, line| {
                if url == old.url {
                    line.revise()
                } else {
                    line.change_url()
                }
                Ok(())
            })?;
            tx.reroute(org)?;
            tx.updated_webhook(key)
        })
        .await
    }

    /// Its deliveries, which nothing can reach any more, go when their events do.
    pub async fn delete_webhook(&self, org: OrgKey, id: WebhookId) -> Result<()> {
        self.change(org, None, move |tx| {
            let key = tx.webhook_key(org, id)?;
            tx.delete_webhooks(&[key])?;
            tx.reroute(org)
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
        self.webhooks("w.key = ?1", &params![key])?.pop().ok_or(Error::NotFound("webhook"))
    }

    pub(crate) fn updated_webhook(&mut self, key: WebhookKey) -> Result<Webhook> {
        self.sql.execute("UPDATE webhooks SET updated_at = ?2 WHERE key = ?1", &params![key, self.now])?;
        self.webhook(key)
    }

    fn webhooks(&mut self, clause: &str, params: &[Value<'_>]) -> Result<Vec<Webhook>> {
        let select = format!(
            "SELECT {}, w.id, o.id, w.url, w.description, w.patterns, w.thin, w.previous_secret_expires_at, w.created_at,
             w.updated_at FROM webhooks w JOIN lines l ON l.webhook = w.key JOIN orgs o ON o.key = w.org WHERE {clause}",
            lines::COLUMNS
        );
        let now = self.now;
        let mut webhooks = self.sql.all(&select, params, |row| Webhook::read(row, now))?;
        for webhook in webhooks.iter_mut().filter(|webhook| webhook.pending > 0) {
            let head = self.pending(webhook.state.webhook, webhook.state.line.head, 1)?.pop();
            webhook.oldest_pending_at = head.map(|head| head.created_at);
        }
        Ok(webhooks)
    }

    pub(crate) fn delete_webhooks(&mut self, keys: &[WebhookKey]) -> Result<()> {
        for delete in [
            "DELETE FROM redeliveries WHERE webhook = ?1",
            "DELETE FROM tallies WHERE webhook = ?1",
            "DELETE FROM mail WHERE webhook = ?1",
            "DELETE FROM lines WHERE webhook = ?1",
            "DELETE FROM webhooks WHERE key = ?1",
        ] {
            self.sql.execute_each(delete, keys.iter().map(|&key| params![key]))?;
        }
        self.changes.extend(keys.iter().copied().map(Change::LineDeleted));
        Ok(())
    }

    /// Makes publishing read the organisation's patterns again.
    fn reroute(&mut self, org: OrgKey) -> Result<()> {
        self.sql.execute("UPDATE feeds SET routes_version = routes_version + 1 WHERE org = ?1", &params![org]).map(drop)
    }
}

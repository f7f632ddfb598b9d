//! Webhooks: registering them, and reading them for callers and for sending.

pub(crate) mod registration;
pub(crate) mod secrets;
pub(crate) mod target;

use crate::engine::sql::{Row, SqlExt, Value, params};
use crate::error::{Error, Result};
use crate::events::feed::{FeedQuery, Subscription};
use crate::lines;
use crate::lines::read_line;
use crate::lines::undelivered::COUNT as UNDELIVERED;
use crate::tx::damage::isolate;
use crate::tx::page::{List, Listed, MAX_PAGE_BYTES, Page, Paging, listed};
use crate::tx::seek::{Seek, Step};
use crate::tx::store::Store;
use crate::tx::{NO_ORG, Tx};
use hookstep_core::channels::Channels;
use hookstep_core::filter::Filter;
use hookstep_core::id::{OrgId, OrgKey, Uid, WebhookId, WebhookKey};
use hookstep_core::line::{LineState, Status};
use hookstep_core::metadata::Metadata;
use hookstep_core::options::{CredentialsSummary, Options};
use hookstep_core::outgoing::Event;
use hookstep_core::pattern::Patterns;
use hookstep_core::time::Timestamp;
use hookstep_protocol::{PublicKey, Secret};

/// A page is read a few at a time, since each may have 64 KiB of patterns and as much of filter.
const STEP_WEBHOOKS: usize = 25;

#[derive(Clone, Copy, Debug)]
pub enum WebhookFilter {
    All,
    Active,
    Paused,
    Disabled,
    /// Failing, paused or disabled, or with undelivered events. Nobody need look at one that was disabled by hand.
    Troubled,
    /// As [`Self::Troubled`], without those that an admin has paused.
    Unwell,
}

#[derive(Clone)]
pub struct Webhook {
    pub state: LineState,
    pub id: WebhookId,
    pub uid: Option<Uid>,
    /// What Svix called it, if it was imported.
    pub svix_id: Option<Uid>,
    pub org_id: OrgId,
    pub url: String,
    pub description: Option<String>,
    pub events: Patterns,
    pub filter: Option<Filter>,
    pub channels: Channels,
    pub metadata: Metadata,
    pub options: Options,
    /// Of its present secret, if that is an Ed25519 key.
    pub public_key: Option<PublicKey>,
    pub credentials: CredentialsSummary,
    /// While it is paused at damage in the store: the row, and the way out.
    pub damage: Option<String>,
    /// The events that it wanted and never got.
    pub undelivered: i64,
    pub oldest_pending_at: Option<Timestamp>,
    /// Of the oldest pending delivery, or else of the next to join the line.
    pub oldest_position: i64,
    /// When the last of its previous secrets stops being used.
    pub previous_secret_expires_at: Option<Timestamp>,
    pub created_at: Timestamp,
    pub updated_at: Timestamp,
    pub replay: Option<Replay>,
}

#[derive(Clone)]
pub struct WebhookWithSecret {
    pub webhook: Webhook,
    /// The signing secret, shown only here. A private key is not shown at all.
    pub secret: Option<String>,
}

impl WebhookWithSecret {
    fn new(webhook: Webhook, secret: &Secret) -> Self {
        Self { webhook, secret: secret.public_key().is_none().then(|| secret.expose().to_owned()) }
    }
}

/// A replay that is under way.
#[derive(Clone, Copy)]
pub struct Replay {
    pub created_since: Timestamp,
    /// The last instant that it covers.
    pub created_through: Timestamp,
    /// The last instant that it has covered so far.
    pub reached: Timestamp,
    /// The deliveries that it has added to the line so far.
    pub queued: i64,
}

impl Replay {
    /// From an outer join, so `None` if the columns are null.
    pub(crate) fn read(row: &mut Row<'_>) -> Result<Option<Self>> {
        let Some(created_since) = row.get_optional()? else { return Ok(None) };
        Ok(Some(Self { created_since, created_through: row.get()?, reached: row.get()?, queued: row.get()? }))
    }
}

impl Webhook {
    /// The deliveries in its line.
    pub fn pending(&self) -> i64 {
        self.state.line.pending()
    }

    pub(crate) fn subscription(&self) -> Subscription<'_> {
        Subscription { webhook: self.id, events: &self.events, filter: self.filter.as_ref(), channels: &self.channels }
    }

    pub(crate) fn routing_bytes(&self) -> usize {
        self.events.to_string().len() + self.filter.as_ref().map_or(0, |filter| filter.to_string().len())
    }

    /// Refuses settings that cannot go together, once all of a change has been made.
    fn checked(self) -> Result<Self> {
        if let Some(signing) = &self.options.signing {
            let checked = signing.check_with(self.public_key.is_some(), &self.credentials.header_names);
            checked.map_err(|cause| Error::Invalid(format!("signing: {cause}")))?;
        }
        self.credentials.check_with(&self.url, &self.options).map_err(|cause| Error::Invalid(cause.0))?;
        Ok(self)
    }

    fn read(row: &mut Row<'_>, now: Timestamp) -> Result<Self> {
        let state = read_line(row)?;
        Ok(Self {
            state,
            id: row.parse()?,
            uid: row.parse_optional()?,
            svix_id: row.parse_optional()?,
            org_id: row.get()?,
            url: row.get()?,
            description: row.get_optional()?,
            events: row.parse()?,
            filter: row.json()?,
            channels: row.json()?,
            metadata: row.json()?,
            options: row.json()?,
            public_key: row.parse_optional()?,
            credentials: row.json()?,
            damage: row.get_optional()?.filter(|_| state.line.status == Status::PausedByDamage),
            oldest_pending_at: None,
            oldest_position: state.line.head,
            previous_secret_expires_at: row.get_optional()?.filter(|&at| at > now),
            created_at: row.get()?,
            updated_at: row.get()?,
            undelivered: row.get()?,
            replay: Replay::read(row)?,
        })
    }
}

impl Store {
    pub async fn webhook(&self, org: OrgKey, id: WebhookId) -> Result<Webhook> {
        self.read_for(org, move |tx| tx.webhook_with_id(org, id)).await
    }

    /// The webhook that has this `uid` or `svix_id`.
    pub async fn webhook_called(&self, org: OrgKey, name: Uid) -> Result<WebhookId> {
        self.read_for(org, move |tx| tx.webhook_called(org, &name)?.ok_or(Error::NotFound("webhook"))).await
    }

    /// The events that a webhook wants, and the webhook. A page may be empty though there are more.
    pub async fn feed_of_webhook(
        &self,
        org: OrgKey,
        id: WebhookId,
        query: FeedQuery,
        horizon: Timestamp,
    ) -> Result<(Page<Event>, Webhook)> {
        self.read_for(org, move |tx| {
            let webhook = tx.webhook_with_id(org, id)?;
            Ok((tx.feed(org, &query, Some(webhook.subscription()), horizon)?, webhook))
        })
        .await
    }

    /// The first few whose URL holds a text, in one organisation or with `None` in all.
    pub async fn webhooks_at(&self, org: Option<OrgKey>, part: &str, limit: usize) -> Result<Vec<Webhook>> {
        let of_org = if org.is_some() { "AND w.org = ?3" } else { "" };
        let clause = format!("replace(lower(w.url), ?1, '') != lower(w.url) {of_org} ORDER BY w.key LIMIT ?2");
        let part = part.to_ascii_lowercase();
        self.read_for(org.unwrap_or(NO_ORG), move |tx| {
            let params = Vec::from_iter(params![&part, limit].into_iter().chain(org.map(Value::from)));
            Ok(tx.webhooks(&clause, &params)?.into_iter().flat_map(|(_, webhook)| webhook).collect())
        })
        .await
    }

    /// In the order in which they were registered.
    pub async fn seek_webhooks(&self, org: OrgKey, seek: Seek) -> Result<Step<Webhook>> {
        let seek = seek.at_most(STEP_WEBHOOKS);
        let clause = format!("w.org = ?3 AND {}", seek.clause("w.key"));
        let rows = self.read_for(org, move |tx| tx.webhooks(&clause, &params![seek.start(), seek.limit, org])).await?;
        let found = rows.len();
        Ok(seek.step(rows, found))
    }

    /// One organisation's webhooks, or with `None` those of all, oldest first.
    pub async fn webhooks(&self, org: Option<OrgKey>, filter: WebhookFilter, paging: Paging) -> Result<Page<Webhook>> {
        let filter = match filter {
            WebhookFilter::All => "",
            WebhookFilter::Active => "AND l.status = 0",
            WebhookFilter::Paused => "AND l.status IN (1, 2, 4)",
            WebhookFilter::Disabled => "AND l.status IN (3, 5)",
            WebhookFilter::Troubled => {
                &format!("AND l.status != 5 AND (l.status != 0 OR l.failing = 1 OR {UNDELIVERED} > 0)")
            }
            WebhookFilter::Unwell => {
                &format!("AND l.status NOT IN (1, 5) AND (l.status != 0 OR l.failing = 1 OR {UNDELIVERED} > 0)")
            }
        };
        let of_org = if org.is_some() { "AND w.org = ?3" } else { "" };
        let clause = format!("w.key > ?1 {of_org} {filter} ORDER BY w.key LIMIT ?2");
        let (mut after, limit) = (paging.after(List::Webhooks)?.unwrap_or(0), paging.limit);
        self.read_for(org.unwrap_or(NO_ORG), move |tx| {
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
    pub(crate) fn webhook(&mut self, key: WebhookKey) -> Result<Webhook> {
        Ok(self.webhooks("w.key = ?1", &params![key])?.pop().ok_or(Error::NotFound("webhook"))?.1?)
    }

    pub(crate) fn webhook_with_id(&mut self, org: OrgKey, id: WebhookId) -> Result<Webhook> {
        self.webhook_key(org, id).and_then(|key| self.webhook(key))
    }

    fn webhook_called(&mut self, org: OrgKey, name: &Uid) -> Result<Option<WebhookId>> {
        let select = "SELECT id FROM webhooks WHERE org = ?1 AND (uid = ?2 OR svix_id = ?2)";
        self.sql.one(select, &params![org, name.as_str()], |row| row.parse())
    }

    pub(crate) fn updated_webhook(&mut self, key: WebhookKey) -> Result<Webhook> {
        self.sql.execute("UPDATE webhooks SET updated_at = ?2 WHERE key = ?1", &params![key, self.now])?;
        self.webhook(key)
    }

    pub(crate) fn webhooks(&mut self, clause: &str, params: &[Value<'_>]) -> Result<Vec<Listed<Webhook>>> {
        let select = format!(
            "SELECT {}, w.id, w.uid, w.svix_id, o.id, w.url, w.description, w.patterns, w.filter,
             w.channels, w.metadata, w.options, w.public_key,
             w.credentials_summary, w.damage, w.previous_secret_expires_at, w.created_at, w.updated_at, {UNDELIVERED},
             r.since, r.through, r.reached, r.queued
             FROM webhooks w JOIN lines l ON l.webhook = w.key JOIN orgs o ON o.key = w.org
             LEFT JOIN replays r ON r.webhook = w.key WHERE {clause}",
            lines::COLUMNS
        );
        let now = self.now;
        let mut webhooks =
            self.sql.all(&select, params, |row| listed("webhooks", row, |row| Webhook::read(row, now)))?;
        for webhook in webhooks.iter_mut().flat_map(|(_, webhook)| webhook).filter(|webhook| webhook.pending() > 0) {
            let head =
                isolate(self.oldest_pending(webhook.state.webhook, &webhook.state.line, 1))?.unwrap_or_default().pop();
            webhook.oldest_pending_at = head.map(|head| head.created_at);
            webhook.oldest_position = self.oldest_position(webhook.state.webhook, &webhook.state.line)?;
        }
        Ok(webhooks)
    }
}

//! Registering, changing and deleting webhooks.

use crate::engine::sql::{SqlExt, params};
use crate::error::{Error, Result};
use crate::tx::change::Change;
use crate::tx::idempotency::IdempotencyKey;
use crate::tx::store::Store;
use crate::tx::{Tx, to_json};
use crate::webhooks::secrets::Secrets;
use crate::webhooks::{Webhook, WebhookWithSecret};
use hookstep_core::channels::Channels;
use hookstep_core::destination::Destination;
use hookstep_core::filter::Filter;
use hookstep_core::id::{OrgKey, Uid, WebhookId, WebhookKey};
use hookstep_core::line::Status;
use hookstep_core::metadata::Metadata;
use hookstep_core::options::{CredentialsPatch, OptionsPatch, TimeoutSeconds};
use hookstep_core::pattern::Patterns;
use hookstep_protocol::Secret;
use serde_json::{Map, Value};
use std::collections::{BTreeMap, BTreeSet};

const MAX_PER_ORG: usize = 1000;

/// What has a default. `None` leaves one as it is, and `Some(None)` removes it.
#[derive(Clone, Default)]
pub struct Settings {
    pub uid: Option<Option<Uid>>,
    pub description: Option<Option<String>>,
    pub filter: Option<Option<Filter>>,
    pub channels: Option<Channels>,
    pub metadata: Option<Metadata>,
    pub options: OptionsPatch,
    pub credentials: CredentialsPatch,
}

impl Settings {
    /// Takes what it leaves out from `defaults`.
    pub fn or(self, mut defaults: Self) -> Self {
        // Asking for strict order is asking for one request at a time.
        defaults.options.max_in_flight.take_if(|_| self.options.ordering.is_some_and(|it| it.is_strict()));
        Self {
            uid: self.uid.or(defaults.uid),
            description: self.description.or(defaults.description),
            filter: self.filter.or(defaults.filter),
            channels: self.channels.or(defaults.channels),
            metadata: self.metadata.or(defaults.metadata),
            options: self.options.or(defaults.options),
            credentials: self.credentials.or(defaults.credentials),
        }
    }
}

pub struct NewWebhook {
    pub url: Destination,
    pub events: Patterns,
    pub secret: Secret,
    pub svix_id: Option<Uid>,
    pub status: Status,
    pub settings: Settings,
}

pub struct WebhookPatch {
    pub url: Option<Destination>,
    pub events: Option<Patterns>,
    pub settings: Settings,
}

impl WebhookPatch {
    /// Credentials are never shown, so whoever may change the URL must not get to read them by receiving them.
    fn check_credentials_stay(&self, old: &Webhook) -> Result<()> {
        let Some((url, member)) = self.url.as_ref().zip(self.settings.credentials.keeps(&old.credentials)) else {
            return Ok(());
        };
        if old.url.parse().is_ok_and(|old| is_same_receiver(&old, url)) {
            return Ok(());
        }
        Err(Error::Invalid(format!(
            "{member}: what is stored does not follow the url to another host or port, or from https to http; \
             give `{member}` again with this change, or clear it"
        )))
    }
}

/// Taking up TLS may change port 80 to 443, and not the receiver.
fn is_same_receiver(old: &Destination, new: &Destination) -> bool {
    let takes_up_tls = !old.is_https() && new.is_https();
    let has_the_port = old.port() == new.port() || (takes_up_tls && (old.port(), new.port()) == (80, 443));
    old.host() == new.host() && has_the_port && (takes_up_tls || old.is_https() == new.is_https())
}

/// The names of the members that differ.
fn differences(old: &Webhook, new: &Webhook) -> Result<Vec<String>> {
    let members = |webhook: &Webhook| {
        let mut all: Map<String, Value> =
            serde_json::from_str(&to_json(&webhook.options)?).map_err(Error::unavailable)?;
        all.extend([
            ("url".into(), webhook.url.as_str().into()),
            ("description".into(), webhook.description.as_deref().into()),
            ("events".into(), webhook.events.to_string().into()),
            ("filter".into(), to_json(&webhook.filter)?.into()),
            ("uid".into(), webhook.uid.as_ref().map(Uid::as_str).into()),
            ("channels".into(), webhook.channels.to_string().into()),
            ("metadata".into(), webhook.metadata.to_string().into()),
        ]);
        Ok::<_, Error>(all)
    };
    let (old, new) = (members(old)?, members(new)?);
    let names = BTreeSet::from_iter(old.keys().chain(new.keys()));
    Ok(names.into_iter().filter(|&name| old.get(name) != new.get(name)).cloned().collect())
}

impl Store {
    pub async fn create_webhook(
        &self,
        org: OrgKey,
        new: NewWebhook,
        once: Option<IdempotencyKey<WebhookWithSecret>>,
    ) -> Result<WebhookWithSecret> {
        self.change(org, once, move |tx| {
            if tx.count::<usize>("SELECT count(*) FROM webhooks WHERE org = ?1", &params![org])? >= MAX_PER_ORG {
                return Err(Error::Conflict(format!("the organisation has its {MAX_PER_ORG} webhooks; delete one first")));
            }
            let (id, secrets) = (WebhookId(rand::random()), Secrets::only(new.secret.clone()));
            tx.check_name_is_free((org, id), "svix_id", new.svix_id.as_ref())?;
            tx.sql.execute(
                "INSERT INTO webhooks (org, id, url, patterns, secrets, created_at, updated_at, headers, credentials_summary,
                 public_key, svix_id, registered_after)
                 VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?6, ?7, '{}', ?8, ?9, (SELECT last_event_at FROM feeds WHERE org = ?1))",
                &params![
                    org,
                    &id.to_string(),
                    new.url.as_str(),
                    &new.events.to_string(),
                    secrets.seal(tx.cipher)?.as_slice(),
                    tx.now,
                    &[][..],
                    secrets.public_key().as_deref(),
                    new.svix_id.as_ref().map(Uid::as_str),
                ],
            )?;
            let key = tx.webhook_key(org, id)?;
            tx.sql.execute("INSERT INTO lines (webhook, org, status) VALUES (?1, ?2, ?3)", &params![key, org, new.status])?;
            let defaults = tx.webhook(key)?;
            tx.configure(defaults, Settings { options: new.settings.options.for_a_new_webhook(), ..new.settings }, false)?;
            tx.audit(org, "webhook.created", id)?;
            Ok(WebhookWithSecret::new(tx.webhook(key)?.checked()?, &new.secret))
        })
        .await
    }

    pub async fn update_webhook(&self, org: OrgKey, id: WebhookId, patch: WebhookPatch) -> Result<Webhook> {
        self.change(org, None, move |tx| {
            let key = tx.webhook_key(org, id)?;
            let old = tx.webhook(key)?;
            patch.check_credentials_stay(&old)?;
            let url = patch.url.as_ref().map_or(old.url.as_str(), Destination::as_str);
            let patterns = patch.events.as_ref().unwrap_or(&old.events).to_string();
            tx.sql
                .execute("UPDATE webhooks SET url = ?2, patterns = ?3 WHERE key = ?1", &params![key, url, &patterns])?;
            let (has_moved, credentials) = (url != old.url, patch.settings.credentials.members());
            tx.configure(old.clone(), patch.settings, has_moved)?;
            let new = tx.updated_webhook(key)?.checked()?;
            let mut changed = differences(&old, &new)?;
            if changed.iter().any(|member| matches!(&**member, "events" | "filter" | "channels")) {
                tx.keep_subscription(&old)?;
            }
            changed.extend(credentials.into_iter().filter(|&(_, is_given)| is_given).map(|(name, _)| name.into()));
            tx.audit_members(org, "webhook.updated", id, changed).map(|()| new)
        })
        .await
    }

    /// Sets some of its fixed headers, and removes those that are given no value.
    pub async fn patch_headers(
        &self,
        org: OrgKey,
        id: WebhookId,
        changes: BTreeMap<String, Option<String>>,
    ) -> Result<()> {
        self.change(org, None, move |tx| {
            let key = tx.webhook_key(org, id)?;
            let (old, changes) =
                (tx.target(key)?.credentials.headers, changes.iter().map(|(name, value)| (&**name, value.as_deref())));
            let headers = old.patched(changes).map_err(|cause| Error::Invalid(format!("headers: {cause}")))?;
            let settings = Settings {
                credentials: CredentialsPatch { headers: Some(headers), ..CredentialsPatch::default() },
                ..Settings::default()
            };
            let webhook = tx.webhook(key)?;
            tx.configure(webhook, settings, false)?;
            tx.updated_webhook(key)?.checked()?;
            tx.audit_members(org, "webhook.updated", id, ["headers"])
        })
        .await
    }

    /// Its deliveries, which nothing can reach any more, go when their events do.
    pub async fn delete_webhook(&self, org: OrgKey, id: WebhookId) -> Result<()> {
        self.change(org, None, move |tx| {
            let key = tx.webhook_key(org, id)?;
            tx.delete_webhooks(&[key])?;
            let insert = "INSERT INTO deleted_webhooks SELECT ?1, org, ?3, last_event_at FROM feeds WHERE org = ?2";
            tx.sql.execute(insert, &params![key, org, &id.to_string()])?;
            tx.audit(org, "webhook.deleted", id)?;
            tx.reroute(org)
        })
        .await
    }
}

impl Tx<'_> {
    fn check_name_is_free(&mut self, (org, id): (OrgKey, WebhookId), field: &str, name: Option<&Uid>) -> Result<()> {
        let Some(name) = name else { return Ok(()) };
        match self.webhook_called(org, name)? {
            Some(other) if other != id => Err(Error::Conflict(format!("{field}: `{name}` is taken by {other}"))),
            _ => Ok(()),
        }
    }

    fn configure(&mut self, old: Webhook, new: Settings, has_moved: bool) -> Result<()> {
        self.check_name_is_free((old.state.org, old.id), "uid", new.uid.as_ref().and_then(Option::as_ref))?;
        let filter = new.filter.unwrap_or(old.filter).filter(|filter| !filter.is_empty());
        let has_new_script = new.options.transformation.as_ref().is_some_and(|new| *new != old.options.transformation);
        let options = new.options.apply_checked(old.options).map_err(|invalid| Error::Invalid(invalid.0))?;
        self.sql.execute(
            "UPDATE webhooks SET description = ?2, filter = ?3, options = ?4, uid = ?6, channels = ?7, metadata = ?8,
             longest_timeout = CASE WHEN ?5 > coalesce(longest_timeout, 0) THEN ?5 ELSE longest_timeout END WHERE key = ?1",
            &params![
                old.state.webhook,
                new.description.unwrap_or(old.description).as_deref(),
                filter.as_ref().map(to_json).transpose()?.as_deref(),
                &to_json(&options)?,
                options.timeout_seconds.map_or(0, TimeoutSeconds::get),
                new.uid.unwrap_or(old.uid).as_ref().map(Uid::as_str),
                &to_json(&new.channels.unwrap_or(old.channels))?,
                &to_json(&new.metadata.unwrap_or(old.metadata))?,
            ],
        )?;
        self.change_line(old.state.webhook, |_, line| {
            line.configure(&options);
            if has_moved {
                line.change_url();
            }
            if has_new_script {
                line.change_script();
            }
            Ok(())
        })?;
        if !new.credentials.is_empty() {
            self.change_credentials(old.state.webhook, new.credentials)?;
        }
        self.reroute(old.state.org)
    }

    /// Notes what a webhook asked for up to now. With no event since the last such note, that one stays.
    fn keep_subscription(&mut self, old: &Webhook) -> Result<()> {
        let (through, filter) = (self.last_event_at(old.state.org)?, old.filter.as_ref().map(to_json).transpose()?);
        let insert = "INSERT INTO past_subscriptions VALUES (?1, ?2, ?3, ?4, ?5) ON CONFLICT DO NOTHING";
        let (patterns, channels) = (old.events.to_string(), to_json(&old.channels)?);
        self.sql.defer(insert, &params![old.state.webhook, through, &patterns, filter.as_deref(), &channels])
    }

    pub(crate) fn delete_webhooks(&mut self, keys: &[WebhookKey]) -> Result<()> {
        let rows = keys.iter().map(|&key| params![key]);
        let parking = self.lines(keys.iter().copied())?.into_iter().filter(|state| state.line.parked > 0);
        self.sql.insert_each("abandoned_lots (webhook)", parking.map(|state| params![state.webhook]))?;
        for table in [
            "redeliveries",
            "replays",
            "tallies",
            "recent_tallies",
            "mail",
            "lines",
            "past_subscriptions",
            "undelivered_counts",
        ] {
            self.sql.delete_each(table, "webhook = ?1", rows.clone())?;
        }
        self.sql.delete_each("webhooks", "key = ?1", rows)?;
        self.changes.extend(keys.iter().copied().map(Change::LineDeleted));
        Ok(())
    }

    /// Makes publishing read the organisation's patterns and filters again.
    ///
    /// The version is random: a count could come round again with other routes, after a rollback or a failover.
    fn reroute(&mut self, org: OrgKey) -> Result<()> {
        let version: i64 = rand::random();
        self.sql.execute("UPDATE feeds SET routes_version = ?2 WHERE org = ?1", &params![org, version]).map(drop)
    }
}

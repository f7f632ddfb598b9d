//! Managing an organisation's webhooks, and reading their deliveries.

use super::{App, Caller, Error, OrgChoice, Result};
use hookstep_core::access::Permission;
use hookstep_core::destination::{BadUrl, Destination};
use hookstep_core::filter::Filter;
use hookstep_core::id::{DeliveryId, WebhookId};
use hookstep_core::pattern::Patterns;
use hookstep_protocol::Secret;
use hookstep_store::{
    Delivery, DeliveryQuery, IdempotencyKey, KeyHash, NewWebhook, Org, Page, Paging, Settings, Webhook, WebhookFilter,
    WebhookPatch, WebhookWithSecret,
};
use std::{sync::Arc, time::Duration};

const DEFAULT_OVERLAP_HOURS: f64 = 24.0;
const MAX_OVERLAP_HOURS: f64 = 168.0;

/// The URL and the secret are as they were given, and have yet to be checked.
pub(crate) struct Registration {
    pub url: String,
    pub events: Patterns,
    /// By default one is generated.
    pub secret: Option<String>,
    pub settings: Settings,
}

/// `None` leaves a part as it is.
pub(crate) struct Update {
    pub url: Option<String>,
    pub events: Option<Patterns>,
    pub settings: Settings,
}

pub(crate) struct Rotation {
    pub overlap_hours: Option<f64>,
    /// By default one is generated.
    pub secret: Option<String>,
}

#[derive(Clone)]
pub(crate) struct Webhooks {
    pub(super) app: Arc<App>,
    pub(super) org: Arc<Org>,
    pub(super) key: KeyHash,
}

impl Caller {
    pub(crate) async fn webhooks(self) -> Result<Webhooks> {
        Ok(Webhooks { org: self.org_for(Permission::ManageWebhooks).await?, key: self.key.hash, app: self.app })
    }

    /// Spans organisations, for a key that serves them all and names none.
    pub(crate) async fn list_webhooks(&self, filter: WebhookFilter, paging: Paging) -> Result<Page<Webhook>> {
        let org = match self.choice {
            OrgChoice::All => self.require(Permission::ManageWebhooks).map(|()| None)?,
            OrgChoice::One(_) => Some(self.org_for(Permission::ManageWebhooks).await?.key),
        };
        Ok(self.app.store.webhooks(org, filter, paging).await?)
    }
}

impl Webhooks {
    pub(crate) async fn create(
        &self,
        input: Registration,
        once: Option<IdempotencyKey<WebhookWithSecret>>,
    ) -> Result<WebhookWithSecret> {
        // A repeat gets the first reply before the network is asked anything.
        self.app.store.check_first(self.org.key, once).await?;
        let Registration { url, events, secret, settings } = input;
        check_matchable(&settings)?;
        let new = NewWebhook { secret: given_or_generated(secret)?, url: self.vet(&url).await?, events, settings };
        Ok(self.app.store.create_webhook(self.org.key, new, once).await?)
    }

    pub(crate) async fn get(&self, id: WebhookId) -> Result<Webhook> {
        Ok(self.app.store.webhook(self.org.key, id).await?)
    }

    pub(crate) async fn update(&self, id: WebhookId, input: Update) -> Result<Webhook> {
        let url = match input.url {
            Some(url) if url.trim() != self.get(id).await?.url => Some(self.vet(&url).await?),
            _ => None,
        };
        check_matchable(&input.settings)?;
        let patch = WebhookPatch { url, events: input.events, settings: input.settings };
        Ok(self.app.store.update_webhook(self.org.key, id, patch).await?)
    }

    pub(crate) async fn delete(&self, id: WebhookId) -> Result<()> {
        Ok(self.app.store.delete_webhook(self.org.key, id).await?)
    }

    pub(crate) async fn rotate_secret(
        &self,
        id: WebhookId,
        input: Rotation,
        once: Option<IdempotencyKey<WebhookWithSecret>>,
    ) -> Result<WebhookWithSecret> {
        let hours = input.overlap_hours.unwrap_or(DEFAULT_OVERLAP_HOURS);
        if !(0.0..=MAX_OVERLAP_HOURS).contains(&hours) {
            return Err(Error::invalid("overlap_hours", format!("{hours} is not between 0 and {MAX_OVERLAP_HOURS}")));
        }
        let (secret, overlap) = (given_or_generated(input.secret)?, Duration::from_secs_f64(hours.abs() * 3600.0));
        Ok(self.app.store.rotate_secret(self.org.key, id, secret, overlap, once).await?)
    }

    /// For a person, to whom the present secret is a slip. A program that gives it is repeating its call.
    pub(crate) async fn rotate_to_another_secret(&self, id: WebhookId, input: Rotation) -> Result<WebhookWithSecret> {
        let given = input.secret.as_deref().and_then(|text| text.parse::<Secret>().ok());
        if given.as_ref() == self.app.store.target(self.org.key, id).await?.secrets.present() {
            return Err(Error::invalid("secret", "is the present secret; give another, or none to have one generated"));
        }
        self.rotate_secret(id, input, None).await
    }

    pub(crate) async fn revoke_previous_secrets(
        &self,
        id: WebhookId,
        once: Option<IdempotencyKey<Webhook>>,
    ) -> Result<Webhook> {
        Ok(self.app.store.revoke_previous_secrets(self.org.key, id, once).await?)
    }

    pub(crate) async fn deliveries(&self, id: WebhookId, query: DeliveryQuery) -> Result<Page<Delivery>> {
        Ok(self.app.store.deliveries(self.org.key, id, query).await?)
    }

    pub(crate) async fn delivery(&self, id: WebhookId, delivery: DeliveryId) -> Result<Delivery> {
        Ok(self.app.store.delivery(self.org.key, id, delivery).await?)
    }

    pub(crate) async fn vet(&self, url: &str) -> Result<Destination> {
        let url = url.parse().map_err(|bad| match bad {
            BadUrl::Malformed(cause) => Error::invalid("url", cause),
            BadUrl::Refused(cause) => Error::UrlRefused(cause.into()),
        })?;
        self.app
            .egress
            .vet(&url, &self.org)
            .await
            .map_err(Error::local)?
            .map_err(|cause| Error::UrlRefused(cause.0))?;
        Ok(url)
    }
}

fn check_matchable(settings: &Settings) -> Result<()> {
    settings
        .filter
        .iter()
        .flatten()
        .try_for_each(Filter::check_matchable)
        .map_err(|cause| Error::invalid("filter", cause))
}

fn given_or_generated(secret: Option<String>) -> Result<Secret> {
    match secret {
        Some(text) => text.parse().map_err(|cause| Error::invalid("secret", cause)),
        None => Secret::generate().map_err(Error::local),
    }
}

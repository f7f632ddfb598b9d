//! Managing an organisation's webhooks, and reading their deliveries.

use super::{App, Caller, Error, Manage, Result, Right};
use hookstep_core::access::Permission;
use hookstep_core::destination::{BadUrl, Destination};
use hookstep_core::filter::Filter;
use hookstep_core::id::{DeliveryId, WebhookId};
use hookstep_core::pattern::Patterns;
use hookstep_protocol::Secret;
use hookstep_store::{
    Delivery, DeliveryQuery, IdempotencyKey, NewWebhook, Org, Page, Paging, Settings, Store, Webhook, WebhookFilter,
    WebhookPatch, WebhookWithSecret,
};
use std::{marker::PhantomData, sync::Arc, time::Duration};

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
pub(crate) struct Webhooks<R = Manage> {
    pub(super) app: Arc<App>,
    pub(super) store: Store,
    pub(super) org: Arc<Org>,
    pub(super) sees_hidden_types: bool,
    right: PhantomData<R>,
}

impl Caller {
    pub(crate) async fn webhooks<R: Right>(self) -> Result<Webhooks<R>> {
        let (org, store, sees_hidden_types) =
            (self.org_for(R::PERMISSION).await?, self.store(), self.serves_all_orgs());
        Ok(Webhooks { org, store, sees_hidden_types, app: self.app, right: PhantomData })
    }

    /// Spans organisations, for a key that serves them all and names none.
    pub(crate) async fn list_webhooks(&self, filter: WebhookFilter, paging: Paging) -> Result<Page<Webhook>> {
        Ok(self.app.store.webhooks(self.orgs_for(Permission::ReadWebhooks).await?, filter, paging).await?)
    }
}

impl<R: Right> Webhooks<R> {
    pub(crate) async fn get(&self, id: WebhookId) -> Result<Webhook> {
        Ok(self.store.webhook(self.org.key, id).await?)
    }

    pub(crate) async fn deliveries(&self, id: WebhookId, query: DeliveryQuery) -> Result<Page<Delivery>> {
        Ok(self.store.deliveries(self.org.key, id, query).await?)
    }

    pub(crate) async fn delivery(&self, id: WebhookId, delivery: DeliveryId) -> Result<Delivery> {
        Ok(self.store.delivery(self.org.key, id, delivery).await?)
    }
}

impl Webhooks {
    pub(crate) async fn create(
        &self,
        input: Registration,
        once: Option<IdempotencyKey<WebhookWithSecret>>,
    ) -> Result<WebhookWithSecret> {
        // A repeat gets the first reply before the network is asked anything.
        self.store.check_first(self.org.key, once).await?;
        let Registration { url, events, secret, settings } = input;
        check_matchable(&settings)?;
        let new = NewWebhook { secret: given_or_generated(secret)?, url: self.vet(&url).await?, events, settings };
        Ok(self.store.create_webhook(self.org.key, new, once).await?)
    }

    pub(crate) async fn update(&self, id: WebhookId, input: Update) -> Result<Webhook> {
        let url = match input.url {
            Some(url) if url.trim() != self.get(id).await?.url => Some(self.vet(&url).await?),
            _ => None,
        };
        check_matchable(&input.settings)?;
        let patch = WebhookPatch { url, events: input.events, settings: input.settings };
        Ok(self.store.update_webhook(self.org.key, id, patch).await?)
    }

    pub(crate) async fn delete(&self, id: WebhookId) -> Result<()> {
        Ok(self.store.delete_webhook(self.org.key, id).await?)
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
        Ok(self.store.rotate_secret(self.org.key, id, secret, overlap, once).await?)
    }

    /// For a person, to whom the present secret is a slip. A program that gives it is repeating its call.
    pub(crate) async fn rotate_to_another_secret(&self, id: WebhookId, input: Rotation) -> Result<WebhookWithSecret> {
        let given = input.secret.as_deref().and_then(|text| text.parse::<Secret>().ok());
        if given.as_ref() == self.store.target(self.org.key, id).await?.secrets.present() {
            return Err(Error::invalid("secret", "is the present secret; give another, or none to have one generated"));
        }
        self.rotate_secret(id, input, None).await
    }

    pub(crate) async fn revoke_previous_secrets(
        &self,
        id: WebhookId,
        once: Option<IdempotencyKey<Webhook>>,
    ) -> Result<Webhook> {
        Ok(self.store.revoke_previous_secrets(self.org.key, id, once).await?)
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

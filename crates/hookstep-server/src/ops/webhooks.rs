//! Managing an organisation's webhooks, and reading their deliveries.

use super::{App, Caller, Error, Manage, NewSecret, Result, Right, SecretType};
use hookstep_core::access::Permission;
use hookstep_core::destination::{BadUrl, Destination};
use hookstep_core::filter::Filter;
use hookstep_core::id::{DeliveryId, OrgKey, Uid, WebhookId, WebhookRef};
use hookstep_core::line::Status;
use hookstep_core::pattern::Patterns;
use hookstep_store::{
    Delivery, DeliveryQuery, IdempotencyKey, NewWebhook, Org, Page, Paging, Seek, Settings, Step, Store, Webhook,
    WebhookFilter, WebhookPatch, WebhookWithSecret,
};
use std::{collections::BTreeMap, marker::PhantomData, sync::Arc};

/// What the operator gives to every new webhook that leaves it out.
#[derive(Clone, Default)]
pub struct WebhookDefaults {
    pub(crate) events: Option<Patterns>,
    pub(crate) secret_type: SecretType,
    pub(crate) settings: Box<Settings>,
}

/// The URL and the secret are as they were given, and have yet to be checked.
pub(crate) struct Registration {
    pub url: String,
    pub events: Option<Patterns>,
    pub secret: NewSecret,
    pub svix_id: Option<Uid>,
    pub status: Status,
    pub settings: Settings,
}

/// `None` leaves a part as it is.
pub(crate) struct Update {
    pub url: Option<String>,
    pub events: Option<Patterns>,
    pub settings: Settings,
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

    /// As [`Self::webhooks`], to register one.
    pub(crate) async fn registrar(self) -> Result<Webhooks> {
        self.org_made_for(Permission::ManageWebhooks).await?;
        self.webhooks().await
    }

    /// Spans organisations, for a caller that has chosen them all.
    pub(crate) async fn list_webhooks(&self, filter: WebhookFilter, paging: Paging) -> Result<Page<Webhook>> {
        Ok(self.app.store.webhooks(self.orgs_for(Permission::ReadWebhooks).await?, filter, paging).await?)
    }
}

impl<R: Right> Webhooks<R> {
    pub(crate) async fn get(&self, id: WebhookId) -> Result<Webhook> {
        Ok(self.store.webhook(self.org.key, id).await?)
    }

    pub(crate) async fn id_of(&self, name: WebhookRef) -> Result<WebhookId> {
        match name {
            WebhookRef::Id(id) => Ok(id),
            WebhookRef::Uid(uid) => Ok(self.store.webhook_called(self.org.key, uid).await?),
        }
    }

    pub(crate) async fn seek(&self, seek: Seek) -> Result<Step<Webhook>> {
        Ok(self.store.seek_webhooks(self.org.key, seek).await?)
    }

    pub(crate) async fn deliveries(&self, id: WebhookId, query: DeliveryQuery) -> Result<Page<Delivery>> {
        Ok(self.store.deliveries(self.org.key, id, query).await?)
    }

    pub(crate) async fn delivery(&self, id: WebhookId, delivery: DeliveryId) -> Result<Delivery> {
        Ok(self.store.delivery(self.org.key, id, delivery).await?)
    }
}

impl Webhooks {
    pub(crate) fn org(&self) -> OrgKey {
        self.org.key
    }

    pub(crate) fn defaults(&self) -> &WebhookDefaults {
        &self.app.rules.webhook_defaults
    }

    pub(crate) async fn create(
        &self,
        input: Registration,
        once: Option<IdempotencyKey<WebhookWithSecret>>,
    ) -> Result<WebhookWithSecret> {
        // A repeat gets the first reply before the network is asked anything.
        self.store.check_first(self.org.key, once).await?;
        let (Registration { url, events, secret, svix_id, status, settings }, defaults) =
            (input, self.defaults().clone());
        let events = events.or(defaults.events).ok_or_else(|| Error::invalid("the body", "missing field `events`"))?;
        let (secret, settings) = (secret.make(defaults.secret_type)?, settings.or(*defaults.settings));
        self.vet_settings(&settings).await?;
        let new = NewWebhook { url: self.vet(&url).await?, events, secret, svix_id, status, settings };
        Ok(self.store.create_webhook(self.org.key, new, once).await?)
    }

    pub(crate) async fn update(&self, id: WebhookId, input: Update) -> Result<Webhook> {
        let url = match input.url {
            Some(url) if url.trim() != self.get(id).await?.url => Some(self.vet(&url).await?),
            _ => None,
        };
        self.vet_settings(&input.settings).await?;
        let patch = WebhookPatch { url, events: input.events, settings: input.settings };
        Ok(self.store.update_webhook(self.org.key, id, patch).await?)
    }

    /// Removes those that are given no value.
    pub(crate) async fn patch_headers(&self, id: WebhookId, changes: BTreeMap<String, Option<String>>) -> Result<()> {
        Ok(self.store.patch_headers(self.org.key, id, changes).await?)
    }

    pub(crate) async fn delete(&self, id: WebhookId) -> Result<()> {
        Ok(self.store.delete_webhook(self.org.key, id).await?)
    }

    async fn vet_settings(&self, settings: &Settings) -> Result<()> {
        check_matchable(settings)?;
        if let Some(Some(tls)) = &settings.credentials.tls {
            self.app.egress.vet_tls(tls).map_err(|cause| {
                let (member, cause) = cause.0.split_once(": ").unwrap_or_default();
                Error::invalid(format!("tls.{member}"), cause)
            })?;
        }
        if let Some(Some(oauth2)) = &settings.credentials.oauth2 {
            self.vet(oauth2.token_url.as_str()).await.map_err(|error| match error {
                Error::Invalid { cause, .. } => Error::invalid("oauth2.token_url", cause),
                Error::UrlRefused(cause) => Error::TokenUrlRefused(cause),
                other => other,
            })?;
        }
        match &settings.options.transformation {
            Some(Some(script)) => self.compile(script).await,
            _ => Ok(()),
        }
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

pub(crate) fn check_matchable(settings: &Settings) -> Result<()> {
    settings
        .filter
        .iter()
        .flatten()
        .try_for_each(Filter::check_matchable)
        .map_err(|cause| Error::invalid("filter", cause))
}

//! Managing an organisation's webhooks, and reading their deliveries.

use super::{App, Caller, Error, OrgChoice, Result, optional::present};
use hookstep_core::destination::{BadUrl, Destination};
use hookstep_core::id::{DeliveryId, WebhookId};
use hookstep_core::pace::{MaxInFlight, RateLimit};
use hookstep_core::{access::Permission, event::Payload, pattern::Patterns, text::Description};
use hookstep_core::{filter::Filter, headers::Headers};
use hookstep_protocol::Secret;
use hookstep_store::{Claim, Delivery, DeliveryQuery, KeyHash, NewWebhook, Org, Page, Paging, Settings};
use hookstep_store::{Webhook, WebhookFilter, WebhookPatch, WebhookStatus, WebhookWithSecret};
use serde::Deserialize;
use std::{sync::Arc, time::Duration};
use utoipa::ToSchema;

const DEFAULT_OVERLAP_HOURS: f64 = 24.0;
const MAX_OVERLAP_HOURS: f64 = 168.0;

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct CreateWebhook {
    #[schema(min_length = 1, max_length = 2048, example = "https://example.com/hooks")]
    pub url: String,
    pub events: Patterns,
    #[schema(value_type = Option<String>, max_length = 1000)]
    pub description: Option<Description>,
    pub payload: Option<Payload>,
    /// `whsec_` and 24 to 64 bytes in base64. By default one is generated.
    pub secret: Option<String>,
    pub filter: Option<Filter>,
    pub max_in_flight: Option<MaxInFlight>,
    pub rate_limit: Option<RateLimit>,
    pub headers: Option<Headers>,
}

/// A member that is left out stays as it is. `null` removes one that has a default.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct UpdateWebhook {
    #[serde(default, deserialize_with = "present")]
    #[schema(nullable = false, min_length = 1, max_length = 2048)]
    pub url: Option<String>,
    #[serde(default, deserialize_with = "present")]
    #[schema(nullable = false)]
    pub events: Option<Patterns>,
    #[serde(default, deserialize_with = "present")]
    #[schema(value_type = Option<String>, max_length = 1000)]
    pub description: Option<Option<Description>>,
    #[serde(default, deserialize_with = "present")]
    #[schema(nullable = false)]
    pub payload: Option<Payload>,
    #[serde(default, deserialize_with = "present")]
    pub filter: Option<Option<Filter>>,
    #[serde(default, deserialize_with = "present")]
    pub max_in_flight: Option<Option<MaxInFlight>>,
    #[serde(default, deserialize_with = "present")]
    pub rate_limit: Option<Option<RateLimit>>,
    /// Replaces all of them. If any are stored, it is required with a `url` on another host or port, or without TLS.
    #[serde(default, deserialize_with = "present")]
    pub headers: Option<Option<Headers>>,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct RotateSecret {
    /// How long the previous secret stays valid. 0 ends all previous secrets at once.
    #[schema(minimum = 0, maximum = 168, default = 24)]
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
    pub(crate) async fn list_webhooks(&self, status: Option<WebhookStatus>, paging: Paging) -> Result<Page<Webhook>> {
        self.filter_webhooks(status.map_or(WebhookFilter::All, WebhookFilter::Status), paging).await
    }

    pub(crate) async fn filter_webhooks(&self, filter: WebhookFilter, paging: Paging) -> Result<Page<Webhook>> {
        let org = match self.choice {
            OrgChoice::All => self.require(Permission::ManageWebhooks).map(|()| None)?,
            OrgChoice::One(_) => Some(self.org_for(Permission::ManageWebhooks).await?.key),
        };
        Ok(self.app.store.webhooks(org, filter, paging).await?)
    }
}

impl Webhooks {
    pub(crate) async fn create(&self, input: CreateWebhook, claim: Option<Claim>) -> Result<WebhookWithSecret> {
        // A repeat gets the first reply before the network is asked anything.
        self.app.store.check_claim(self.org.key, claim.as_ref()).await?;
        let CreateWebhook { url, events, description, payload, secret, filter, max_in_flight, rate_limit, headers } =
            input;
        let description = Some(description.map(Into::into));
        let settings = Settings {
            description,
            payload,
            filter: Some(matchable(filter)?),
            max_in_flight,
            rate_limit: Some(rate_limit),
            headers,
        };
        let new = NewWebhook { secret: given_or_generated(secret)?, url: self.vet(&url).await?, events, settings };
        Ok(self.app.store.create_webhook(self.org.key, new, claim).await?)
    }

    pub(crate) async fn get(&self, id: WebhookId) -> Result<Webhook> {
        Ok(self.app.store.webhook(self.org.key, id).await?)
    }

    pub(crate) async fn update(&self, id: WebhookId, input: UpdateWebhook) -> Result<Webhook> {
        let url = match input.url {
            Some(url) if url.trim() != self.get(id).await?.url => Some(self.vet(&url).await?),
            _ => None,
        };
        let settings = Settings {
            description: input.description.map(|description| description.map(Into::into)),
            payload: input.payload,
            filter: input.filter.map(matchable).transpose()?,
            max_in_flight: input.max_in_flight.map(Option::unwrap_or_default),
            rate_limit: input.rate_limit,
            headers: input.headers.map(Option::unwrap_or_default),
        };
        Ok(self
            .app
            .store
            .update_webhook(self.org.key, id, WebhookPatch { url, events: input.events, settings })
            .await?)
    }

    pub(crate) async fn delete(&self, id: WebhookId) -> Result<()> {
        Ok(self.app.store.delete_webhook(self.org.key, id).await?)
    }

    pub(crate) async fn rotate_secret(
        &self,
        id: WebhookId,
        input: RotateSecret,
        claim: Option<Claim>,
    ) -> Result<WebhookWithSecret> {
        let hours = input.overlap_hours.unwrap_or(DEFAULT_OVERLAP_HOURS);
        if !(0.0..=MAX_OVERLAP_HOURS).contains(&hours) {
            return Err(Error::invalid("overlap_hours", format!("{hours} is not between 0 and {MAX_OVERLAP_HOURS}")));
        }
        let (secret, overlap) = (given_or_generated(input.secret)?, Duration::from_secs_f64(hours.abs() * 3600.0));
        Ok(self.app.store.rotate_secret(self.org.key, id, secret, overlap, claim).await?)
    }

    /// For a person, to whom the present secret is a slip. A program that gives it is repeating its call.
    pub(crate) async fn rotate_to_another_secret(
        &self,
        id: WebhookId,
        input: RotateSecret,
    ) -> Result<WebhookWithSecret> {
        let given = input.secret.as_deref().and_then(|text| text.parse::<Secret>().ok());
        if given.as_ref() == self.app.store.target(self.org.key, id).await?.secrets.present() {
            return Err(Error::invalid("secret", "is the present secret; give another, or none to have one generated"));
        }
        self.rotate_secret(id, input, None).await
    }

    pub(crate) async fn revoke_previous_secrets(&self, id: WebhookId, claim: Option<Claim>) -> Result<Webhook> {
        Ok(self.app.store.revoke_previous_secrets(self.org.key, id, claim).await?)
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
            .vet(&url, &self.org.allowed_networks)
            .await
            .map_err(Error::local)?
            .map_err(|cause| Error::UrlRefused(cause.0))?;
        Ok(url)
    }
}

fn matchable(filter: Option<Filter>) -> Result<Option<Filter>> {
    filter.iter().try_for_each(Filter::check_matchable).map_err(|cause| Error::invalid("filter", cause))?;
    Ok(filter)
}

fn given_or_generated(secret: Option<String>) -> Result<Secret> {
    match secret {
        Some(text) => text.parse().map_err(|cause| Error::invalid("secret", cause)),
        None => Secret::generate().map_err(Error::local),
    }
}

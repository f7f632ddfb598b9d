//! An endpoint's members, under the names of both versions of the SDKs.

use super::Result;
use super::access::{ENDPOINT_PREFIX, endpoint_id};
use super::refusal::{Refusal, refuse_any};
use crate::api::shapes::optional::present;
use hookstep_core::line::Status;
use hookstep_core::options::{Headers, OptionsPatch, RateLimit};
use hookstep_core::pattern::{Pattern, Patterns};
use hookstep_core::{channels::Channels, id::Uid, metadata::Metadata, text::Description, time::Timestamp};
use hookstep_store::{Settings, Webhook, WebhookWithSecret};
use serde::{Deserialize, Serialize};

/// Svix once let an endpoint be labelled with a version, and gives every other this one.
const VERSION: u32 = 1;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub(super) struct Members {
    pub url: Option<String>,
    pub disabled: Option<bool>,
    pub secret: Option<String>,
    pub headers: Option<Headers>,
    #[serde(deserialize_with = "present")]
    uid: Option<Option<Uid>>,
    description: Option<Description>,
    metadata: Option<Metadata>,
    #[serde(deserialize_with = "present")]
    channels: Option<Option<Channels>>,
    #[serde(deserialize_with = "present")]
    event_types: Option<Option<Patterns>>,
    #[serde(deserialize_with = "present")]
    filter_types: Option<Option<Patterns>>,
    #[serde(deserialize_with = "present")]
    throttle_rate: Option<Option<RateLimit>>,
    #[serde(deserialize_with = "present")]
    rate_limit: Option<Option<RateLimit>>,
    version: Option<u32>,
}

impl Members {
    /// For a replacement, in which what is left out is removed.
    pub(super) fn completed(mut self) -> Self {
        self.disabled.get_or_insert_default();
        self.uid.get_or_insert_default();
        self.metadata.get_or_insert_default();
        self.channels.get_or_insert_default();
        self.event_types.get_or_insert_default();
        self.throttle_rate.get_or_insert_default();
        Self { description: self.description.or(String::new().try_into().ok()), ..self }
    }

    pub(super) fn events(&self) -> Option<Patterns> {
        Some(either(&self.event_types, &self.filter_types)?.unwrap_or_else(Patterns::any))
    }

    pub(super) fn settings(&self) -> Result<Settings> {
        refuse_any([(
            "version",
            self.version.is_some_and(|it| it != VERSION),
            "every endpoint has version 1; use `metadata`",
        )])?;
        if self.uid.iter().flatten().any(|uid| uid.as_str().starts_with(ENDPOINT_PREFIX)) {
            return Err(Refusal::invalid("uid", format_args!("must not begin with `{ENDPOINT_PREFIX}`, as ids do")));
        }
        // It could be meant as no channel or as every one.
        if self.channels.iter().flatten().any(Channels::is_empty) {
            return Err(Refusal::invalid("channels", "needs at least one name, or must be null"));
        }
        Ok(Settings {
            uid: self.uid.clone(),
            description: self.description.clone().map(|text| Some(String::from(text)).filter(|text| !text.is_empty())),
            channels: self.channels.clone().map(Option::unwrap_or_default),
            metadata: self.metadata.clone(),
            options: OptionsPatch {
                rate_limit: either(&self.throttle_rate, &self.rate_limit),
                ..OptionsPatch::default()
            },
            ..Settings::default()
        })
    }
}

/// Of a member with two names: a value under either, or else a null under either.
fn either<T: Clone>(new: &Option<Option<T>>, old: &Option<Option<T>>) -> Option<Option<T>> {
    (new.is_some() || old.is_some()).then(|| new.iter().chain(old).flatten().next().cloned())
}

/// Svix disables an endpoint that keeps failing, and its programs mend that by enabling it.
pub(super) fn is_disabled(webhook: &Webhook) -> bool {
    !webhook.state.line.collects() || webhook.state.line.status == Status::PausedByFailures
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Endpoint {
    id: String,
    uid: Option<Uid>,
    url: String,
    description: String,
    disabled: bool,
    event_types: Option<Patterns>,
    filter_types: Option<Patterns>,
    channels: Option<Channels>,
    throttle_rate: Option<u32>,
    rate_limit: Option<u32>,
    version: u32,
    metadata: Metadata,
    created_at: Timestamp,
    updated_at: Timestamp,
}

impl From<Webhook> for Endpoint {
    fn from(webhook: Webhook) -> Self {
        let (id, disabled) = (endpoint_id(&webhook), is_disabled(&webhook));
        let Webhook { uid, url, description, events, channels, metadata, options, created_at, updated_at, .. } =
            webhook;
        let types = Some(events).filter(|events| !events.iter().eq([&Pattern::Any]));
        // The SDKs take only whole numbers.
        let rate = options.rate_limit.map(|limit| limit.per_second().ceil() as u32);
        Self {
            id,
            uid,
            url,
            description: description.unwrap_or_default(),
            disabled,
            event_types: types.clone(),
            filter_types: types,
            channels: Some(channels).filter(|channels| !channels.is_empty()),
            throttle_rate: rate,
            rate_limit: rate,
            version: VERSION,
            metadata,
            created_at,
            updated_at,
        }
    }
}

impl From<WebhookWithSecret> for Endpoint {
    fn from(made: WebhookWithSecret) -> Self {
        made.webhook.into()
    }
}

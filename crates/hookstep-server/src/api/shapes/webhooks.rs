//! Webhooks, with each of their options.

use crate::api::shapes::optional::present;
use crate::ops::{Registration, Rotation, Update};
use hookstep_core::filter::Filter;
use hookstep_core::id::{OrgId, WebhookId};
use hookstep_core::line::Status;
use hookstep_core::options::{
    Batch, CredentialsPatch, Headers, MaxInFlight, Options, OptionsPatch, Ordering, Payload, RateLimit, RetrySchedule,
    TimeoutSeconds,
};
use hookstep_core::pattern::Patterns;
use hookstep_core::text::Description;
use hookstep_core::time::Timestamp;
use hookstep_store as store;
use hookstep_store::{Settings, WebhookFilter};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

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
    /// By default `strict`, or `object` with `max_in_flight` above 1.
    pub ordering: Option<Ordering>,
    pub max_in_flight: Option<MaxInFlight>,
    pub batch: Option<Batch>,
    pub rate_limit: Option<RateLimit>,
    pub retry_schedule: Option<RetrySchedule>,
    pub timeout_seconds: Option<TimeoutSeconds>,
    /// Whether a pause for failures ends by itself, once a try succeeds.
    #[schema(default = false)]
    pub auto_resume: Option<bool>,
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
    /// A change ends the waits for retries. `strict` needs `max_in_flight` 1.
    #[serde(default, deserialize_with = "present")]
    #[schema(nullable = false)]
    pub ordering: Option<Ordering>,
    /// Above 1 and without `ordering`, it makes a `strict` webhook `object`. `null` is 1.
    #[serde(default, deserialize_with = "present")]
    pub max_in_flight: Option<Option<MaxInFlight>>,
    #[serde(default, deserialize_with = "present")]
    pub batch: Option<Option<Batch>>,
    #[serde(default, deserialize_with = "present")]
    pub retry_schedule: Option<Option<RetrySchedule>>,
    #[serde(default, deserialize_with = "present")]
    pub timeout_seconds: Option<Option<TimeoutSeconds>>,
    #[serde(default, deserialize_with = "present")]
    pub auto_resume: Option<Option<bool>>,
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

impl From<CreateWebhook> for Registration {
    fn from(body: CreateWebhook) -> Self {
        let options = OptionsPatch {
            payload: body.payload,
            max_in_flight: body.max_in_flight,
            rate_limit: Some(body.rate_limit),
            ordering: body.ordering,
            batch: Some(body.batch),
            retry_schedule: Some(body.retry_schedule),
            timeout_seconds: Some(body.timeout_seconds),
            auto_resume: body.auto_resume,
        };
        let settings = Settings {
            description: Some(body.description.map(Into::into)),
            filter: Some(body.filter),
            options,
            credentials: CredentialsPatch { headers: body.headers },
        };
        Self { url: body.url, events: body.events, secret: body.secret, settings }
    }
}

impl From<UpdateWebhook> for Update {
    fn from(body: UpdateWebhook) -> Self {
        let options = OptionsPatch {
            payload: body.payload,
            max_in_flight: body.max_in_flight.map(Option::unwrap_or_default),
            rate_limit: body.rate_limit,
            ordering: body.ordering,
            batch: body.batch,
            retry_schedule: body.retry_schedule,
            timeout_seconds: body.timeout_seconds,
            auto_resume: body.auto_resume.map(Option::unwrap_or_default),
        };
        let settings = Settings {
            description: body.description.map(|description| description.map(Into::into)),
            filter: body.filter,
            options,
            credentials: CredentialsPatch { headers: body.headers.map(Option::unwrap_or_default) },
        };
        Self { url: body.url, events: body.events, settings }
    }
}

impl From<RotateSecret> for Rotation {
    fn from(body: RotateSecret) -> Self {
        Self { overlap_hours: body.overlap_hours, secret: body.secret }
    }
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum WebhookStatus {
    Active,
    Paused,
    Disabled,
}

impl From<Status> for WebhookStatus {
    fn from(status: Status) -> Self {
        match status {
            Status::Active => Self::Active,
            Status::PausedByHand | Status::PausedByFailures | Status::PausedByDamage => Self::Paused,
            Status::Disabled => Self::Disabled,
        }
    }
}

impl From<WebhookStatus> for WebhookFilter {
    fn from(status: WebhookStatus) -> Self {
        match status {
            WebhookStatus::Active => Self::Active,
            WebhookStatus::Paused => Self::Paused,
            WebhookStatus::Disabled => Self::Disabled,
        }
    }
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum StatusReason {
    Manual,
    Failures,
    Gone,
    Damaged,
}

#[derive(Serialize, ToSchema)]
pub(crate) struct Webhook {
    pub id: WebhookId,
    pub org_id: OrgId,
    pub url: String,
    pub description: Option<String>,
    pub events: Patterns,
    pub payload: Payload,
    pub filter: Option<Filter>,
    pub ordering: Ordering,
    pub max_in_flight: MaxInFlight,
    pub batch: Option<Batch>,
    pub rate_limit: Option<RateLimit>,
    pub retry_schedule: Option<RetrySchedule>,
    pub timeout_seconds: Option<TimeoutSeconds>,
    pub auto_resume: bool,
    /// Of its fixed headers, whose values are never shown.
    pub header_names: Vec<String>,
    pub status: WebhookStatus,
    pub status_reason: Option<StatusReason>,
    /// While it is paused at damage in the store: the row, and the way out.
    pub damage: Option<String>,
    pub consecutive_failures: u32,
    /// Whether it is sent one attempt at a time until one succeeds. A webhook in `strict` order never probes.
    pub probing: bool,
    /// The deliveries in its line.
    pub pending: i64,
    /// The stored events that it wanted and never got, because their attempts ran out or it was disabled.
    pub undelivered: i64,
    pub oldest_pending_at: Option<Timestamp>,
    /// When the last of its previous secrets stops being used.
    pub previous_secret_expires_at: Option<Timestamp>,
    pub created_at: Timestamp,
    pub updated_at: Timestamp,
    pub replay: Option<Replay>,
}

#[derive(Serialize, ToSchema)]
pub(crate) struct WebhookWithSecret {
    #[serde(flatten)]
    pub webhook: Webhook,
    /// The signing secret, shown only here.
    pub secret: String,
}

impl From<store::Webhook> for Webhook {
    fn from(webhook: store::Webhook) -> Self {
        let line = webhook.state.line;
        let Options {
            payload,
            max_in_flight,
            rate_limit,
            ordering,
            batch,
            retry_schedule,
            timeout_seconds,
            auto_resume,
        } = webhook.options;
        let status_reason = match line.status {
            Status::Active => None,
            Status::PausedByHand => Some(StatusReason::Manual),
            Status::PausedByFailures => Some(StatusReason::Failures),
            Status::PausedByDamage => Some(StatusReason::Damaged),
            Status::Disabled => Some(StatusReason::Gone),
        };
        Self {
            id: webhook.id,
            org_id: webhook.org_id,
            url: webhook.url,
            description: webhook.description,
            events: webhook.events,
            payload,
            filter: webhook.filter,
            ordering,
            max_in_flight,
            batch,
            rate_limit,
            retry_schedule,
            timeout_seconds,
            auto_resume,
            header_names: webhook.credentials.header_names,
            status: line.status.into(),
            status_reason,
            damage: webhook.damage,
            consecutive_failures: line.failures,
            probing: line.is_probing(),
            pending: line.pending(),
            undelivered: webhook.undelivered,
            oldest_pending_at: webhook.oldest_pending_at,
            previous_secret_expires_at: webhook.previous_secret_expires_at,
            created_at: webhook.created_at,
            updated_at: webhook.updated_at,
            replay: webhook.replay.map(Into::into),
        }
    }
}

impl From<store::WebhookWithSecret> for WebhookWithSecret {
    fn from(made: store::WebhookWithSecret) -> Self {
        Self { secret: made.secret, webhook: made.webhook.into() }
    }
}

/// A replay that is under way.
#[derive(Serialize, ToSchema)]
pub(crate) struct Replay {
    pub created_since: Timestamp,
    /// The last instant that it covers.
    pub created_through: Timestamp,
    /// The last instant that it has covered so far.
    pub reached: Timestamp,
    /// The deliveries that it has added to the line so far.
    pub queued: i64,
}

impl From<store::Replay> for Replay {
    fn from(replay: store::Replay) -> Self {
        Self {
            created_since: replay.created_since,
            created_through: replay.created_through,
            reached: replay.reached,
            queued: replay.queued,
        }
    }
}

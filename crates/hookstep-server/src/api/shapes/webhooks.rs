//! Webhooks, as they are shown.

use hookstep_core::channels::Channels;
use hookstep_core::filter::Filter;
use hookstep_core::id::{OrgId, Uid, WebhookId};
use hookstep_core::line::Status;
use hookstep_core::metadata::Metadata;
use hookstep_core::options::{
    Batch, MaxInFlight, OAuth2Summary, Options, Ordering, Payload, RateLimit, RetrySchedule, Signing, TimeoutSeconds,
    TlsSummary, Transformation,
};
use hookstep_core::pattern::Patterns;
use hookstep_core::time::Timestamp;
use hookstep_store as store;
use hookstep_store::WebhookFilter;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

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
            Status::Disabled | Status::DisabledByHand => Self::Disabled,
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
    pub uid: Option<Uid>,
    /// Absent unless it was imported from Svix.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    pub svix_id: Option<Uid>,
    pub org_id: OrgId,
    pub url: String,
    pub description: Option<String>,
    pub metadata: Metadata,
    pub events: Patterns,
    pub channels: Channels,
    pub payload: Payload,
    pub signing: Option<Signing>,
    /// What its receiver verifies with. Absent unless its secret is an Ed25519 key.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    pub public_key: Option<String>,
    /// What a `v2a` signature covers beside the request. It comes with `public_key`.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    pub endpoint_id: Option<WebhookId>,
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
    pub oauth2: Option<Box<OAuth2Summary>>,
    pub tls: Option<TlsSummary>,
    pub transformation: Option<Transformation>,
    pub status: WebhookStatus,
    pub status_reason: Option<StatusReason>,
    /// While it is paused at damage in the store: the row, and the way out.
    pub damage: Option<String>,
    pub consecutive_failures: u32,
    /// Whether it is sent one attempt at a time until one succeeds. A webhook in `strict` order never probes.
    pub probing: bool,
    /// The deliveries in its line.
    pub pending: i64,
    /// The stored events that it wanted and never got, because their attempts ran out or a 410 had disabled it.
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
    /// The signing secret, shown only here. Absent for an Ed25519 key, whose private half is never shown.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    pub secret: Option<String>,
}

impl From<store::Webhook> for Webhook {
    fn from(webhook: store::Webhook) -> Self {
        let line = webhook.state.line;
        let Options {
            transformation,
            payload,
            max_in_flight,
            rate_limit,
            ordering,
            batch,
            retry_schedule,
            timeout_seconds,
            auto_resume,
            signing,
        } = webhook.options;
        let status_reason = match line.status {
            Status::Active => None,
            Status::PausedByHand | Status::DisabledByHand => Some(StatusReason::Manual),
            Status::PausedByFailures => Some(StatusReason::Failures),
            Status::PausedByDamage => Some(StatusReason::Damaged),
            Status::Disabled => Some(StatusReason::Gone),
        };
        Self {
            id: webhook.id,
            uid: webhook.uid,
            svix_id: webhook.svix_id,
            org_id: webhook.org_id,
            url: webhook.url,
            description: webhook.description,
            metadata: webhook.metadata,
            events: webhook.events,
            channels: webhook.channels,
            payload,
            signing,
            public_key: webhook.public_key.map(|key| key.to_string()),
            endpoint_id: webhook.public_key.map(|_| webhook.id),
            filter: webhook.filter,
            ordering,
            max_in_flight,
            batch,
            rate_limit,
            retry_schedule,
            timeout_seconds,
            auto_resume,
            header_names: webhook.credentials.header_names,
            oauth2: webhook.credentials.oauth2,
            tls: webhook.credentials.tls,
            transformation,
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

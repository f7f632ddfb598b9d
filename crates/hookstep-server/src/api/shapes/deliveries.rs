//! Deliveries and their attempts, and the requests that mend a line.

use crate::ops;
use hookstep_core::event::{EventObject, EventType};
use hookstep_core::id::{DeliveryId, EventId};
use hookstep_core::line::DeliveryStatus;
use hookstep_core::time::Timestamp;
use hookstep_store as store;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// One event on its way to one webhook.
#[derive(Serialize, ToSchema)]
pub(crate) struct Delivery {
    pub id: DeliveryId,
    pub event_id: EventId,
    pub event_type: EventType,
    /// Of its event.
    pub object: Option<EventObject>,
    /// Its place in the webhook's line.
    pub position: i64,
    /// What the receiver is told. It is the position, unless the event was replayed.
    pub sequence: i64,
    pub status: DeliveryStatus,
    pub created_at: Timestamp,
    /// Set while a retry is scheduled.
    pub next_attempt_at: Option<Timestamp>,
    /// The last 100, oldest first.
    pub attempts: Vec<Attempt>,
}

impl From<store::Delivery> for Delivery {
    fn from(delivery: store::Delivery) -> Self {
        Self {
            id: delivery.id,
            event_id: delivery.event_id,
            event_type: delivery.event_type,
            object: delivery.object,
            position: delivery.position,
            sequence: delivery.sequence,
            status: delivery.status,
            created_at: delivery.created_at,
            next_attempt_at: delivery.next_attempt_at,
            attempts: delivery.attempts.into_iter().map(Into::into).collect(),
        }
    }
}

/// One request, with its answer or the reason that none came.
#[derive(Serialize, ToSchema)]
pub(crate) struct Attempt {
    pub number: u32,
    pub started_at: Timestamp,
    pub duration_ms: u32,
    pub status_code: Option<u16>,
    /// The first 4 KiB, unpacked and decoded. A byte that is not text is written like `\xff`.
    pub response_body: Option<String>,
    /// What the status and body of a refusal leave unsaid, such as where a redirect leads. A success has none.
    pub note: Option<String>,
    pub error_code: Option<ErrorCode>,
    pub error: Option<String>,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum ErrorCode {
    Dns,
    AddressRefused,
    Connect,
    Tls,
    Timeout,
    ConnectionClosed,
    InvalidRequest,
    Auth,
    Transformation,
}

impl From<store::Attempt> for Attempt {
    fn from(attempt: store::Attempt) -> Self {
        Self {
            number: attempt.number,
            started_at: attempt.started_at,
            duration_ms: attempt.duration_ms,
            status_code: attempt.status_code,
            response_body: attempt.response_body,
            note: attempt.note,
            error: attempt.error,
            error_code: attempt.error_code.map(Into::into),
        }
    }
}

impl From<store::ErrorCode> for ErrorCode {
    fn from(code: store::ErrorCode) -> Self {
        match code {
            store::ErrorCode::Dns => Self::Dns,
            store::ErrorCode::AddressRefused => Self::AddressRefused,
            store::ErrorCode::Connect => Self::Connect,
            store::ErrorCode::Tls => Self::Tls,
            store::ErrorCode::Timeout => Self::Timeout,
            store::ErrorCode::ConnectionClosed => Self::ConnectionClosed,
            store::ErrorCode::InvalidRequest => Self::InvalidRequest,
            store::ErrorCode::Auth => Self::Auth,
            store::ErrorCode::Transformation => Self::Transformation,
        }
    }
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Test {
    /// A type in the catalog, whose example is sent. By default `webhook.test`, with no data.
    pub r#type: Option<EventType>,
}

/// What the receiver did with a test event.
#[derive(Serialize, ToSchema)]
pub(crate) struct TestResult {
    pub event_id: EventId,
    pub success: bool,
    pub status_code: Option<u16>,
    pub duration_ms: u32,
    pub response_body: Option<String>,
    /// What the status and body of a refusal leave unsaid, such as where a redirect leads.
    pub note: Option<String>,
    pub error_code: Option<ErrorCode>,
    pub error: Option<String>,
}

impl From<ops::TestResult> for TestResult {
    fn from(ops::TestResult { event_id, success, attempt, .. }: ops::TestResult) -> Self {
        let Attempt { status_code, duration_ms, response_body, note, error_code, error, .. } = attempt.into();
        Self { event_id, success, status_code, duration_ms, response_body, note, error_code, error }
    }
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Resume {
    /// Without it, the deliveries that were exhausted since the last success go first, for one more attempt each. True
    /// sends every exhausted delivery first, each with a fresh schedule, and false sends none.
    pub redeliver_exhausted: Option<bool>,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct ReplayRange {
    /// Includes its instant.
    pub created_since: Timestamp,
    /// Excludes its instant. By default, now.
    pub created_before: Option<Timestamp>,
    /// Only count the events.
    pub dry_run: Option<bool>,
}

#[derive(Serialize, ToSchema)]
pub(crate) struct ReplayPreview {
    /// How many the replay would send.
    pub events: usize,
}

impl From<ReplayRange> for ops::ReplayRange {
    fn from(body: ReplayRange) -> Self {
        Self { created_since: body.created_since, created_before: body.created_before }
    }
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct SkipThrough {
    /// The `position` of the last delivery to skip.
    #[schema(minimum = 1)]
    #[serde(deserialize_with = "hookstep_core::json::whole_number")]
    pub through_sequence: i64,
}

#[derive(Serialize, ToSchema)]
pub(crate) struct Skipped {
    /// How many deliveries there were.
    pub skipped: usize,
}

impl From<store::Skipped> for Skipped {
    fn from(result: store::Skipped) -> Self {
        Self { skipped: result.skipped }
    }
}

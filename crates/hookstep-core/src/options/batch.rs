//! `batch`: many events to a request.

use super::bounded::bounded;
use serde::{Deserialize, Serialize};
use std::time::Duration;
use utoipa::ToSchema;

/// Sends the oldest pending events together, as `{"events":[…]}` of at most 1 MiB. It needs `strict` order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields, expecting = "an object with `max_events`")]
#[schema(as = WebhookBatch)]
pub struct Batch {
    pub max_events: MaxEvents,
    #[serde(default)]
    pub max_wait_ms: MaxWaitMs,
}

bounded! {
    /// Events in one request at most.
    MaxEvents, 2..=1000
}

bounded! {
    /// How long after its oldest event a batch may still wait to fill. The default is 0.
    #[derive(Default)]
    MaxWaitMs, 0..=300000
}

impl Batch {
    /// Of a body with more than one event.
    pub const MAX_BYTES: usize = 1 << 20;

    pub fn max_wait(self) -> Duration {
        Duration::from_millis(self.max_wait_ms.0.into())
    }
}

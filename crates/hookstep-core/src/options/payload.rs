//! `payload`: the form of a request's body.

use serde::{Deserialize, Serialize};
use std::fmt;
use utoipa::ToSchema;

/// The body that a webhook is sent. `full` is the event with its `data`, and `thin` without. `data` is that member alone,
/// and `cloudevents` is CloudEvents 1.0 in structured mode.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Payload {
    #[default]
    Full,
    Thin,
    Data,
    Cloudevents,
}

impl Payload {
    /// Whether the body is Hookstep's own, which can say that it is a test and can stand in a batch.
    pub fn is_envelope(self) -> bool {
        matches!(self, Self::Full | Self::Thin)
    }
}

impl fmt::Display for Payload {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

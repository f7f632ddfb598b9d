//! `payload`: whether a webhook is sent the data of events.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// How much of an event a webhook is sent: `thin` leaves out `data`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Payload {
    #[default]
    Full,
    Thin,
}

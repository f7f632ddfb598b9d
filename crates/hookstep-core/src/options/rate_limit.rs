//! `rate_limit`: how often a webhook may be sent a request.

use crate::{Invalid, json::typed_number};
use serde::{Deserialize, Serialize};
use serde_json::Number;
use std::{fmt, str::FromStr, time::Duration};
use utoipa::ToSchema;

/// Attempts a second at most. Waiting for it is no failure.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(try_from = "Number")]
#[schema(value_type = f64, minimum = 0.01, maximum = 100000)]
pub struct RateLimit(Number);

impl RateLimit {
    pub fn per_second(&self) -> f64 {
        self.0.as_f64().unwrap_or_default()
    }

    /// The least time from the start of one attempt to that of the next.
    pub fn interval(&self) -> Duration {
        Duration::try_from_secs_f64(1.0 / self.per_second()).unwrap_or_default()
    }

    fn out_of_range() -> Invalid {
        Invalid::new("must be a number of attempts a second, from 0.01 to 100000")
    }
}

impl TryFrom<Number> for RateLimit {
    type Error = Invalid;

    fn try_from(rate: Number) -> Result<Self, Invalid> {
        let is_in_range = rate.as_f64().is_some_and(|rate| (0.01..=100_000.0).contains(&rate));
        is_in_range.then_some(Self(rate)).ok_or_else(Self::out_of_range)
    }
}

impl FromStr for RateLimit {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        typed_number(text).ok_or_else(Self::out_of_range)?.try_into()
    }
}

impl fmt::Display for RateLimit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

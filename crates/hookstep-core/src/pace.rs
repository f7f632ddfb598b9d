//! How fast a webhook may be sent requests.

use crate::{Invalid, json::whole};
use serde::{Deserialize, Serialize};
use serde_json::Number;
use std::{fmt, str::FromStr, time::Duration};
use utoipa::ToSchema;

/// Requests in flight at most. 1 is strict order; above that, only deliveries about the same object keep theirs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(try_from = "Number")]
#[schema(value_type = u8, minimum = 1, maximum = 64, default = 1)]
pub struct MaxInFlight(u8);

impl MaxInFlight {
    pub fn new(count: i64) -> Option<Self> {
        count.try_into().ok().filter(|count| (1..=64).contains(count)).map(Self)
    }

    pub fn get(self) -> usize {
        self.0.into()
    }

    fn out_of_range() -> Invalid {
        Invalid::new("must be a whole number from 1 to 64")
    }
}

impl Default for MaxInFlight {
    fn default() -> Self {
        Self(1)
    }
}

impl FromStr for MaxInFlight {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        typed_number(text).ok_or_else(Self::out_of_range)?.try_into()
    }
}

impl TryFrom<Number> for MaxInFlight {
    type Error = Invalid;

    fn try_from(number: Number) -> Result<Self, Invalid> {
        whole(&number).and_then(Self::new).ok_or_else(Self::out_of_range)
    }
}

/// Attempts a second at most. Waiting for it is no failure.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(try_from = "Number")]
#[schema(value_type = f64, minimum = 0.01, maximum = 100000)]
pub struct RateLimit(Number);

impl RateLimit {
    /// The least time from the start of one attempt to that of the next.
    pub fn interval(&self) -> Duration {
        self.0.as_f64().and_then(|rate| Duration::try_from_secs_f64(1.0 / rate).ok()).unwrap_or_default()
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

/// Also in forms that JSON lacks, such as `.5`.
fn typed_number(text: &str) -> Option<Number> {
    let text = text.trim();
    text.parse::<i64>().map(Number::from).ok().or_else(|| Number::from_f64(text.parse().ok()?))
}

//! `max_in_flight`: how many requests a webhook may have under way.

use crate::Invalid;
use crate::json::{typed_number, whole};
use serde::{Deserialize, Serialize};
use serde_json::Number;
use std::str::FromStr;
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

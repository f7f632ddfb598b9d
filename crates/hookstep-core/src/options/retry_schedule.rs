//! `retry_schedule`: a webhook's own waits between attempts.

use crate::{Invalid, time::parse_duration};
use serde::{Deserialize, Serialize, Serializer};
use std::{fmt, ops::RangeInclusive, str::FromStr, sync::Arc, time::Duration};
use utoipa::ToSchema;

const MAX_WAITS: usize = 20;
const WAITS: RangeInclusive<Duration> = Duration::from_millis(100)..=Duration::from_hours(7 * 24);

/// The waits between a delivery's attempts, in place of the server's: up to 20, each from `100ms` to `7d`.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize, ToSchema)]
#[serde(try_from = "Vec<String>")]
#[schema(value_type = Vec<String>, example = json!(["5s", "5m"]))]
pub struct RetrySchedule(Arc<Waits>);

#[derive(Debug, PartialEq, Eq)]
struct Waits {
    /// Shown as they were written.
    texts: Vec<String>,
    lengths: Arc<[Duration]>,
}

impl RetrySchedule {
    pub fn waits(&self) -> Arc<[Duration]> {
        self.0.lengths.clone()
    }
}

impl TryFrom<Vec<String>> for RetrySchedule {
    type Error = Invalid;

    fn try_from(texts: Vec<String>) -> Result<Self, Invalid> {
        if texts.len() > MAX_WAITS {
            return Err(Invalid(format!("has {} waits, and may have {MAX_WAITS}", texts.len())));
        }
        let wait = |(text, place): (&String, usize)| {
            let wait = if text.len() > 32 { Err(Invalid::new("is over 32 characters")) } else { parse_duration(text) };
            match wait {
                Ok(wait) if WAITS.contains(&wait) => Ok(wait),
                Ok(_) => Err(Invalid(format!("wait {place} must be from 100ms to 7d"))),
                Err(cause) => Err(Invalid(format!("wait {place}: {cause}"))),
            }
        };
        let texts = Vec::from_iter(texts.iter().map(|text| text.trim().to_owned()));
        Ok(Self(Arc::new(Waits { lengths: texts.iter().zip(1..).map(wait).collect::<Result<_, _>>()?, texts })))
    }
}

impl Serialize for RetrySchedule {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.0.texts.iter())
    }
}

/// With commas between the waits, or `none` for a single attempt.
impl FromStr for RetrySchedule {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        let waits = text.split(',').filter(|wait| !wait.trim().is_empty() && !text.trim().eq_ignore_ascii_case("none"));
        Vec::from_iter(waits.map(String::from)).try_into()
    }
}

impl fmt::Display for RetrySchedule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&if self.0.texts.is_empty() { "none".into() } else { self.0.texts.join(", ") })
    }
}

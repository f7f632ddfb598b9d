//! `publish_rate_limit`: how many events an organisation may publish, and the count that holds it to that.

use crate::{Invalid, json::typed_number};
use serde::{Deserialize, Serialize};
use serde_json::Number;
use std::{fmt, str::FromStr, time::Duration};
use utoipa::ToSchema;

const BURST_SECONDS: f64 = 10.0;

/// Events a second through each server, with a burst of ten seconds' worth.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(try_from = "Number")]
#[schema(value_type = f64, minimum = 0.1, maximum = 1000000)]
pub struct PublishRateLimit(Number);

impl PublishRateLimit {
    /// The most events that can pass at once.
    pub fn burst(&self) -> usize {
        (self.per_second() * BURST_SECONDS) as usize
    }

    fn per_second(&self) -> f64 {
        self.0.as_f64().unwrap_or(f64::MAX)
    }

    fn out_of_range() -> Invalid {
        Invalid::new("must be a number of events a second, from 0.1 to 1000000")
    }
}

impl TryFrom<Number> for PublishRateLimit {
    type Error = Invalid;

    fn try_from(rate: Number) -> Result<Self, Invalid> {
        let is_in_range = rate.as_f64().is_some_and(|rate| (0.1..=1_000_000.0).contains(&rate));
        is_in_range.then_some(Self(rate)).ok_or_else(Self::out_of_range)
    }
}

impl FromStr for PublishRateLimit {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        typed_number(text).ok_or_else(Self::out_of_range)?.try_into()
    }
}

impl fmt::Display for PublishRateLimit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// How much of its burst an organisation has used. The limit may change between two calls.
#[derive(Default)]
pub struct Allowance {
    used: f64,
    /// On a steady clock.
    at: Duration,
}

impl Allowance {
    /// Counts the events, or else says how long it is until they fit. More than a burst never do.
    pub fn take(&mut self, events: usize, limit: &PublishRateLimit, now: Duration) -> Result<(), Duration> {
        let (rate, burst) = (limit.per_second(), limit.burst() as f64);
        let regained = now.saturating_sub(self.at).as_secs_f64() * rate;
        (self.used, self.at) = ((self.used.min(burst) - regained).max(0.0), now);
        let excess = self.used + events as f64 - burst;
        if excess > 0.0 {
            return Err(Duration::from_secs_f64((excess / rate).min(BURST_SECONDS)));
        }
        self.used += events as f64;
        Ok(())
    }

    /// For events that were not stored after all.
    pub fn give_back(&mut self, events: usize) {
        self.used -= events as f64;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_burst_passes_at_once_and_then_only_the_rate() {
        let (mut allowance, limit) = (Allowance::default(), "2".parse().unwrap());
        let mut take = |events, seconds| {
            allowance.take(events, &limit, Duration::from_secs(seconds)).map_err(|wait| wait.as_secs_f64())
        };

        assert_eq!([take(20, 0), take(1, 0), take(3, 1), take(2, 1)], [Ok(()), Err(0.5), Err(0.5), Ok(())]);
        assert_eq!([take(21, 999), take(20, 999)], [Err(0.5), Ok(())]);
    }

    #[test]
    fn the_lowest_limit_lets_one_event_through_and_a_lowered_one_asks_ten_seconds_at_most() {
        let (mut allowance, low) = (Allowance::default(), "0.1".parse().unwrap());
        allowance.take(10_000, &"1000".parse().unwrap(), Duration::ZERO).unwrap();

        assert_eq!(allowance.take(1, &low, Duration::ZERO), Err(Duration::from_secs(10)));
        assert_eq!(allowance.take(1, &low, Duration::from_secs(10)), Ok(()));
    }
}

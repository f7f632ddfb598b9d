//! How long a failed delivery waits.

use crate::options::RetrySchedule;
use crate::time::Timestamp;
use std::{sync::Arc, time::Duration};

const JITTER: f64 = 0.2;
const MAX_RETRY_AFTER: Duration = Duration::from_secs(24 * 60 * 60);
const SHORTEST_TRIAL_WAIT: Duration = Duration::from_millis(100);
const LONGEST_TRIAL_WAIT: Duration = Duration::from_hours(1);

#[derive(Clone, Debug)]
pub struct RetryPolicy {
    /// The wait after each failure. A delivery gets one attempt more than there are waits.
    pub schedule: Arc<[Duration]>,
    /// Failed attempts in a row that pause a webhook in strict order, and make any other probe.
    pub pause_after: u32,
}

impl RetryPolicy {
    /// The server's policy, with a webhook's own schedule if it has one.
    pub fn with_schedule(&self, own: Option<&RetrySchedule>) -> Self {
        Self { schedule: own.map_or_else(|| self.schedule.clone(), RetrySchedule::waits), ..*self }
    }

    /// How long the whole schedule takes.
    pub fn length(&self) -> Duration {
        self.schedule.iter().fold(Duration::ZERO, |sum, &wait| sum.saturating_add(wait))
    }

    /// Between the tries of a webhook that resumes by itself.
    pub fn wait_while_paused(&self) -> Duration {
        self.schedule.iter().copied().max().unwrap_or(LONGEST_TRIAL_WAIT).clamp(SHORTEST_TRIAL_WAIT, LONGEST_TRIAL_WAIT)
    }

    /// The wait after a delivery's `failure`th failure, or `None` if that was its last attempt.
    /// `chance`, from 0 to 1, places the wait within the jitter.
    pub fn wait(&self, failure: u32, chance: f64) -> Option<Duration> {
        let scheduled = self.schedule.get((failure as usize).checked_sub(1)?)?;
        let factor = 1.0 - JITTER + 2.0 * JITTER * chance;
        Some(Duration::try_from_secs_f64(scheduled.as_secs_f64() * factor).unwrap_or(Duration::MAX))
    }
}

/// The wait that a `Retry-After` header asks for, in seconds or as an HTTP date. Anything else asks for nothing.
pub fn retry_after(value: &str, now: Timestamp) -> Option<Duration> {
    let value = value.trim();
    let wait = if !value.is_empty() && value.bytes().all(|byte| byte.is_ascii_digit()) {
        value.parse().map_or(Duration::MAX, Duration::from_secs)
    } else {
        Timestamp::from(httpdate::parse_http_date(value).ok()?).since(now)
    };
    Some(wait.min(MAX_RETRY_AFTER))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wait_varies_by_a_fifth_either_way_until_the_schedule_ends() {
        let policy = RetryPolicy { schedule: [60, 300].map(Duration::from_secs).into(), pause_after: 10 };
        let millis = |failure, chance| policy.wait(failure, chance).map(|wait| (wait.as_secs_f64() * 1e3).round());
        assert_eq!([millis(1, 0.0), millis(1, 0.5), millis(2, 1.0)], [Some(48e3), Some(60e3), Some(360e3)]);
        assert_eq!(millis(3, 0.5), None);
    }

    #[test]
    fn retry_after_is_seconds_or_a_date_and_at_most_a_day() {
        let now = "2026-10-05T10:00:00Z".parse().unwrap();
        let seconds = |value| retry_after(value, now).map(|wait| wait.as_secs());
        assert_eq!(seconds("600"), Some(600));
        assert_eq!(seconds("Mon, 05 Oct 2026 11:00:00 GMT"), Some(3600));
        assert_eq!(seconds("Mon, 05 Oct 2026 09:00:00 GMT"), Some(0));
        assert_eq!(seconds("99999999999999999999"), Some(86_400));
        for nonsense in ["soon", "-5", "+5", "1.5", ""] {
            assert_eq!(seconds(nonsense), None, "{nonsense}");
        }
    }
}

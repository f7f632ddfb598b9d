//! What the outcome of an attempt does to a line.

use super::{DeliveryStatus, Line, Notice, Progress, Status, Wait};
use crate::retry::{RetryPolicy, retry_after};
use crate::time::Timestamp;
use std::time::Duration;

/// Failures in a row at which an outage is reported, long before it pauses the webhook.
const FAILING_AFTER: u32 = 3;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    Succeeded,
    /// With the least wait that the receiver asked for.
    Failed(Duration),
    Gone,
}

impl Outcome {
    pub const NO_ANSWER: Self = Self::Failed(Duration::ZERO);

    pub fn of_answer(status: u16, retry_after_header: Option<&str>, now: Timestamp) -> Self {
        match status {
            200..=299 => Self::Succeeded,
            410 => Self::Gone,
            429 | 503 => Self::Failed(retry_after_header.and_then(|value| retry_after(value, now)).unwrap_or_default()),
            _ => Self::Failed(Duration::ZERO),
        }
    }
}

/// How an attempt was started.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// The first that has yet to succeed, with nothing else in flight until its outcome is safe from a crash.
    Alone,
    /// With leave for others to be in flight beside it.
    Overlapping,
    Redelivery,
}

/// An attempt that has ended.
#[derive(Clone, Copy, Debug)]
pub struct Attempted {
    pub outcome: Outcome,
    pub kind: Kind,
    /// The line's revision when the request was made.
    pub revision: i64,
}

impl Line {
    /// Applies an attempt at `delivery`, which may have been skipped or overtaken while the request was in flight.
    /// `chance` is a random number from 0 to 1.
    pub fn record(
        &mut self,
        delivery: &mut Progress,
        attempt: Attempted,
        policy: &RetryPolicy,
        now: Timestamp,
        chance: f64,
    ) -> Vec<Notice> {
        delivery.attempts += 1;
        if attempt.kind == Kind::Redelivery {
            self.redeliveries = self.redeliveries.saturating_sub(1);
        }
        let mut notices = Vec::new();
        match attempt.outcome {
            Outcome::Succeeded => {
                self.finish(delivery, DeliveryStatus::Succeeded);
                self.failures = 0;
                // The redelivery of an old one has not overtaken those after it.
                let ahead = self.exhausted_from.filter(|_| attempt.kind == Kind::Redelivery);
                self.exhausted_from = ahead.map(|from| from.max(delivery.position + 1));
                if std::mem::take(&mut self.failing) {
                    notices.push(Notice::Recovered);
                }
            }
            // What an earlier URL answered says nothing about the present one.
            _ if attempt.revision < self.url_revision => {}
            Outcome::Gone => {
                if std::mem::replace(&mut self.status, Status::Disabled) != Status::Disabled {
                    notices.push(Notice::Disabled);
                }
            }
            Outcome::Failed(_) if attempt.kind == Kind::Redelivery => {}
            Outcome::Failed(least_wait) => {
                // Requests that were in flight together met the same outage, so only the first to fail counts.
                let is_news = attempt.kind == Kind::Alone || self.is_well();
                if delivery.status == DeliveryStatus::Pending {
                    delivery.failures += 1;
                    match policy.wait(delivery.failures, chance) {
                        Some(wait) => {
                            self.put_off(delivery.position, attempt.kind, Wait::new(now, wait.max(least_wait)))
                        }
                        None => {
                            self.finish(delivery, DeliveryStatus::Exhausted);
                            self.exhausted_from = self.exhausted_from.into_iter().chain([delivery.position]).min();
                            notices.push(Notice::DeliveryExhausted);
                        }
                    }
                }
                if is_news {
                    self.count_failure(policy, &mut notices);
                }
            }
        }
        notices
    }

    fn put_off(&mut self, position: i64, kind: Kind, wait: Wait) {
        let earlier = self.retry.filter(|_| kind == Kind::Overlapping && self.is_recovering());
        self.failed_through = self.failed_through.max(position);
        // A head that an admin's revival overtook in flight has no say in when the new head goes.
        if position == self.head || kind == Kind::Overlapping {
            // Always stored anew: a server that has the earlier wait in memory may count less of it left than the clock does.
            let until = earlier.map_or(wait.until, |earlier| wait.until.max(wait.since + earlier.left(wait.since)));
            self.retry = Some(Wait { until, ..wait });
        }
    }

    fn count_failure(&mut self, policy: &RetryPolicy, notices: &mut Vec<Notice>) {
        self.failures = self.failures.saturating_add(1);
        if self.failures >= FAILING_AFTER && !std::mem::replace(&mut self.failing, true) {
            notices.push(Notice::Failing);
        }
        if self.failures >= policy.pause_after && self.status == Status::Active {
            self.status = Status::PausedByFailures;
            notices.push(Notice::Paused);
        }
    }
}

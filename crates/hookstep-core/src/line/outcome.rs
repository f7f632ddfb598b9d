//! What the outcome of an attempt does to a line.

use super::{DeliveryStatus, Line, Notice, Probes, Progress, Status, Wait};
use crate::options::Batch;
use crate::retry::{RetryPolicy, retry_after};
use crate::time::Timestamp;
use std::time::Duration;

/// Failures in a row at which an outage is reported in strict order, long before it pauses the webhook.
const FAILING_AFTER: u32 = 3;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    Succeeded,
    /// With the least wait that the receiver asked for.
    Failed(Duration),
    /// The receiver objects to what the request held. It is a failure, unless a batch can be halved.
    Refused,
    Gone,
    /// The webhook's transformation chose to send nothing. It says nothing of the receiver.
    Skipped,
}

impl Outcome {
    pub const NO_ANSWER: Self = Self::Failed(Duration::ZERO);

    pub fn of_answer(status: u16, retry_after_header: Option<&str>, now: Timestamp) -> Self {
        match status {
            200..=299 => Self::Succeeded,
            400 | 413 | 422 => Self::Refused,
            410 => Self::Gone,
            429 | 503 => Self::Failed(retry_after_header.and_then(|value| retry_after(value, now)).unwrap_or_default()),
            _ => Self::Failed(Duration::ZERO),
        }
    }

    fn least_wait(self) -> Duration {
        if let Self::Failed(wait) = self { wait } else { Duration::ZERO }
    }
}

/// How an attempt was started.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// The first that has yet to succeed, with nothing else in flight until its outcome is safe from a crash.
    Alone,
    /// As [`Self::Alone`], for a run of deliveries.
    Batch {
        first: i64,
        last: i64,
        limits: Batch,
    },
    /// With leave for others to be in flight beside it.
    Overlapping,
    Probe,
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

/// What an outcome asks of whoever records it.
#[derive(Debug, Default)]
pub struct Consequences {
    pub notices: Vec<Notice>,
    /// The deliveries that are still pending are to be [parked](super::parking::settle) with this retry.
    pub own_retry: Option<Wait>,
}

impl Line {
    /// Applies one request for `deliveries`, which may have been skipped or overtaken while it was in flight.
    /// `chance` is a random number from 0 to 1.
    pub fn record(
        &mut self,
        deliveries: &mut [Progress],
        attempt: Attempted,
        policy: &RetryPolicy,
        now: Timestamp,
        chance: f64,
    ) -> Consequences {
        deliveries.iter_mut().for_each(|delivery| delivery.attempts += 1);
        if attempt.kind == Kind::Redelivery {
            self.redeliveries = self.redeliveries.saturating_sub(1);
        }
        let mut then = Consequences::default();
        match attempt.outcome {
            Outcome::Succeeded => then.notices.extend(self.succeed(deliveries, attempt, now)),
            Outcome::Skipped => {
                let unsent = deliveries.iter_mut().filter(|delivery| delivery.status != DeliveryStatus::Succeeded);
                unsent.for_each(|delivery| self.finish(delivery, DeliveryStatus::Skipped));
                // It was no try at the receiver, so the next delivery is.
                if attempt.kind == Kind::Redelivery && self.resumes_by_itself() {
                    self.extras.probes.end_wait();
                }
            }
            // What an earlier URL answered says nothing about the present one.
            _ if attempt.revision < self.url_revision => {}
            Outcome::Gone => {
                if self.collects() {
                    self.status = Status::Disabled;
                    then.notices.push(Notice::Disabled);
                }
            }
            Outcome::Failed(_) | Outcome::Refused if attempt.kind == Kind::Redelivery => {
                self.put_off_try(attempt.outcome.least_wait(), policy, now);
            }
            Outcome::Failed(_) | Outcome::Refused => {
                let wait_after = |failures| policy.wait(failures, chance);
                if self.fail(deliveries, attempt, wait_after, now, &mut then) {
                    self.count_failure(attempt.kind, policy, now, &mut then.notices);
                }
                self.put_off_try(attempt.outcome.least_wait(), policy, now);
            }
        }
        then
    }

    fn succeed(&mut self, deliveries: &mut [Progress], attempt: Attempted, now: Timestamp) -> Option<Notice> {
        deliveries.iter_mut().for_each(|delivery| self.finish(delivery, DeliveryStatus::Succeeded));
        self.close(attempt);
        (self.failures, self.extras.probes) = (0, Probes::default());
        self.retry.take_if(|hold| !self.extras.ordering.is_strict() && hold.is_over(now));
        // The redelivery of an old one has not overtaken those after it.
        let ahead = self.exhausted_from.filter(|_| attempt.kind == Kind::Redelivery);
        self.exhausted_from = ahead.zip(deliveries.last()).map(|(from, last)| from.max(last.position + 1));
        self.extras.exhausted_before = match self.exhausted_from {
            Some(from) if !self.ordering().is_strict() => self.extras.exhausted_before.max(from - 1),
            Some(_) => self.extras.exhausted_before,
            None => 0,
        };
        std::mem::take(&mut self.failing).then_some(Notice::Recovered)
    }

    fn close(&mut self, attempt: Attempted) {
        // An admin's change in flight may have ended batches, or put others ahead of this one.
        if let (Kind::Batch { last, limits, .. }, true) = (attempt.kind, attempt.revision == self.revision) {
            self.close_batch(last, limits.max_wait().is_zero() || self.pending() >= limits.max_events.get() as i64);
        }
    }

    /// Returns whether the attempt counts as a failure of the line.
    fn fail(
        &mut self,
        deliveries: &mut [Progress],
        attempt: Attempted,
        wait_after: impl Fn(u32) -> Option<Duration>,
        now: Timestamp,
        then: &mut Consequences,
    ) -> bool {
        let least_wait = attempt.outcome.least_wait();
        if !self.ordering().is_strict() {
            self.hold(least_wait, now);
        }
        let mut pending = deliveries.iter_mut().filter(|delivery| delivery.status == DeliveryStatus::Pending);
        let Some(oldest) = pending.next() else { return true };
        // One that an admin's revival has overtaken in flight has no say in what the new head does.
        let leads = self.is_first(oldest.position);
        match (wait_after(oldest.failures.saturating_add(1)), attempt.kind) {
            (wait, Kind::Batch { first, last, .. })
                if first < last && (wait.is_none() || attempt.outcome == Outcome::Refused) =>
            {
                if leads && self.pin().is_some() {
                    self.halve_batch(oldest.position, last);
                    self.retry = (!least_wait.is_zero()).then(|| Wait::new(now, least_wait));
                }
                return false;
            }
            (None, _) => {
                oldest.failures += 1;
                self.finish(oldest, DeliveryStatus::Exhausted);
                self.close(attempt);
                self.exhausted_from = self.exhausted_from.into_iter().chain([oldest.position]).min();
                then.notices.push(Notice::DeliveryExhausted);
            }
            (Some(wait), kind) => {
                let retry = Some(Wait::new(now, wait.max(least_wait)));
                std::iter::once(oldest).chain(pending).for_each(|delivery| delivery.failures += 1);
                then.own_retry = retry.filter(|_| !self.ordering().is_strict());
                if leads {
                    self.retry = retry;
                }
                if let (true, Some(_), Kind::Batch { last, .. }) = (leads, self.pin(), kind) {
                    self.keep_batch(last);
                }
            }
        }
        true
    }

    /// Makes the whole line wait at least this long.
    fn hold(&mut self, least_wait: Duration, now: Timestamp) {
        if !least_wait.is_zero() {
            // Always stored anew: a server that has the earlier wait in memory may count less of it left than the clock does.
            self.retry =
                Some(Wait::new(now, self.retry.map_or(least_wait, |earlier| earlier.left(now).max(least_wait))));
        }
    }

    fn count_failure(&mut self, kind: Kind, policy: &RetryPolicy, now: Timestamp, notices: &mut Vec<Notice>) {
        self.failures = self.failures.saturating_add(1);
        let is_down = self.failures >= policy.pause_after && self.status == Status::Active;
        let is_failing = if self.ordering().is_strict() { self.failures >= FAILING_AFTER } else { is_down };
        if is_failing && !std::mem::replace(&mut self.failing, true) {
            notices.push(Notice::Failing);
        }
        if self.is_probing() {
            if kind == Kind::Probe {
                self.extras.probes.fail(now);
            }
        } else if is_down && self.ordering().is_strict() {
            notices.push(self.pause_for_failures());
        } else if is_down {
            self.extras.probes = Probes::begin(policy, now);
        }
    }

    /// In strict order, what the delivery with this position waits out, if a retry is scheduled.
    pub fn wait_of(&self, position: i64) -> Option<Wait> {
        let retried = self.first()..=self.pin().unwrap_or(self.first());
        self.retry
            .filter(|_| self.status == Status::Active && self.ordering().is_strict() && retried.contains(&position))
    }
}

//! What the webhook and its deliveries must be, worked out from the history by the rules in `docs/delivery.md`.

use crate::history::{Action, Request};
use hookstep_core::line::{Notice, Outcome, Revival, Status};
use hookstep_core::retry::RetryPolicy;
use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::time::Duration;

#[derive(Clone)]
pub(crate) struct Ledger {
    pub status: Status,
    pub failures: u32,
    pub max_in_flight: usize,
    pub url: u32,
    pub pending: BTreeSet<i64>,
    /// The pending deliveries that have failed, and how often.
    pub failed: BTreeMap<i64, usize>,
    pub last_failed: i64,
    pub revived: BTreeSet<i64>,
    pub redeliveries: VecDeque<i64>,
    /// For each failure whose wait is not over, the earliest time at which the line may go on.
    pub waits: BTreeMap<i64, Wait>,
    /// The last delivery that the line waits for, and the latest time at which it must go on.
    pub due_by: Option<(i64, Duration)>,
    exhausted: BTreeSet<i64>,
    exhausted_since_success: BTreeSet<i64>,
    /// Those that were revived for one attempt.
    last_chances: BTreeSet<i64>,
    is_failing: bool,
}

/// In true time.
#[derive(Clone, Copy)]
pub(crate) struct Wait {
    pub until: Duration,
    /// The same, before any clock cast doubt on it.
    scheduled: Duration,
    failure: Recording,
    /// The last failure, which stored the line's wait anew.
    stored: Recording,
}

impl Wait {
    /// Allows for a server that learns of the wait from the store, by a clock that is so many seconds ahead. One that
    /// shows a time before the failure cannot tell how much has passed, and goes on at once.
    pub(crate) fn read_by(&mut self, seconds_ahead: i64, now: Duration) {
        let skew = |ahead: i64, behind: i64| Duration::from_secs((ahead - behind).try_into().unwrap_or(0));
        self.until = self.until.min(self.scheduled.saturating_sub(skew(seconds_ahead, self.failure.seconds_ahead)));
        if now < self.stored.at + skew(self.stored.seconds_ahead, seconds_ahead) {
            self.until = self.until.min(now);
        }
    }
}

/// An outcome as it is committed.
#[derive(Clone, Copy)]
pub(crate) struct Recording {
    pub request: Request,
    pub outcome: Outcome,
    pub at: Duration,
    /// Of the clock that the wait is stored by.
    pub seconds_ahead: i64,
    /// Whether a failure adds to the count.
    pub counts: bool,
}

impl Ledger {
    pub(crate) fn new(max_in_flight: usize) -> Self {
        Self {
            status: Status::Active,
            failures: 0,
            max_in_flight,
            url: 0,
            pending: BTreeSet::new(),
            failed: BTreeMap::new(),
            last_failed: 0,
            revived: BTreeSet::new(),
            redeliveries: VecDeque::new(),
            waits: BTreeMap::new(),
            due_by: None,
            exhausted: BTreeSet::new(),
            exhausted_since_success: BTreeSet::new(),
            last_chances: BTreeSet::new(),
            is_failing: false,
        }
    }

    /// Whether a delivery was revived ahead of this one.
    pub(crate) fn is_overtaken(&self, position: i64) -> bool {
        self.revived.range(..position).any(|revived| self.pending.contains(revived))
    }

    /// Returns whether the action is allowed.
    pub(crate) fn administer(&mut self, action: Action) -> bool {
        match action {
            Action::Pause | Action::Redeliver(_) if self.status == Status::Disabled => return false,
            Action::Pause if self.status == Status::Active => self.status = Status::PausedByHand,
            Action::Pause => {}
            Action::Resume(revival) => {
                (self.status, self.failures) = (Status::Active, 0);
                self.end_wait();
                let revived = match revival {
                    Revival::Nothing => Vec::new(),
                    Revival::SinceLastSuccess => {
                        let from = self.exhausted_since_success.first().copied().unwrap_or(i64::MAX);
                        let revived = Vec::from_iter(self.exhausted.split_off(&from));
                        self.last_chances.extend(&revived);
                        revived
                    }
                    Revival::All => {
                        self.last_chances.retain(|position| !self.exhausted.contains(position));
                        Vec::from_iter(std::mem::take(&mut self.exhausted))
                    }
                };
                self.revived.extend(&revived);
                self.pending.extend(revived);
            }
            Action::Skip(position) => return self.finish(position),
            Action::SkipThrough(last) | Action::ExpireThrough(last) => {
                while let Some(&first) = self.pending.first().filter(|&&first| first <= last) {
                    self.finish(first);
                }
            }
            Action::Redeliver(position) if self.pending.iter().skip(1).any(|&behind| behind == position) => {
                return false;
            }
            Action::Redeliver(position) => self.redeliveries.push_back(position),
            Action::ChangeUrl => {
                self.url += 1;
                self.end_wait();
            }
            Action::SetMaxInFlight(count) => self.max_in_flight = count,
        }
        true
    }

    /// Returns the notices that are due.
    pub(crate) fn record(&mut self, recording: Recording, policy: &RetryPolicy) -> Vec<Notice> {
        let Recording { request, outcome, .. } = recording;
        if request.is_redelivery {
            self.redeliveries.pop_front();
        }
        let mut notices = Vec::new();
        match outcome {
            Outcome::Succeeded => {
                self.finish(request.position);
                self.exhausted.remove(&request.position);
                let first = self.exhausted_since_success.first().filter(|_| request.is_redelivery);
                self.exhausted_since_success =
                    first.map(|&first| first.max(request.position + 1)).into_iter().collect();
                notices.extend(self.is_failing.then_some(Notice::Recovered));
                (self.failures, self.is_failing) = (0, false);
            }
            Outcome::Gone if request.url == self.url && self.status != Status::Disabled => {
                self.status = Status::Disabled;
                notices.push(Notice::Disabled);
            }
            Outcome::Failed(retry_after) if request.url == self.url && !request.is_redelivery => {
                if self.pending.contains(&request.position) {
                    notices.extend(self.schedule(recording, retry_after, policy));
                }
                self.failures += u32::from(recording.counts);
                if self.failures >= 3 && !self.is_failing {
                    self.is_failing = true;
                    notices.push(Notice::Failing);
                }
                if self.failures >= policy.pause_after && self.status == Status::Active {
                    self.status = Status::PausedByFailures;
                    notices.push(Notice::Paused);
                }
            }
            Outcome::Gone | Outcome::Failed(_) => {}
        }
        notices
    }

    fn schedule(&mut self, recording: Recording, retry_after: Duration, policy: &RetryPolicy) -> Option<Notice> {
        let position = recording.request.position;
        self.last_failed = self.last_failed.max(position);
        let failures = self.failed.entry(position).or_default();
        let Some(wait) = policy.schedule.get(*failures).filter(|_| !self.last_chances.contains(&position)) else {
            self.finish(position);
            self.exhausted.insert(position);
            self.exhausted_since_success.insert(position);
            return Some(Notice::DeliveryExhausted);
        };
        *failures += 1;
        self.waits.values_mut().for_each(|wait| wait.stored = recording);
        let [earliest, latest] = [0.8, 1.2].map(|jitter| recording.at + wait.mul_f64(jitter).max(retry_after));
        // Resuming sends a revived delivery at once, whatever becomes of a later one.
        if !self.is_overtaken(position) {
            // Stored times are cut to the microsecond.
            let scheduled = earliest.saturating_sub(Duration::from_micros(1));
            self.waits.insert(position, Wait { until: scheduled, scheduled, failure: recording, stored: recording });
        }
        let (last, due_by) = self.due_by.unwrap_or_default();
        self.due_by = Some((last.max(position), due_by.max(latest)));
        None
    }

    /// Returns whether the delivery was pending.
    fn finish(&mut self, position: i64) -> bool {
        // Getting a failed head out of the way frees the line.
        if self.failed.remove(&position).is_some() && self.pending.first() == Some(&position) {
            self.waits.clear();
        }
        self.waits.remove(&position);
        let was_pending = self.pending.remove(&position);
        self.due_by.take_if(|(last, _)| self.pending.first().is_none_or(|first| first > last));
        was_pending
    }

    fn end_wait(&mut self) {
        self.waits.clear();
        self.due_by = None;
    }
}

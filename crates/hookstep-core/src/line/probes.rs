//! Single attempts at a receiver that seems to be down: the probes of a line that has no strict order, and the tries of
//! a paused line that resumes by itself.

use super::{Line, Notice, Status, Wait, Waits};
use crate::retry::RetryPolicy;
use crate::time::Timestamp;
use serde::{Deserialize, Serialize};
use std::time::Duration;

const FIRST_WAIT: Duration = Duration::from_secs(1);
const LONGEST_WAIT: Duration = Duration::from_secs(60);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Probes {
    /// From when probing began until the line is paused.
    pub period: Option<Wait>,
    /// Before the next probe or try.
    pub next: Option<Wait>,
    failed: u32,
}

impl Probes {
    pub(super) fn begin(policy: &RetryPolicy, now: Timestamp) -> Self {
        Self { period: Some(Wait::new(now, policy.length())), next: Some(Wait::new(now, FIRST_WAIT)), failed: 0 }
    }

    pub(super) fn fail(&mut self, now: Timestamp) {
        self.failed = self.failed.saturating_add(1);
        let wait = FIRST_WAIT.saturating_mul(2_u32.saturating_pow(self.failed));
        self.next = Some(Wait::new(now, wait.min(LONGEST_WAIT)));
    }

    pub(super) fn end_wait(&mut self) {
        self.next = self.next.map(|wait| Wait::new(wait.since, Duration::ZERO));
    }
}

impl Line {
    pub fn is_probing(&self) -> bool {
        self.status == Status::Active && self.extras.probes.period.is_some()
    }

    pub fn resumes_by_itself(&self) -> bool {
        self.status == Status::PausedByFailures && self.extras.auto_resume
    }

    /// The wait before the next probe or try, if there is to be one.
    pub fn probe_wait(&self) -> Option<Wait> {
        self.extras.probes.next.filter(|_| self.is_probing() || self.resumes_by_itself())
    }

    /// For a receiver that is known to be cheap to try.
    pub fn probe_within(&mut self, longest: Duration) {
        let shortened = |wait: Wait| Wait { until: wait.until.min(wait.since + longest), ..wait };
        self.extras.probes.next = self.extras.probes.next.map(shortened);
    }

    pub(super) fn pause_for_failures(&mut self) -> Notice {
        (self.status, self.extras.probes) = (Status::PausedByFailures, Probes::default());
        Notice::Paused
    }

    /// [`Chore::GiveUp`](super::Chore::GiveUp). The scheduler has `seen` these waits run out.
    pub fn give_up(&mut self, seen: Waits) -> Option<Notice> {
        (self.is_probing() && self.extras.probes.period == seen.probing).then(|| self.pause_for_failures())
    }

    /// [`Chore::Try`](super::Chore::Try). Returns whether to ask for a redelivery of what a resume would send first.
    pub fn plan_try(&mut self, seen: Waits, policy: &RetryPolicy, now: Timestamp) -> bool {
        if !self.resumes_by_itself() || self.extras.probes.next != seen.probe {
            return false;
        }
        // Without strict order, that is a `Retry-After`.
        let held = self.retry.filter(|_| !self.ordering().is_strict()).map(|hold| hold.left(now)).unwrap_or_default();
        let next = Wait::new(now, policy.wait_while_paused().max(held));
        self.extras.probes.next.replace(next).is_some() && self.redeliveries == 0
    }

    /// For a `Retry-After` that is longer than the usual wait.
    pub(super) fn put_off_try(&mut self, least_wait: Duration, policy: &RetryPolicy, now: Timestamp) {
        if self.resumes_by_itself() && least_wait > policy.wait_while_paused() {
            self.extras.probes.next = Some(Wait::new(now, least_wait));
        }
    }

    /// Whether [`Chore::Resume`](super::Chore::Resume) is still to be done.
    pub fn has_earned_a_resume(&self) -> bool {
        self.resumes_by_itself() && self.failures == 0
    }
}

//! What the webhook and its deliveries must be, worked out from the history by the rules in `docs/delivery.md`.

use crate::history::{Action, Request, Settings};
use hookstep_core::line::{Notice, Outcome, Revival, Status};
use hookstep_core::options::Ordering;
use hookstep_core::retry::RetryPolicy;
use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::time::Duration;

#[derive(Clone)]
pub(crate) struct Ledger {
    pub status: Status,
    pub failures: u32,
    pub settings: Settings,
    pub url: u32,
    /// Each with its object.
    pub pending: BTreeMap<i64, Option<u8>>,
    pub revived: BTreeSet<i64>,
    pub redeliveries: VecDeque<i64>,
    /// The head's retry in strict order, and otherwise a `Retry-After`.
    pub wait: Option<Wait>,
    pub own_waits: BTreeMap<i64, Wait>,
    pub probing: Option<Probing>,
    /// When each was last freed by the one before it about its object.
    pub freed_at: BTreeMap<i64, Duration>,
    by_object: BTreeSet<(u8, i64)>,
    /// The places in the schedule that each has used.
    pub used: BTreeMap<i64, usize>,
    exhausted: BTreeMap<i64, Option<u8>>,
    /// Those that a plain resume may revive, and those that it must.
    may_revive: BTreeSet<i64>,
    must_revive: BTreeSet<i64>,
    is_failing: bool,
}

/// In true time.
#[derive(Clone, Copy)]
pub(crate) struct Wait {
    pub earliest: Duration,
    pub latest: Duration,
    /// The earliest, before any clock cast doubt on it.
    scheduled: Duration,
    set_at: Duration,
    /// Of the clock that it is stored by.
    seconds_ahead: i64,
}

#[derive(Clone, Copy)]
pub(crate) struct Probing {
    pub since: Duration,
    pub next_at: Duration,
    wait: Duration,
}

impl Wait {
    /// Allows for a server that learns of the wait from the store, by a clock that is so many seconds ahead. One that
    /// shows a time before the failure cannot tell how much has passed, and goes on at once.
    pub(crate) fn read_by(&mut self, seconds_ahead: i64, now: Duration) {
        let skew = |ahead: i64, behind: i64| Duration::from_secs((ahead - behind).try_into().unwrap_or(0));
        self.earliest = self.earliest.min(self.scheduled.saturating_sub(skew(seconds_ahead, self.seconds_ahead)));
        if now < self.set_at + skew(self.seconds_ahead, seconds_ahead) {
            self.earliest = self.earliest.min(now);
        }
    }
}

/// An outcome as it is committed.
#[derive(Clone, Copy)]
pub(crate) struct Recording<'a> {
    pub request: &'a Request,
    pub outcome: Outcome,
    pub at: Duration,
    pub seconds_ahead: i64,
    /// An admin has ended the waits since it started, which may end its own too.
    pub may_not_wait: bool,
}

impl Recording<'_> {
    fn wait(&self, shortest: Duration, longest: Duration) -> Wait {
        // Stored times are cut to the microsecond.
        let earliest =
            if self.may_not_wait { self.at } else { (self.at + shortest).saturating_sub(Duration::from_micros(1)) };
        Wait {
            earliest,
            latest: self.at + longest,
            scheduled: earliest,
            set_at: self.at,
            seconds_ahead: self.seconds_ahead,
        }
    }
}

impl Ledger {
    pub(crate) fn new(settings: Settings) -> Self {
        Self {
            status: Status::Active,
            failures: 0,
            settings,
            url: 0,
            pending: BTreeMap::new(),
            revived: BTreeSet::new(),
            redeliveries: VecDeque::new(),
            wait: None,
            own_waits: BTreeMap::new(),
            probing: None,
            freed_at: BTreeMap::new(),
            by_object: BTreeSet::new(),
            used: BTreeMap::new(),
            exhausted: BTreeMap::new(),
            may_revive: BTreeSet::new(),
            must_revive: BTreeSet::new(),
            is_failing: false,
        }
    }

    pub(crate) fn is_strict(&self) -> bool {
        self.settings.ordering.is_strict()
    }

    pub(crate) fn oldest(&self) -> Option<i64> {
        self.pending.keys().next().copied()
    }

    pub(crate) fn add(&mut self, position: i64, object: Option<u8>) {
        self.pending.insert(position, object);
        self.by_object.extend(object.map(|object| (object, position)));
    }

    fn first_about(&self, object: u8) -> Option<i64> {
        self.by_object.range((object, 0)..=(object, i64::MAX)).next().map(|&(_, position)| position)
    }

    /// Whether it is pending, and waits for no other.
    pub(crate) fn is_free(&self, position: i64) -> bool {
        match (self.settings.ordering, self.pending.get(&position)) {
            (_, None) => false,
            (Ordering::Strict, _) => self.oldest() == Some(position),
            (Ordering::Object, Some(&Some(object))) => self.first_about(object) == Some(position),
            _ => true,
        }
    }

    pub(crate) fn free(&self) -> impl DoubleEndedIterator<Item = i64> {
        self.pending.keys().copied().filter(|&position| self.is_free(position))
    }

    pub(crate) fn has_one_to_try(&self) -> bool {
        !self.pending.is_empty() || !self.must_revive.is_empty()
    }

    /// Whether a plain resume could send it first.
    pub(crate) fn could_lead(&self, position: i64) -> bool {
        let is_first =
            self.must_revive.first().copied().into_iter().chain(self.oldest()).all(|other| other >= position);
        is_first && (self.pending.contains_key(&position) || self.may_revive.contains(&position))
    }

    pub(crate) fn may_be_revived(&self, revival: Revival, revived: &[i64]) -> bool {
        let revived = BTreeSet::from_iter(revived.iter().copied());
        match revival {
            Revival::Nothing => revived.is_empty(),
            Revival::SinceLastSuccess => revived.is_subset(&self.may_revive) && self.must_revive.is_subset(&revived),
            Revival::All => revived.iter().eq(self.exhausted.keys()),
        }
    }

    /// Whether the action must be accepted, or `None` if it may be either.
    pub(crate) fn allows(&self, action: Action) -> Option<bool> {
        match action {
            Action::Pause | Action::Redeliver(_) if self.status == Status::Disabled => Some(false),
            Action::Skip(position) => Some(self.pending.contains_key(&position)),
            Action::Redeliver(position) if !self.pending.contains_key(&position) => Some(true),
            // Of a delivery far back, the store may not know yet that it is free.
            Action::Redeliver(position) if self.is_free(position) => (self.oldest() == Some(position)).then_some(true),
            Action::Redeliver(_) => Some(false),
            _ => Some(true),
        }
    }

    pub(crate) fn administer(&mut self, action: Action, revived: &[i64], now: Duration) {
        match action {
            Action::Pause if self.status == Status::Active || self.resumes_by_itself() => {
                self.status = Status::PausedByHand
            }
            Action::Pause => {}
            Action::Resume(revival) => {
                (self.status, self.failures, self.probing) = (Status::Active, 0, None);
                self.end_waits();
                for &position in revived {
                    let object = self.forget_exhausted(position);
                    self.add(position, object);
                    self.revived.insert(position);
                    if revival == Revival::All {
                        self.used.remove(&position);
                    }
                }
            }
            Action::Skip(position) => self.finish(position, now),
            Action::SkipThrough(last) | Action::ExpireThrough(last) => {
                while let Some(first) = self.oldest().filter(|&first| first <= last) {
                    self.finish(first, now);
                }
            }
            Action::Redeliver(position) => self.redeliveries.push_back(position),
            Action::ChangeUrl => {
                self.url += 1;
                self.end_waits();
                self.probing.iter_mut().for_each(|probing| probing.next_at = now);
            }
            Action::Configure(settings) => {
                if std::mem::replace(&mut self.settings, settings).ordering != settings.ordering {
                    self.end_waits();
                    self.probing.take_if(|_| settings.ordering.is_strict());
                }
            }
        }
    }

    pub(crate) fn resumes_by_itself(&self) -> bool {
        self.status == Status::PausedByFailures && self.settings.auto_resume
    }

    pub(crate) fn give_up(&mut self) {
        (self.status, self.probing) = (Status::PausedByFailures, None);
    }

    /// Returns the notices that are due.
    pub(crate) fn record(&mut self, recording: Recording<'_>, policy: &RetryPolicy) -> Vec<Notice> {
        let Recording { request, outcome, at, .. } = recording;
        if request.is_redelivery {
            self.redeliveries.pop_front();
        }
        let mut notices = Vec::new();
        match outcome {
            Outcome::Succeeded => {
                for &position in &request.positions {
                    self.finish(position, at);
                    self.forget_exhausted(position);
                }
                self.must_revive.retain(|&position| request.is_redelivery && position > request.positions[0]);
                self.may_revive.retain(|_| request.is_redelivery);
                notices.extend(self.is_failing.then_some(Notice::Recovered));
                (self.failures, self.is_failing, self.probing) = (0, false, None);
            }
            Outcome::Skipped => {
                for &position in &request.positions {
                    self.finish(position, at);
                    self.forget_exhausted(position);
                }
            }
            _ if request.url != self.url => {}
            Outcome::Gone if self.status != Status::Disabled => {
                self.status = Status::Disabled;
                notices.push(Notice::Disabled);
            }
            Outcome::Failed(_) | Outcome::Refused if !request.is_redelivery => {
                if self.schedule(recording, policy, &mut notices) {
                    self.count(recording, policy, &mut notices);
                }
            }
            Outcome::Gone | Outcome::Failed(_) | Outcome::Refused => {}
        }
        notices
    }

    /// Returns false if a batch is halved instead.
    fn schedule(&mut self, recording: Recording<'_>, policy: &RetryPolicy, notices: &mut Vec<Notice>) -> bool {
        let asked = if let Outcome::Failed(asked) = recording.outcome { asked } else { Duration::ZERO };
        if !self.is_strict() && !asked.is_zero() {
            let (new, old) = (recording.wait(asked, asked), self.wait);
            let earliest = old.map_or(new.earliest, |old| old.earliest.max(new.earliest));
            let latest = old.map_or(new.latest, |old| old.latest.max(new.latest));
            self.wait = Some(Wait { earliest, scheduled: earliest, latest, ..new });
        }
        let members = recording.request.positions.iter().copied();
        let members = Vec::from_iter(members.filter(|position| self.pending.contains_key(position)));
        let Some(&first) = members.first() else { return true };
        let leads = self.is_strict() && self.oldest() == Some(first);
        let wait = policy.schedule.get(self.used.get(&first).copied().unwrap_or(0));
        if recording.request.positions.len() > 1 && (wait.is_none() || recording.outcome == Outcome::Refused) {
            self.wait = if leads { Some(recording.wait(asked, asked)) } else { self.wait };
            return false;
        }
        members.iter().for_each(|&position| *self.used.entry(position).or_default() += 1);
        match wait.map(|wait| recording.wait(wait.mul_f64(0.8).max(asked), wait.mul_f64(1.2).max(asked))) {
            None => {
                self.exhaust(first, recording.at);
                notices.push(Notice::DeliveryExhausted);
            }
            Some(wait) if !self.is_strict() => self.own_waits.extend(members.iter().map(|&at| (at, wait))),
            // Resuming sends a revived delivery at once, whatever becomes of a later one.
            wait => self.wait = if leads { wait } else { self.wait },
        }
        true
    }

    fn exhaust(&mut self, position: i64, now: Duration) {
        // A resume does not reach back past one that was exhausted before the last success.
        if self.is_strict() && self.exhausted.range(position..).next().is_none() && !self.revived.contains(&position) {
            self.must_revive.insert(position);
        }
        self.may_revive.insert(position);
        self.exhausted.insert(position, self.pending[&position]);
        self.finish(position, now);
    }

    fn forget_exhausted(&mut self, position: i64) -> Option<u8> {
        self.may_revive.remove(&position);
        self.must_revive.remove(&position);
        self.exhausted.remove(&position).flatten()
    }

    fn count(&mut self, Recording { request, at, .. }: Recording<'_>, policy: &RetryPolicy, notices: &mut Vec<Notice>) {
        self.failures += 1;
        let is_down = self.failures >= policy.pause_after && self.status == Status::Active;
        if !self.is_failing && if self.is_strict() { self.failures >= 3 } else { is_down } {
            self.is_failing = true;
            notices.push(Notice::Failing);
        }
        match &mut self.probing {
            Some(probing) if request.is_probe => {
                probing.wait = Duration::from_secs(60).min(2 * probing.wait);
                probing.next_at = at + probing.wait;
            }
            None if is_down && self.settings.ordering.is_strict() => {
                self.give_up();
                notices.push(Notice::Paused);
            }
            None if is_down => {
                let wait = Duration::from_secs(1);
                self.probing = Some(Probing { since: at, next_at: at + wait, wait });
            }
            _ => {}
        }
    }

    fn finish(&mut self, position: i64, now: Duration) {
        // Getting a failed head out of the way frees the line.
        if self.is_strict() && self.oldest() == Some(position) {
            self.wait = None;
        }
        self.own_waits.remove(&position);
        self.freed_at.remove(&position);
        if let Some(object) = self.pending.remove(&position).flatten() {
            self.by_object.remove(&(object, position));
            self.freed_at.extend(self.first_about(object).map(|next| (next, now)));
        }
    }

    fn end_waits(&mut self) {
        self.wait = None;
        self.own_waits.clear();
    }
}

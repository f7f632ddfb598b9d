//! Judges a history by the rules of delivery: order, loss, repeats, schedule and pause.
//!
//! Every request must be allowed by the [rules](crate::rules) for the [`Ledger`], and whatever they allow must be sent promptly.

use crate::history::{Action, Entry, History, Request, Trouble};
use crate::lease;
use crate::ledger::{Ledger, Recording};
use crate::world::{DELIVERY_TIMEOUT, Setup};
use hookstep_core::line::{Notice, Outcome, Revival, Status};
use hookstep_core::options::Ordering;
use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::time::Duration;

pub(crate) const FENCE: &str = "an outcome is not recorded once another server has taken the line over";
pub(crate) const COMMIT_FIRST: &str = "a delivery is not sent again before its outcome is committed";

/// How long a server that is well may take to start what is due.
pub(crate) const PATIENCE: Duration = Duration::from_secs(3);

#[derive(Debug)]
pub(crate) struct Violation {
    /// Its index in the history.
    pub entry: usize,
    pub rule: &'static str,
}

pub(crate) type Verdict = Result<(), &'static str>;

pub(crate) fn require(holds: bool, rule: &'static str) -> Verdict {
    holds.then_some(()).ok_or(rule)
}

/// A request, from its start until its outcome is recorded or lost.
pub(crate) struct OpenRequest {
    pub request: Request,
    pub outcome: Option<Outcome>,
    /// Others must join it, since nothing has happened that would let a server hold them back.
    pub overlaps: bool,
    sent_at: Duration,
    /// Its server has been frozen or without the store, and so may have lost its lease.
    is_stalled: bool,
}

#[derive(Clone, Copy)]
pub(crate) struct Delivery {
    pub published_at: Duration,
    /// That are recorded.
    pub attempts: u32,
}

/// What the next batch must be, if no admin steps in.
enum NextBatch {
    Same(Vec<i64>),
    Half(Vec<i64>),
}

pub(crate) struct Checker<'a> {
    pub setup: &'a Setup,
    pub now: Duration,
    pub ledger: Ledger,
    /// The ledger without each recent admin's action, and until when a server of a cluster may still go by that.
    outdated: VecDeque<(Duration, Ledger)>,
    deliveries: Vec<Delivery>,
    /// By the first position.
    pub open: BTreeMap<i64, OpenRequest>,
    /// Successes that no crash may repeat, and that are in flight no more.
    pub noted: BTreeMap<i64, OpenRequest>,
    /// The deliveries that the receiver took, by a request that no crash or stall lost.
    taken: BTreeSet<i64>,
    /// `None` once the webhook has had no ordering.
    last_sent_about: Option<BTreeMap<u8, i64>>,
    next_batch: Option<NextBatch>,
    /// Since when the next request has been wanted, with no work towards it, and when it is due.
    pub wanted_since: Option<Duration>,
    due: Duration,
    /// When the present run of reads and chores began.
    pub working_since: Duration,
    worked_at: Duration,
    /// When all servers have heard of the last admin's action, and of the last that ended the waits of parked deliveries.
    pub settled_at: Duration,
    waits_ended_at: Option<Duration>,
    /// When a webhook was paused for failures, or last had its try, with any `Retry-After` added.
    pub tried_at: Duration,
    pub excused_until: Duration,
    seconds_ahead: Vec<i64>,
    /// The furthest behind and ahead that any clock has been.
    clocks: (i64, i64),
    /// Waits other than the retry in strict order go by the wall clock, and are then not held to their earliest.
    pub has_clock_moved: bool,
    /// How much longer than it should a wait may take, since a clock that is behind has read it from the store.
    pub lag: Duration,
    /// A commit that set the present wait may have gone unheard, and then the next one tells of it.
    is_wait_unheard: bool,
}

pub(crate) fn check(setup: &Setup, history: &History) -> Result<(), Violation> {
    let mut checker = Checker {
        setup,
        now: Duration::ZERO,
        ledger: Ledger::new(setup.settings),
        outdated: VecDeque::new(),
        deliveries: Vec::new(),
        open: BTreeMap::new(),
        noted: BTreeMap::new(),
        taken: BTreeSet::new(),
        last_sent_about: Some(BTreeMap::new()),
        next_batch: None,
        wanted_since: None,
        due: Duration::ZERO,
        working_since: Duration::ZERO,
        worked_at: Duration::ZERO,
        settled_at: Duration::ZERO,
        waits_ended_at: None,
        tried_at: Duration::ZERO,
        excused_until: Duration::ZERO,
        seconds_ahead: vec![0; setup.servers],
        clocks: (0, 0),
        has_clock_moved: false,
        lag: Duration::ZERO,
        is_wait_unheard: false,
    };
    let mut entries = history.iter().enumerate();
    entries.try_for_each(|(entry, (at, what))| checker.step(*at, what).map_err(|rule| Violation { entry, rule }))
}

impl Checker<'_> {
    fn step(&mut self, now: Duration, entry: &Entry) -> Verdict {
        self.now = now;
        let is_late =
            self.wanted_since.is_some_and(|since| now > since.max(self.due).max(self.excused_until) + PATIENCE);
        require(!is_late, "what is due is sent promptly")?;
        self.outdated.retain(|(until, _)| now <= *until);
        self.last_sent_about.take_if(|_| self.ledger.settings.ordering == Ordering::None);
        match *entry {
            Entry::Published { position, object } => {
                self.deliveries.push(Delivery { published_at: now, attempts: 0 });
                require(self.ledger.status != Status::Disabled, "a disabled webhook collects nothing")?;
                require(position as usize == self.deliveries.len(), "positions rise by one")?;
                self.ledgers().for_each(|ledger| ledger.add(position, object));
            }
            Entry::Admin { action, ref revived } => {
                let is_right = self.ledger.allows(action).is_none_or(|allowed| allowed == revived.is_some());
                require(is_right, "an admin is refused only what is not allowed")?;
                revived.iter().try_for_each(|revived| self.administer(action, revived))?;
            }
            Entry::Worked => self.work(),
            Entry::GaveUp => self.give_up()?,
            Entry::TryAsked { position } => self.ask_for_a_try(position)?,
            Entry::Resumed { ref revived } => {
                let has_earned_it = self.ledger.resumes_by_itself() && self.ledger.failures == 0;
                require(has_earned_it, "only a success resumes a webhook, and only if that is asked for")?;
                self.administer(Action::Resume(Revival::SinceLastSuccess), revived)?;
            }
            Entry::Sent(ref request) => self.send(request)?,
            Entry::Answered { request, outcome } => self.answer(request, outcome),
            Entry::Noted { request } => {
                self.noted.extend(self.open.extract_if(.., |_, open| open.request.id == request))
            }
            Entry::Recorded { request, failures, ref notices, .. } => self.record(request, failures, notices)?,
            Entry::Fenced { request } => self.abandon(|open| open.request.id == request)?,
            Entry::Shown { status, pending, oldest } => {
                let first = self.ledger.oldest().unwrap_or(self.deliveries.len() as i64 + 1);
                require(status == self.ledger.status, "the status follows from the history")?;
                let is_kept = (pending as usize, oldest) == (self.ledger.pending.len(), first);
                return require(is_kept, "a delivery leaves the line only by success, exhaustion, a skip or expiry");
            }
            Entry::Trouble { server, trouble } => self.excuse(server, trouble),
            Entry::End => {
                require(self.ledger.pending.is_empty() && self.ledger.redeliveries.is_empty(), "everything arrives")?
            }
        }
        let due = self.next_due();
        // What has only now become due gets its own time.
        let since =
            self.wanted_since.map(|since| if due < Some(self.due) { since.max(self.due.min(now)) } else { since });
        (self.wanted_since, self.due) = (due.map(|_| since.unwrap_or(now)), due.unwrap_or_default());
        Ok(())
    }

    pub(crate) fn delivery(&self, position: i64) -> Delivery {
        self.deliveries[position as usize - 1]
    }

    pub(crate) fn is_started(&self, position: i64) -> bool {
        self.open.contains_key(&position) || self.noted.contains_key(&position)
    }

    /// By how much the clocks may have lengthened a wait.
    pub(crate) fn skew(&self) -> Duration {
        Duration::from_secs(self.clocks.0.abs_diff(self.clocks.1))
    }

    fn ledgers(&mut self) -> impl Iterator<Item = &mut Ledger> {
        self.outdated.iter_mut().map(|(_, ledger)| ledger).chain([&mut self.ledger])
    }

    /// Call before a change that the line's owner may hear of late.
    fn unsettle(&mut self) {
        self.settled_at = self.now;
        if self.setup.is_cluster() {
            self.settled_at += lease::SLACK;
            self.outdated.push_back((self.settled_at, self.ledger.clone()));
        }
        self.open.values_mut().for_each(|open| open.overlaps = false);
        (self.wanted_since, self.next_batch) = (None, None);
    }

    fn administer(&mut self, action: Action, revived: &[i64]) -> Verdict {
        self.unsettle();
        if let Action::Resume(revival) = action {
            require(self.ledger.may_be_revived(revival, revived), "a resume revives what it should")?;
        }
        let ends_waits = match action {
            Action::Resume(_) | Action::ChangeUrl => !self.ledger.is_strict(),
            Action::Configure(_) => true,
            _ => false,
        };
        self.waits_ended_at = ends_waits.then_some(self.settled_at).or(self.waits_ended_at);
        self.ledger.administer(action, revived, self.now);
        Ok(())
    }

    fn work(&mut self) {
        if self.now > self.worked_at + Duration::from_secs(1) {
            self.working_since = self.now;
        }
        (self.wanted_since, self.worked_at) = (None, self.now);
        // With nothing to try, a paused webhook only sets its next wait.
        self.tried_at = self.tried_at.max(self.now);
    }

    fn give_up(&mut self) -> Verdict {
        let has_lasted = |since| self.has_clock_moved || self.now >= since + self.setup.policy.length();
        let is_due = self.ledger.status == Status::Active && self.ledger.probing.is_some_and(|it| has_lasted(it.since));
        require(is_due, "a webhook is paused once it has probed for as long as its schedule takes")?;
        self.unsettle();
        self.ledger.give_up();
        Ok(())
    }

    fn ask_for_a_try(&mut self, position: i64) -> Verdict {
        require(self.ledger.resumes_by_itself(), "only a webhook that is to resume by itself is tried while paused")?;
        require(self.ledger.could_lead(position), "a try is of what a resume would send first")?;
        self.unsettle();
        self.ledger.redeliveries.push_back(position);
        Ok(())
    }

    fn send(&mut self, request: &Request) -> Verdict {
        let (position, server) = (request.positions[0], request.server);
        let is_open = |open: &OpenRequest| open.outcome.is_none() && self.now < open.sent_at + DELIVERY_TIMEOUT;
        let is_foreign = |open: &OpenRequest| open.request.server != server;
        require(!self.open.values().any(|f| is_foreign(f) && is_open(f)), "two servers never send at once")?;
        self.abandon(is_foreign)?;
        let unanswered = self.open.values().filter(|open| open.outcome.is_none()).count();
        require(unanswered < self.setup.limits.requests, "a server keeps to its limit on requests")?;

        require(!self.is_started(position), COMMIT_FIRST)?;
        for OpenRequest { request: other, outcome, .. } in self.open.values() {
            require(!request.is_redelivery && !other.is_redelivery, "a redelivery goes alone")?;
            require(outcome.is_none_or(|outcome| outcome == Outcome::Succeeded), "nothing starts after a failure")?;
        }
        require(request.attempt == self.delivery(position).attempts + 1, "attempts are numbered in turn")?;
        if !self.outdated.iter().any(|(_, ledger)| self.allow(ledger, request).is_ok()) {
            self.allow(&self.ledger, request)?;
        }
        if !request.is_redelivery {
            self.follow(request)?;
        }

        let overlaps =
            !self.ledger.is_strict() && !request.is_redelivery && !request.is_probe && self.outdated.is_empty();
        let open =
            OpenRequest { request: request.clone(), sent_at: self.now, outcome: None, overlaps, is_stalled: false };
        self.open.insert(position, open);
        self.wanted_since = None;
        Ok(())
    }

    /// Holds a request to those before it.
    fn follow(&mut self, Request { positions, object, .. }: &Request) -> Verdict {
        let is_new = positions.iter().all(|position| !self.taken.contains(position));
        require(is_new, "only what was in flight at a crash or a stall is repeated")?;
        if let (Some(object), Some(last_sent)) = (*object, &mut self.last_sent_about)
            && !self.ledger.revived.contains(&positions[0])
        {
            require(
                last_sent.insert(object, positions[0]) <= Some(positions[0]),
                "deliveries about one object do not swap",
            )?;
        }
        match self.next_batch.take() {
            Some(NextBatch::Same(before)) => require(*positions == before, "a batch is repeated with the same events")?,
            Some(NextBatch::Half(before)) => require(positions.len() < before.len(), "a refused batch is halved")?,
            None => {}
        }
        let is_settled = self.ledger.settings.batch.is_some() && self.outdated.is_empty();
        self.next_batch = is_settled.then(|| NextBatch::Same(positions.clone()));
        Ok(())
    }

    fn answer(&mut self, request: usize, outcome: Outcome) {
        let Some(open) = self.open.values_mut().find(|open| open.request.id == request) else { return };
        open.outcome = Some(outcome);
        if matches!(outcome, Outcome::Succeeded | Outcome::Skipped) {
            self.taken.extend(&open.request.positions);
        }
    }

    fn record(&mut self, id: usize, failures: u32, notices: &[Notice]) -> Verdict {
        let take =
            |requests: &mut BTreeMap<_, OpenRequest>| requests.extract_if(.., |_, open| open.request.id == id).next();
        let (_, open) = take(&mut self.open).or_else(|| take(&mut self.noted)).ok_or(FENCE)?;
        let (request, outcome) = (&open.request, open.outcome.ok_or("an outcome is the receiver's answer")?);
        require(
            outcome == Outcome::Succeeded || self.noted.is_empty(),
            "a failure is recorded after the successes before it",
        )?;
        request.positions.iter().for_each(|&position| self.deliveries[position as usize - 1].attempts += 1);

        let (at, seconds_ahead, failures_before) = (self.now, self.seconds_ahead[request.server], self.ledger.failures);
        let may_not_wait = self.waits_ended_at >= Some(open.sent_at);
        let (recording, policy) = (Recording { request, outcome, at, seconds_ahead, may_not_wait }, &self.setup.policy);
        self.outdated.iter_mut().for_each(|(_, ledger)| _ = ledger.record(recording, policy));
        require(self.ledger.record(recording, policy) == notices, "each notice is raised when it is due")?;
        self.allow_for_clocks();
        self.next_batch = match (self.next_batch.take(), outcome) {
            _ if outcome == Outcome::Succeeded || notices.contains(&Notice::DeliveryExhausted) => None,
            (Some(NextBatch::Same(batch)), Outcome::Failed(_) | Outcome::Refused)
                if failures == failures_before && !request.is_redelivery =>
            {
                Some(NextBatch::Half(batch))
            }
            (next, _) => next,
        };
        self.tried_at =
            self.tried_at.max(at + if let Outcome::Failed(asked) = outcome { asked } else { Duration::ZERO });
        require(self.ledger.failures == failures, "the count is of failures in a row")
    }

    /// A server that has a wait in memory keeps to it whatever the clock does. Only one that may have to read it from the
    /// store, in a cluster or after trouble, goes by its clock.
    fn allow_for_clocks(&mut self) {
        if self.ledger.wait.is_none() {
            (self.lag, self.is_wait_unheard) = (Duration::ZERO, false);
        }
        if self.is_wait_unheard || self.setup.is_cluster() || self.now <= self.excused_until {
            for (seconds_ahead, now) in self.seconds_ahead.clone().into_iter().zip(std::iter::repeat(self.now)) {
                self.ledgers().flat_map(|ledger| &mut ledger.wait).for_each(|wait| wait.read_by(seconds_ahead, now));
                self.lag = self.lag.max(Duration::from_secs(self.clocks.1.abs_diff(seconds_ahead)));
            }
        }
    }

    /// Gives up the requests of a server that has lost the line.
    fn abandon(&mut self, is_lost: impl Fn(&OpenRequest) -> bool) -> Verdict {
        require(self.open.values().all(|open| !is_lost(open) || open.is_stalled), "a handover loses nothing")?;
        self.lose(is_lost);
        Ok(())
    }

    fn lose(&mut self, is_lost: impl Fn(&OpenRequest) -> bool) {
        for (_, open) in self.open.extract_if(.., |_, open| is_lost(open)) {
            open.request.positions.iter().for_each(|position| _ = self.taken.remove(position));
        }
    }

    fn excuse(&mut self, server: usize, trouble: Trouble) {
        let takeover = if self.setup.is_cluster() { lease::LASTS } else { Duration::ZERO };
        let is_hit = |open: &OpenRequest| open.request.server == server;
        let excuse = match trouble {
            Trouble::Crash(lasts) => {
                self.lose(is_hit);
                lasts.max(takeover)
            }
            Trouble::Freeze(_) | Trouble::CutOff(_) | Trouble::FailedCommit => {
                self.open.values_mut().filter(|open| is_hit(open)).for_each(|open| open.is_stalled = true);
                if let Trouble::Freeze(lasts) | Trouble::CutOff(lasts) = trouble { lasts + takeover } else { PATIENCE }
            }
            Trouble::Handover => takeover,
            Trouble::ClockStep(seconds_ahead) => {
                self.seconds_ahead[server] = seconds_ahead;
                self.clocks = (self.clocks.0.min(seconds_ahead), self.clocks.1.max(seconds_ahead));
                self.has_clock_moved = true;
                return self.allow_for_clocks();
            }
        };
        self.excused_until = self.excused_until.max(self.now + excuse);
        self.is_wait_unheard |= trouble == Trouble::FailedCommit;
        self.open.values_mut().for_each(|open| open.overlaps = false);
        self.allow_for_clocks();
    }
}

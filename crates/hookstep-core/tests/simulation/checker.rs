//! Judges a history by the rules of delivery: order, loss, repeats, schedule and pause.
//!
//! Every request must be allowed by the [`Ledger`], and whatever the ledger allows must be sent promptly.

use crate::history::{Action, Entry, History, Request, Trouble};
use crate::lease;
use crate::ledger::{Ledger, Recording};
use crate::world::{DELIVERY_TIMEOUT, Setup};
use hookstep_core::line::{Notice, Outcome, Status};
use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::time::Duration;

pub(crate) const FENCE: &str = "an outcome is not recorded once another server has taken the line over";
pub(crate) const COMMIT_FIRST: &str = "a delivery is not sent again before its outcome is committed";
pub(crate) const ONE_PER_OBJECT: &str = "requests about one object do not overlap";

/// How long a server that is well may take to start what is due.
const PATIENCE: Duration = Duration::from_secs(3);

#[derive(Debug)]
pub(crate) struct Violation {
    /// Its index in the history.
    pub entry: usize,
    pub rule: &'static str,
}

type Verdict = Result<(), &'static str>;

fn require(holds: bool, rule: &'static str) -> Verdict {
    holds.then_some(()).ok_or(rule)
}

/// A request, from its start until its outcome is recorded or lost.
struct OpenRequest {
    request: Request,
    sent_at: Duration,
    outcome: Option<Outcome>,
    /// Another request's failure was recorded meanwhile.
    is_straggler: bool,
    /// Its server has been frozen or without the store, and so may have lost its lease.
    is_stalled: bool,
}

struct Checker<'a> {
    setup: &'a Setup,
    now: Duration,
    ledger: Ledger,
    /// The ledger without each recent admin's action, and until when a server of a cluster may still go by that.
    outdated: VecDeque<(Duration, Ledger)>,
    /// Each delivery's object, and its recorded attempts.
    deliveries: Vec<(Option<u8>, u32)>,
    /// By position.
    open: BTreeMap<i64, OpenRequest>,
    /// Successes that no crash may repeat, and that are in flight no more.
    noted: BTreeMap<i64, OpenRequest>,
    /// The deliveries that the receiver took, by a request that no crash or stall lost.
    taken: BTreeSet<i64>,
    last_sent_about: BTreeMap<u8, i64>,
    /// Nothing has happened to these requests that would let a server hold back others.
    must_overlap: bool,
    /// Since when the next request has been wanted.
    wanted_since: Option<Duration>,
    excused_until: Duration,
    seconds_ahead: Vec<i64>,
    /// The furthest ahead that any clock has been.
    most_seconds_ahead: i64,
    /// How much longer than it should a wait may take, since a clock that is behind has read it from the store.
    lag: Duration,
    /// A commit that set the present wait may have gone unheard, and then the next one tells of it.
    is_wait_unheard: bool,
}

pub(crate) fn check(setup: &Setup, history: &History) -> Result<(), Violation> {
    let mut checker = Checker {
        setup,
        now: Duration::ZERO,
        ledger: Ledger::new(setup.max_in_flight),
        outdated: VecDeque::new(),
        deliveries: Vec::new(),
        open: BTreeMap::new(),
        noted: BTreeMap::new(),
        taken: BTreeSet::new(),
        last_sent_about: BTreeMap::new(),
        must_overlap: false,
        wanted_since: None,
        excused_until: Duration::ZERO,
        seconds_ahead: vec![0; setup.servers],
        most_seconds_ahead: 0,
        lag: Duration::ZERO,
        is_wait_unheard: false,
    };
    let mut entries = history.iter().enumerate();
    entries.try_for_each(|(entry, (at, what))| checker.step(*at, what).map_err(|rule| Violation { entry, rule }))
}

impl Checker<'_> {
    fn step(&mut self, now: Duration, entry: &Entry) -> Verdict {
        self.now = now;
        require(!self.is_late(), "what is due is sent promptly")?;
        self.outdated.retain(|(until, _)| now <= *until);
        match *entry {
            Entry::Published { position, object } => {
                self.deliveries.push((object, 0));
                require(self.ledger.status != Status::Disabled, "a disabled webhook collects nothing")?;
                require(position as usize == self.deliveries.len(), "positions rise by one")?;
                self.ledgers().for_each(|ledger| _ = ledger.pending.insert(position));
            }
            Entry::Admin { action, is_accepted } => self.administer(action, is_accepted)?,
            Entry::Sent(request) => self.send(request)?,
            Entry::Answered { request, outcome } => self.answer(request, outcome),
            Entry::Noted { request } => {
                self.noted.extend(self.open.extract_if(.., |_, open| open.request.id == request))
            }
            Entry::Recorded { request, failures, ref notices, .. } => self.record(request, failures, notices)?,
            Entry::Fenced { request } => self.abandon(|open| open.request.id == request)?,
            Entry::Shown { status, pending, head } => {
                let first = self.ledger.pending.first().map_or(self.deliveries.len() as i64 + 1, |&first| first);
                require(status == self.ledger.status, "the status follows from the history")?;
                let is_kept = (pending as usize, head) == (self.ledger.pending.len(), first);
                require(is_kept, "a delivery leaves the line only by success, exhaustion, a skip or expiry")?;
            }
            Entry::Trouble { server, trouble } => self.excuse(server, trouble),
            Entry::End => {
                require(self.ledger.pending.is_empty() && self.ledger.redeliveries.is_empty(), "everything arrives")?
            }
        }
        self.wanted_since = self.wants_request().then(|| self.wanted_since.unwrap_or(now));
        Ok(())
    }

    fn ledgers(&mut self) -> impl Iterator<Item = &mut Ledger> {
        self.outdated.iter_mut().map(|(_, ledger)| ledger).chain([&mut self.ledger])
    }

    fn administer(&mut self, action: Action, is_accepted: bool) -> Verdict {
        if self.setup.is_cluster() {
            self.outdated.push_back((self.now + lease::SLACK, self.ledger.clone()));
        }
        (self.must_overlap, self.wanted_since) = (false, None);
        require(self.ledger.administer(action) == is_accepted, "an admin is refused only what is not allowed")
    }

    fn send(&mut self, request: Request) -> Verdict {
        let Request { position, server, .. } = request;
        let is_open = |open: &OpenRequest| open.outcome.is_none() && self.now < open.sent_at + DELIVERY_TIMEOUT;
        let is_foreign = |open: &OpenRequest| open.request.server != server;
        require(!self.open.values().any(|f| is_foreign(f) && is_open(f)), "two servers never send at once")?;
        self.abandon(is_foreign)?;
        let unanswered = self.open.values().filter(|open| open.outcome.is_none()).count();
        require(unanswered < self.setup.limits.requests, "a server keeps to its limit on requests")?;

        require(!self.is_started(position), COMMIT_FIRST)?;
        for OpenRequest { request: other, outcome, .. } in self.open.values() {
            require(request.object.is_none() || request.object != other.object, ONE_PER_OBJECT)?;
            require(!request.is_redelivery && !other.is_redelivery, "a redelivery goes alone")?;
            require(outcome.is_none_or(|outcome| outcome == Outcome::Succeeded), "nothing starts after a failure")?;
        }
        if !request.is_redelivery {
            require(!self.taken.contains(&position), "only what was in flight at a crash or a stall is repeated")?;
            if let Some(object) = request.object.filter(|_| !self.ledger.revived.contains(&position)) {
                let last = self.last_sent_about.insert(object, position);
                require(last <= Some(position), "deliveries about one object do not swap")?;
            }
        }
        require(request.attempt == self.deliveries[position as usize - 1].1 + 1, "attempts are numbered in turn")?;
        if !self.outdated.iter().any(|(_, ledger)| self.allow(ledger, request).is_ok()) {
            self.allow(&self.ledger, request)?;
        }

        if self.open.is_empty() {
            let is_well = self.ledger.failures == 0 && position > self.ledger.last_failed;
            self.must_overlap = is_well && !request.is_redelivery && self.outdated.is_empty();
        }
        let now = self.now;
        self.ledgers().for_each(|ledger| ledger.waits.retain(|_, wait| request.is_redelivery || now < wait.until));
        let open = OpenRequest { request, sent_at: self.now, outcome: None, is_straggler: false, is_stalled: false };
        self.open.insert(position, open);
        self.wanted_since = None;
        Ok(())
    }

    fn is_started(&self, position: i64) -> bool {
        self.open.contains_key(&position) || self.noted.contains_key(&position)
    }

    fn allow(&self, ledger: &Ledger, request: Request) -> Verdict {
        require(request.url == ledger.url, "a request goes to the present URL")?;
        require(ledger.status != Status::Disabled, "a disabled webhook is sent nothing")?;
        let asked = ledger.redeliveries.front();
        require(asked == request.is_redelivery.then_some(&request.position), "redeliveries go first, as asked")?;
        if request.is_redelivery {
            return Ok(());
        }
        require(ledger.status == Status::Active, "a paused webhook is sent only redeliveries")?;
        let next = ledger.pending.iter().find(|position| !self.is_started(**position));
        require(next == Some(&request.position), "pending deliveries start in the order of the line")?;
        require(self.open.len() < ledger.max_in_flight, "no more than max_in_flight are in flight")?;
        require(self.open.is_empty() || ledger.failed.is_empty(), "failed deliveries go one at a time")?;
        require(ledger.waits.values().all(|wait| self.now >= wait.until), "a retry waits for its time")
    }

    fn answer(&mut self, request: usize, outcome: Outcome) {
        let Some(open) = self.open.values_mut().find(|open| open.request.id == request) else { return };
        open.outcome = Some(outcome);
        if outcome == Outcome::Succeeded {
            self.taken.insert(open.request.position);
        } else {
            self.must_overlap = false;
        }
    }

    fn record(&mut self, id: usize, failures: u32, notices: &[Notice]) -> Verdict {
        let take =
            |requests: &mut BTreeMap<_, OpenRequest>| requests.extract_if(.., |_, open| open.request.id == id).next();
        let (_, open) = take(&mut self.open).or_else(|| take(&mut self.noted)).ok_or(FENCE)?;
        let (request, outcome) = (open.request, open.outcome.ok_or("an outcome is the receiver's answer")?);
        require(
            outcome == Outcome::Succeeded || self.noted.is_empty(),
            "a failure is recorded after the successes before it",
        )?;
        self.deliveries[request.position as usize - 1].1 += 1;

        let counts = failures > self.ledger.failures;
        if matches!(outcome, Outcome::Failed(_)) && request.url == self.ledger.url && !request.is_redelivery {
            if !open.is_straggler {
                require(counts || self.ledger.is_overtaken(request.position), "a failure counts")?;
            } else if self.ledger.failures > 0 || !self.ledger.failed.is_empty() {
                require(!counts, "requests that were in flight together count as one failure")?;
            }
            self.open.values_mut().for_each(|open| open.is_straggler = true);
        }
        // The store goes by its clock to choose between the waits of requests that failed together.
        self.allow_for_clocks(open.is_straggler);
        let (at, seconds_ahead) = (self.now, self.seconds_ahead[request.server]);
        let (recording, policy) = (Recording { request, outcome, at, seconds_ahead, counts }, &self.setup.policy);
        self.outdated.iter_mut().for_each(|(_, ledger)| _ = ledger.record(recording, policy));
        require(self.ledger.record(recording, policy) == notices, "each notice is raised when it is due")?;
        self.allow_for_clocks(open.is_straggler);
        require(self.ledger.failures == failures, "the count is of failures in a row")
    }

    /// A server that has a wait in memory keeps to it whatever the clock does. Only one that may have to read it from the
    /// store, in a cluster or after trouble, goes by its clock.
    fn allow_for_clocks(&mut self, is_read_anyway: bool) {
        if self.ledger.due_by.is_none() {
            (self.lag, self.is_wait_unheard) = (Duration::ZERO, false);
        }
        if is_read_anyway || self.is_wait_unheard || self.setup.is_cluster() || self.now <= self.excused_until {
            for (seconds_ahead, now) in self.seconds_ahead.clone().into_iter().zip(std::iter::repeat(self.now)) {
                let waits = self.ledgers().flat_map(|ledger| ledger.waits.values_mut());
                waits.for_each(|wait| wait.read_by(seconds_ahead, now));
                self.lag = self.lag.max(Duration::from_secs(self.most_seconds_ahead.abs_diff(seconds_ahead)));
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
        for (position, _) in self.open.extract_if(.., |_, open| is_lost(open)) {
            self.taken.remove(&position);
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
                self.most_seconds_ahead = self.most_seconds_ahead.max(seconds_ahead);
                return self.allow_for_clocks(false);
            }
        };
        self.excused_until = self.excused_until.max(self.now + excuse);
        self.is_wait_unheard |= trouble == Trouble::FailedCommit;
        self.must_overlap = false;
        self.allow_for_clocks(false);
    }

    /// Whether a request must start, once any wait for a retry is over.
    fn wants_request(&self) -> bool {
        let Ledger { status, pending, redeliveries, max_in_flight, .. } = &self.ledger;
        let Some((last, _)) = self.open.last_key_value() else {
            let is_due = (*status != Status::Disabled && !redeliveries.is_empty())
                || (*status == Status::Active && !pending.is_empty());
            return is_due && self.noted.is_empty();
        };
        let is_free = |next: &i64| {
            let (object, _) = self.deliveries[*next as usize - 1];
            object.is_none() || self.open.values().all(|open| open.request.object != object)
        };
        self.must_overlap
            && self.open.len() + self.noted.len() < self.setup.limits.bytes_in_flight * 8 / 9
            && self.open.len() < self.setup.limits.requests.min(*max_in_flight)
            && pending.range(last + 1..).next().is_some_and(is_free)
    }

    fn is_late(&self) -> bool {
        let Some(since) = self.wanted_since else { return false };
        let retry = self.ledger.due_by.filter(|_| self.ledger.redeliveries.is_empty());
        let due = retry.map_or(Duration::ZERO, |(_, due_by)| due_by + self.lag);
        self.now > since.max(due).max(self.excused_until) + PATIENCE
    }
}

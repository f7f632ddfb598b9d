//! What the simulated servers share: time, chance, the store and the receiver.

use crate::history::{Entry, History, Settings};
use crate::{lease::Lease, server::Step, store::Store};
use hookstep_core::{line::Outcome, retry::RetryPolicy, scheduler::Limits, time::Timestamp};
use rand::{RngExt, rngs::Xoshiro256PlusPlus};
use std::{collections::BTreeMap, ops::RangeInclusive, time::Duration};

pub(crate) const DELIVERY_TIMEOUT: Duration = Duration::from_secs(10);

/// What stays the same throughout a run.
#[derive(Clone, Debug)]
pub(crate) struct Setup {
    /// One has the store to itself, as with SQLite; two share it by a lease, as with PostgreSQL.
    pub servers: usize,
    pub policy: RetryPolicy,
    /// At the start.
    pub settings: Settings,
    /// Deliveries that one chore takes on.
    pub step: usize,
    pub objects: u8,
    /// Attempts a second.
    pub rate_limit: Option<u32>,
    pub limits: Limits,
    pub without: Option<Safeguard>,
}

impl Setup {
    pub(crate) fn is_cluster(&self) -> bool {
        self.servers > 1
    }
}

/// What a run can leave out, to show that the checker notices.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Safeguard {
    Fence,
    WaitForCommit,
    OrderPerObject,
}

/// One life of a server, from its start to its crash.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Process {
    pub server: usize,
    pub life: u32,
}

/// How the receiver answers, as the share of requests that meet each fate.
#[derive(Clone, Copy, Default)]
pub(crate) struct Receiver {
    pub fails: f64,
    pub is_slow: f64,
    pub is_gone: f64,
    /// It rejects every request that holds a delivery whose position divides by this.
    pub dislikes: Option<i64>,
}

pub(crate) struct World {
    pub setup: Setup,
    pub rng: Xoshiro256PlusPlus,
    /// True time, which monotonic clocks and the database follow.
    pub now: Duration,
    pub store: Store,
    pub lease: Lease,
    pub receiver: Receiver,
    pub history: History,
    pub requests: usize,
    /// By time, then in the order planned.
    agenda: BTreeMap<(Duration, u64), (Process, Step)>,
    planned: u64,
}

impl World {
    pub(crate) fn new(setup: Setup, rng: Xoshiro256PlusPlus) -> Self {
        Self {
            store: Store::new(&setup),
            setup,
            rng,
            now: Duration::ZERO,
            lease: Lease::default(),
            receiver: Receiver::default(),
            history: History::new(),
            requests: 0,
            agenda: BTreeMap::new(),
            planned: 0,
        }
    }

    pub(crate) fn log(&mut self, entry: Entry) {
        self.history.push((self.now, entry));
    }

    pub(crate) fn show_webhook(&mut self) {
        let line = self.store.line;
        self.log(Entry::Shown { status: line.status, pending: line.pending(), oldest: self.store.oldest_position() });
    }

    pub(crate) fn plan(&mut self, after: Duration, process: Process, step: Step) {
        self.planned += 1;
        self.agenda.insert((self.now + after, self.planned), (process, step));
    }

    /// Lets time pass up to the next step, or to `end` if that comes first.
    pub(crate) fn next_step(&mut self, end: Duration) -> Option<(Process, Step)> {
        let next = self.agenda.first_entry().filter(|first| first.key().0 <= end);
        self.now = next.as_ref().map_or(end, |next| next.key().0);
        next.map(|next| next.remove())
    }

    pub(crate) fn lacks(&self, safeguard: Safeguard) -> bool {
        self.setup.without == Some(safeguard)
    }

    pub(crate) fn chance(&mut self, share: f64) -> bool {
        self.rng.random_bool(share)
    }

    pub(crate) fn millis(&mut self, range: RangeInclusive<u64>) -> Duration {
        Duration::from_millis(self.rng.random_range(range))
    }

    /// After one way to the store or back, which is often slow enough for other steps to overtake it.
    pub(crate) fn plan_soon(&mut self, process: Process, step: Step) {
        let longest = if self.chance(0.2) { 300 } else { 5 };
        let latency = self.millis(1..=longest);
        self.plan(latency, process, step);
    }

    /// The receiver's answer to one request, and how long it takes. Only one that is no batch can be skipped.
    pub(crate) fn answer(&mut self, positions: &[i64], is_alone: bool) -> (Outcome, Duration) {
        let longest = if self.chance(self.receiver.is_slow) { 12_000 } else { 100 };
        let takes = self.millis(1..=longest);
        let outcome = if takes > DELIVERY_TIMEOUT {
            Outcome::NO_ANSWER
        } else if self.chance(self.receiver.is_gone) {
            Outcome::Gone
        } else if let Some(divisor) =
            self.receiver.dislikes.filter(|divisor| positions.iter().any(|at| at % divisor == 0))
        {
            if divisor % 2 == 0 { Outcome::Refused } else { Outcome::NO_ANSWER }
        } else if is_alone && self.chance(0.03) {
            Outcome::Skipped
        } else if !self.chance(self.receiver.fails) {
            Outcome::Succeeded
        } else if self.chance(0.2) {
            Outcome::Failed(self.millis(0..=90_000))
        } else {
            Outcome::NO_ANSWER
        };
        (outcome, takes.min(DELIVERY_TIMEOUT))
    }
}

/// What a wall clock shows that is `ahead` seconds ahead of true time.
pub(crate) fn wall_clock(now: Duration, ahead: i64) -> Timestamp {
    Timestamp::from_micros((1_791_158_400 + ahead) * 1_000_000) + now
}

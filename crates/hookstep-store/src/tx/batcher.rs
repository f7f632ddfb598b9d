//! Jobs that wait together are done together, so that they share a sync or a round trip.
//!
//! A group is whatever gathered during the one before it, so no timer delays a lone job. Organisations take turns at
//! filling it. With a database far away, further groups set out in other lanes while the first is still on its way.

use crate::error::Result;
use crate::tx::session::Session;
use crate::tx::workers::Workers;
use hookstep_core::fairness::RoundRobin;
use hookstep_core::id::OrgKey;
use parking_lot::{Condvar, Mutex, MutexGuard};
use std::collections::HashSet;
use std::sync::Arc;
use std::time::{Duration, Instant};

/// In rows. A job that costs more goes alone.
pub(crate) const GROUP_COST: usize = 4096;
/// Each takes a lock, and PostgreSQL has room for only so many.
pub(crate) const GROUP_ORGS: usize = 128;
const LONGEST_HEAD_START: Duration = Duration::from_millis(10);
/// How long jobs that nothing waits for gather, unless one comes that something does.
const LINGER: Duration = Duration::from_millis(2);

#[derive(Clone, Copy)]
pub(crate) enum Lanes {
    Any(usize),
    /// No organisation is in two groups at once.
    Disjoint(usize),
}

type Run<Job> = Box<dyn Fn(&mut Session, Vec<Job>) + Send + Sync>;

pub(crate) struct Batcher<Job> {
    workers: Workers,
    lanes: Lanes,
    run: Run<Job>,
    state: Mutex<State<Job>>,
    may_start: Condvar,
}

struct State<Job> {
    waiting: RoundRobin<(Job, usize)>,
    /// The organisations that must wait for a group to end.
    engaged: HashSet<OrgKey>,
    running: usize,
    last_start: Instant,
    /// When the jobs that wait are to go at the latest. `None` if there are none.
    due: Option<Instant>,
    /// How long a group has taken at the least, which is about the round trip, and how long of late.
    quickest: Duration,
    usual: Duration,
    /// Whether a worker has been asked to take the next group.
    has_turn: bool,
}

impl<Job> State<Job> {
    fn has_work(&self) -> bool {
        self.waiting.peek(|org| !self.engaged.contains(&org)).is_some()
    }

    fn take_group(&mut self) -> (Vec<Job>, HashSet<OrgKey>) {
        let (mut jobs, mut orgs, mut total) = (Vec::new(), HashSet::new(), 0);
        let may_go = |org| !self.engaged.contains(&org);
        while let Some(&(_, cost)) = self.waiting.peek(may_go)
            && (jobs.is_empty() || (total + cost <= GROUP_COST && orgs.len() < GROUP_ORGS))
            && let Some((org, (job, _))) = self.waiting.pop(may_go)
        {
            jobs.push(job);
            orgs.insert(org);
            total += cost;
        }
        self.last_start = Instant::now();
        self.due.take_if(|_| self.waiting.peek(|_| true).is_none());
        (jobs, orgs)
    }

    /// While the database is still at work on one group, another lane would only make the groups smaller.
    fn next_start(&self) -> Option<Instant> {
        let work = self.usual.saturating_sub(self.quickest);
        let head_start = if work > self.quickest { 2 * work } else { work };
        self.due.max((self.running > 0).then(|| self.last_start + head_start.min(LONGEST_HEAD_START)))
    }
}

impl<Job: Send + 'static> Batcher<Job> {
    pub(crate) fn new(
        workers: Workers,
        lanes: Lanes,
        run: impl Fn(&mut Session, Vec<Job>) + Send + Sync + 'static,
    ) -> Arc<Self> {
        let (waiting, engaged) = Default::default();
        let (last_start, quickest, usual) = (Instant::now(), Duration::MAX, Duration::ZERO);
        let state =
            Mutex::new(State { waiting, engaged, running: 0, last_start, due: None, quickest, usual, has_turn: false });
        Arc::new(Self { workers, lanes, run: Box::new(run), state, may_start: Condvar::new() })
    }

    pub(crate) fn push(self: &Arc<Self>, org: OrgKey, cost: usize, job: Job) -> Result<()> {
        self.push_within(Duration::ZERO, org, cost, job)
    }

    /// For a job that nothing waits for.
    pub(crate) fn push_lazily(self: &Arc<Self>, org: OrgKey, cost: usize, job: Job) -> Result<()> {
        self.push_within(LINGER, org, cost, job)
    }

    fn push_within(self: &Arc<Self>, time: Duration, org: OrgKey, cost: usize, job: Job) -> Result<()> {
        let (due, mut state) = (Instant::now() + time, self.state.lock());
        if !state.engaged.contains(&org) {
            self.ask_for_turn(&mut state)?;
        }
        state.waiting.push(org, (job, cost));
        if state.due.is_none_or(|others| due < others) && state.due.replace(due).is_some() {
            self.may_start.notify_one();
        }
        Ok(())
    }

    fn ask_for_turn(self: &Arc<Self>, state: &mut State<Job>) -> Result<()> {
        let (Lanes::Any(lanes) | Lanes::Disjoint(lanes)) = self.lanes;
        if !state.has_turn && state.running < lanes {
            let this = self.clone();
            self.workers.enqueue(move |session| this.take_turn(session))?;
            state.has_turn = true;
        }
        Ok(())
    }

    fn take_turn(self: Arc<Self>, session: &mut Session) {
        let mut state = self.state.lock();
        loop {
            while let Some(start) = state.next_start().filter(|&start| start > Instant::now()) {
                self.may_start.wait_until(&mut state, start);
            }
            state.has_turn = false;
            if state.has_work() {
                self.run_group(session, &mut state);
            }
            // Other work on these connections goes first. Workers that are closing give no further turn, though.
            let must_yield = state.has_turn || self.workers.has_jobs_waiting();
            if !state.has_work() || (must_yield && self.ask_for_turn(&mut state).is_ok()) {
                self.may_start.notify_one();
                return;
            }
            state.has_turn = true;
        }
    }

    fn run_group(self: &Arc<Self>, session: &mut Session, state: &mut MutexGuard<'_, State<Job>>) {
        let (jobs, mut orgs) = state.take_group();
        if let Lanes::Any(_) = self.lanes {
            orgs.clear();
        }
        state.engaged.extend(&orgs);
        state.running += 1;
        if state.has_work() {
            let _ = self.ask_for_turn(state);
        }
        let began = state.last_start;
        MutexGuard::unlocked(state, || (self.run)(session, jobs));
        let took = began.elapsed();
        // The least time creeps up, since a group that failed at once says nothing about the distance.
        (state.quickest, state.usual) =
            (took.min(state.quickest.saturating_add(took / 1000)), (state.usual * 7 + took) / 8);
        state.running -= 1;
        orgs.iter().for_each(|org| _ = state.engaged.remove(org));
    }
}

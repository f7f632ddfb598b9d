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
/// About what a database next door needs for a group. Until then another lane would only make the groups smaller.
const GROUP_TIME: Duration = Duration::from_millis(1);
const ROW_TIME: Duration = Duration::from_micros(20);
const LONGEST_HEAD_START: Duration = Duration::from_millis(5);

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
    group_ended: Condvar,
}

struct State<Job> {
    waiting: RoundRobin<(Job, usize)>,
    /// The organisations that must wait for a group to end.
    engaged: HashSet<OrgKey>,
    running: usize,
    next_start: Instant,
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
        self.next_start = Instant::now() + (GROUP_TIME + ROW_TIME * total as u32).min(LONGEST_HEAD_START);
        (jobs, orgs)
    }
}

impl<Job: Send + 'static> Batcher<Job> {
    pub(crate) fn new(
        workers: Workers,
        lanes: Lanes,
        run: impl Fn(&mut Session, Vec<Job>) + Send + Sync + 'static,
    ) -> Arc<Self> {
        let (waiting, engaged) = Default::default();
        let state = Mutex::new(State { waiting, engaged, running: 0, next_start: Instant::now(), has_turn: false });
        Arc::new(Self { workers, lanes, run: Box::new(run), state, group_ended: Condvar::new() })
    }

    pub(crate) fn push(self: &Arc<Self>, org: OrgKey, cost: usize, job: Job) -> Result<()> {
        let mut state = self.state.lock();
        if !state.engaged.contains(&org) {
            self.ask_for_turn(&mut state)?;
        }
        state.waiting.push(org, (job, cost));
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
        while let Some(start) = Some(state.next_start).filter(|&start| state.running > 0 && start > Instant::now()) {
            self.group_ended.wait_until(&mut state, start);
        }
        state.has_turn = false;
        while state.has_work() {
            self.run_group(session, &mut state);
            // Other work on these connections goes first. Workers that are closing give no further turn, though.
            if self.workers.has_jobs_waiting() && self.ask_for_turn(&mut state).is_ok() {
                break;
            }
        }
        self.group_ended.notify_one();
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
        MutexGuard::unlocked(state, || (self.run)(session, jobs));
        state.running -= 1;
        orgs.iter().for_each(|org| _ = state.engaged.remove(org));
    }
}

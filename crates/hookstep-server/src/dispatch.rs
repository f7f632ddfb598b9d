//! Drives the [`Scheduler`]: carries out its effects, and tells it how each has ended. Nothing is decided here.
//!
//! A task lives for as long as one effect leads to another, so a line that is behind has one, and any other has none.

use crate::egress::Egress;
use crate::metrics::Metrics;
use crate::metrics::tallies::Tallies;
use crate::spans::Spans;
use hookstep_core::line::{Attempted, Outcome};
use hookstep_core::outgoing::Outgoing;
use hookstep_core::scheduler::{
    Commit, Driver, Effect, Errand, Haste, Limits, Now, Ownership, Query, Read, Request, Scheduler, Tended, Ticket,
};
use hookstep_core::tally::Bin;
use hookstep_core::time::Timestamp;
use hookstep_store::{AttemptResult, Error, GroupCommit, Loaded, Store, WorkReader, now};
use parking_lot::Mutex;
use std::fmt::Display;
use std::sync::Arc;
use std::vec;
use tokio::time::{Instant, sleep, timeout_at};
use tokio::{runtime::Handle, sync::Notify};
use tokio_util::{sync::CancellationToken, task::TaskTracker};

/// Of lines. The store makes one read of all those that ask together.
const READS_AT_ONCE: usize = 256;
const BYTES_IN_FLIGHT: usize = 64 << 20;
const LINE_CACHE_BYTES: usize = 256 << 10;
const CACHE_BYTES: usize = 24 << 20;
/// Each keeps its target. Its connections have a bound of their own.
const WARM_LINES: usize = 16_384;

/// What it takes to send and to record.
#[derive(Clone)]
pub(crate) struct Tools {
    pub store: Store,
    pub commits: Arc<GroupCommit>,
    pub egress: Arc<Egress>,
    pub tallies: Arc<Tallies>,
    pub metrics: Arc<Metrics>,
    pub spans: Arc<Spans>,
    /// For Hookstep's own events.
    pub api_version: Arc<str>,
}

pub(crate) struct Dispatcher {
    scheduler: Mutex<Scheduler<Self>>,
    tools: Tools,
    reader: WorkReader,
    /// The zero of the scheduler's steady clock.
    origin: Instant,
    wake_sooner: Notify,
    tasks: TaskTracker,
    runtime: Handle,
    stopping: CancellationToken,
}

impl Driver for Dispatcher {
    type Delivery = Outgoing;
    type Target = hookstep_store::Target;
    type Report = Arc<AttemptResult>;
}

type Effects = Vec<Effect<Dispatcher>>;

impl Dispatcher {
    pub(crate) fn start(tools: Tools, max_requests: usize) -> Arc<Self> {
        let ownership = if tools.store.cluster().is_some() { Ownership::none() } else { Ownership::Sole };
        let limits = Limits {
            requests: max_requests,
            reads: READS_AT_ONCE,
            bytes_in_flight: BYTES_IN_FLIGHT,
            line_cache_bytes: LINE_CACHE_BYTES,
            cache_bytes: CACHE_BYTES,
            warm_lines: WARM_LINES,
        };
        let dispatcher = Arc::new(Self {
            scheduler: Mutex::new(Scheduler::new(limits, ownership)),
            reader: WorkReader::new(tools.store.clone()),
            tools,
            origin: Instant::now(),
            wake_sooner: Notify::new(),
            tasks: TaskTracker::new(),
            runtime: Handle::current(),
            stopping: CancellationToken::new(),
        });
        tokio::spawn(dispatcher.stopping.clone().run_until_cancelled_owned(dispatcher.clone().keep_time()));
        dispatcher
    }

    /// Gives the scheduler an input, and sets off whatever follows from it.
    pub(crate) fn tell<T>(self: &Arc<Self>, input: impl FnOnce(&mut Scheduler<Self>, Now) -> T) -> T {
        // Or a stop could find no task between a decision to send and its start.
        let _busy = self.tasks.token();
        let (value, effects) = self.decide(input);
        self.spawn(effects.into_iter());
        value
    }

    /// An instant, on the scheduler's steady clock.
    pub(crate) fn steady(&self, instant: Instant) -> Timestamp {
        Timestamp::default() + (instant - self.origin)
    }

    /// Returns when the attempts in flight are recorded.
    pub(crate) async fn stop(&self) {
        self.scheduler.lock().stop();
        self.stopping.cancel();
        self.tasks.close();
        self.tasks.wait().await;
    }

    fn instant(&self, steady: Timestamp) -> Instant {
        self.origin + steady.since(Timestamp::default())
    }

    fn decide<T>(&self, input: impl FnOnce(&mut Scheduler<Self>, Now) -> T) -> (T, Effects) {
        let mut scheduler = self.scheduler.lock();
        // Read under the lock, so that the scheduler never sees time go back.
        let (wake, now) = (scheduler.next_wake(), Now { steady: self.steady(Instant::now()), wall: now() });
        let value = input(&mut scheduler, now);
        if scheduler.next_wake().is_some_and(|at| wake.is_none_or(|planned| at < planned)) {
            self.wake_sooner.notify_one();
        }
        (value, scheduler.take_effects())
    }

    /// Each task starts the next, so that requests set out in the order in which they were decided.
    fn spawn(self: &Arc<Self>, mut effects: vec::IntoIter<Effect<Self>>) {
        if effects.len() == 0 {
            return;
        }
        let this = self.clone();
        let run = async move {
            while let Some(effect) = effects.next() {
                this.spawn(effects);
                effects = this.carry_out(effect).await.into_iter();
            }
        };
        self.tasks.spawn_on(run, &self.runtime);
    }

    async fn keep_time(self: Arc<Self>) {
        loop {
            let next = self.tell(|scheduler, now| {
                scheduler.tick(now);
                scheduler.next_wake()
            });
            match next {
                Some(at) => _ = timeout_at(self.instant(at), self.wake_sooner.notified()).await,
                None => self.wake_sooner.notified().await,
            }
        }
    }

    async fn carry_out(self: &Arc<Self>, effect: Effect<Self>) -> Effects {
        match effect {
            Effect::Read(query) => {
                let read = self.read(query).await;
                self.decide(|scheduler, now| scheduler.read(query, read, now)).1
            }
            Effect::Send(request) => {
                let ticket = request.ticket;
                match self.send(request).await {
                    Some(result) => self.decide(|s, now| s.answered(ticket, result.attempted.outcome, result, now)).1,
                    None => self.decide(|scheduler, now| scheduler.not_sent(ticket, now)).1,
                }
            }
            Effect::Record { ticket, report, haste: Haste::NowOrNote } if self.tools.commits.note(&report) => {
                let ((), next) = self.decide(|scheduler, now| scheduler.noted(ticket, now));
                self.record_soon(ticket, report);
                next
            }
            Effect::Record { ticket, report, haste: Haste::Soon } => {
                self.record_soon(ticket, report);
                Vec::new()
            }
            Effect::Record { ticket, report, haste } => {
                if let Haste::After(delay) = haste {
                    self.stopping.run_until_cancelled(sleep(delay)).await;
                }
                let commit = self.record(report).await;
                self.decide(|scheduler, now| scheduler.recorded(ticket, commit, now)).1
            }
            Effect::Tend(errand) => {
                let tended = Box::pin(self.tend(errand)).await;
                self.decide(|scheduler, now| scheduler.tended(errand.webhook, tended, now)).1
            }
            Effect::PauseAtDamage { org, webhook, revision, row } => {
                let Tools { store, api_version, .. } = &self.tools;
                let is_deleted = match store.stop_at_damage(org, webhook, revision, row, api_version.clone()).await {
                    Err(Error::NotFound(_)) => true,
                    paused => paused.inspect_err(|error| self.held_up(error)).map(|()| false).unwrap_or_default(),
                };
                self.decide(|scheduler, now| scheduler.paused(webhook, is_deleted, now)).1
            }
            Effect::Release(webhook) => {
                self.tools.egress.release(webhook);
                Vec::new()
            }
        }
    }

    async fn read(&self, query: Query) -> Read<Self> {
        match self.reader.read(query).await {
            Ok(Loaded::Work(work)) => Read::Found(work),
            Ok(Loaded::Deleted) => Read::Deleted,
            Ok(Loaded::Postponed) => Read::Postponed,
            Err(Error::Damaged(row)) => Read::Damaged(row),
            Err(error) => {
                self.held_up(&error);
                Read::Failed
            }
        }
    }

    async fn tend(&self, errand: Errand) -> Tended {
        match self.tools.commits.tend(errand, self.tools.api_version.clone()).await {
            Ok(state) => Tended::Done(Box::new(state)),
            Err(Error::NotFound(_)) => Tended::Deleted,
            Err(Error::Damaged(row)) => Tended::Damaged(row),
            Err(error) => {
                self.held_up(&error);
                Tended::Failed
            }
        }
    }

    /// `None` after a fault on this side.
    async fn send(&self, request: Request<Self>) -> Option<Arc<AttemptResult>> {
        let Tools { egress, tallies, metrics, api_version, .. } = &self.tools;
        let Request { delivery, rest, target, kind, state, epoch, at, .. } = request;
        metrics.in_flight.inc();
        let sent =
            egress.attempt((&delivery, &rest), &target, Some(state.webhook), (at.wall, self.instant(at.steady))).await;
        metrics.in_flight.dec();

        let (attempt, outcome) = sent.inspect_err(|fault| self.held_up(fault)).ok()?;
        let answer_ms = attempt.status_code.map(|_| attempt.duration_ms);
        if outcome != Outcome::Skipped {
            tallies.count(state.webhook, Bin::of(attempt.started_at, outcome == Outcome::Succeeded, answer_ms));
        }
        let result = AttemptResult {
            org: state.org,
            webhook: state.webhook,
            epoch,
            delivery,
            rest: rest.iter().map(|other| (other.id, other.attempts + 1)).collect(),
            retry_schedule: target.options.retry_schedule.clone(),
            attempted: Attempted { outcome, kind, revision: state.line.revision },
            attempt,
            was_healthy: state.line.is_healthy().into(),
            own_api_version: api_version.clone(),
            note: Default::default(),
        };
        metrics.attempted(&result, &rest);
        Some(Arc::new(result))
    }

    fn record_soon(self: &Arc<Self>, ticket: Ticket, report: Arc<AttemptResult>) {
        let (this, busy) = (self.clone(), self.tasks.token());
        self.tools.commits.record_soon(report.clone(), move |is_committed| {
            match is_committed {
                true => this.tell(|scheduler, now| scheduler.recorded(ticket, Commit::Done, now)),
                false => this.spawn(vec![Effect::Record { ticket, report, haste: Haste::Now }].into_iter()),
            }
            drop(busy);
        });
    }

    async fn record(&self, result: Arc<AttemptResult>) -> Commit<Arc<AttemptResult>> {
        match self.tools.commits.record(result.clone()).await {
            Ok(()) => Commit::Done,
            Err(Error::Damaged(_)) => Commit::Dropped,
            Err(error @ Error::Fenced) => {
                tracing::warn!(%error, "an attempt is not recorded");
                Commit::Fenced
            }
            Err(error) if self.stopping.is_cancelled() => {
                tracing::warn!(%error, "an attempt is not recorded, and will be repeated after the restart");
                Commit::Failed(result)
            }
            Err(error) => {
                self.held_up(&error);
                Commit::Failed(result)
            }
        }
    }

    fn held_up(&self, fault: &impl Display) {
        self.tools.metrics.holdups.inc();
        tracing::warn!(%fault, "a line is held up");
    }
}

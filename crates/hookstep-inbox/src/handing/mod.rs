//! Drives the sender's [`Scheduler`] over the inbox's one line. Nothing about order is decided here.

mod attempt;

pub(crate) use attempt::Attempts;

use crate::db::{Db, DbError, Found, LINE, Report, Shared};
use hookstep_core::line::LineState;
use hookstep_core::options::Options;
use hookstep_core::scheduler::{
    Commit, Driver, Effect, Haste, Limits, Now, Ownership, Query, Read, Scheduler, Tended, Ticket, Work,
};
use hookstep_core::time::Timestamp;
use std::{mem::take, sync::Arc, time::Duration};
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep, sleep_until};
use tokio_util::sync::CancellationToken;

/// `hookstep inbox` changes the database from another process, and this is how soon that is noticed.
const LOOK_AGAIN: Duration = Duration::from_millis(500);
const AFTER_A_FAULT: Duration = Duration::from_secs(1);
/// Only the bytes bind, since `--max-in-flight` is far below the rest.
const LIMITS: Limits = Limits {
    requests: 1024,
    reads: 16,
    bytes_in_flight: 64 << 20,
    cache_bytes: 8 << 20,
    line_cache_bytes: 512 << 10,
    warm_lines: 1,
};

type Outcomes = Vec<(Ticket, Arc<Report>)>;

/// What a task has come back with.
enum Ended {
    Looked(Result<LineState, DbError>),
    Read(Query, Result<Option<Found>, DbError>),
    Tended(Result<LineState, DbError>),
    /// `None` if the stop came before any outcome.
    Attempted(Ticket, Option<Arc<Report>>),
    Waited(Ticket, Arc<Report>),
    Recorded(Outcomes, Result<LineState, DbError>),
}

pub(crate) struct Handing {
    db: Db,
    options: Options,
    attempts: Arc<Attempts>,
    stopping: CancellationToken,
    scheduler: Scheduler<Self>,
    /// The zero of the scheduler's steady clock.
    origin: Instant,
    tasks: JoinSet<Ended>,
    /// They gather while a commit is under way, and share the next.
    unrecorded: Outcomes,
    is_recording: bool,
    /// `None` while a look at the line is under way.
    look_at: Option<Instant>,
}

impl Driver for Handing {
    type Delivery = Shared;
    type Target = Box<Options>;
    type Report = Arc<Report>;
}

impl Handing {
    pub(crate) fn new(db: Db, options: Options, attempts: Attempts, stopping: CancellationToken) -> Self {
        Self {
            db,
            options,
            attempts: Arc::new(attempts),
            stopping,
            scheduler: Scheduler::new(LIMITS, Ownership::Sole),
            origin: Instant::now(),
            tasks: JoinSet::new(),
            unrecorded: Vec::new(),
            is_recording: false,
            look_at: Some(Instant::now()),
        }
    }

    /// Returns after the stop, once the attempts under way are recorded.
    pub(crate) async fn run(mut self) {
        while let Err(error) = self.db.configure(self.options.clone()).await {
            held_up(&error);
            if self.stopping.run_until_cancelled(sleep(AFTER_A_FAULT)).await.is_none() {
                return;
            }
        }
        let (arrived, stopping) = (self.db.arrived.clone(), self.stopping.clone());
        while !stopping.is_cancelled() {
            let wake = self.scheduler.next_wake().map(|at| self.origin + at.since(Timestamp::default()));
            let alarm = wake.into_iter().chain(self.look_at).min();
            tokio::select! {
                biased;
                () = stopping.cancelled() => self.scheduler.stop(),
                Some(Ok(ended)) = self.tasks.join_next() => self.take_in(ended),
                () = arrived.notified(), if self.look_at.is_some() => self.look(),
                () = sleep_until(alarm.unwrap_or(self.origin)), if alarm.is_some() => {}
            }
            self.go_on();
        }
        self.scheduler.stop();
        while let Some(Ok(ended)) = self.tasks.join_next().await {
            self.take_in(ended);
            self.go_on();
        }
        self.attempts.handler.close().await;
    }

    fn now(&self) -> Now {
        Now { steady: Timestamp::default() + self.origin.elapsed(), wall: crate::now() }
    }

    fn go_on(&mut self) {
        while let Some(Ok(ended)) = self.tasks.try_join_next() {
            self.take_in(ended);
        }
        self.scheduler.tick(self.now());
        if self.look_at.is_some_and(|at| at <= Instant::now()) && !self.stopping.is_cancelled() {
            self.look();
        }
        self.scheduler.take_effects().into_iter().for_each(|effect| self.carry_out(effect));
        if !self.is_recording && !self.unrecorded.is_empty() {
            let (db, outcomes) = (self.db.clone(), take(&mut self.unrecorded));
            self.is_recording = true;
            self.tasks.spawn(async move {
                let recorded = db.record(outcomes.iter().map(|(_, report)| report.clone()).collect()).await;
                Ended::Recorded(outcomes, recorded)
            });
        }
    }

    fn look(&mut self) {
        let db = self.db.clone();
        self.look_at = None;
        self.tasks.spawn(async move { Ended::Looked(db.state().await) });
    }

    fn carry_out(&mut self, effect: Effect<Self>) {
        let (db, most) = (self.db.clone(), self.options.max_in_flight.get());
        match effect {
            Effect::Read(query) => _ = self.tasks.spawn(async move { Ended::Read(query, db.work(query, most).await) }),
            Effect::Tend(errand) => _ = self.tasks.spawn(async move { Ended::Tended(db.tend(errand).await) }),
            Effect::Send(request) => {
                let (attempts, ticket, event, kind) =
                    (self.attempts.clone(), request.ticket, request.delivery.0, request.kind);
                self.tasks
                    .spawn(async move { Ended::Attempted(ticket, attempts.make(event, kind).await.map(Arc::new)) });
            }
            Effect::Record { ticket, report, haste: Haste::After(delay) } => {
                let stopping = self.stopping.clone();
                self.tasks.spawn(async move {
                    stopping.run_until_cancelled(sleep(delay)).await;
                    Ended::Waited(ticket, report)
                });
            }
            Effect::Record { ticket, report, .. } => self.unrecorded.push((ticket, report)),
            // No read reports damage, which fails an attempt instead, and connections close by themselves.
            Effect::PauseAtDamage { .. } | Effect::Release(_) => {}
        }
    }

    fn take_in(&mut self, ended: Ended) {
        let now = self.now();
        match ended {
            Ended::Looked(state) => {
                self.look_at = Some(Instant::now() + if state.is_ok() { LOOK_AGAIN } else { AFTER_A_FAULT });
                state
                    .inspect_err(held_up)
                    .into_iter()
                    .for_each(|state| self.scheduler.committed(state, Vec::new(), now));
            }
            Ended::Read(query, found) => {
                let read =
                    found.inspect_err(held_up).ok().flatten().map_or(Read::Failed, |Found { state, events, reach }| {
                        Read::Found(Work {
                            state,
                            target: Box::new(self.options.clone()),
                            redelivery: None,
                            deliveries: events,
                            reach,
                        })
                    });
                self.scheduler.read(query, read, now);
            }
            Ended::Tended(state) => {
                let tended = state.inspect_err(held_up).map_or(Tended::Failed, |state| Tended::Done(Box::new(state)));
                self.scheduler.tended(LINE, tended, now);
            }
            Ended::Attempted(ticket, Some(report)) => self.scheduler.answered(ticket, report.outcome(), report, now),
            Ended::Attempted(ticket, None) => self.scheduler.not_sent(ticket, now),
            Ended::Waited(ticket, report) => self.unrecorded.push((ticket, report)),
            Ended::Recorded(outcomes, state) => {
                self.is_recording = false;
                let state = state.inspect_err(held_up).ok();
                state.into_iter().for_each(|state| self.scheduler.committed(state, Vec::new(), now));
                for (ticket, report) in outcomes {
                    self.scheduler.recorded(
                        ticket,
                        if state.is_some() { Commit::Done } else { Commit::Failed(report) },
                        now,
                    );
                }
            }
        }
    }
}

fn held_up(error: &DbError) {
    tracing::warn!(%error, "handing on is held up");
}

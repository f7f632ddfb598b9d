//! A driver of the real scheduler, whose effects take virtual time and meet the world's faults.

use crate::history::{Entry, Request, Trouble};
use crate::lease::{Renewal, SLACK};
use crate::store::{Delivery, Report, Target, WEBHOOK};
use crate::world::{Process, Safeguard, World, wall_clock};
use hookstep_core::line::{Attempted, Kind, LineState, Outcome};
use hookstep_core::scheduler::{
    self, Commit, Driver, Effect, Errand, Haste, Now, Ownership, Query, Read, Scheduler, Tended, Ticket,
};
use hookstep_core::time::Timestamp;
use rand::RngExt;
use std::{mem, time::Duration};

const RENEW_EVERY: Duration = Duration::from_millis(500);

pub(crate) enum Step {
    Start,
    /// Renews the lease, and reads the change log.
    KeepUp,
    Tick,
    /// A read reaches the store.
    Query(Query),
    Read(Query, Box<Read<Server>>),
    /// A chore reaches the store.
    Tend(Errand),
    Tended(Tended),
    /// The reply to a publish comes, on a connection that others have overtaken.
    Published(LineState, Vec<Delivery>),
    Answered(Ticket, Report),
    /// An outcome reaches the writer.
    Record(Ticket, Report),
    Note(Ticket, Report),
    /// The writer commits the outcomes that have gathered.
    Commit,
    Recorded(Ticket, Commit<Report>),
}

pub(crate) struct Server {
    pub process: Process,
    /// Until when it is down or frozen.
    pub stopped_until: Duration,
    scheduler: Scheduler<Self>,
    cut_off_until: Duration,
    seconds_ahead: i64,
    is_handing_over: bool,
    /// The version that the change log had reached.
    heard: i64,
    /// The wake-up that is planned.
    tick: Option<Timestamp>,
    group: Vec<(Ticket, Report)>,
}

impl Driver for Server {
    type Delivery = Delivery;
    type Target = Target;
    type Report = Report;
}

impl Server {
    pub(crate) fn start(world: &mut World, process: Process, after: Duration) -> Self {
        world.plan(after, process, Step::Start);
        let ownership = if world.setup.is_cluster() { Ownership::none() } else { Ownership::Sole };
        Self {
            process,
            stopped_until: world.now + after,
            scheduler: Scheduler::new(world.setup.limits, ownership),
            cut_off_until: Duration::ZERO,
            seconds_ahead: 0,
            is_handing_over: false,
            heard: 0,
            tick: None,
            group: Vec::new(),
        }
    }

    pub(crate) fn serves(&self, world: &World) -> bool {
        world.now >= self.stopped_until.max(self.cut_off_until)
    }

    pub(crate) fn suffer(&mut self, world: &mut World, trouble: Trouble) {
        world.log(Entry::Trouble { server: self.process.server, trouble });
        match trouble {
            Trouble::Crash(lasts) => {
                let next = Process { life: self.process.life + 1, ..self.process };
                *self = Self { seconds_ahead: self.seconds_ahead, ..Self::start(world, next, lasts) };
            }
            Trouble::Freeze(lasts) => self.stopped_until = self.stopped_until.max(world.now + lasts),
            Trouble::CutOff(lasts) => self.cut_off_until = self.cut_off_until.max(world.now + lasts),
            Trouble::FailedCommit => {}
            Trouble::Handover => {
                self.scheduler.resign();
                self.is_handing_over = true;
            }
            Trouble::ClockStep(seconds_ahead) => self.seconds_ahead = seconds_ahead,
        }
    }

    /// Takes in a commit that was made through this server.
    pub(crate) fn hear(&mut self, world: &mut World, joined: Vec<Delivery>) {
        self.scheduler.committed(world.store.state(), joined, self.now(world));
        self.carry_out(world);
    }

    pub(crate) fn hear_of_publish(&mut self, world: &mut World, joined: Vec<Delivery>) {
        if world.setup.is_cluster() && world.chance(0.2) {
            let (after, state) = (world.millis(0..=2000), world.store.state());
            return world.plan(after, self.process, Step::Published(state, joined));
        }
        self.hear(world, joined);
    }

    pub(crate) fn advance(&mut self, world: &mut World, step: Step) {
        let now = self.now(world);
        match step {
            Step::Start if !world.setup.is_cluster() => {
                let notes = mem::take(&mut world.store.notes);
                self.write(world, &notes);
                self.load_if_busy(world);
            }
            Step::Start | Step::KeepUp => self.keep_up(world),
            Step::Tick => {
                self.tick.take_if(|at| *at <= now.steady);
                self.scheduler.tick(now);
            }
            Step::Query(query) => {
                let most = query.max_bytes.clamp(1, 1 << world.rng.random_range(0..8));
                let read = match self.serves(world) {
                    true if world.chance(0.02) => Read::Postponed,
                    true => Read::Found(world.store.work(query, most)),
                    false => Read::Failed,
                };
                world.plan_soon(self.process, Step::Read(query, Box::new(read)));
            }
            Step::Read(query, read) => {
                if matches!(&*read, Read::Found(work) if work.state.line.parks() || work.reach.full_at > 0) {
                    world.log(Entry::Worked);
                }
                self.scheduler.read(query, *read, now);
            }
            Step::Tend(errand) => self.tend(world, errand),
            Step::Tended(tended) => self.scheduler.tended(WEBHOOK, tended, now),
            Step::Published(state, joined) => self.scheduler.committed(state, joined, now),
            Step::Answered(ticket, report) => {
                world.log(Entry::Answered { request: report.request, outcome: report.attempted.outcome });
                self.scheduler.answered(ticket, report.attempted.outcome, report, now);
            }
            Step::Record(ticket, report) => {
                if self.group.is_empty() {
                    world.plan_soon(self.process, Step::Commit);
                }
                self.group.push((ticket, report));
                if world.lacks(Safeguard::WaitForCommit) {
                    self.scheduler.recorded(ticket, Commit::Dropped, now);
                }
            }
            Step::Note(ticket, report) => {
                world.log(Entry::Noted { request: report.request });
                world.store.notes.push(report.clone());
                self.scheduler.noted(ticket, now);
                let after = world.millis(0..=200);
                world.plan(after, self.process, Step::Record(ticket, report));
            }
            Step::Commit => self.commit(world),
            Step::Recorded(ticket, commit) => self.scheduler.recorded(ticket, commit, now),
        }
        self.carry_out(world);
    }

    pub(crate) fn now(&self, world: &World) -> Now {
        Now { steady: Timestamp::default() + world.now, wall: wall_clock(world.now, self.seconds_ahead) }
    }

    fn carry_out(&mut self, world: &mut World) {
        for effect in self.scheduler.take_effects() {
            match effect {
                Effect::Read(query) => world.plan_soon(self.process, Step::Query(query)),
                Effect::Tend(errand) => world.plan_soon(self.process, Step::Tend(errand)),
                Effect::Send(request) => self.send(world, request),
                Effect::Record { ticket, report, haste } => match haste {
                    Haste::NowOrNote if !world.setup.is_cluster() && report.attempt == 1 && world.chance(0.9) => {
                        world.plan_soon(self.process, Step::Note(ticket, report));
                    }
                    Haste::After(delay) => world.plan(delay, self.process, Step::Record(ticket, report)),
                    _ => world.plan(Duration::ZERO, self.process, Step::Record(ticket, report)),
                },
                Effect::PauseAtDamage { row, .. } => panic!("no read has met damage in {row}"),
                Effect::Release(_) => {}
            }
        }
        if let Some(at) = self.scheduler.next_wake().filter(|&at| self.tick.is_none_or(|planned| at < planned)) {
            self.tick = Some(at);
            world.plan(at.since(self.now(world).steady), self.process, Step::Tick);
        }
    }

    fn send(&self, world: &mut World, request: scheduler::Request<Self>) {
        let scheduler::Request { ticket, delivery, rest, target, kind, state, epoch, .. } = request;
        let positions = Vec::from_iter(std::iter::once(&delivery).chain(&rest).map(|each| each.position));
        world.requests += 1;
        let (id, server, object) = (world.requests, self.process.server, delivery.object);
        let (attempt, url) = (delivery.attempts + 1, target.url);
        let (is_redelivery, is_probe) = (kind == Kind::Redelivery, kind == Kind::Probe);
        world.log(Entry::Sent(Request {
            id,
            server,
            positions: positions.clone(),
            object,
            attempt,
            is_redelivery,
            is_probe,
            url,
        }));

        let (outcome, takes) = world.answer(&positions, target.as_ref().as_ref().batch.is_none());
        let attempted = Attempted { outcome, kind, revision: state.line.revision };
        let report = Report { request: id, epoch, positions, attempt, attempted, was_healthy: state.line.is_healthy() };
        world.plan(takes, self.process, Step::Answered(ticket, report));
    }

    fn tend(&mut self, world: &mut World, errand: Errand) {
        let is_stored = self.serves(world) && !world.chance(0.005);
        if is_stored {
            let (clock, World { store, setup, .. }) = (self.now(world).wall, &mut *world);
            let entry = store.transact(false, clock, |store| store.tend(errand, setup));
            world.log(entry.unwrap_or(Entry::Worked));
            world.show_webhook();
        }
        let tended = if is_stored && !world.chance(0.005) {
            self.hear(world, Vec::new());
            Tended::Done(Box::new(world.store.state()))
        } else {
            self.suffer(world, Trouble::FailedCommit);
            Tended::Failed
        };
        world.plan_soon(self.process, Step::Tended(tended));
    }

    fn commit(&mut self, world: &mut World) {
        let (group, version) = (mem::take(&mut self.group), world.store.state().version);
        let reports = Vec::from_iter(group.iter().map(|(_, report)| report.clone()));
        let is_stored = self.serves(world) && !world.chance(0.005);
        let is_fenced = world.setup.is_cluster()
            && !world.lacks(Safeguard::Fence)
            && reports.iter().any(|report| world.lease.fences(self.process, report.epoch, world.now));
        if is_stored && !is_fenced {
            self.write(world, &reports);
        }

        let result: fn(Report) -> Commit<Report> = if !is_stored || world.chance(0.005) {
            self.suffer(world, Trouble::FailedCommit);
            Commit::Failed
        } else if is_fenced {
            reports.iter().for_each(|report| world.log(Entry::Fenced { request: report.request }));
            |_| Commit::Fenced
        } else {
            if world.store.state().version > version {
                self.hear(world, Vec::new());
            }
            |_| Commit::Done
        };
        for (ticket, report) in group {
            let after = world.millis(0..=1);
            world.plan(after, self.process, Step::Recorded(ticket, result(report)));
        }
    }

    fn write(&self, world: &mut World, reports: &[Report]) {
        let is_plain = !world.store.line.failing
            && reports.iter().all(|report| report.was_healthy && report.attempted.outcome == Outcome::Succeeded);
        let (clock, World { store, setup, rng, .. }) = (self.now(world).wall, &mut *world);
        let entries: Vec<_> = store.transact(is_plain, clock, |store| {
            reports.iter().filter_map(|report| store.record(report, &setup.policy, rng)).collect()
        });
        entries.into_iter().for_each(|entry| world.log(entry));
        world.show_webhook();
    }

    fn keep_up(&mut self, world: &mut World) {
        world.plan(RENEW_EVERY, self.process, Step::KeepUp);
        if !self.serves(world) {
            return self.scheduler.lapse();
        }
        let renewal = Renewal {
            keeps: !self.scheduler.shards().is_empty(),
            takes: !mem::take(&mut self.is_handing_over),
            straggler: self.scheduler.stragglers().pop().map(|attempt| attempt.epoch),
        };
        let (grant, now) = (world.lease.renew(self.process, renewal, world.now), self.now(world));
        if self.scheduler.renewed(grant, now.steady + SLACK, now).contains(WEBHOOK) {
            self.load_if_busy(world);
        }
        if mem::replace(&mut self.heard, world.store.announced) < self.heard && !self.scheduler.shards().is_empty() {
            self.hear(world, Vec::new());
        }
    }

    fn load_if_busy(&mut self, world: &mut World) {
        if world.store.line.is_busy() {
            self.hear(world, Vec::new());
        }
    }
}

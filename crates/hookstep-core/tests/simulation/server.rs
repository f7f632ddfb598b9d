//! A server's part, after `dispatch/runner.rs`, `dispatch/flight.rs` and `cluster.rs` in `hookstep-server`.

use crate::board::Board;
use crate::history::{Entry, Request, Trouble};
use crate::lease::{Renewal, SLACK};
use crate::store::{Parcel, Record, Target, Work};
use crate::world::{Process, Safeguard, World, wall_clock};
use hookstep_core::line::{Attempted, Kind, Next, Outcome, Status, Wanted, Window};
use hookstep_core::{event::Object, time::Timestamp};
use rand::RngExt;
use std::{mem, time::Duration};

pub(crate) const LONGEST_SLEEP: Duration = Duration::from_secs(10);
const AFTER_A_FAULT: Duration = Duration::from_secs(1);
const RENEW_EVERY: Duration = Duration::from_millis(500);

pub(crate) enum Step {
    Start,
    /// Renews the lease, and hears the news.
    KeepUp,
    Timer,
    /// A read of what is pending after this position reaches the store.
    Query(i64),
    Read(i64, Work),
    Waited,
    Answered(Record),
    RecordAgain(Record),
    /// The writer commits the outcomes that have gathered.
    Commit,
    Landed {
        position: i64,
        is_cache_right: bool,
    },
}

pub(crate) struct Server {
    pub process: Process,
    /// Until when it is down or frozen.
    pub stopped_until: Duration,
    cut_off_until: Duration,
    seconds_ahead: i64,
    is_handing_over: bool,
    /// The version that the news had reached.
    heard: i64,
    timer: Option<Timestamp>,
    group: Vec<Record>,
    board: Board,
    window: Window,
    is_preparing: bool,
    redelivery: Option<Parcel>,
    /// With the line's revision when it was read.
    target: Option<(i64, Target)>,
}

impl Server {
    pub(crate) fn start(world: &mut World, process: Process, after: Duration) -> Self {
        world.plan(after, process, Step::Start);
        Self {
            process,
            stopped_until: world.now + after,
            cut_off_until: Duration::ZERO,
            seconds_ahead: 0,
            is_handing_over: false,
            heard: 0,
            timer: None,
            group: Vec::new(),
            board: if world.setup.is_cluster() { Board::default() } else { Board::sole() },
            window: Window::default(),
            is_preparing: false,
            redelivery: None,
            target: None,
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
            Trouble::Handover => (self.board.standing.epoch, self.is_handing_over) = (None, true),
            Trouble::ClockStep(seconds_ahead) => {
                self.seconds_ahead = seconds_ahead;
                world.plan(LONGEST_SLEEP, self.process, Step::Timer);
            }
        }
    }

    /// Takes in a commit that was made through this server.
    pub(crate) fn hear(&mut self, world: &mut World, joined: &[Parcel]) {
        self.board.update(world.store.state(), joined, world.rng.random_range(0..200));
        self.attend(world);
    }

    pub(crate) fn advance(&mut self, world: &mut World, step: Step) {
        match step {
            Step::Start if !world.setup.is_cluster() => self.read_if_busy(world),
            Step::Start | Step::KeepUp => self.keep_up(world),
            Step::Timer => self.timer = None,
            Step::Query(_) if !self.serves(world) => world.plan(AFTER_A_FAULT, self.process, Step::Waited),
            Step::Query(after) => {
                let (work, latency) = (world.store.work(after, 1 << world.rng.random_range(0..8)), world.latency());
                world.plan(latency, self.process, Step::Read(after, work));
            }
            Step::Read(after, work) => self.take_in(after, work),
            Step::Waited => self.is_preparing = false,
            Step::Answered(record) => {
                world.log(Entry::Answered { request: record.request, outcome: record.attempted.outcome });
                if record.attempted.outcome != Outcome::Succeeded {
                    self.window.close();
                }
                if world.lacks(Safeguard::WaitForCommit) {
                    self.land(record.parcel.position, false);
                }
                self.hand_to_writer(world, record);
            }
            Step::RecordAgain(record) => self.hand_to_writer(world, record),
            Step::Commit => self.commit(world),
            Step::Landed { position, is_cache_right } => self.land(position, is_cache_right),
        }
        self.attend(world);
    }

    fn clock(&self, world: &World) -> Timestamp {
        wall_clock(world.now, self.seconds_ahead)
    }

    /// Starts what is due. With nothing under way, the runner lingers, or leaves the line to a timer or to nobody.
    fn attend(&mut self, world: &mut World) {
        while !self.is_preparing && self.window.is_open() && self.start_next(world).is_some() {}
        if self.is_preparing {
            return;
        }
        self.redelivery = None;
        if !self.window.is_empty() {
            return;
        }
        match self.board.line(world.now).map(|line| line.next(self.clock(world))) {
            Some(Next::Rest) if world.chance(0.9) => return,
            Some(Next::WaitUntil(at)) => {
                self.board.forget();
                if self.timer.replace(at) != Some(at) {
                    world.plan(at.since(self.clock(world)), self.process, Step::Timer);
                }
            }
            _ => self.board.remove(),
        }
        self.target = None;
    }

    fn start_next(&mut self, world: &mut World) -> Option<()> {
        let (line, clock) = (self.board.line(world.now)?, self.clock(world));
        let limit = self.target.map(|(_, target)| target.max_in_flight).unwrap_or_default();
        let wanted = self.window.wanted(&line, limit, clock)?;
        let parcel = if wanted == Wanted::Redelivery { self.redelivery } else { self.board.cached(wanted) };
        let Some((parcel, (_, target))) = parcel.zip(self.target.filter(|&(revision, _)| revision == line.revision))
        else {
            self.prepare(world, Step::Query(if let Wanted::After(position) = wanted { position } else { 0 }));
            return Some(());
        };
        let Parcel { position, attempts, object } = parcel;
        let about = object.map(|id| Object { r#type: String::new(), id: id.to_string() });
        if self.window.is_busy_with(about.as_ref()) && !world.lacks(Safeguard::OrderPerObject) {
            return None;
        }

        let epoch = self.board.depart(wanted, world.now)?;
        let kind = self.window.depart(&line, limit, position, about.as_ref());
        if world.setup.has_rate_limit {
            self.prepare(world, Step::Waited);
        }
        self.redelivery = None;

        world.requests += 1;
        let (id, server, is_redelivery) = (world.requests, self.process.server, kind == Kind::Redelivery);
        let (attempt, url) = (attempts + 1, target.url);
        world.log(Entry::Sent(Request { id, server, position, object, attempt, is_redelivery, url, clock }));
        let (outcome, takes) = world.answer();
        let attempted = Attempted { outcome, kind, revision: line.revision };
        let was_healthy = !line.failing && line.failures == 0;
        let record = Record { request: id, epoch, parcel, attempted, was_healthy, is_first_try: true };
        world.plan(takes, self.process, Step::Answered(record));
        Some(())
    }

    fn prepare(&mut self, world: &mut World, step: Step) {
        self.is_preparing = true;
        let latency = world.latency();
        world.plan(latency, self.process, step);
    }

    fn take_in(&mut self, after: i64, work: Work) {
        self.is_preparing = false;
        if after > 0 && work.parcels.is_empty() && work.redelivery.is_none() {
            self.window.pass_over(work.state.line.next_position - 1);
        }
        self.target = Some((work.state.line.revision, work.target));
        self.redelivery = work.redelivery.filter(|_| after == 0);
        self.board.refill(work.state, work.parcels);
    }

    fn hand_to_writer(&mut self, world: &mut World, record: Record) {
        if self.group.is_empty() {
            let latency = world.latency();
            world.plan(latency, self.process, Step::Commit);
        }
        self.group.push(record);
    }

    fn commit(&mut self, world: &mut World) {
        let (group, version) = (mem::take(&mut self.group), world.store.state().version);
        let is_stored = self.serves(world) && !world.chance(0.005);
        let is_fenced = world.setup.is_cluster()
            && !world.lacks(Safeguard::Fence)
            && group.iter().any(|record| world.lease.fences(self.process, record.epoch, world.now));
        if is_stored && !is_fenced {
            self.write(world, &group);
        }
        if !is_stored || world.chance(0.005) {
            self.suffer(world, Trouble::FailedCommit);
            for record in group {
                world.plan(AFTER_A_FAULT, self.process, Step::RecordAgain(Record { is_first_try: false, ..record }));
            }
            return;
        }

        if is_fenced {
            self.board.last_start = None;
            group.iter().for_each(|record| world.log(Entry::Fenced { request: record.request }));
        } else if world.store.state().version > version {
            self.board.update(world.store.state(), &[], 0);
        }
        for Record { parcel, attempted, is_first_try, .. } in group {
            let is_cache_right = is_first_try && !is_fenced && attempted.outcome == Outcome::Succeeded;
            let after = world.millis(0..=1);
            world.plan(after, self.process, Step::Landed { position: parcel.position, is_cache_right });
        }
    }

    fn write(&self, world: &mut World, group: &[Record]) {
        let is_plain = group.iter().all(|record| record.was_healthy && record.attempted.outcome == Outcome::Succeeded);
        let (clock, World { store, setup, rng, .. }) = (self.clock(world), &mut *world);
        let entries: Vec<_> = store.transact(is_plain, |store| {
            group.iter().filter_map(|record| store.record(record, &setup.policy, clock, rng)).collect()
        });
        entries.into_iter().for_each(|entry| world.log(entry));
        world.show_webhook();
    }

    fn land(&mut self, position: i64, is_cache_right: bool) {
        self.window.land(position);
        if !is_cache_right {
            self.board.forget();
        }
        if self.window.is_empty() {
            self.board.flight = None;
        }
    }

    fn keep_up(&mut self, world: &mut World) {
        world.plan(RENEW_EVERY, self.process, Step::KeepUp);
        if !self.serves(world) {
            self.board.last_start = None;
            return;
        }
        let kept = self.board.standing.epoch;
        let flight = self.board.flight.filter(|&epoch| Some(epoch) != kept);
        let renewal = Renewal { keeps: kept.is_some(), takes: !mem::take(&mut self.is_handing_over), flight };
        let standing = world.lease.renew(self.process, renewal, world.now);
        if self.board.renew(standing, world.now, world.now + SLACK) {
            self.read_if_busy(world);
        }
        if mem::replace(&mut self.heard, world.store.announced) < self.heard && standing.epoch.is_some() {
            self.board.update(world.store.state(), &[], 0);
        }
    }

    fn read_if_busy(&mut self, world: &World) {
        let line = world.store.line;
        if (line.pending > 0 && line.status == Status::Active) || line.redeliveries > 0 {
            self.board.update(world.store.state(), &[], 0);
        }
    }
}

//! One seed's run: a while of publishing, admins' actions and trouble, and then peace in which the line must drain.

use crate::history::{Action, Entry, History, Settings, Trouble};
use crate::server::Server;
use crate::world::{Process, Receiver, Safeguard, Setup, World};
use hookstep_core::line::Revival;
use hookstep_core::options::Ordering;
use hookstep_core::{retry::RetryPolicy, scheduler::Limits};
use rand::{Rng, RngExt, SeedableRng, rngs::Xoshiro256PlusPlus};
use std::time::Duration;

const MOVES: usize = 80;
const DEFAULT_MINUTES: [u64; 8] = [1, 5, 30, 120, 300, 600, 1440, 1440];
/// Longer than any trouble, with a lease's time to spare.
const CALMING: Duration = Duration::from_secs(60);

struct Scenario {
    world: World,
    servers: Vec<Server>,
}

pub(crate) fn run(seed: u64, without: Option<Safeguard>) -> (Setup, History) {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(seed);
    let servers = rng.random_range(1..=2);
    // A cluster renews its leases all the time, which would make days of it slow.
    let takes_days = servers == 1 && rng.random_bool(0.3);
    let policy = if takes_days {
        let schedule = DEFAULT_MINUTES.map(|minutes| Duration::from_secs(minutes * 60)).into();
        RetryPolicy { schedule, pause_after: 10 }
    } else {
        let schedule = (0..rng.random_range(1..=3)).map(|_| Duration::from_millis(rng.random_range(0..8000))).collect();
        RetryPolicy { schedule, pause_after: rng.random_range(2..=10) }
    };
    let step = if rng.random_bool(0.3) { rng.random_range(1..10) } else { 2000 };
    let (settings, objects) = (settings(&mut rng, takes_days), u8::MAX >> rng.random_range(0..8));
    let (rate_limit, limits) = (rng.random_bool(0.1).then(|| rng.random_range(4..1000)), limits(&mut rng));
    let setup = Setup { servers, policy, settings, step, objects, rate_limit, limits, without };

    // Each run has a mix of its own, so that some are all admin and some see none.
    let (admin, trouble) = (rng.random_range(0..5), rng.random_range(0..3));
    let mut world = World::new(setup, rng);
    let start = |server| Server::start(&mut world, Process { server, life: 0 }, Duration::ZERO);
    let mut scenario = Scenario { servers: (0..servers).map(start).collect(), world };
    for _ in 0..MOVES {
        let longest = [10, 100, 1000, if takes_days { 200_000_000 } else { 15_000 }];
        let longest = longest[scenario.world.rng.random_range(0..longest.len())];
        let pause = scenario.world.millis(0..=longest);
        scenario.wait(pause);
        match scenario.world.rng.random_range(0..4 + admin + trouble) {
            0..3 => scenario.publish(),
            3 => scenario.change_receiver(),
            roll if roll < 4 + admin => scenario.play_admin(),
            _ => scenario.make_trouble(),
        }
    }
    scenario.drain();
    (scenario.world.setup, scenario.world.history)
}

/// Days of probing each minute would be slow, so a run that takes days has them seldom.
fn settings(rng: &mut impl Rng, takes_days: bool) -> Settings {
    let is_strict = rng.random_bool(if takes_days { 0.97 } else { 0.45 });
    let ordering = if is_strict {
        Ordering::Strict
    } else {
        [Ordering::Object, Ordering::Object, Ordering::None][rng.random_range(0..3)]
    };
    let most = [1, 4, 64][rng.random_range(0..3)];
    let wait = Duration::from_millis(if rng.random() { 0 } else { rng.random_range(1..10_000) });
    Settings {
        ordering,
        max_in_flight: if is_strict { 1 } else { rng.random_range(1..=most) },
        batch: (is_strict && rng.random_bool(0.4)).then(|| (1 + rng.random_range(1..=most), wait)),
        auto_resume: rng.random_bool(0.2),
    }
}

fn limits(rng: &mut impl Rng) -> Limits {
    Limits {
        requests: if rng.random_bool(0.2) { rng.random_range(1..=4) } else { 100 },
        reads: 1,
        bytes_in_flight: if rng.random_bool(0.2) { rng.random_range(1..20) } else { 100 },
        line_cache_bytes: rng.random_range(1..200),
        cache_bytes: rng.random_range(0..400),
        warm_lines: rng.random_bool(0.9).into(),
    }
}

impl Scenario {
    fn wait(&mut self, duration: Duration) {
        let (end, world) = (self.world.now + duration, &mut self.world);
        while let Some((process, step)) = world.next_step(end) {
            match &mut self.servers[process.server] {
                server if server.process != process => {}
                // What piled up for a frozen server comes in no particular order.
                server if server.stopped_until > world.now => {
                    let after = server.stopped_until - world.now + world.millis(0..=3);
                    world.plan(after, process, step);
                }
                server => server.advance(world, step),
            }
        }
    }

    /// A server that can take an API call now.
    fn entrance(&mut self) -> Option<usize> {
        let first = self.world.rng.random_range(0..self.servers.len());
        (first..self.servers.len()).chain(0..first).find(|&server| self.servers[server].serves(&self.world))
    }

    fn publish(&mut self) {
        let Some(server) = self.entrance() else { return };
        let clock = self.servers[server].now(&self.world).wall;
        let World { rng, store, setup, .. } = &mut self.world;
        let count = if rng.random_bool(0.03) { rng.random_range(50..100) } else { rng.random_range(1..6) };
        let objects = (0..count).map(|_| rng.random_bool(0.9).then(|| rng.random_range(0..setup.objects)));
        let joined: Vec<_> =
            store.transact(false, clock, |store| objects.filter_map(|object| store.publish(object)).collect());
        for delivery in &joined {
            self.world.log(Entry::Published { position: delivery.position, object: delivery.object });
        }
        self.servers[server].hear_of_publish(&mut self.world, joined);
    }

    fn change_receiver(&mut self) {
        let mut one_of = |shares: [f64; 5]| shares[self.world.rng.random_range(0..shares.len())];
        self.world.receiver = Receiver {
            fails: one_of([0.0, 0.0, 0.05, 0.5, 1.0]),
            is_slow: one_of([0.0, 0.0, 0.0, 0.05, 0.5]),
            is_gone: one_of([0.0, 0.0, 0.0, 0.0, 0.02]),
            dislikes: Some(one_of([0.0, 0.0, 0.0, 7.0, 12.0]) as i64).filter(|&divisor| divisor > 0),
        };
    }

    fn play_admin(&mut self) {
        let (takes_days, line) =
            (self.world.setup.policy.schedule.len() == DEFAULT_MINUTES.len(), self.world.store.line);
        let (oldest, rng) = (self.world.store.oldest_position(), &mut self.world.rng);
        let near = if rng.random() { line.head } else { oldest };
        // Where the requests in flight are.
        let reach = [0, 3, 70][rng.random_range(0..3)];
        let position = (near + rng.random_range(-reach..=reach)).min(line.next_position - 1);
        let action = match rng.random_range(0..14) {
            0 => Action::Pause,
            1 => Action::ChangeUrl,
            2 => Action::Configure(settings(rng, takes_days)),
            3..5 if position > 0 => Action::Skip(position),
            5 if position > 0 => Action::SkipThrough(position),
            6 if position > 0 => Action::ExpireThrough(position),
            7..10 if position > 0 => Action::Redeliver(position),
            _ => Action::Resume([Revival::Nothing, Revival::SinceLastSuccess, Revival::All][rng.random_range(0..3)]),
        };
        self.administer(action);
    }

    fn administer(&mut self, action: Action) {
        let Some(server) = self.entrance() else { return };
        let clock = self.servers[server].now(&self.world).wall;
        let revived = self.world.store.transact(false, clock, |store| store.administer(action)).ok();
        self.world.log(Entry::Admin { action, revived });
        self.world.show_webhook();
        self.servers[server].hear(&mut self.world, Vec::new());
    }

    fn make_trouble(&mut self) {
        let world = &mut self.world;
        let longest = if world.chance(0.5) { 3_000 } else { 30_000 };
        let lasts = world.millis(1..=longest);
        let trouble = match world.rng.random_range(0..6) {
            0 => Trouble::Freeze(lasts),
            1 => Trouble::CutOff(lasts),
            2 => Trouble::ClockStep(world.rng.random_range(-60..=60) * if world.chance(0.2) { 60 } else { 1 }),
            3 if world.setup.is_cluster() => Trouble::Handover,
            _ => Trouble::Crash(lasts),
        };
        let server = world.rng.random_range(0..self.servers.len());
        self.servers[server].suffer(world, trouble);
    }

    fn drain(&mut self) {
        self.world.receiver = Receiver::default();
        self.wait(CALMING);
        self.administer(Action::Resume(Revival::All));
        for _ in 0..1000 {
            self.wait(Duration::from_secs(5));
            if self.world.store.line.pending() == 0 && self.world.store.line.redeliveries == 0 {
                break;
            }
        }
        self.world.log(Entry::End);
    }
}

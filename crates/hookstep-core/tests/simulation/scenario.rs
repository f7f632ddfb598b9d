//! One seed's run: a while of publishing, admins' actions and trouble, and then peace in which the line must drain.

use crate::history::{Action, Entry, History, Trouble};
use crate::server::Server;
use crate::world::{Process, Receiver, Safeguard, Setup, World};
use hookstep_core::line::Revival;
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
    let (max_in_flight, objects) = (max_in_flight(&mut rng), u8::MAX >> rng.random_range(0..8));
    let (rate_limit, limits) = (rng.random_bool(0.1).then(|| rng.random_range(4..1000)), limits(&mut rng));
    let setup = Setup { servers, policy, max_in_flight, objects, rate_limit, limits, without };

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

fn max_in_flight(rng: &mut impl Rng) -> usize {
    let most = [1, 4, 64][rng.random_range(0..3)];
    rng.random_range(1..=most)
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
        let World { rng, store, setup, .. } = &mut self.world;
        let count = if rng.random_bool(0.03) { rng.random_range(50..100) } else { rng.random_range(1..6) };
        let objects = (0..count).map(|_| rng.random_bool(0.9).then(|| rng.random_range(0..setup.objects)));
        let joined: Vec<_> =
            store.transact(false, |store| objects.filter_map(|object| store.publish(object)).collect());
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
        };
    }

    fn play_admin(&mut self) {
        let (rng, line) = (&mut self.world.rng, self.world.store.line);
        // Near the head, where the requests in flight are.
        let reach = [0, 3, 70][rng.random_range(0..3)];
        let position = (line.head + rng.random_range(-reach..=reach)).min(line.next_position - 1);
        let action = match rng.random_range(0..14) {
            0 => Action::Pause,
            1 => Action::ChangeUrl,
            2 => Action::SetMaxInFlight(max_in_flight(rng)),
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
        let is_accepted = self.world.store.transact(false, |store| store.administer(action)).is_ok();
        self.world.log(Entry::Admin { action, is_accepted });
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
            if self.world.store.line.pending == 0 && self.world.store.line.redeliveries == 0 {
                break;
            }
        }
        self.world.log(Entry::End);
    }
}

//! A line on a virtual clock: stories of single rules, then random histories checked against all of them.

use super::*;
use crate::retry::RetryPolicy;
use DeliveryStatus::{Exhausted, Pending, Skipped, Succeeded};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use std::collections::VecDeque;
use std::time::Duration;

const FAILED: Outcome = Outcome::NO_ANSWER;
const MINUTES: [u64; 8] = [1, 5, 30, 120, 300, 600, 1440, 1440];

/// Plays the store and the dispatcher for one line.
struct World {
    line: Line,
    deliveries: Vec<Progress>,
    redeliveries: VecDeque<i64>,
    in_flight: Option<(i64, bool, i64)>,
    policy: RetryPolicy,
    now: Timestamp,
    notices: Vec<Notice>,
}

impl World {
    fn with(deliveries: usize) -> Self {
        let schedule = MINUTES.map(|minutes| Duration::from_secs(minutes * 60)).to_vec();
        let mut world = Self {
            line: Line::NEW,
            deliveries: Vec::new(),
            redeliveries: VecDeque::new(),
            in_flight: None,
            policy: RetryPolicy { schedule, pause_after: 10 },
            now: Timestamp::default(),
            notices: Vec::new(),
        };
        (0..deliveries).for_each(|_| world.publish());
        world
    }

    fn publish(&mut self) {
        if self.line.collects() {
            self.deliveries.push(Progress { sequence: self.line.enqueue(), status: Pending, attempts: 0, failures: 0 });
        }
    }

    fn first_pending(&self) -> Option<i64> {
        self.deliveries.iter().find(|delivery| delivery.status == Pending).map(|delivery| delivery.sequence)
    }

    fn apply<T>(&mut self, sequence: i64, change: impl FnOnce(&mut Line, &mut Progress) -> T) -> T {
        let result = change(&mut self.line, &mut self.deliveries[sequence as usize - 1]);
        if self.line.has_gaps() {
            let mut rest = self.deliveries.iter().skip(self.line.head as usize - 1);
            self.line.head = rest.find(|delivery| delivery.status == Pending).unwrap().sequence;
        }
        result
    }

    fn redeliver(&mut self, sequence: i64) -> Result<(), Refusal> {
        self.apply(sequence, |line, delivery| line.ask_redelivery(delivery))?;
        self.redeliveries.push_back(sequence);
        Ok(())
    }

    fn resume(&mut self, revive: bool) {
        self.line.resume();
        for sequence in (1..self.line.next_sequence).filter(|_| revive) {
            self.apply(sequence, Line::revive);
        }
    }

    /// Starts the next attempt, letting time pass if the line waits.
    fn start(&mut self) -> Option<i64> {
        let (sequence, redelivery) = match self.line.next(self.now) {
            Next::Redeliver => (self.redeliveries[0], true),
            Next::Send(sequence) => (sequence, false),
            Next::WaitUntil(at) => {
                self.now = at;
                return self.start();
            }
            Next::Rest => return None,
        };
        self.in_flight = Some((sequence, redelivery, self.line.revision));
        Some(sequence)
    }

    fn end(&mut self, outcome: Outcome, chance: f64) {
        let (sequence, redelivery, revision) = self.in_flight.take().unwrap();
        if redelivery {
            self.redeliveries.pop_front();
        }
        let kind = if redelivery { Kind::Redelivery } else { Kind::Alone };
        let (attempt, policy, now) = (Attempted { outcome, kind, revision }, self.policy.clone(), self.now);
        let notices = self.apply(sequence, |line, delivery| line.record(delivery, attempt, &policy, now, chance));
        self.notices.extend(notices);
    }

    fn attempt(&mut self, outcome: Outcome) -> i64 {
        let sequence = self.start().unwrap();
        self.end(outcome, 0.5);
        sequence
    }

    fn statuses(&self) -> Vec<DeliveryStatus> {
        self.deliveries.iter().map(|delivery| delivery.status).collect()
    }
}

#[test]
fn an_outage_exhausts_one_delivery_in_nine_attempts_and_pauses_on_the_next() {
    let mut world = World::with(3);
    let attempts: Vec<_> = (0..10).map(|_| (world.attempt(FAILED), (world.now.seconds() + 30) / 60)).collect();
    let minutes = [0, 1, 6, 36, 156, 456, 1056, 2496, 3936];
    assert_eq!(attempts[..9], minutes.map(|minute| (1, minute)));
    assert_eq!(attempts[9], (2, 3936));
    assert_eq!(world.notices, [Notice::Failing, Notice::DeliveryExhausted, Notice::Paused]);
    assert_eq!((world.statuses(), world.start()), (vec![Exhausted, Pending, Pending], None));

    world.resume(true);
    assert_eq!([(); 3].map(|()| world.attempt(Outcome::Succeeded)), [1, 2, 3]);
    assert_eq!(world.notices[3..], [Notice::Recovered]);
}

#[test]
fn resuming_keeps_the_heads_place_in_the_schedule() {
    let mut world = World::with(1);
    world.attempt(FAILED);
    world.resume(false);
    world.attempt(FAILED);
    assert_eq!((world.now.seconds(), world.line.failures), (0, 1));
    assert_eq!(world.line.next_attempt_at(1).map(|at| (at.seconds() + 30) / 60), Some(5));
}

#[test]
fn a_410_uses_no_retry_and_keeps_the_delivery() {
    let mut world = World::with(1);
    for _ in 0..20 {
        world.attempt(Outcome::Gone);
        assert_eq!((world.line.pause(), world.redeliver(1)), (Err(Refusal::Disabled), Err(Refusal::Disabled)));
        world.publish();
        world.resume(false);
    }
    assert_eq!(world.deliveries, [Progress { sequence: 1, status: Pending, attempts: 20, failures: 0 }]);
}

#[test]
fn an_old_urls_answer_neither_disables_nor_delays() {
    for outcome in [Outcome::Gone, FAILED] {
        let mut world = World::with(1);
        world.start();
        world.line.change_url();
        world.end(outcome, 0.5);
        assert_eq!((world.line.next(world.now), world.line.failures), (Next::Send(1), 0));
    }
}

#[test]
fn a_success_wins_over_a_skip_in_flight_and_a_failure_does_not() {
    for (outcome, status) in [(Outcome::Succeeded, Succeeded), (FAILED, Skipped)] {
        let mut world = World::with(2);
        world.start();
        world.apply(1, Line::skip).unwrap();
        world.end(outcome, 0.5);
        assert_eq!((world.statuses(), world.line.next(world.now)), (vec![status, Pending], Next::Send(2)));
    }
}

#[test]
fn a_redelivery_goes_out_while_paused_and_does_not_resume() {
    let mut world = World::with(2);
    world.attempt(FAILED);
    world.line.pause().unwrap();
    assert_eq!((world.redeliver(2), world.redeliver(1)), (Err(Refusal::NotItsTurn), Ok(())));
    world.attempt(Outcome::Succeeded);
    assert_eq!((world.statuses(), world.line.failures, world.start()), (vec![Succeeded, Pending], 0, None));
}

#[derive(Clone, Debug)]
enum Step {
    Publish,
    Start,
    End(Outcome, f64),
    Crash,
    Pause,
    Resume(bool),
    ChangeUrl,
    Skip(prop::sample::Index),
    Expire(prop::sample::Index),
    Redeliver(prop::sample::Index),
}

fn step() -> impl Strategy<Value = Step> {
    let outcome = prop_oneof![
        4 => Just(Outcome::Succeeded),
        8 => Just(FAILED),
        2 => (0..7200u64).prop_map(|seconds| Outcome::Failed(Duration::from_secs(seconds))),
        1 => Just(Outcome::Gone),
    ];
    prop_oneof![
        8 => Just(Step::Publish),
        16 => Just(Step::Start),
        16 => (outcome, 0.0..1.0).prop_map(|(outcome, chance)| Step::End(outcome, chance)),
        1 => Just(Step::Crash),
        1 => Just(Step::Pause),
        3 => any::<bool>().prop_map(Step::Resume),
        1 => Just(Step::ChangeUrl),
        1 => any::<prop::sample::Index>().prop_map(Step::Skip),
        1 => any::<prop::sample::Index>().prop_map(Step::Expire),
        2 => any::<prop::sample::Index>().prop_map(Step::Redeliver),
    ]
}

fn end_and_check(world: &mut World, outcome: Outcome, chance: f64) {
    let Some((sequence, redelivery, revision)) = world.in_flight else { return };
    let before = world.line;
    world.end(outcome, chance);
    let (after, delivery) = (world.line, world.deliveries[sequence as usize - 1]);
    match outcome {
        Outcome::Succeeded => assert_eq!((delivery.status, after.failures), (Succeeded, 0)),
        Outcome::Failed(least_wait) if !redelivery && revision >= before.url_revision => {
            assert_eq!(after.failures, before.failures + 1);
            if delivery.status == Pending && sequence == after.head {
                let scheduled = world.policy.schedule[delivery.failures as usize - 1];
                let wait = after.retry_at.unwrap().since(world.now) + Duration::from_micros(1);
                assert!(wait >= least_wait.max(scheduled.mul_f64(0.8)));
                assert!(wait <= least_wait.max(scheduled.mul_f64(1.2)) + Duration::from_micros(1));
            }
        }
        Outcome::Gone if revision >= before.url_revision => assert_eq!(after.status, Status::Disabled),
        _ => assert_eq!(after, Line { redeliveries: after.redeliveries, ..before }),
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn any_history_keeps_the_order_and_loses_nothing(steps in prop::collection::vec(step(), 1..300)) {
        let mut world = World::with(1);
        world.policy.schedule.truncate(2);
        world.policy.pause_after = 4;
        for step in steps {
            let pick = |index: prop::sample::Index| index.get(&world.deliveries).sequence;
            match step {
                Step::Publish => world.publish(),
                Step::Start if world.in_flight.is_some() => {}
                Step::Start => {
                    let due = world.first_pending().filter(|_| world.line.status == Status::Active);
                    let asked = world.redeliveries.front().copied().filter(|_| world.line.collects());
                    prop_assert_eq!(world.start(), asked.or(due));
                }
                Step::End(outcome, chance) => end_and_check(&mut world, outcome, chance),
                Step::Crash => world.in_flight = None,
                Step::Pause => _ = world.line.pause(),
                Step::Resume(revive) => world.resume(revive),
                Step::ChangeUrl => world.line.change_url(),
                Step::Skip(index) => _ = world.apply(pick(index), Line::skip),
                Step::Expire(index) => world.apply(pick(index), Line::expire),
                Step::Redeliver(index) => _ = world.redeliver(pick(index)),
            }

            let line = world.line;
            prop_assert_eq!(line.head, world.first_pending().unwrap_or(line.next_sequence));
            prop_assert_eq!(line.pending as usize, world.statuses().iter().filter(|&&s| s == Pending).count());
            prop_assert_eq!(line.redeliveries as usize, world.redeliveries.len());
            prop_assert!(line.status != Status::Active || line.failures < 4);
            prop_assert!(world.deliveries.iter().all(|d| d.status != Exhausted || d.failures == 3));
        }

        let outages = world.notices.iter().filter(|notice| matches!(notice, Notice::Failing | Notice::Recovered));
        prop_assert!(outages.zip([Notice::Failing, Notice::Recovered].iter().cycle()).all(|(a, b)| a == b));

        // Once the receiver is well, everything that nobody gave up on arrives.
        world.in_flight = None;
        world.resume(true);
        while world.start().is_some() {
            world.end(Outcome::Succeeded, 0.5);
        }
        prop_assert!(world.statuses().iter().all(|status| !matches!(status, Pending | Exhausted)));
    }
}

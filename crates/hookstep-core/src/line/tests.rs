//! A line in strict order on a virtual clock: stories of single rules. `tests/simulation` checks random histories against them all.

use super::*;
use crate::{retry::RetryPolicy, time::Timestamp};
use DeliveryStatus::{Exhausted, Pending, Skipped, Succeeded};
use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

const FAILED: Outcome = Outcome::NO_ANSWER;
const MINUTES: [u64; 8] = [1, 5, 30, 120, 300, 600, 1440, 1440];

/// Plays the store and the dispatcher for one line.
struct World {
    line: Line,
    deliveries: Vec<Progress>,
    redeliveries: VecDeque<i64>,
    /// By position, each with the line's revision at its start.
    in_flight: BTreeMap<i64, (Kind, i64)>,
    policy: RetryPolicy,
    now: Timestamp,
    notices: Vec<Notice>,
}

impl World {
    fn with(deliveries: usize) -> Self {
        let schedule = MINUTES.map(|minutes| Duration::from_secs(minutes * 60)).into();
        let mut world = Self {
            line: Line::default(),
            deliveries: Vec::new(),
            redeliveries: VecDeque::new(),
            in_flight: BTreeMap::new(),
            policy: RetryPolicy { schedule, pause_after: 10 },
            now: Timestamp::default(),
            notices: Vec::new(),
        };
        (0..deliveries).for_each(|_| world.publish());
        world
    }

    fn publish(&mut self) {
        if self.line.collects() {
            self.deliveries.push(Progress { position: self.line.enqueue(), status: Pending, attempts: 0, failures: 0 });
        }
    }

    fn apply<T>(&mut self, position: i64, change: impl FnOnce(&mut Line, &mut Progress) -> T) -> T {
        let result = change(&mut self.line, &mut self.deliveries[position as usize - 1]);
        if self.line.has_gaps() {
            let mut rest = self.deliveries.iter().skip(self.line.head as usize - 1);
            self.line.head = rest.find(|delivery| delivery.status == Pending).unwrap().position;
        }
        result
    }

    fn redeliver(&mut self, position: i64) -> Result<(), Refusal> {
        self.apply(position, |line, delivery| line.ask_redelivery(delivery, position == line.head))?;
        self.redeliveries.push_back(position);
        Ok(())
    }

    fn resume(&mut self, revival: Revival) {
        self.line.resume();
        for position in self.line.revives_from(revival).unwrap_or(i64::MAX).max(1)..self.line.next_position {
            self.apply(position, |line, delivery| line.revive(delivery, revival));
        }
    }

    fn exhaust_next(&mut self) {
        (0..9).for_each(|_| _ = self.attempt(FAILED));
        self.resume(Revival::Nothing);
    }

    /// Starts the next attempt, letting time pass if the line waits.
    fn start(&mut self) -> Option<i64> {
        if let Next::WaitUntil(at) = self.line.next(self.now) {
            self.now = at;
        }
        let (position, kind) = match self.line.next(self.now) {
            Next::Redeliver => (self.redeliveries.pop_front().unwrap(), Kind::Redelivery),
            Next::Head(head) => (head, Kind::Alone),
            _ => return None,
        };
        self.in_flight.insert(position, (kind, self.line.revision));
        Some(position)
    }

    fn end(&mut self, position: i64, outcome: Outcome) {
        let (kind, revision) = self.in_flight.remove(&position).unwrap();
        let (attempt, policy, now) = (Attempted { outcome, kind, revision }, self.policy.clone(), self.now);
        let record = |line: &mut Line, one: &mut _| line.record(std::slice::from_mut(one), attempt, &policy, now, 0.5);
        let notices = self.apply(position, record).notices;
        self.notices.extend(notices);
    }

    fn attempt(&mut self, outcome: Outcome) -> i64 {
        let position = self.start().unwrap();
        self.end(position, outcome);
        position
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

    world.resume(Revival::All);
    assert_eq!([(); 3].map(|()| world.attempt(Outcome::Succeeded)), [1, 2, 3]);
    assert_eq!(world.notices[3..], [Notice::Recovered]);
}

#[test]
fn resuming_keeps_the_heads_place_in_the_schedule() {
    let mut world = World::with(1);
    world.attempt(FAILED);
    world.resume(Revival::Nothing);
    world.attempt(FAILED);
    assert_eq!((world.now.seconds(), world.line.failures), (0, 1));
    assert_eq!(world.line.wait_of(1).map(|wait| (wait.until.seconds() + 30) / 60), Some(5));
}

#[test]
fn a_plain_resume_gives_one_attempt_to_each_delivery_that_was_exhausted_since_the_last_success() {
    let mut world = World::with(5);
    world.exhaust_next();
    world.attempt(Outcome::Succeeded);
    world.exhaust_next();
    world.exhaust_next();

    world.resume(Revival::SinceLastSuccess);

    assert_eq!([FAILED, Outcome::Succeeded, Outcome::Succeeded].map(|outcome| world.attempt(outcome)), [3, 4, 5]);
    assert_eq!(world.statuses(), [Exhausted, Succeeded, Exhausted, Succeeded, Succeeded]);
}

#[test]
fn redelivering_one_exhausted_delivery_leaves_the_later_ones_to_a_plain_resume() {
    let mut world = World::with(3);
    (0..3).for_each(|_| world.exhaust_next());
    world.redeliver(2).unwrap();
    world.attempt(Outcome::Succeeded);

    world.resume(Revival::SinceLastSuccess);

    assert_eq!(world.statuses(), [Exhausted, Succeeded, Pending]);
}

#[test]
fn a_retry_is_due_when_the_clock_shows_a_time_before_the_failure() {
    let mut world = World { now: Timestamp::from_micros(7), ..World::with(1) };
    world.attempt(FAILED);
    assert!(matches!(world.line.next(world.now), Next::WaitUntil(_)));
    assert_eq!(world.line.next(world.now.previous()), Next::Head(1));
}

#[test]
fn a_410_uses_no_retry_and_keeps_the_delivery() {
    let mut world = World::with(1);
    for _ in 0..20 {
        world.attempt(Outcome::Gone);
        assert_eq!((world.line.pause(), world.redeliver(1)), (Err(Refusal::Disabled), Err(Refusal::Disabled)));
        world.publish();
        world.resume(Revival::Nothing);
    }
    assert_eq!(world.deliveries, [Progress { position: 1, status: Pending, attempts: 20, failures: 0 }]);
}

#[test]
fn an_old_urls_answer_neither_disables_nor_delays() {
    for outcome in [Outcome::Gone, FAILED] {
        let mut world = World::with(1);
        world.start();
        world.line.change_url();
        world.end(1, outcome);
        assert_eq!((world.line.next(world.now), world.line.failures), (Next::Head(1), 0));
    }
}

#[test]
fn a_success_wins_over_a_skip_in_flight_and_a_failure_does_not() {
    for (outcome, status) in [(Outcome::Succeeded, Succeeded), (FAILED, Skipped)] {
        let mut world = World::with(2);
        world.start();
        world.apply(1, Line::skip).unwrap();
        world.end(1, outcome);
        assert_eq!((world.statuses(), world.line.next(world.now)), (vec![status, Pending], Next::Head(2)));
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

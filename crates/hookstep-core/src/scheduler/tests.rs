//! What concerns several lines, or faults that the simulation of one line does not make.

use super::*;
use crate::event::Object;
use crate::id::OrgKey;
use crate::lease::shard_of;
use crate::line::Line;
use crate::options::Options;
use std::time::Duration;

struct Test;

impl Driver for Test {
    type Delivery = i64;
    type Target = Box<Options>;
    type Report = ();
}

impl Queued for i64 {
    fn position(&self) -> i64 {
        *self
    }

    fn object(&self) -> Option<&Object> {
        None
    }

    fn size_bytes(&self) -> usize {
        if self.is_large() { 10 } else { 1 }
    }

    /// Every line has the same events.
    fn created_at(&self) -> Timestamp {
        Timestamp::from_micros(*self)
    }

    fn is_large(&self) -> bool {
        *self >= 100
    }
}

const LIMITS: Limits =
    Limits { requests: 8, reads: 8, bytes_in_flight: 22, line_cache_bytes: 8, cache_bytes: 64, warm_lines: 8 };

fn at(seconds: u64) -> Now {
    let time = Timestamp::default() + Duration::from_secs(seconds);
    Now { steady: time, wall: time }
}

/// The tens of a webhook's key are its organisation's.
fn state(webhook: i64, version: i64, head: i64, pending: i64) -> LineState {
    let line = Line { head, queued: pending, next_position: head + pending, ..Line::default() };
    LineState { webhook: WebhookKey(webhook), org: OrgKey(webhook / 10), version, line }
}

fn found(state: LineState) -> Read<Test> {
    let deliveries = Vec::from_iter(state.line.head..state.line.next_position);
    Read::Found(Work { state, target: Box::default(), redelivery: None, deliveries, reach: Reach::default() })
}

fn query(webhook: i64) -> Query {
    Query {
        org: OrgKey(webhook / 10),
        webhook: WebhookKey(webhook),
        after: 0,
        max_bytes: 8,
        cached_at: None,
        is_probe: false,
    }
}

struct Bench {
    scheduler: Scheduler<Test>,
    tickets: HashMap<i64, Ticket>,
}

impl Bench {
    /// Each of these lines has one delivery pending.
    fn new(limits: Limits, webhooks: &[i64]) -> Self {
        let mut scheduler = Scheduler::new(limits, Ownership::Sole);
        webhooks.iter().for_each(|&webhook| scheduler.committed(state(webhook, 1, 1, 1), Vec::new(), at(0)));
        Self { scheduler, tickets: HashMap::new() }
    }

    fn effects(&mut self) -> String {
        let describe = |effect: Effect<Test>| match effect {
            Effect::Read(Query { webhook, .. }) => format!("read {}", webhook.0),
            Effect::Send(Request { ticket, delivery, .. }) => {
                self.tickets.insert(ticket.webhook.0, ticket);
                format!("send {}#{delivery}", ticket.webhook.0)
            }
            Effect::Record { ticket, haste: Haste::After(delay), .. } => {
                format!("record {} in {delay:?}", ticket.webhook.0)
            }
            Effect::Record { ticket, .. } => format!("record {}", ticket.webhook.0),
            Effect::PauseAtDamage { webhook, row, .. } => format!("pause {} at {row}", webhook.0),
            Effect::Tend(Errand { webhook, chore, .. }) => format!("{chore:?} {}", webhook.0),
            Effect::Release(webhook) => format!("release {}", webhook.0),
        };
        Vec::from_iter(self.scheduler.take_effects().into_iter().map(describe)).join(", ")
    }

    fn read(&mut self, webhook: i64) -> String {
        self.scheduler.take_effects();
        self.scheduler.read(query(webhook), found(state(webhook, 1, 1, 1)), at(0));
        self.effects()
    }

    fn succeed(&mut self, webhook: i64) -> String {
        self.scheduler.answered(self.tickets[&webhook], Outcome::Succeeded, (), at(0));
        self.scheduler.committed(state(webhook, 2, 2, 0), Vec::new(), at(0));
        self.scheduler.recorded(self.tickets[&webhook], Commit::Done, at(0));
        self.effects()
    }

    fn tick(&mut self, seconds: u64) -> String {
        self.scheduler.tick(at(seconds));
        self.effects()
    }
}

#[test]
fn organisations_take_turns_at_requests_however_many_lines_each_has() {
    let mut bench = Bench::new(Limits { requests: 1, ..LIMITS }, &[10, 11, 12, 13, 20, 30]);
    assert_eq!(bench.effects(), "read 10");

    for (webhook, next) in [(10, 11), (11, 20), (20, 30), (30, 12), (12, 13)] {
        assert_eq!(bench.read(webhook), format!("send {webhook}#1"));
        assert_eq!(bench.succeed(webhook), format!("record {webhook}, read {next}"));
    }
}

#[test]
fn organisations_take_turns_at_reads() {
    let mut bench = Bench::new(Limits { reads: 1, ..LIMITS }, &[10, 11, 12, 20]);

    assert_eq!(
        [10, 11, 20].map(|webhook| bench.read(webhook)),
        ["send 10#1, read 11", "send 11#1, read 20", "send 20#1, read 12"]
    );
}

#[test]
fn a_line_that_is_deleted_while_it_waits_or_reads_sends_nothing_and_loses_no_permit() {
    let mut bench = Bench::new(Limits { requests: 1, ..LIMITS }, &[10, 20, 30]);

    [10, 20].into_iter().for_each(|webhook| bench.scheduler.deleted(WebhookKey(webhook), at(0)));

    assert_eq!(bench.read(10), "read 30");
    assert_eq!(bench.scheduler.entries.len(), 1);
}

#[test]
fn a_warm_line_needs_no_read_and_only_so_many_are_kept_for_so_long() {
    let mut bench = Bench::new(Limits { warm_lines: 1, ..LIMITS }, &[10, 20]);
    [10, 20].into_iter().for_each(|webhook| _ = bench.read(webhook));
    assert_eq!([10, 20].map(|webhook| bench.succeed(webhook)), ["record 10", "record 20, release 20"]);

    [10, 20].into_iter().for_each(|webhook| bench.scheduler.committed(state(webhook, 3, 2, 1), vec![2], at(1)));
    assert_eq!(bench.effects(), "send 10#2, read 20");

    bench.scheduler.committed(state(10, 4, 3, 0), Vec::new(), at(2));
    bench.scheduler.recorded(bench.tickets[&10], Commit::Done, at(2));
    assert_eq!([16, 17].map(|seconds| bench.tick(seconds)), ["", "release 10"]);
    assert_eq!((bench.scheduler.shared.warm_places, bench.scheduler.next_wake()), (1, None));
}

#[test]
fn a_fault_on_this_side_frees_the_permit_and_the_line_tries_again_after_a_second() {
    let mut bench = Bench::new(Limits { requests: 1, ..LIMITS }, &[10, 20]);
    bench.read(10);

    bench.scheduler.not_sent(bench.tickets[&10], at(0));
    assert_eq!(bench.effects(), "read 20");
    bench.scheduler.read(query(20), Read::Failed, at(1));

    assert_eq!([0, 1].map(|seconds| bench.tick(seconds)), ["", "read 10"]);
}

#[test]
fn damage_at_the_head_pauses_the_line_and_nothing_is_read_meanwhile() {
    let mut bench = Bench::new(LIMITS, &[10]);
    bench.effects();

    bench.scheduler.read(query(10), Read::Damaged("row 7".into()), at(0));
    assert_eq!(bench.tick(60), "pause 10 at row 7");
    bench.scheduler.paused(WebhookKey(10), false, at(60));

    assert_eq!([60, 61].map(|seconds| bench.tick(seconds)), ["", "read 10"]);
}

#[test]
fn an_outcome_is_offered_to_a_failing_store_until_the_server_stops() {
    let mut bench = Bench::new(LIMITS, &[10]);
    bench.read(10);

    bench.scheduler.recorded(bench.tickets[&10], Commit::Failed(()), at(0));
    assert_eq!(bench.effects(), "record 10 in 1s");
    bench.scheduler.stop();
    bench.scheduler.recorded(bench.tickets[&10], Commit::Failed(()), at(1));

    assert_eq!(bench.effects(), "release 10");
}

#[test]
fn what_was_read_before_a_line_changed_hands_is_not_sent() {
    let mut bench = Bench { scheduler: Scheduler::new(LIMITS, Ownership::none()), tickets: HashMap::new() };
    let grant = |epoch| {
        let epochs = [(shard_of(WebhookKey(10)), epoch)].into();
        LeaseGrant { epochs, held: [].into(), servers: 1, share: 1, is_newcomer: false }
    };
    bench.scheduler.renewed(grant(1), at(4).steady, at(0));
    bench.scheduler.committed(state(10, 1, 1, 1), Vec::new(), at(0));

    assert!(bench.scheduler.renewed(grant(3), at(4).steady, at(0)).contains(WebhookKey(10)));

    assert_eq!(bench.read(10), "read 10");
}

#[test]
fn an_organisation_with_more_slow_receivers_than_there_are_permits_leaves_some() {
    let mut bench = Bench::new(Limits { requests: 9, reads: 99, ..LIMITS }, &Vec::from_iter(10..20));
    assert_eq!(bench.effects().matches("read").count(), 8);

    bench.scheduler.committed(state(20, 1, 1, 1), Vec::new(), at(0));

    assert_eq!(bench.effects(), "read 20");
}

#[test]
fn a_large_event_counts_once_and_an_organisation_past_its_bytes_waits_alone() {
    let mut bench = Bench::new(LIMITS, &[]);
    let mut start = |webhook, head| {
        bench.scheduler.committed(state(webhook, 1, head, 1), Vec::new(), at(0));
        if bench.effects().is_empty() {
            return false;
        }
        bench.scheduler.read(query(webhook), found(state(webhook, 1, head, 1)), at(0));
        bench.effects().starts_with("send")
    };

    let lines = [(10, 100), (11, 100), (12, 100), (13, 101), (14, 102), (20, 1)];
    assert_eq!(lines.map(|(webhook, head)| start(webhook, head)), [true, true, true, true, false, true]);
    assert_eq!([10, 13].map(|webhook| bench.succeed(webhook)), ["record 10", "record 13, read 14"]);
}

#[test]
fn a_cold_line_sends_what_has_just_joined_it_unless_it_has_changed_since() {
    for (version, expected) in [(1, "send 10#1"), (2, "read 10")] {
        let mut scheduler = Scheduler::<Test>::new(LIMITS, Ownership::Sole);
        scheduler.committed(state(10, 1, 1, 1), vec![1], at(0));
        let Some(Effect::Read(query)) = scheduler.take_effects().pop() else { panic!("nothing is read") };

        let work = Work {
            state: state(10, version, 1, 1),
            target: Box::default(),
            redelivery: None,
            deliveries: vec![],
            reach: Reach::default(),
        };
        scheduler.read(query, Read::Found(work), at(0));

        assert_eq!(Bench { scheduler, tickets: HashMap::new() }.effects(), expected);
    }
}

#[test]
fn lines_that_read_together_do_not_overdraw_the_bytes_in_flight() {
    let mut bench = Bench::new(LIMITS, &[]);
    let lines = [10, 11, 12, 13].map(|webhook| state(webhook, 1, 90 + webhook, 1));
    lines.into_iter().for_each(|line| bench.scheduler.committed(line, Vec::new(), at(0)));
    bench.effects();

    lines.into_iter().for_each(|line| bench.scheduler.read(query(line.webhook.0), found(line), at(0)));

    assert_eq!(bench.effects(), "send 10#100, send 11#101");
    assert_eq!(bench.succeed(10), "record 10, read 12, read 13");
}

//! The check finds each kind of fault, and nothing else.

use super::*;

/// One organisation with one reader. Each request is its number of events, and the seconds at which it was sent and
/// accepted. The events arrive in the order given, at second 100.
fn ledger(requests: &[(usize, u64, u64)], arrivals: &[usize]) -> Ledger {
    let start = Instant::now();
    let at = |seconds| start + Duration::from_secs(seconds);
    let mut ledger = Ledger::default();
    let org = ledger.add_org();
    let reader = ledger.add_reader(org);
    for &(count, sent, accepted) in requests {
        let events = ledger.send(org, count, at(sent));
        ledger.accept(events, at(accepted));
    }
    for &event in arrivals {
        ledger.arrive(reader, Some(event), at(100));
    }
    ledger
}

fn fault(ledger: &Ledger) -> String {
    ledger.check(true).unwrap_err().to_string()
}

const ONE_BY_ONE: &[(usize, u64, u64)] = &[(1, 0, 1), (1, 2, 3), (1, 4, 5)];

#[test]
fn each_event_once_and_in_order_passes() {
    ledger(ONE_BY_ONE, &[0, 1, 2]).check(true).unwrap();
}

#[test]
fn a_lost_event_fails_even_if_a_repeat_makes_up_the_count() {
    for arrivals in [&[0, 1][..], &[0, 2, 2]] {
        assert_eq!(fault(&ledger(ONE_BY_ONE, arrivals)), "1 events were lost on the way to reader 0");
    }
}

#[test]
fn a_repeated_event_fails() {
    assert_eq!(fault(&ledger(ONE_BY_ONE, &[0, 1, 1, 2])), "1 events were repeated to reader 0");
}

#[test]
fn an_overtaken_event_fails_where_order_is_promised() {
    let ledger = ledger(ONE_BY_ONE, &[0, 2, 1]);

    assert_eq!(fault(&ledger), "event 1 reached reader 0 out of order");
    ledger.check(false).unwrap();
}

#[test]
fn overlapping_requests_may_arrive_in_either_order() {
    ledger(&[(2, 0, 2), (2, 1, 3)], &[2, 0, 3, 1]).check(true).unwrap();
}

#[test]
fn a_shuffled_batch_fails() {
    assert_eq!(fault(&ledger(&[(3, 0, 1)], &[0, 2, 1])), "event 2 reached reader 0 out of order");
}

#[test]
fn an_event_of_another_organisation_fails() {
    let mut ledger = ledger(ONE_BY_ONE, &[0, 1, 2]);
    let other = ledger.add_org();
    let reader = ledger.add_reader(other);
    ledger.arrive(reader, Some(0), Instant::now());

    assert_eq!(fault(&ledger), "1 deliveries held no event of their organisation");
}

#[test]
fn timing_runs_from_the_first_event_asked_for() {
    let timing = ledger(&[(1, 0, 1), (2, 80, 81), (3, 90, 91)], &[0, 1, 2, 3, 4, 5]).timing(&[0].into(), 1).unwrap();

    assert_eq!((timing.deliveries_per_second, timing.median.as_secs(), timing.p99.as_secs()), (0.25, 10, 20));
}

//! The check of a history passes what the rules allow, and names each breach. Here an event is a letter.

use crate::harness::{Attempt, History, Repeats};

/// A publisher that had `abc` acknowledged, this feed, and a line of first attempts.
fn history(feed: &str, line: &str) -> History {
    let ids = |letters: &str| Vec::from_iter(letters.chars().map(String::from));
    let line = ids(line).into_iter().map(|event| Attempt { event, sequence: None, number: 1 });
    History { acknowledged: vec![ids("abc")], feed: ids(feed), lines: vec![line.collect()] }
}

#[test]
fn repeats_within_the_allowance_pass() {
    for (line, allowed, counts) in [
        ("abc", Repeats::None, "3 events, 3 requests, 0 repeats"),
        ("abbc", Repeats::InFlight(1), "3 events, 4 requests, 1 repeats"),
        ("abac", Repeats::Late(1), "3 events, 4 requests, 1 repeats"),
        ("abcabc", Repeats::Runs(1), "3 events, 6 requests, 3 repeats"),
    ] {
        assert_eq!(history("abc", line).check(allowed).unwrap().to_string(), counts);
    }
}

#[test]
fn each_breach_is_named() {
    let mut renumbered = history("abc", "abc");
    renumbered.lines[0][2].sequence = Some(2);
    for (history, allowed, breach) in [
        (history("ac", "ac"), Repeats::None, "acknowledged events were lost"),
        (history("acb", "acb"), Repeats::None, "out of order"),
        (history("abcc", "abc"), Repeats::None, "4 events for 3"),
        (history("abc", "abxc"), Repeats::Runs(9), "x was sent and is not in the feed"),
        (renumbered, Repeats::Runs(9), "c reused a sequence"),
        (history("abc", "ab"), Repeats::Runs(9), "after 2 were lost"),
        (history("abc", "acb"), Repeats::Late(9), "3 came straight after 1"),
        (history("abc", "ababc"), Repeats::InFlight(9), "1 came straight after 2"),
        (history("abc", "abcac"), Repeats::Runs(9), "3 came straight after 1"),
        (history("abc", "abbc"), Repeats::None, "1 times, and may 0"),
        (history("abc", "abbbc"), Repeats::InFlight(1), "2 times, and may 1"),
        (history("abc", "ababc"), Repeats::Late(1), "2 times, and may 1"),
        (history("abc", "ababcbc"), Repeats::Runs(1), "2 times, and may 1"),
    ] {
        let found = history.check(allowed).err().unwrap_or_default();
        assert!(found.contains(breach), "expected {breach:?}, and found {found:?}");
    }
}

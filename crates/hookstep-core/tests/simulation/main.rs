//! A deterministic simulation of one line. A seed decides everything, so it replays any failure.
//!
//! Each [`server`] drives the real scheduler over a [`store`] in memory, on a virtual clock, while a [`scenario`]
//! publishes, plays the admin and makes trouble. All that can be seen from outside goes into a [`history`], which a
//! [`checker`] that uses none of the line's logic then judges.
//!
//! `scripts/simulate` runs more seeds, or prints the history of one.

#![cfg(test)]

mod checker;
mod history;
mod lease;
mod ledger;
mod rules;
mod scenario;
mod server;
mod store;
mod table;
mod world;

use checker::Violation;
use history::History;
use std::collections::BTreeMap;
use std::{env, panic, thread};
use world::{Safeguard, Setup};

const QUICK_SEEDS: u64 = 1000;
/// Entries shown before a violation.
const CONTEXT: usize = 40;

type Totals = BTreeMap<&'static str, u64>;

fn simulate(seed: u64, without: Option<Safeguard>) -> (Setup, History, Result<(), Violation>) {
    let run = panic::catch_unwind(|| scenario::run(seed, without));
    let (setup, history) = run.unwrap_or_else(|_| panic!("seed {seed} panicked"));
    let verdict = checker::check(&setup, &history);
    (setup, history, verdict)
}

fn survey(seeds: impl Iterator<Item = u64>) -> Totals {
    let mut totals = Totals::new();
    for seed in seeds {
        let (setup, history, verdict) = simulate(seed, None);
        if let Err(Violation { entry, rule }) = verdict {
            let trace = history::trace(&history[entry.saturating_sub(CONTEXT)..=entry]);
            panic!("{setup:?}\n{trace}\nSeed {seed}: {rule}. `scripts/simulate --seed {seed}` shows all of it.");
        }
        for topic in history.iter().filter_map(|(_, entry)| entry.topic()) {
            *totals.entry(topic).or_default() += 1;
        }
    }
    totals
}

fn setting(name: &str) -> Option<u64> {
    env::var(name).ok().map(|text| text.parse().unwrap_or_else(|_| panic!("{name} must be a whole number")))
}

#[test]
fn every_history_keeps_the_rules() {
    if let Some(seed) = setting("SEED") {
        let (setup, history, verdict) = simulate(seed, None);
        let end = verdict.as_ref().map_or_else(|violation| violation.entry + 1, |()| history.len());
        println!("{setup:?}\n{}", history::trace(&history[..end]));
        return verdict.unwrap();
    }

    let seeds = setting("SEEDS").unwrap_or(QUICK_SEEDS);
    let threads = thread::available_parallelism().map_or(1, usize::from);
    let workers = (0..threads).map(|first| thread::spawn(move || survey((first as u64..seeds).step_by(threads))));
    let mut totals = Totals::new();
    for (topic, count) in Vec::from_iter(workers).into_iter().flat_map(|worker| worker.join().unwrap()) {
        *totals.entry(topic).or_default() += count;
    }
    println!("\n{seeds:>12} seeds");
    totals.iter().for_each(|(topic, count)| println!("{count:>12} {topic}"));
    assert!(seeds < QUICK_SEEDS || totals.len() == history::TOPICS, "something never happened");
}

#[test]
fn a_seed_replays_its_history() {
    let history = |seed| simulate(seed, None).1;
    assert!((0..10).all(|seed| history(seed) == history(seed) && history(seed) != history(seed + 1)));
}

fn is_caught(without: Safeguard, rule: &str) -> bool {
    (0..QUICK_SEEDS).any(|seed| simulate(seed, Some(without)).2.is_err_and(|violation| violation.rule == rule))
}

#[test]
fn a_store_without_the_fence_is_caught() {
    assert!(is_caught(Safeguard::Fence, checker::FENCE));
}

#[test]
fn a_server_that_does_not_wait_for_the_outcomes_commit_is_caught() {
    assert!(is_caught(Safeguard::WaitForCommit, checker::COMMIT_FIRST));
}

#[test]
fn a_server_that_ignores_objects_is_caught() {
    assert!(is_caught(Safeguard::OrderPerObject, rules::ONE_PER_OBJECT));
}

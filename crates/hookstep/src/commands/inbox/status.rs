//! `hookstep inbox status`: what is wrong, since when, and which command mends it.

use super::{harmless, object_of, word};
use crate::output::{self, time};
use anyhow::{Result, ensure};
use hookstep_core::time::Timestamp;
use hookstep_inbox::{Admin, Entry, FeedHealth, Gap, Health, Status, is_owned};
use hookstep_store::now;
use serde::Serialize;
use std::{path::Path, time::Duration};

const GAPS_SHOWN: usize = 5;

#[derive(Serialize)]
struct Report {
    ok: bool,
    /// Whether `receive` is.
    running: bool,
    problems: Vec<Problem>,
    #[serde(flatten)]
    health: Health,
}

#[derive(Serialize)]
struct Problem {
    what: String,
    since: Option<Timestamp>,
    mend: String,
}

pub(super) fn run(inbox: &Admin, folder: &Path, max_age: Duration, as_json: bool) -> Result<()> {
    let (health, running) = (inbox.health()?, is_owned(folder));
    let problems = problems(&health, running, folder, max_age);
    let report = Report { ok: problems.is_empty(), running, problems, health };
    if as_json { output::json(&report) } else { print(&report) }?;
    ensure!(report.ok, "the inbox needs attention");
    Ok(())
}

fn problems(health: &Health, running: bool, folder: &Path, max_age: Duration) -> Vec<Problem> {
    let command = |rest: &str| format!("`hookstep inbox {rest} --data-dir {}`", word(&folder.to_string_lossy()));
    let about = |verb: &str, event: &Entry| command(&format!("{verb} {}", word(&event.id)));
    let mut problems = Vec::new();
    if let Some(event) = &health.oldest_failed {
        problems.push(Problem {
            what: format!(
                "Events have failed for good: {}. The first is {}",
                health.count(Status::Failed),
                described(event)
            ),
            since: Some(event.queued_at),
            mend: format!(
                "See why with {}, mend the application, then run {}",
                about("show", event),
                command("replay --status failed")
            ),
        });
    }
    if let Some(event) = health.oldest_pending.as_ref().filter(|event| now().since(event.queued_at) > max_age) {
        let (show, retry, skip) = (about("show", event), about("retry", event), about("skip", event));
        let mend = match event.error {
            _ if !running => "Start `hookstep receive`, which is not running".into(),
            Some(_) => format!("See why with {show}. Mend the application and run {retry}, or give it up with {skip}"),
            None if health.held_for_a_gap => "It waits while the events before it are read from the feed".into(),
            None => "It has not failed, so the application is far behind. Raise --max-in-flight".into(),
        };
        problems.push(Problem {
            what: format!("An event has waited too long: {}", described(event)),
            since: Some(event.queued_at),
            mend,
        });
    }
    for feed @ FeedHealth { webhook, .. } in &health.feeds {
        problems.extend(feed.error.as_ref().map(|error| {
            Problem {
                what: format!("Reconciling fails for {webhook}: {error}"),
                since: feed.failing_since,
                mend:
                    "If the backlog is full, mend the application or raise --max-backlog. Otherwise check the sender, \
                and the --feed-url, --feed-key and --webhook of `hookstep receive`"
                        .into(),
            }
        }));
        problems.extend(feed.status.as_ref().filter(|_| !feed.is_active()).map(|status| Problem {
            what: format!("The webhook {webhook} is {status} at the sender, so events come only through the feed"),
            since: feed.status_since,
            mend: format!("With an admin's key for the sender, run `hookstep webhooks resume {}`", word(webhook)),
        }));
    }
    problems
}

fn described(event: &Entry) -> String {
    let object = event.object.as_ref().map(|_| format!(" about {}", object_of(event))).unwrap_or_default();
    let error =
        event.error.as_ref().map(|error| format!(", and at attempt {} {error}", event.attempts)).unwrap_or_default();
    format!("{} ({}{object}){error}", event.id, event.r#type)
}

fn with_age(at: Timestamp) -> String {
    format!("{} ({} ago)", time(at), humantime::format_duration(Duration::from_secs(now().since(at).as_secs())))
}

fn print(Report { problems, health, running, .. }: &Report) -> Result<()> {
    let counts = Status::ALL.map(|status| format!("{} {}", health.count(status), status.as_str())).join(", ");
    let oldest = health
        .oldest_pending
        .as_ref()
        .map(|event| format!("{}, since {}", described(event), with_age(event.queued_at)));
    let mut facts = vec![
        ["Oldest pending".into(), oldest.unwrap_or("none".into())],
        ["Last delivery".into(), health.last_delivery_at.map_or("none".into(), with_age)],
        ["Gaps".into(), format!("{} open, of {} in all", health.open_gaps.len(), health.gaps_seen)],
    ];
    facts.extend(health.open_gaps.iter().rev().take(GAPS_SHOWN).map(|Gap { first, last, since }| {
        [String::new(), format!("sequences {first} to {last} are missing since {}", with_age(*since))]
    }));
    facts.extend(health.probing.then(|| {
        ["Probing".into(), "ten attempts failed in a row; none counts towards --max-attempts until one succeeds".into()]
    }));
    facts.extend(
        health.feeds.is_empty().then(|| ["Reconciling".into(), "off; `receive --feed-url` would fill gaps".into()]),
    );
    for feed in &health.feeds {
        let finished = feed.reconciled_at.map(|at| format!("{}, and found {}", with_age(at), feed.found.unwrap_or(0)));
        facts.push([
            "Webhook".into(),
            format!("{} is {}", feed.webhook, feed.status.as_deref().unwrap_or("not known yet")),
        ]);
        facts.push(["Reconciled".into(), finished.unwrap_or("never".into())]);
    }
    output::table(["Events", &counts], facts.into_iter())?;
    for Problem { what, since, mend } in problems {
        let since = since.map(|since| format!("\n  Since {}.", with_age(since))).unwrap_or_default();
        output::line(harmless(&format!("\n{}.{since}\n  {mend}.", what.replace('\n', " "))))?;
    }
    match (running, problems.is_empty()) {
        (false, _) => output::line("\n`hookstep receive` is not running, so nothing arrives or is handed on."),
        (true, true) => output::line("\nAll is well."),
        (true, false) => Ok(()),
    }
}

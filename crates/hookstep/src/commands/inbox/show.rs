//! `hookstep inbox show`.

use super::{harmless, object_of, status_of};
use crate::output::{self, time};
use anyhow::Result;
use hookstep_inbox::{Attempt, Details};

pub(super) fn print(Details { entry, attempt_log, body }: &Details) -> Result<()> {
    let source = if entry.source == "feed" { "from the feed" } else { "by delivery" };
    let facts = [
        ["Type".into(), entry.r#type.clone()],
        ["Object".into(), object_of(entry)],
        ["Created".into(), entry.created_at.map(time).unwrap_or_default()],
        ["Received".into(), format!("{} {source}", time(entry.received_at))],
        ["Status".into(), status_of(entry)],
        ["Next attempt".into(), entry.next_attempt_at.map(time).unwrap_or_default()],
    ];
    output::table(["Event", &entry.id], facts.into_iter().filter(|[_, fact]| !fact.is_empty()))?;
    for Attempt { number, started_at, duration_ms, error, output } in attempt_log {
        let result = harmless(error.as_deref().unwrap_or("the application took it"));
        output::line(format_args!("\nAttempt {number} at {}, {duration_ms} ms: {result}", time(*started_at)))?;
        harmless(output.as_deref().unwrap_or_default())
            .lines()
            .try_for_each(|line| output::line(format_args!("  | {line}")))?;
    }
    output::line(format_args!(
        "\n{}",
        body.as_ref().map_or("Its body has been pruned.".into(), |body| harmless(body.get()))
    ))
}

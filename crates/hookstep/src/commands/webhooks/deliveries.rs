//! `hookstep webhooks deliveries`.

use crate::remote::pages;
use crate::remote::reply::{text, time};
use crate::{
    flags::{count, time_or_age},
    output,
    remote::Remote,
};
use anyhow::Result;
use hookstep_core::{id::WebhookId, time::Timestamp};
use serde_json::Value;

#[derive(clap::Args)]
pub(crate) struct Selection {
    /// Only deliveries with this status
    #[arg(long, value_parser = ["pending", "succeeded", "exhausted", "skipped", "expired"])]
    status: Option<String>,

    /// Only those queued at this time or later; a duration such as 12h means so long ago
    #[arg(long, value_name = "TIME", value_parser = time_or_age)]
    since: Option<Timestamp>,

    /// Only those queued before this time
    #[arg(long, value_name = "TIME", value_parser = time_or_age)]
    before: Option<Timestamp>,

    /// The most deliveries to show
    #[arg(long, value_name = "N", default_value = "50", value_parser = count::<100_000>)]
    limit: u32,
}

pub(super) async fn run(remote: &Remote, id: WebhookId, selection: Selection, as_json: bool) -> Result<()> {
    let path = format!("webhooks/{id}/deliveries");
    let [since, before] = [selection.since, selection.before].map(|at| at.map(|at| at.to_string()));
    let filters = [("status", selection.status), ("created_since", since), ("created_before", before)];
    let listing = pages::read(remote, &path, &filters, selection.limit as usize).await?;
    if as_json {
        return output::json(&listing.items);
    }
    let headings = ["ID", "POSITION", "EVENT", "TYPE", "STATUS", "CREATED", "ATTEMPTS", "NEXT ATTEMPT", "LAST ANSWER"];
    output::table(headings, listing.items.iter().map(row))?;
    if listing.has_more {
        output::line("\nThere are older ones; raise --limit to see them.")?;
    }
    Ok(())
}

fn row(delivery: &Value) -> [String; 9] {
    let last = delivery["attempts"].as_array().and_then(|attempts| attempts.last());
    [
        text(&delivery["id"]),
        text(&delivery["position"]),
        text(&delivery["event_id"]),
        text(&delivery["event_type"]),
        text(&delivery["status"]),
        time(&delivery["created_at"]),
        // The log keeps only the latest attempts, so its length would be too few.
        last.map_or_else(|| "0".into(), |attempt| text(&attempt["number"])),
        time(&delivery["next_attempt_at"]),
        last.map(answer).unwrap_or_default(),
    ]
}

fn answer(attempt: &Value) -> String {
    match ["status_code", "note", "error"].map(|member| text(&attempt[member])) {
        [status, note, error] if status.is_empty() => error + &note,
        [status, note, _] if note.is_empty() => status,
        [status, note, _] => format!("{status}: {note}"),
    }
}

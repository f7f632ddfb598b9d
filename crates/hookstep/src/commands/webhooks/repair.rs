//! `hookstep webhooks delete`, `rotate`, `redeliver`, `replay` and `skip`.

use super::secret::{self, NewSecret};
use crate::flags::{time_or_age, trimmed};
use crate::output;
use crate::remote::{Remote, reply::text};
use anyhow::Result;
use hookstep_core::{id::WebhookId, time::Timestamp};
use reqwest::Method;
use serde::Serialize;
use serde_json::{Number, Value, json};

#[derive(clap::Args, Serialize)]
pub(crate) struct Rotation {
    /// How long the previous secret stays valid; 0 ends it at once [default: 24]
    #[arg(long, value_name = "N", value_parser = trimmed::<Number>)]
    overlap_hours: Option<Number>,

    #[command(flatten)]
    #[serde(flatten)]
    secret: NewSecret,
}

#[derive(clap::Args)]
pub(crate) struct Range {
    /// The events created at this time or later; a duration such as 12h means so long ago
    #[arg(long, value_name = "TIME", value_parser = time_or_age, required_unless_present = "cancel")]
    since: Option<Timestamp>,

    /// Only those created before this time
    #[arg(long, value_name = "TIME", value_parser = time_or_age)]
    before: Option<Timestamp>,

    /// Only count the events
    #[arg(long)]
    dry_run: bool,

    /// Stop the replay that is under way
    #[arg(long, conflicts_with_all = ["since", "before", "dry_run"])]
    cancel: bool,
}

#[derive(clap::Args)]
#[group(required = true, multiple = false)]
pub(crate) struct Unwanted {
    /// The delivery's id, as `deliveries` shows it
    #[arg(value_parser = trimmed::<u64>)]
    delivery: Option<u64>,

    /// Or every pending delivery up to and including this position
    #[arg(long, value_name = "POSITION", value_parser = trimmed::<u64>)]
    through: Option<u64>,
}

/// Each returns the server's reply, and what that means in words.
type Said = (Value, String);

pub(super) fn print((reply, words): Said, as_json: bool) -> Result<()> {
    if as_json { output::json(&reply) } else { output::line(words) }
}

pub(super) async fn delete(remote: &Remote, id: WebhookId) -> Result<Said> {
    Ok((remote.call(Method::DELETE, &format!("webhooks/{id}"), String::new()).await?, format!("Deleted {id}.")))
}

pub(super) async fn rotate(remote: &Remote, id: WebhookId, rotation: Rotation) -> Result<Said> {
    let reply: Value = remote.post(&format!("webhooks/{id}/rotate-secret"), serde_json::to_string(&rotation)?).await?;
    let words = secret::shown(&reply);
    Ok((reply, words))
}

pub(super) async fn redeliver(remote: &Remote, id: WebhookId, delivery: u64) -> Result<Said> {
    let reply = remote.post(&format!("webhooks/{id}/deliveries/{delivery}/redeliver"), json!({})).await?;
    Ok((reply, format!("Delivery {delivery} gets one more attempt.")))
}

pub(super) async fn replay(
    remote: &Remote,
    id: WebhookId,
    Range { since, before, dry_run, cancel }: Range,
) -> Result<Said> {
    let path = format!("webhooks/{id}/replay");
    if cancel {
        return Ok((remote.call(Method::DELETE, &path, String::new()).await?, "No replay is under way now.".into()));
    }
    let reply: Value =
        remote.post(&path, json!({"created_since": since, "created_before": before, "dry_run": dry_run})).await?;
    let words = match &reply["replay"] {
        _ if dry_run => format!("Would replay {} events.", text(&reply["events"])),
        Value::Null => "The events have joined the line.".into(),
        replay => format!("The replay goes on by itself, and has queued {} events so far.", text(&replay["queued"])),
    };
    Ok((reply, words))
}

pub(super) async fn skip(remote: &Remote, id: WebhookId, Unwanted { delivery, through }: Unwanted) -> Result<Said> {
    if let Some(delivery) = delivery {
        let reply = remote.post(&format!("webhooks/{id}/deliveries/{delivery}/skip"), json!({})).await?;
        return Ok((reply, format!("Skipped delivery {delivery}.")));
    }
    let reply: Value = remote.post(&format!("webhooks/{id}/skip"), json!({"through_sequence": through})).await?;
    let words = format!("Skipped {} deliveries.", text(&reply["skipped"]));
    Ok((reply, words))
}

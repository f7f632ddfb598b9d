//! `hookstep events`: finding an event, what became of it, and erasing it.

use crate::flags::{count, time_or_age, trimmed};
use crate::output;
use crate::remote::reply::{text, time};
use crate::remote::{self, Remote, pages};
use anyhow::Result;
use hookstep_core::{id::EventId, time::Timestamp};
use serde_json::{Value, json};

pub(crate) type Args = remote::Command<Action>;

#[derive(clap::Subcommand)]
pub(crate) enum Action {
    /// Show the events of the feed that match, oldest first
    Find(Filters),
    /// Say what became of an event at each webhook, and why
    Explain {
        /// The event's id, as `find` shows it
        #[arg(value_parser = trimmed::<EventId>)]
        id: EventId,
    },
    /// Erase an event for good, with its deliveries and their logged answers
    Erase {
        /// The event's id, as `find` shows it
        #[arg(value_parser = trimmed::<EventId>)]
        id: EventId,

        /// Keep the event and its log, and erase only its data
        #[arg(long)]
        only_data: bool,
    },
}

#[derive(clap::Args)]
pub(crate) struct Filters {
    /// About an object with this id; with it, --org '*' searches every organisation
    #[arg(long, value_name = "ID", value_parser = trimmed::<String>)]
    object_id: Option<String>,

    /// About an object of this type
    #[arg(long, value_name = "TYPE", value_parser = trimmed::<String>)]
    object_type: Option<String>,

    /// Published with this idempotency_key
    #[arg(long, value_name = "KEY", value_parser = trimmed::<String>)]
    idempotency_key: Option<String>,

    /// Of these types, such as 'invoice.*'
    #[arg(long, value_name = "PATTERNS", value_parser = trimmed::<String>)]
    r#type: Option<String>,

    /// Created at this time or later; a duration such as 12h means so long ago
    #[arg(long, value_name = "TIME", value_parser = time_or_age)]
    since: Option<Timestamp>,

    /// Created before this time
    #[arg(long, value_name = "TIME", value_parser = time_or_age)]
    before: Option<Timestamp>,

    /// The most events to show
    #[arg(long, value_name = "N", default_value = "50", value_parser = count::<100_000>)]
    limit: u32,
}

pub(crate) async fn run(Args { action, remote, json }: Args) -> Result<()> {
    let remote = &Remote::spanning(remote)?;
    match action {
        Action::Find(filters) => find(remote, filters, json).await,
        Action::Explain { id } => explain(remote, id, json).await,
        Action::Erase { id, only_data } => erase(remote, id, only_data, json).await,
    }
}

async fn find(remote: &Remote, given: Filters, as_json: bool) -> Result<()> {
    let filters = [
        ("object_id", given.object_id),
        ("object_type", given.object_type),
        ("idempotency_key", given.idempotency_key),
        ("type", given.r#type),
        ("created_since", given.since.map(|at| at.to_string())),
        ("created_before", given.before.map(|at| at.to_string())),
    ];
    let listing = pages::read(remote, "webhook-events", &filters, given.limit as usize).await?;
    if as_json {
        return output::json(&listing.items);
    }
    let row = |event: &Value| {
        let object = format!("{} {}", text(&event["object"]["type"]), text(&event["object"]["id"]));
        [text(&event["id"]), text(&event["org_id"]), text(&event["type"]), object, time(&event["created_at"])]
    };
    output::table(["ID", "ORG", "TYPE", "OBJECT", "CREATED"], listing.items.iter().map(row))?;
    if listing.has_more { output::line("\nThere may be newer ones; raise --limit to see them.") } else { Ok(()) }
}

async fn explain(remote: &Remote, id: EventId, as_json: bool) -> Result<()> {
    let outcomes = pages::read(remote, &format!("webhook-events/{id}/outcomes"), &[], usize::MAX).await?.items;
    if as_json {
        return output::json(&outcomes);
    }
    let row = |outcome: &Value| {
        let deliveries = outcome["deliveries"].as_array().into_iter().flatten().map(|delivery| delivery["id"].clone());
        [&outcome["webhook_id"], &outcome["verdict"], &deliveries.collect(), &outcome["detail"]].map(text)
    };
    output::table(["WEBHOOK", "VERDICT", "DELIVERY IDS", "WHY"], outcomes.iter().map(row))
}

async fn erase(remote: &Remote, id: EventId, only_data: bool, as_json: bool) -> Result<()> {
    let reply: Value = remote.post("events/erase", json!({"event_id": id, "only_data": only_data})).await?;
    match (as_json, reply["erased"] == 0, only_data) {
        (true, ..) => output::json(&reply),
        (_, true, _) => output::line(format_args!("There is no event {id}, so nothing was erased.")),
        (_, _, true) => output::line(format_args!("The data of {id} was erased.")),
        (_, _, false) => output::line(format_args!("{id} was erased.")),
    }
}

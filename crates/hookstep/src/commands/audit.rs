//! `hookstep audit`.

use crate::remote::reply::{text, time};
use crate::remote::{self, Remote, pages};
use crate::{flags::count, output};
use anyhow::Result;
use serde_json::Value;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The most entries to show
    #[arg(long, value_name = "N", default_value = "50", value_parser = count::<1_000_000>)]
    limit: u32,

    #[command(flatten)]
    remote: remote::Args,

    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub(crate) async fn run(Args { limit, remote, json }: Args) -> Result<()> {
    let listing = pages::read(&Remote::spanning(remote)?, "audit", &[], limit as usize).await?;
    if json {
        return output::json(&listing.items);
    }
    let row = |entry: &Value| {
        let cell = |member| text(&entry[member]);
        let (at, target) = (time(&entry["created_at"]), text(&entry["target"]["id"]));
        [at, cell("org_id"), cell("action"), target, cell("changed"), cell("key_id"), cell("actor")]
    };
    output::table(["TIME", "ORG", "ACTION", "TARGET", "CHANGED", "KEY", "ACTOR"], listing.items.iter().map(row))?;
    if listing.has_more { output::line("\nThere are older ones; raise --limit to see them.") } else { Ok(()) }
}

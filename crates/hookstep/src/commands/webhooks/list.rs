//! `hookstep webhooks list`.

use crate::remote::pages;
use crate::remote::reply::{status, text};
use crate::{output, remote::Remote};
use anyhow::Result;
use serde_json::Value;

pub(super) async fn run(remote: &Remote, as_json: bool) -> Result<()> {
    let webhooks = pages::read(remote, "webhooks", &[], usize::MAX).await?.items;
    if as_json {
        return output::json(&webhooks);
    }
    output::table(
        ["ID", "ORG", "STATUS", "PENDING", "UNDELIVERED", "EVENTS", "URL", "DESCRIPTION"],
        webhooks.iter().map(row),
    )
}

fn row(webhook: &Value) -> [String; 8] {
    let cell = |member| text(&webhook[member]);
    [
        cell("id"),
        cell("org_id"),
        status(webhook),
        cell("pending"),
        cell("undelivered"),
        cell("events"),
        cell("url"),
        cell("description"),
    ]
}

//! `hookstep webhooks list`.

use super::pages;
use super::reply::{status, text};
use crate::{output, remote::Remote};
use anyhow::Result;
use serde_json::Value;

pub(super) async fn run(remote: &Remote, as_json: bool) -> Result<()> {
    let webhooks = pages::read(remote, "webhooks", None, usize::MAX).await?.items;
    if as_json {
        return output::json(&webhooks);
    }
    output::table(["ID", "STATUS", "PENDING", "EVENTS", "URL", "DESCRIPTION"], webhooks.iter().map(row))
}

fn row(webhook: &Value) -> [String; 6] {
    let cell = |member| text(&webhook[member]);
    [cell("id"), status(webhook), cell("pending"), cell("events"), cell("url"), cell("description")]
}

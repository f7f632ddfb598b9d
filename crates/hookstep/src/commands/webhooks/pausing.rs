//! `hookstep webhooks pause`, `disable` and `resume`.

use crate::remote::reply::{status, text};
use crate::{output, remote::Remote};
use anyhow::Result;
use hookstep_core::id::WebhookId;
use serde_json::{Value, json};

pub(super) async fn pause(remote: &Remote, id: WebhookId, as_json: bool) -> Result<()> {
    print(&remote.post(&format!("webhooks/{id}/pause"), json!({})).await?, as_json)
}

pub(super) async fn disable(remote: &Remote, id: WebhookId, as_json: bool) -> Result<()> {
    print(&remote.post(&format!("webhooks/{id}/disable"), json!({})).await?, as_json)
}

pub(super) async fn resume(
    remote: &Remote,
    id: WebhookId,
    redeliver_exhausted: Option<bool>,
    as_json: bool,
) -> Result<()> {
    let body = json!({"redeliver_exhausted": redeliver_exhausted});
    print(&remote.post(&format!("webhooks/{id}/resume"), body).await?, as_json)
}

fn print(webhook: &Value, as_json: bool) -> Result<()> {
    if as_json {
        return output::json(webhook);
    }
    let (id, pending) = (text(&webhook["id"]), text(&webhook["pending"]));
    output::line(format_args!("{id} is {}, with {pending} pending.", status(webhook)))?;
    match webhook["undelivered"].as_i64() {
        Some(missed @ 1..) => output::line(format_args!(
            "It has missed {missed} events; `hookstep recoveries start --webhook {id} --since TIME` sends them."
        )),
        _ => Ok(()),
    }
}

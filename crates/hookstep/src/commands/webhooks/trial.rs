//! `hookstep webhooks test`.

use crate::output;
use crate::remote::reply::text;
use crate::remote::{self, Failure, Remote};
use anyhow::{Result, ensure};
use hookstep_core::{event::EventType, id::WebhookId};
use reqwest::Method;
use serde_json::{Value, json};
use std::time::Duration;

/// The server waits for the receiver as long as its `--delivery-timeout` says, which is unknown here.
const TIMEOUT: Duration = Duration::from_mins(10);

pub(super) async fn run(remote: &Remote, id: WebhookId, r#type: Option<EventType>, as_json: bool) -> Result<()> {
    let body = r#type.map_or_else(|| json!({}), |r#type| json!({"type": r#type}));
    let request = remote.request(Method::POST, &format!("webhooks/{id}/test"), body.to_string()).timeout(TIMEOUT);
    let result: Value = remote::read(request.send().await.map_err(Failure::from)?).await?;
    let printed = if as_json { output::json(&result) } else { output::line(summary(&result).trim_end()) };
    // The verdict comes first, since a closed pipe alone counts as success.
    ensure!(result["success"] == true, "the receiver failed the test");
    printed
}

fn summary(result: &Value) -> String {
    let [status, duration_ms, body, note, error] =
        ["status_code", "duration_ms", "response_body", "note", "error"].map(|member| text(&result[member]));
    if status.is_empty() && error.is_empty() {
        note
    } else if status.is_empty() {
        format!("No answer after {duration_ms} ms: {error}")
    } else {
        let verdict = format!("The receiver answered {status} in {duration_ms} ms. {note}");
        format!("{}\n{body}", verdict.trim_end())
    }
}

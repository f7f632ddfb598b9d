//! Finding an event, explaining it and resending what was missed, and who may do so.

mod audit;
mod finding;
mod model;
mod notices;
mod portal;
mod recovery;
mod verdicts;

use serde_json::{Value, json};

use crate::harness::{Api, Json, Receiver, Server, Setup, Webhook, eventually};

/// No number of failures pauses a webhook here.
async fn server() -> Server {
    Setup::new().flag("--pause-after", 1_000_000).start().await
}

/// One attempt each.
async fn impatient(api: &Api, receiver: &Receiver) -> Webhook {
    api.register_with(json!({"url": receiver.url(), "events": ["*"], "retry_schedule": []})).await
}

async fn outcomes(api: &Api, event: &Value) -> Vec<Value> {
    api.list(&format!("/v1/webhook-events/{}/outcomes?limit=3", event["id"].text())).await
}

/// Runs a recovery, by default of all time, to its end.
async fn recover(api: &Api, mut orders: Value) -> Value {
    orders.as_object_mut().unwrap().entry("created_since").or_insert("2020-01-01".into());
    ended(api, &api.post("/v1/recoveries", orders).await.expect(202)).await
}

async fn ended(api: &Api, recovery: &Value) -> Value {
    let path = format!("/v1/recoveries/{}", recovery["id"].text());
    eventually("the recovery to end", async || {
        Some(api.get(&path).await.expect(200)).filter(|it| it["status"] != "running")
    })
    .await
}

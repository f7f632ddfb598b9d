//! `serve --svix-api` and `import svix`. The SDKs' own calls are in `e2e/svix_api`.

mod api;
mod importing;
mod lists;

use serde_json::{Value, json};

use crate::harness::{Api, Json, Server, Setup};

const APP: &str = "/api/v1/app/acme";

/// With the application `acme`.
async fn start(setup: Setup) -> Server {
    let server = setup.switch("--svix-api").start().await;
    server.api().post("/api/v1/app", json!({"name": "Acme", "uid": "acme"})).await.expect(201);
    server
}

/// Returns its path.
async fn add_endpoint(api: &Api, members: Value) -> String {
    format!("{APP}/endpoint/{}", api.post(&format!("{APP}/endpoint"), members).await.expect(201)["id"].text())
}

async fn send(api: &Api, event_type: &str) -> Value {
    api.post(&format!("{APP}/msg"), json!({"eventType": event_type, "payload": {"n": 1}})).await.expect(202)["id"]
        .clone()
}

async fn webhooks(api: &Api) -> Vec<Value> {
    api.with_header("x-org-slug", "acme").list("/v1/webhooks").await
}

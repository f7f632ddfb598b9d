//! `hookstep events`, `recoveries` and `audit`, and what `hookstep webhooks` mends.

use serde_json::json;

use super::{run, run_for_json};
use crate::harness::{Json, Receiver, Server};

#[tokio::test]
async fn an_invoice_is_found_explained_and_resent_without_knowing_whose_it_is() {
    let (server, receiver) = (Server::start().await, Receiver::start().await);
    let acme = server.api().create_org("acme").await;
    let webhook = acme.register_with(json!({"url": receiver.url(), "events": ["*"], "retry_schedule": []})).await;
    receiver.script([500]);
    let event = acme.publish_with(json!({"type": "invoice.paid", "object": {"type": "invoice", "id": 123}})).await;
    webhook.until("undelivered", 1).await;
    let said =
        async |line: &str| run(&server, &Vec::from_iter(line.split(' ').chain(["--org", "*"]))).await.ok().to_owned();

    assert!(said("events find --object-id 123").await.contains(event["id"].text()));
    assert!(said(&format!("events explain {}", event["id"].text())).await.contains("HTTP 500"));
    assert!(said("recoveries start --since 1h --dry-run").await.ends_with("\n1 undelivered in all.\n"));
    assert!(said("recoveries start --since 1h").await.contains("is done: 1 queued"));
    receiver.wait_for(2).await;
    assert!(said("audit").await.contains("recovery.started"));
    run(&server, &["publish", "a", "--org", "*"]).await.failed(2, "name one");
}

#[tokio::test]
async fn a_webhook_is_edited_mended_and_deleted() {
    let (server, receiver) = (Server::start().await, Receiver::start().await);
    let webhook = server.api().register_with(json!({"url": receiver.url(), "events": ["*"], "rate_limit": 5})).await;
    webhook.pause().await;
    server.api().publish_batch(&["a", "a", "b"]).await;
    let on =
        async |verb, more: &[&str]| run_for_json(&server, &[&["webhooks", verb, &webhook.id], more].concat()).await;

    let edited = on("edit", &["--events", "a", "--clear", "rate-limit", "--filter", r#"{"/type":["a"]}"#]).await;
    assert_eq!(
        [&edited["events"], &edited["rate_limit"], &edited["url"]],
        [&json!(["a"]), &json!(null), &json!(receiver.url())]
    );
    assert!(on("rotate", &["--overlap-hours", "0"]).await["secret"].text().starts_with("whsec_"));
    let last = webhook.deliveries().await[0]["id"].to_string();
    assert_eq!(on("skip", &[&last]).await["status"], "skipped");
    assert_eq!(on("skip", &["--through", "2"]).await["skipped"], 2);
    assert_eq!(on("replay", &["--since", "1h", "--dry-run"]).await["events"], 2);
    assert_eq!(on("replay", &["--since", "1h"]).await["pending"], 2);
    on("redeliver", &[&last]).await;
    assert_eq!(receiver.request(1).await.json()["type"], "b");
    run(&server, &["webhooks", "edit", &webhook.id]).await.failed(2, "what is to change");
    on("delete", &[]).await;
    server.api().get(&webhook.path()).await.problem(404, "not_found");
}

#[tokio::test]
async fn a_webhook_is_disabled_and_an_event_erased_in_part_and_then_whole() {
    let server = Server::start().await;
    let (webhook, event) = (server.api().register("http://127.0.0.1:9/").await, server.api().publish("a").await);
    let id = event["id"].text();

    assert!(run(&server, &["webhooks", "disable", &webhook.id]).await.ok().contains("disabled (manual)"));
    run(&server, &["events", "erase", id, "--only-data"]).await.ok();
    assert_eq!(server.api().feed().await[0]["data_erased"], true);
    run(&server, &["events", "erase", id]).await.ok();
    assert!(server.api().feed().await.is_empty());
}

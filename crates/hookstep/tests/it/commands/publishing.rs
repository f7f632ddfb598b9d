//! `hookstep publish` with one event.

use serde_json::json;

use super::{run, run_for_json};
use crate::harness::{Json, Server};

#[tokio::test]
async fn an_event_keeps_its_data_byte_for_byte_and_its_key_stores_it_once() {
    let server = Server::start().await;
    let data = r#"{"z": 1.50, "a":12345678901234567890123}"#;
    let arguments = ["publish", "invoice.paid", "--data", data, "--object", "invoice:eu:7", "--idempotency-key", "k"];

    let receipt = run_for_json(&server, &arguments).await;
    assert_eq!(receipt["object"], json!({"type": "invoice", "id": "eu:7"}));
    assert_eq!(run(&server, &arguments).await.ok().trim(), receipt["id"].text());
    assert_eq!(server.api().feed().await.len(), 1);
    assert!(server.api().get("/v1/webhook-events").await.text().contains(data));
}

#[tokio::test]
async fn the_event_goes_to_the_organisation_named() {
    let server = Server::start().await;
    let acme = server.api().create_org("acme").await;
    run(&server, &["publish", "a"]).await.failed(1, "X-Org-Id");
    run(&server, &["publish", "a", "--org", "acme"]).await.ok();
    assert_eq!(acme.feed().await[0]["data"], json!({}));
}

#[tokio::test]
async fn wrong_flags_publish_nothing() {
    let server = Server::start().await;
    run(&server, &["publish", "a", "--data", "{total:42}"]).await.failed(2, "write JSON");
    run(&server, &["publish", "a", "--object", "7"]).await.failed(2, "invoice:7");
    run(&server, &["publish", "a", "--file", "-"]).await.failed(2, "cannot be used with");
    run(&server, &["publish", "--idempotency-key", "k", "--file", "-"]).await.failed(2, "cannot be used with");
    run(&server, &["publish", "--data", "1"]).await.failed(2, "<TYPE>");
    let refused = run(&server, &["publish", "a", "--key", "a-wrong-key"]).await;
    assert!(!refused.failed(1, "401").stderr.contains("a-wrong-key"));
    assert!(server.api().feed().await.is_empty());
}

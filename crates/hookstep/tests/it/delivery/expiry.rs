//! How long a delivery may wait, and how long its event and its log are kept.

use serde_json::json;

use super::scene::{Scene, assert_has, patient};
use crate::harness::{Json, eventually};

#[tokio::test]
async fn a_delivery_that_waits_too_long_expires_and_leaves_a_gap() {
    let mut scene = Scene::with(patient().flag("--max-pending-age", "500ms")).await;
    scene.webhook.pause().await;

    scene.publish(2).await;

    assert_has(&scene.webhook.until_delivery(2, "expired").await, json!({"next_attempt_at": null, "attempts": []}));
    assert_eq!(scene.delivery(1).await["status"], "expired");
    assert_has(&scene.webhook.get().await, json!({"pending": 0, "oldest_pending_at": null}));

    scene.server.restart_with(|setup| setup.flag("--max-pending-age", "90d")).await;
    scene.webhook.resume().await;
    scene.attempt_answered(200).await;
    assert_eq!(scene.sequences(), [3]);
}

#[tokio::test]
async fn a_head_that_expires_between_retries_frees_the_line() {
    let scene = Scene::with(patient().flag("--max-pending-age", "2s")).await;
    scene.receiver.script([500]);
    scene.publish(1).await;

    scene.webhook.until_delivery(1, "expired").await;
    scene.publish(1).await;

    scene.webhook.until_delivery(2, "succeeded").await;
}

#[tokio::test]
async fn an_event_that_a_webhook_waits_for_outlives_retention_and_a_finished_log_does_not() {
    let mut scene = Scene::with(patient().flag("--retention", "1s")).await;
    let (prompt_receiver, prompt) = scene.subscribe(&["deck.*"]).await;
    scene.webhook.pause().await;
    let held = scene.api.publish_with(json!({"type": "card.verified", "data": {"kept": true}})).await;
    let passing = scene.api.publish("deck.shuffled").await;
    prompt_receiver.wait_for(1).await;

    eventually("the finished delivery's log to go", async || prompt.deliveries().await.is_empty().then_some(())).await;
    scene.api.get(&format!("/v1/webhook-events/{}", passing["id"].text())).await.problem(404, "not_found");
    scene.server.restart().await;

    assert_has(&scene.delivery(1).await, json!({"status": "pending", "event_id": held["id"]}));
    scene.webhook.resume().await;
    assert_has(&scene.receiver.request(1).await.json(), json!({"id": held["id"], "data": {"kept": true}}));
    scene.webhook.until_delivery(1, "succeeded").await;
    scene.api.get(&format!("/v1/webhook-events/{}", held["id"].text())).await.expect(200);
}

#[tokio::test]
async fn numbers_are_not_used_again_once_the_whole_log_has_gone() {
    let mut scene = Scene::with(patient().flag("--retention", "1s")).await;
    scene.publish(1).await;
    let first = scene.receiver.request(1).await;
    eventually("the log to go", async || scene.webhook.deliveries().await.is_empty().then_some(())).await;

    scene.server.restart().await;
    scene.publish(1).await;

    let second = scene.receiver.request(2).await;
    assert_eq!(second.sequence(), 2);
    assert_ne!(second.header("x-kb-delivery"), first.header("x-kb-delivery"));
}

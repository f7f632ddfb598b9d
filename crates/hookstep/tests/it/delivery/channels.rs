//! A webhook with channels gets only the events that share one.

use serde_json::json;

use super::scene::Scene;
use crate::harness::{Json, each};

#[tokio::test]
async fn channels_decide_deliveries_the_feed_replays_and_verdicts_as_they_were_at_the_time() {
    let mut scene = Scene::start().await;
    let (everything, _) = scene.subscribe(&["*"]).await;
    scene.set(json!({"channels": ["hr", "it"]})).await;

    let channels = [json!(["sales"]), json!(null), json!(["sales", "it"])];
    let events = scene.api.publish_all(channels.map(|channels| json!({"type": "card.a", "channels": channels}))).await;
    everything.wait_for(3).await;
    scene.webhook.until_delivery(1, "succeeded").await;
    scene.server.restart().await;

    let feed = scene.api.list(&format!("/v1/webhook-events?webhook_id={}", scene.webhook.id)).await;
    assert_eq!(each(&feed, "channels"), [json!(["it", "sales"])]);
    assert_eq!(each(&scene.webhook.deliveries().await, "event_id"), [events[2]["id"].clone()]);
    let replay = scene.webhook.post("replay", json!({"created_since": "2020-01-01", "dry_run": true})).await;
    assert_eq!(replay.expect(200)["events"], 1);

    scene.set(json!({"channels": null})).await;
    let outcomes = scene.api.list(&format!("/v1/webhook-events/{}/outcomes", events[0]["id"].text())).await;
    assert_eq!(each(&outcomes, "verdict")[0], "filtered");
}

#[tokio::test]
async fn an_events_key_is_not_repeated_with_other_channels() {
    let scene = Scene::start().await;
    let event = |channels| json!({"type": "a", "idempotency_key": "k".repeat(256), "channels": channels});

    let first = scene.api.publish_with(event(json!(["a", "b"]))).await;

    assert_eq!(scene.api.publish_with(event(json!(["b", "a"]))).await, first);
    scene.api.post("/v1/events", event(json!(["c"]))).await.problem(422, "idempotency_mismatch");
    scene.api.post("/v1/events", event(json!(vec!["c"; 11]))).await.problem(422, "invalid_value");
}

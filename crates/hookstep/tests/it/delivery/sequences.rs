//! The `sequence` of a replayed event, which must not make it look newer than it is.

use serde_json::{Value, json};

use super::scene::Scene;
use crate::harness::{Clock, Setup, each, eventually};

async fn replay_since(scene: &Scene, event: &Value) {
    scene.webhook.post("replay", json!({"created_since": event["created_at"]})).await.expect(202);
    scene.webhook.until("replay", Value::Null).await;
}

#[tokio::test]
async fn an_event_that_the_webhook_never_had_gets_that_of_the_last_delivery_before_it() {
    let scene = Scene::start().await;
    let events = scene.api.publish_batch(&["deck.cut", "card.one", "card.two", "deck.cut", "card.three"]).await;
    scene.set(json!({"events": ["*"]})).await;

    replay_since(&scene, &events[0]).await;

    let bodies = Vec::from_iter(scene.receiver.wait_for(8).await[3..].iter().map(|request| request.json()));
    assert_eq!(each(&bodies, "id"), each(&events, "id"));
    assert_eq!(each(&bodies, "sequence"), [0, 1, 2, 2, 3]);
    assert_eq!(each(&bodies, "test"), [false; 5]);
    assert_eq!(scene.sequences()[3..], [0, 1, 2, 2, 3]);
}

#[tokio::test]
async fn earlier_replays_lend_no_sequence_and_a_long_line_is_read_in_steps() {
    let scene = Scene::start().await;
    scene.webhook.pause().await;
    let first = scene.publish(1000).await.remove(0);
    scene.publish(1000).await;
    scene.publish(100).await;
    replay_since(&scene, &first).await;
    let lacked = scene.api.publish("deck.cut").await;
    scene.set(json!({"events": ["deck.*"]})).await;

    for (since, position) in [(&lacked, 4201), (&first, 4202)] {
        replay_since(&scene, since).await;

        let log = scene.api.get(&format!("{}/deliveries?limit=1", scene.webhook.path())).await.expect(200);
        super::assert_has(&log["data"][0], json!({"event_id": lacked["id"], "position": position, "sequence": 2100}));
    }
}

#[tokio::test]
async fn a_delivery_that_retention_has_deleted_still_lends_its_sequence() {
    let clock = Clock::new();
    let mut scene = Scene::with(Setup::new().on_clock(&clock).flag("--retention", "1h")).await;
    scene.publish(2).await;
    scene.webhook.until("pending", 0).await;
    clock.shift(2 * Clock::HOUR);
    scene.server.restart().await;
    eventually("the log to be purged", async || scene.webhook.deliveries().await.is_empty().then_some(())).await;
    let lacked = scene.api.publish("deck.cut").await;
    scene.set(json!({"events": ["*"]})).await;

    replay_since(&scene, &lacked).await;

    assert_eq!(scene.receiver.request(3).await.sequence(), 2);
}

#[tokio::test]
async fn skipping_a_backlog_goes_by_position() {
    let scene = Scene::start().await;
    scene.webhook.pause().await;
    let events = scene.publish(2).await;
    replay_since(&scene, &events[0]).await;

    assert_eq!(scene.webhook.post("skip", json!({"through_sequence": 3})).await.expect(200)["skipped"], 3);
    scene.webhook.resume().await;

    scene.webhook.until("pending", 0).await;
    assert_eq!(scene.sequences(), [2]);
}

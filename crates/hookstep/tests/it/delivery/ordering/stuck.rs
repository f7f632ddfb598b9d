//! One bad event holds up its object, and what an admin or retention then does.

use serde_json::{Value, json};

use crate::delivery::scene::{Scene, assert_has, hasty, patient};
use crate::harness::{Json, Received, Setup, each, eventually};

fn object_of(request: &Received) -> String {
    request.json()["object"]["id"].text().to_owned()
}

/// Deliveries 1, 3 and 5 are about `bad`, whose receiver rejects the first. The other two have arrived.
async fn stuck(setup: Setup) -> (Scene, Vec<Value>) {
    let scene = Scene::with(setup).await;
    scene.set(json!({"ordering": "object", "max_in_flight": 4})).await;
    scene.receiver.answer_with(|request| if request.sequence() == 1 { 422.into() } else { 200.into() });
    let events = scene.publish_about(["bad", "good", "bad", "good", "bad"]).await;
    scene.webhook.until_attempts(1, 1).await;
    scene.webhook.until_delivery(4, "succeeded").await;
    (scene, events)
}

fn sent_about(scene: &Scene, object: &str) -> Vec<u64> {
    scene.receiver.requests().iter().filter(|it| object_of(it) == object).map(Received::sequence).collect()
}

#[tokio::test]
async fn its_object_stays_held_through_a_kill_and_the_rest_flows() {
    let (mut scene, events) = stuck(patient()).await;
    scene.server.restart().await;
    scene.publish_about(["bad", "good"]).await;
    scene.webhook.until_delivery(7, "succeeded").await;

    assert_eq!(sent_about(&scene, "bad"), [1]);
    assert_has(&scene.webhook.get().await, json!({"pending": 4, "oldest_pending_at": events[0]["created_at"]}));
    let pending = scene.api.list(&format!("{}/deliveries?status=pending&limit=3", scene.webhook.path())).await;
    assert_eq!(each(&pending, "sequence"), [6, 5, 3, 1]);
    assert_eq!(Vec::from_iter(pending.iter().map(|it| it["next_attempt_at"].is_null())), [true, true, true, false]);
    let metrics = scene.api.get("/metrics").await;
    assert!(metrics.text().lines().any(|line| line.starts_with("hookstep_pending_deliveries") && line.ends_with(" 4")));
}

#[tokio::test]
async fn skipping_or_erasing_it_frees_its_object_in_order() {
    for way in ["skip", "skip through", "erase"] {
        let (scene, events) = stuck(patient()).await;
        match way {
            "skip" => _ = scene.skip(1).await.expect(200),
            "skip through" => _ = scene.webhook.post("skip", json!({"through_sequence": 1})).await.expect(200),
            _ => _ = scene.api.post("/v1/events/erase", json!({"event_id": events[0]["id"]})).await.expect(200),
        }
        scene.webhook.until("pending", 0).await;
        assert_eq!(sent_about(&scene, "bad"), [1, 3, 5], "{way}");
    }
}

#[tokio::test]
async fn its_exhaustion_frees_its_object_and_raises_nothing_else() {
    let (scene, _) = stuck(hasty(4)).await;
    scene.webhook.until("pending", 0).await;

    assert_eq!(sent_about(&scene, "bad"), [1, 1, 1, 1, 3, 5]);
    assert_eq!(each(&scene.own_events().await, "type"), ["webhook.delivery_exhausted"]);
}

#[tokio::test]
async fn it_expires_like_any_other() {
    let (scene, _) = stuck(patient().flag("--max-pending-age", "4s")).await;
    scene.webhook.until_delivery(5, "expired").await;

    scene.publish_about(["bad"]).await;
    scene.webhook.until_delivery(6, "succeeded").await;
}

#[tokio::test]
async fn only_the_first_about_an_object_may_be_redelivered() {
    let (scene, _) = stuck(patient()).await;
    scene.redeliver(3).await.problem(409, "conflict");

    scene.receiver.always(200);
    scene.redeliver(1).await.expect(202);
    scene.webhook.until("pending", 0).await;
    assert_eq!(sent_about(&scene, "bad"), [1, 1, 3, 5]);
}

#[tokio::test]
async fn a_revived_delivery_goes_before_the_others_about_its_object() {
    let scene = Scene::start().await;
    scene.set(json!({"ordering": "object", "retry_schedule": []})).await;
    scene.attempt_about("a", 500).await;
    scene.set(json!({"retry_schedule": ["1h"]})).await;
    scene.attempt_about("a", 500).await;

    scene.webhook.resume().await;
    scene.webhook.until("pending", 0).await;
    assert_eq!(scene.sequences(), [1, 2, 1, 2]);
}

#[tokio::test]
async fn a_plain_resume_revives_none_that_a_later_one_has_overtaken() {
    let scene = Scene::start().await;
    scene.set(json!({"ordering": "object", "retry_schedule": ["1h"]})).await;
    scene.attempt_about("a", 500).await;
    scene.set(json!({"retry_schedule": []})).await;
    scene.attempt_about("b", 500).await;
    scene.attempt_about("b", 200).await;
    scene.receiver.script([500]);
    scene.webhook.resume().await;
    scene.webhook.until_delivery(1, "exhausted").await;

    scene.webhook.resume().await;
    scene.settle().await;
    assert_eq!(sent_about(&scene, "b"), [2, 3]);
}

#[tokio::test]
async fn the_ordering_may_change_under_a_backlog() {
    // Each change of ordering costs the bad event an attempt.
    let (scene, _) = stuck(Setup::new().flag("--retry-schedule", "1h,1h,1h")).await;
    for _ in 0..25 {
        scene.publish_about(["bad"; 100]).await;
    }
    scene.publish_about(["good"]).await;
    scene.webhook.until("pending", 2503).await;
    let before = scene.receiver.count();

    scene.set(json!({"ordering": "strict", "max_in_flight": 1})).await;
    assert_eq!(scene.receiver.request(before + 1).await.sequence(), 1);
    scene.publish_about(["good"]).await;
    scene.settle().await;
    assert_eq!(scene.receiver.count(), before + 1);

    scene.set(json!({"ordering": "none", "max_in_flight": 16})).await;
    scene.webhook.until("pending", 1).await;
    assert_eq!(scene.receiver.count(), before + 2 + 2503);
}

#[tokio::test]
async fn a_deleted_webhook_leaves_no_rows_for_what_it_held() {
    let (scene, _) = stuck(patient().flag("--retention", "10s")).await;
    let rows =
        || scene.server.setup().number("SELECT (SELECT count(*) FROM parked) + (SELECT count(*) FROM abandoned_lots)");
    assert!(rows() > 0);

    scene.api.delete(&scene.webhook.path()).await.expect(204);
    eventually("the rows to go", async || (rows() == 0).then_some(())).await;
}

impl Scene {
    async fn attempt_about(&self, object: &str, status: u16) {
        let sequence = self.webhook.deliveries().await.len() as u64 + 1;
        self.receiver.script([status]);
        self.publish_about([object]).await;
        self.webhook.until_attempts(sequence, 1).await;
    }
}

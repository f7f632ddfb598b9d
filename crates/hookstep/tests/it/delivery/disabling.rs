//! A receiver that answers 410 is gone, and an admin can disable a webhook by hand.

use serde_json::json;

use super::scene::{HOUR, Scene, assert_has, assert_waits, attempts, hasty, jittered};
use crate::harness::{Received, each};

#[tokio::test]
async fn a_disabled_webhook_keeps_what_was_pending_and_collects_nothing_new() {
    let scene = Scene::start().await;
    scene.receiver.script([410]);
    let kept = scene.publish(2).await;

    scene.webhook.until("status", "disabled").await;
    scene.publish(1).await;
    scene.settle().await;

    assert_has(&scene.webhook.get().await, json!({"status_reason": "gone", "pending": 2, "consecutive_failures": 0}));
    assert_has(&scene.delivery(1).await, json!({"status": "pending", "next_attempt_at": null}));
    assert_eq!(scene.sequences(), [1]);

    assert_has(&scene.webhook.resume().await, json!({"status": "active", "status_reason": null}));
    let later = scene.publish(1).await;
    let bodies: Vec<_> = scene.receiver.wait_for(4).await.iter().map(Received::json).collect();
    assert_eq!(each(&bodies[1..], "id"), each(&[kept, later].concat(), "id"));
    assert_eq!(scene.sequences(), [1, 1, 2, 3]);
}

#[tokio::test]
async fn a_410_uses_up_no_retry() {
    let scene = Scene::start().await;
    scene.attempt_answered(410).await;

    scene.receiver.script([500]);
    scene.webhook.resume().await;

    assert_waits(&scene.webhook.until_attempts(1, 2).await, jittered(HOUR));
}

#[tokio::test]
async fn a_410_at_the_last_attempt_does_not_exhaust() {
    let scene = Scene::with(hasty(2)).await;
    scene.receiver.script([500, 410]);
    scene.publish(1).await;

    assert_eq!(scene.webhook.until("status", "disabled").await["consecutive_failures"], 1);

    scene.webhook.resume().await;
    assert_eq!(attempts(&scene.webhook.until_delivery(1, "succeeded").await, "status_code"), [500, 410, 200]);
}

#[tokio::test]
async fn a_disabled_webhook_cannot_be_paused_and_stays_disabled_across_a_restart() {
    let mut scene = Scene::start().await;
    scene.attempt_answered(410).await;

    scene.webhook.post("pause", json!({})).await.problem(409, "conflict");
    scene.server.restart().await;
    scene.publish(1).await;
    scene.settle().await;

    assert_has(&scene.webhook.get().await, json!({"status": "disabled", "pending": 1}));
    assert_eq!(scene.sequences(), [1]);
}

#[tokio::test]
async fn one_that_is_disabled_by_hand_keeps_its_line_and_counts_nothing_as_undelivered() {
    let mut scene = Scene::start().await;
    scene.webhook.pause().await;
    let kept = scene.publish(1).await;

    scene.webhook.post("disable", json!({})).await.expect(200);
    scene.publish(2).await;
    scene.server.restart().await;
    scene.publish(1).await;

    let expected = json!({"status": "disabled", "status_reason": "manual", "pending": 1, "undelivered": 0});
    assert_has(&scene.webhook.get().await, expected);
    assert_eq!(each(&scene.server.api().list("/v1/webhooks?status=disabled").await, "id"), [scene.webhook.id.as_str()]);

    scene.webhook.resume().await;
    let later = scene.publish(1).await;
    let bodies: Vec<_> = scene.receiver.wait_for(2).await.iter().map(Received::json).collect();
    assert_eq!(each(&bodies, "id"), each(&[kept, later].concat(), "id"));
}

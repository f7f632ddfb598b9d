//! One extra attempt, on request.

use serde_json::json;

use super::scene::{HOUR, Scene, assert_has, assert_signed, assert_waits, attempts, hasty, jittered};

#[tokio::test]
async fn a_redelivery_is_the_same_delivery_with_the_next_attempt_number() {
    let scene = Scene::start().await;
    let delivery = scene.attempt_answered(200).await;

    assert_has(&scene.redeliver(1).await.expect(202), json!({"id": delivery["id"], "sequence": 1}));

    let (first, again) = (scene.receiver.request(1).await, scene.receiver.request(2).await);
    for name in ["webhook-id", "x-kb-delivery", "x-kb-sequence"] {
        assert_eq!(again.header(name), first.header(name), "{name}");
    }
    assert_eq!((again.attempt(), again.text()), (2, first.text()));
    assert_signed(&again, &[&scene.webhook.secret]);
}

#[tokio::test]
async fn two_redeliveries_are_two_attempts_after_the_one_in_flight_and_ahead_of_what_waits() {
    let scene = Scene::start().await;
    scene.attempt_answered(200).await;
    let release = scene.hold_next(200);
    scene.publish(2).await;
    scene.receiver.wait_for(2).await;

    scene.redeliver(1).await.expect(202);
    scene.redeliver(1).await.expect(202);
    scene.settle().await;
    assert_eq!(scene.sequences(), [1, 2]);
    release();

    scene.webhook.until("pending", 0).await;
    let seen: Vec<_> =
        scene.receiver.requests().iter().map(|request| (request.sequence(), request.attempt())).collect();
    assert_eq!(seen, [(1, 1), (2, 1), (1, 2), (1, 3), (3, 1)]);
}

#[tokio::test]
async fn a_redelivery_passes_a_waiting_head_and_leaves_its_time_alone() {
    let scene = Scene::start().await;
    scene.attempt_answered(200).await;
    let head = scene.attempt_answered(500).await;

    scene.redeliver(1).await.expect(202);

    scene.webhook.until_attempts(1, 2).await;
    scene.settle().await;
    assert_eq!(scene.delivery(2).await, head);
}

#[tokio::test]
async fn a_successful_redelivery_of_the_head_moves_the_line_on() {
    let scene = Scene::start().await;
    scene.attempt_answered(500).await;
    scene.publish(1).await;

    scene.redeliver(1).await.expect(202);

    scene.webhook.until("pending", 0).await;
    assert_eq!(scene.sequences(), [1, 1, 2]);
    assert_eq!(scene.delivery(1).await["status"], "succeeded");
}

#[tokio::test]
async fn success_mends_an_exhausted_or_skipped_delivery() {
    let scene = Scene::with(hasty(2)).await;
    scene.receiver.script([500, 500]);
    scene.publish(1).await;
    scene.webhook.until_delivery(1, "exhausted").await;
    scene.webhook.pause().await;
    scene.publish(1).await;
    scene.skip(2).await.expect(200);

    for sequence in [1, 2] {
        scene.redeliver(sequence).await.expect(202);
        scene.webhook.until_delivery(sequence, "succeeded").await;
    }

    assert_eq!(scene.webhook.get().await["pending"], 0);
}

#[tokio::test]
async fn success_while_paused_resets_the_count_but_does_not_resume() {
    let scene = Scene::with(hasty(9).flag("--pause-after", 2)).await;
    scene.receiver.script([500, 500]);
    scene.publish(2).await;
    scene.webhook.until("status", "paused").await;

    scene.redeliver(1).await.expect(202);

    scene.webhook.until_delivery(1, "succeeded").await;
    scene.settle().await;
    assert_has(&scene.webhook.get().await, json!({"status": "paused", "consecutive_failures": 0, "pending": 1}));
    assert_eq!(scene.sequences(), [1, 1, 1]);
}

#[tokio::test]
async fn failure_is_logged_and_changes_neither_the_schedule_nor_the_count() {
    let scene = Scene::start().await;
    scene.attempt_answered(200).await;
    let head = scene.attempt_answered(500).await;
    scene.receiver.always(502);

    scene.redeliver(1).await.expect(202);
    scene.redeliver(2).await.expect(202);

    let (finished, waiting) = (scene.webhook.until_attempts(1, 2).await, scene.webhook.until_attempts(2, 2).await);
    assert_has(&finished, json!({"status": "succeeded", "next_attempt_at": null}));
    assert_has(&waiting, json!({"status": "pending", "next_attempt_at": head["next_attempt_at"]}));
    assert_eq!(attempts(&waiting, "status_code"), [500, 502]);
    assert_eq!(scene.webhook.get().await["consecutive_failures"], 1);

    scene.webhook.resume().await;
    assert_waits(&scene.webhook.until_attempts(2, 3).await, jittered(5 * HOUR));
}

#[tokio::test]
async fn a_410_to_a_redelivery_disables_the_webhook_and_then_none_is_accepted() {
    let scene = Scene::start().await;
    scene.attempt_answered(200).await;
    scene.receiver.script([410]);

    scene.redeliver(1).await.expect(202);

    assert_eq!(scene.webhook.until("status", "disabled").await["pending"], 0);
    assert_eq!(scene.delivery(1).await["status"], "succeeded");
    scene.redeliver(1).await.problem(409, "conflict");
}

#[tokio::test]
async fn a_pending_delivery_behind_the_head_cannot_be_redelivered() {
    let scene = Scene::start().await;
    scene.attempt_answered(500).await;
    scene.publish(1).await;

    scene.redeliver(2).await.problem(409, "conflict");

    scene.settle().await;
    assert_eq!(scene.sequences(), [1]);
}

#[tokio::test]
async fn an_accepted_redelivery_survives_a_crash() {
    let mut scene = Scene::start().await;
    scene.attempt_answered(200).await;
    let _never_released = scene.hold_next(200);
    scene.publish(1).await;
    scene.receiver.wait_for(2).await;

    scene.redeliver(1).await.expect(202);
    scene.server.restart().await;

    scene.webhook.until("pending", 0).await;
    assert_eq!(scene.sequences(), [1, 2, 1, 2]);
}

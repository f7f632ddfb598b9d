//! Pausing, by hand or after failures, and resuming.

use serde_json::{Value, json};

use super::scene::{Scene, assert_has, attempts, hasty};
use crate::harness::each;

#[tokio::test]
async fn ten_failures_in_a_row_across_deliveries_pause_the_webhook_until_it_is_resumed() {
    let scene = Scene::with(hasty(9)).await;
    scene.receiver.script([500; 10]);
    scene.publish(2).await;

    let paused = scene.webhook.until("status", "paused").await;
    assert_has(&paused, json!({"status_reason": "failures", "consecutive_failures": 10, "pending": 1}));
    scene.publish(1).await;
    scene.settle().await;
    assert_eq!(scene.sequences(), [1, 1, 1, 1, 1, 1, 1, 1, 1, 2]);

    let resumed = scene.webhook.resume().await;
    assert_has(&resumed, json!({"status": "active", "status_reason": null, "consecutive_failures": 0}));
    scene.webhook.until("pending", 0).await;
    assert_eq!(scene.sequences()[10..], [1, 2, 3]);
}

#[tokio::test]
async fn a_resume_tries_once_more_only_what_was_exhausted_since_the_last_success() {
    let mut scene = Scene::with(hasty(2).flag("--pause-after", 5)).await;
    scene.receiver.script([500, 500, 200, 500, 500, 500, 500, 500]);
    scene.publish(5).await;
    scene.webhook.until("status", "paused").await;
    scene.server.restart().await;

    scene.receiver.script([500]);
    assert_eq!(scene.webhook.resume().await["pending"], 3);

    scene.webhook.until("pending", 0).await;
    assert_eq!(scene.sequences()[8..], [3, 4, 5]);
    assert_eq!(scene.webhook.resume().await["pending"], 0, "a later success has overtaken the third");
}

#[tokio::test]
async fn a_resume_can_leave_what_was_exhausted() {
    let scene = Scene::with(hasty(2).flag("--pause-after", 3)).await;
    scene.receiver.script([500; 3]);
    scene.publish(2).await;
    scene.webhook.until("status", "paused").await;

    scene.webhook.post("resume", json!({"redeliver_exhausted": false})).await.expect(200);

    scene.webhook.until("pending", 0).await;
    assert_eq!(scene.webhook.resume().await["pending"], 0);
    assert_eq!(scene.sequences(), [1, 1, 2, 2]);
}

#[tokio::test]
async fn many_exhausted_deliveries_are_revived_in_several_commits_and_go_oldest_first() {
    let mut scene = Scene::start().await;
    scene.webhook.pause().await;
    for _ in 0..5 {
        scene.publish(1000).await;
    }
    scene.server.kill().await;
    scene
        .server
        .setup()
        .execute("UPDATE deliveries SET status = 2; UPDATE lines SET pending = 0, head = 5001, version = 0");
    scene.server.restart().await;
    let _release = scene.hold_next(200);

    let resumed = scene.webhook.post("resume", json!({"redeliver_exhausted": true})).await.expect(200);

    assert_eq!((resumed["pending"].as_i64(), scene.receiver.request(1).await.sequence()), (Some(5000), 1));
    assert_eq!(scene.server.setup().number("SELECT version FROM lines"), 3);
}

#[tokio::test]
async fn a_success_resets_the_count() {
    let scene = Scene::with(hasty(9).flag("--pause-after", 3)).await;
    scene.receiver.script([500, 500, 200, 500, 500, 200, 500, 500, 500]);

    scene.publish(3).await;

    assert_eq!(scene.webhook.until("status", "paused").await["consecutive_failures"], 3);
    assert_eq!(scene.sequences(), [1, 1, 1, 2, 2, 2, 3, 3, 3]);
}

#[tokio::test]
async fn a_webhook_paused_by_hand_collects_deliveries_across_a_restart_and_sends_them_on_resume() {
    let mut scene = Scene::start().await;
    assert_has(&scene.webhook.pause().await, json!({"status": "paused", "status_reason": "manual"}));

    let events = scene.publish(3).await;
    scene.server.restart().await;
    scene.settle().await;

    assert_has(&scene.webhook.get().await, json!({"pending": 3, "oldest_pending_at": events[0]["created_at"]}));
    assert_eq!(scene.receiver.connections(), 0);
    scene.webhook.resume().await;
    assert_eq!(scene.webhook.until("pending", 0).await["oldest_pending_at"], Value::Null);
    assert_eq!(scene.sequences(), [1, 2, 3]);
}

#[tokio::test]
async fn a_pause_lets_the_attempt_in_flight_end_and_starts_no_other() {
    let scene = Scene::start().await;
    let release = scene.hold_next(200);
    scene.publish(2).await;
    scene.receiver.wait_for(1).await;

    scene.webhook.pause().await;
    release();

    scene.webhook.until_delivery(1, "succeeded").await;
    scene.settle().await;
    assert_eq!(scene.sequences(), [1]);
}

#[tokio::test]
async fn no_attempt_is_scheduled_while_paused_and_resuming_sends_the_head_at_once() {
    let scene = Scene::start().await;
    scene.attempt_answered(500).await;

    scene.webhook.pause().await;
    assert_has(&scene.delivery(1).await, json!({"status": "pending", "next_attempt_at": null}));

    scene.webhook.resume().await;
    assert_eq!(attempts(&scene.webhook.until_delivery(1, "succeeded").await, "status_code"), [500, 200]);
}

#[tokio::test]
async fn pausing_a_paused_webhook_keeps_the_reason() {
    let scene = Scene::with(hasty(9).flag("--pause-after", 1)).await;
    scene.attempt_answered(500).await;

    let again = scene.webhook.pause().await;

    assert_has(&again, json!({"status": "paused", "status_reason": "failures", "consecutive_failures": 1}));
}

#[tokio::test]
async fn resuming_an_active_webhook_repeats_nothing() {
    let scene = Scene::start().await;
    scene.attempt_answered(200).await;

    assert_eq!(scene.webhook.resume().await["status"], "active");

    scene.attempt_answered(200).await;
    assert_eq!(scene.sequences(), [1, 2]);
}

#[tokio::test]
async fn exhausted_deliveries_go_first_on_request_each_with_a_fresh_schedule() {
    let scene = Scene::with(hasty(2)).await;
    scene.receiver.script([500, 500, 200, 500, 500]);
    scene.publish(3).await;
    scene.webhook.until_delivery(3, "exhausted").await;
    scene.webhook.pause().await;
    scene.publish(2).await;
    scene.skip(4).await.expect(200);

    scene.receiver.script([500, 200, 500, 500]);
    scene.webhook.post("resume", json!({"redeliver_exhausted": true})).await.expect(200);

    scene.webhook.until_delivery(5, "succeeded").await;
    assert_eq!(scene.sequences()[5..], [1, 1, 3, 3, 5]);
    let log = scene.webhook.deliveries().await;
    assert_eq!(each(&log, "status"), ["succeeded", "skipped", "exhausted", "succeeded", "succeeded"]);
    assert_eq!(attempts(&log[4], "number"), [1, 2, 3, 4]);
    assert_eq!(scene.webhook.get().await["pending"], 0);
}

#[tokio::test]
async fn exhausted_deliveries_revived_during_an_attempt_go_right_after_it() {
    let scene = Scene::with(hasty(2)).await;
    scene.receiver.script([500, 500]);
    let release = scene.hold_next(200);
    scene.publish(3).await;
    scene.receiver.wait_for(3).await;

    let resumed = scene.webhook.post("resume", json!({"redeliver_exhausted": true})).await.expect(200);
    release();

    assert_eq!(resumed["pending"], 3);
    scene.webhook.until("pending", 0).await;
    assert_eq!(scene.sequences(), [1, 1, 2, 1, 3]);
}

//! A receiver that is down is not hit with the whole backlog, and bad events hide no good one.

use std::time::Duration;

use serde_json::json;

use super::Held;
use crate::delivery::scene::{Scene, assert_has, patient};
use crate::harness::{Answer, each};

async fn one_at_a_time(schedule: &[&str]) -> Scene {
    let scene = Scene::with(patient().flag("--pause-after", 3)).await;
    scene.set(json!({"ordering": "object", "retry_schedule": schedule})).await;
    scene
}

#[tokio::test]
async fn probes_are_the_newest_free_deliveries_after_waits_that_double_and_a_success_sends_the_rest() {
    let mut scene = one_at_a_time(&["1h"]).await;
    scene
        .receiver
        .answer_with(|request| if request.sequence() <= 3 || request.sequence() == 8 { 500 } else { 200 }.into());
    scene.publish_about([1, 2, 3, 4, 5, 6, 7, 8, 1]).await;
    scene.webhook.until("consecutive_failures", 4).await;
    assert_has(&scene.webhook.get().await, json!({"status": "active", "probing": true}));
    scene.server.restart().await;

    assert_has(&scene.webhook.until("pending", 5).await, json!({"probing": false, "consecutive_failures": 0}));
    assert_eq!(scene.sequences(), [1, 2, 3, 8, 7, 4, 5, 6]);
    let requests = scene.receiver.requests();
    assert!(requests[3].at - requests[2].at >= Duration::from_secs(1));
    assert!(requests[4].at - requests[3].at >= Duration::from_secs(2));
    assert_eq!(each(&scene.own_events().await, "type"), ["webhook.failing", "webhook.recovered"]);
}

#[tokio::test]
async fn with_nothing_untried_the_probe_is_the_retry_that_has_been_due_longest() {
    let scene = one_at_a_time(&["1h"]).await;
    scene.receiver.always(500);
    for (sequence, wait) in [(1, "1h"), (2, "900ms"), (3, "100ms")] {
        scene.set(json!({"retry_schedule": [wait, "1h"]})).await;
        scene.publish(1).await;
        scene.webhook.until_attempts(sequence, 1).await;
    }

    let due = [scene.delivery(2).await, scene.delivery(3).await].map(|it| it["next_attempt_at"].to_string());
    let longest = if due[0] < due[1] || due[0] == "null" { 2 } else { 3 };
    assert_eq!(scene.receiver.request(4).await.sequence(), longest);
}

#[tokio::test]
async fn it_is_paused_once_it_has_probed_for_as_long_as_its_schedule_takes() {
    let scene = one_at_a_time(&["1s", "1s"]).await;
    scene.receiver.always(500);
    scene.publish(50).await;

    assert_has(&scene.webhook.until("status", "paused").await, json!({"status_reason": "failures", "pending": 50}));
    assert!(scene.receiver.count() <= 4, "{:?}", scene.sequences());
    assert_eq!(each(&scene.own_events().await, "type"), ["webhook.failing", "webhook.paused"]);

    scene.receiver.always(200);
    scene.webhook.resume().await;
    scene.webhook.until("pending", 0).await;
}

#[tokio::test]
async fn requests_in_flight_together_count_one_each_and_a_late_success_ends_probing() {
    let held = Held::failing(16, |sequence| sequence <= 15).await;
    held.scene.publish_about(1..=16).await;
    held.scene.receiver.wait_for(16).await;

    held.release(1..=15);
    assert_eq!(held.scene.webhook.until("consecutive_failures", 15).await["probing"], true);
    held.release([16]);

    held.scene.webhook.until("probing", false).await;
    assert_eq!(each(&held.scene.own_events().await, "type"), ["webhook.failing", "webhook.recovered"]);
}

#[tokio::test]
async fn retry_after_holds_the_whole_webhook_and_410_disables_it() {
    let scene = one_at_a_time(&["100ms"]).await;
    scene.attempt_answered(Answer::status(429).header("Retry-After", "3600")).await;
    scene.publish(1).await;
    scene.settle().await;
    assert_eq!(scene.sequences(), [1]);

    scene.receiver.always(410);
    scene.webhook.resume().await;
    assert_eq!(scene.webhook.until("status", "disabled").await["pending"], 2);
}

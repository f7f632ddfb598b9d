//! When the receiver fails, or the server ends, with several requests in flight.

use nix::sys::signal::Signal;
use serde_json::json;

use super::Held;
use crate::delivery::scene::{HOUR, assert_has, assert_waits, jittered};
use crate::harness::eventually;

#[tokio::test]
async fn after_a_failure_nothing_new_starts_until_the_failed_are_through_one_at_a_time() {
    let held = Held::failing(4, |sequence| matches!(sequence, 2 | 4)).await;
    let webhook = &held.scene.webhook;
    held.scene.publish_about(1..=8).await;
    held.assert_next(0, &[1, 2, 3, 4]).await;

    held.release([2]);
    webhook.until_attempts(2, 1).await;
    held.release([1, 3, 4]);
    webhook.until("pending", 6).await;
    webhook.until_attempts(4, 1).await;
    held.assert_next(4, &[]).await;
    assert_waits(&held.scene.delivery(2).await, jittered(HOUR));

    webhook.resume().await;
    held.assert_next(4, &[2]).await;
    held.release([2]);
    held.assert_next(5, &[4]).await;
    held.release([4]);
    held.assert_next(6, &[5, 6, 7, 8]).await;
}

#[tokio::test]
async fn a_blip_that_fails_everything_in_flight_counts_once() {
    let held = Held::failing(16, |_| true).await;
    held.scene.publish_about(1..=20).await;
    held.assert_next(0, &Vec::from_iter(1..=16)).await;

    held.release(1..=16);
    for sequence in 1..=16 {
        held.scene.webhook.until_attempts(sequence, 1).await;
    }

    assert_has(&held.scene.webhook.get().await, json!({"status": "active", "consecutive_failures": 1, "pending": 20}));
    assert!(held.scene.own_events().await.is_empty());
}

#[tokio::test]
async fn failures_of_what_was_skipped_in_flight_do_not_add_up_to_a_pause() {
    let held = Held::failing(16, |_| true).await;
    held.scene.publish_about(1..=16).await;
    held.scene.receiver.wait_for(16).await;
    held.scene.webhook.post("skip", json!({"through_sequence": 16})).await.expect(200);

    held.release_all();
    for sequence in 1..=16 {
        held.scene.webhook.until_attempts(sequence, 1).await;
    }

    assert_has(&held.scene.webhook.get().await, json!({"status": "active", "pending": 0}));
    assert!(held.scene.own_events().await.is_empty());
}

#[tokio::test]
async fn a_kill_repeats_only_what_was_in_flight() {
    let mut held = Held::start(4).await;
    held.scene.publish_about(1..=8).await;
    held.assert_next(0, &[1, 2, 3, 4]).await;
    held.release([2, 4]);
    held.assert_next(4, &[5, 6]).await;

    held.scene.server.kill().await;
    held.release_all();
    held.scene.server.restart().await;

    held.scene.webhook.until("pending", 0).await;
    held.assert_next(6, &[1, 3, 5, 6, 7, 8]).await;
}

#[tokio::test]
async fn sigterm_waits_for_all_in_flight_and_repeats_nothing() {
    let mut held = Held::start(4).await;
    held.scene.publish_about(1..=8).await;
    held.assert_next(0, &[1, 2, 3, 4]).await;

    held.scene.server.signal(Signal::SIGTERM);
    eventually("the API to close", async || held.scene.api.try_send("GET", "/healthz", "").await.err()).await;
    held.release_all();
    assert!(held.scene.server.exit().await.success());
    held.scene.server.restart().await;

    held.scene.webhook.until("pending", 0).await;
    held.assert_next(4, &[5, 6, 7, 8]).await;
}

//! When the receiver fails, or the server ends, with several requests in flight.

use nix::sys::signal::Signal;
use serde_json::json;

use super::Held;
use crate::delivery::scene::{HOUR, assert_has, assert_waits, jittered};
use crate::harness::eventually;

#[tokio::test]
async fn each_failed_delivery_has_its_own_retry_and_the_rest_goes_on() {
    let held = Held::failing(4, |sequence| matches!(sequence, 2 | 4)).await;
    let webhook = &held.scene.webhook;
    held.scene.publish_about(1..=8).await;
    held.assert_next(0, &[1, 2, 3, 4]).await;

    held.release([2, 4]);
    held.assert_next(4, &[5, 6]).await;
    assert_has(&webhook.get().await, json!({"consecutive_failures": 2, "pending": 8, "probing": false}));
    held.release_all();
    webhook.until("pending", 2).await;
    assert_waits(&held.scene.delivery(2).await, jittered(HOUR));
    assert_waits(&held.scene.delivery(4).await, jittered(HOUR));

    webhook.resume().await;
    held.assert_next(6, &[2, 4, 7, 8]).await;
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

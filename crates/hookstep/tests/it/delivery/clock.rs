//! Retries under a wall clock that is set back or ahead.

use jiff::{SignedDuration, Timestamp};

use super::scene::{Scene, patient};
use crate::harness::{Clock, Json, Setup};

#[tokio::test]
async fn a_retry_comes_on_time_when_the_clock_is_set_back_during_its_wait() {
    let clock = Clock::new();
    let scene = Scene::with(Setup::new().on_clock(&clock).flag("--retry-schedule", "1s")).await;
    scene.attempt_answered(500).await;

    clock.shift(-2 * Clock::HOUR);

    scene.webhook.until_delivery(1, "succeeded").await;
}

#[tokio::test]
async fn a_retry_does_not_wait_for_a_clock_that_was_set_back_across_a_restart() {
    let clock = Clock::new();
    let mut scene = Scene::with(patient().on_clock(&clock)).await;
    scene.attempt_answered(500).await;

    scene.server.kill().await;
    clock.shift(-2 * Clock::HOUR);
    scene.server.restart().await;

    scene.webhook.until_delivery(1, "succeeded").await;
}

#[tokio::test]
async fn a_retry_that_was_set_while_the_clock_was_a_year_ahead_is_not_a_year_away() {
    let clock = Clock::new();
    let mut scene = Scene::with(patient().on_clock(&clock)).await;
    clock.shift(365 * Clock::DAY);
    scene.attempt_answered(500).await;

    clock.shift(0);

    let due = scene.delivery(1).await["next_attempt_at"].time();
    assert!(due < Timestamp::now() + SignedDuration::from_mins(73), "{due}");
    scene.server.restart().await;
    scene.webhook.until_delivery(1, "succeeded").await;
}

#[tokio::test]
async fn a_clock_that_leaps_ahead_uses_up_no_retry() {
    let clock = Clock::new();
    let scene = Scene::with(patient().on_clock(&clock)).await;
    scene.attempt_answered(500).await;

    clock.shift(Clock::DAY / 2);
    scene.publish(1).await;

    scene.settle().await;
    assert_eq!(scene.sequences(), [1]);
}

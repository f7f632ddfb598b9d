//! `rate_limit`. Only lower bounds on time are asserted, which a slow machine cannot break.

use std::time::{Duration, Instant};

use serde_json::{Value, json};

use super::scene::{Scene, assert_has, hasty};
use crate::harness::{Answer, Json};

const INTERVAL: Duration = Duration::from_millis(100);

/// Asserts that so many requests come, and each no sooner after `start` than the limit allows.
async fn assert_paced(scene: &Scene, start: Instant, count: usize) {
    for (before, request) in (0..).zip(scene.receiver.wait_for(count).await) {
        assert!(request.at - start >= INTERVAL * before, "{before} others and it came in {:?}", request.at - start);
    }
}

#[tokio::test]
async fn attempts_are_spaced_however_many_may_overlap_and_waiting_is_no_failure() {
    let scene = Scene::start().await;
    scene.set(json!({"rate_limit": 10, "max_in_flight": 8})).await;
    let start = Instant::now();

    scene.publish(6).await;

    assert_paced(&scene, start, 6).await;
    assert_has(&scene.webhook.until("pending", 0).await, json!({"consecutive_failures": 0, "rate_limit": 10}));
    assert!(scene.webhook.deliveries().await.iter().all(|delivery| delivery["attempts"].items().len() == 1));
}

#[tokio::test]
async fn a_line_that_empties_and_loses_its_connection_keeps_its_pace() {
    let scene = Scene::start().await;
    scene.set(json!({"rate_limit": 10})).await;
    let start = Instant::now();

    for _ in 0..5 {
        scene.attempt_answered(Answer::raw("HTTP/1.0 200 OK\r\n\r\n")).await;
    }

    assert_paced(&scene, start, 5).await;
}

#[tokio::test]
async fn retries_count_too() {
    let scene = Scene::with(hasty(5)).await;
    scene.set(json!({"rate_limit": 10})).await;
    scene.receiver.always(500);
    let start = Instant::now();

    scene.publish(1).await;

    assert_paced(&scene, start, 5).await;
}

#[tokio::test]
async fn a_long_wait_holds_up_no_test_no_other_line_and_no_stop() {
    let mut scene = Scene::with(super::scene::patient().flag("--max-connections", 1)).await;
    scene.set(json!({"rate_limit": 0.01})).await;
    scene.publish(2).await;
    scene.webhook.until("pending", 1).await;

    scene.send_test().await;
    scene.settle().await;

    assert!(scene.server.terminate().await.success());
    assert_eq!(scene.sequences(), [1, 0]);
}

#[tokio::test]
async fn a_rate_out_of_range_is_refused_and_null_removes_it() {
    let scene = Scene::start().await;
    for wrong in [json!(0), json!(-1), json!(0.001), json!(1e9)] {
        scene.assert_refuses("rate_limit", wrong, "attempts a second").await;
    }

    assert_eq!(scene.set(json!({"rate_limit": 2.5})).await["rate_limit"], 2.5);
    assert_eq!(scene.set(json!({"rate_limit": null})).await["rate_limit"], Value::Null);
}

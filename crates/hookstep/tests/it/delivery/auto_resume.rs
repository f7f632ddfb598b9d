//! `auto_resume`: a webhook that was paused for failures goes on trying.

use serde_json::{Value, json};

use super::scene::{Scene, assert_has, patient};
use crate::harness::{Answer, each};

/// In strict order the first delivery is exhausted, and the second has failed once.
async fn paused(options: Value) -> Scene {
    let scene = Scene::with(patient().flag("--pause-after", 3)).await;
    scene.set(json!({"retry_schedule": ["100ms"]})).await;
    scene.set(options).await;
    scene.receiver.always(500);
    scene.publish(3).await;
    scene.webhook.until("status", "paused").await;
    scene
}

#[tokio::test]
async fn it_tries_what_a_resume_would_send_first_through_a_kill_and_a_success_resumes_it() {
    let mut scene = paused(json!({"auto_resume": true})).await;
    scene.webhook.until_attempts(1, 4).await;
    scene.server.restart().await;
    scene.receiver.wait_for(scene.receiver.count() + 2).await;
    assert_has(&scene.webhook.get().await, json!({"status_reason": "failures", "consecutive_failures": 3}));

    scene.receiver.always(200);
    assert_eq!(scene.webhook.until("pending", 0).await["status"], "active");
    let mut sent = scene.sequences();
    sent.dedup();
    assert_eq!(sent, [1, 2, 1, 2, 3]);
    assert_eq!(each(&scene.webhook.deliveries().await, "status"), ["succeeded"; 3]);
    assert_eq!(scene.own_events().await.last().unwrap()["type"], "webhook.recovered");
}

#[tokio::test]
async fn its_tries_use_up_no_retries_and_it_may_be_asked_for_after_the_pause() {
    let scene = paused(json!({"ordering": "none", "max_in_flight": 4})).await;
    scene.set(json!({"auto_resume": true})).await;
    assert_eq!(scene.webhook.until_attempts(1, 5).await["status"], "pending");

    scene.receiver.always(200);
    assert_eq!(scene.webhook.until("pending", 0).await["status"], "active");
}

#[tokio::test]
async fn an_admins_pause_ends_the_tries() {
    let scene = paused(json!({"auto_resume": true})).await;
    assert_eq!(scene.webhook.pause().await["status_reason"], "manual");

    scene.receiver.always(200);
    scene.redeliver(2).await.expect(202);
    scene.webhook.until_delivery(2, "succeeded").await;
    scene.settle().await;
    assert_has(&scene.webhook.get().await, json!({"status": "paused", "pending": 1}));
}

#[tokio::test]
async fn retry_after_puts_the_next_try_off() {
    let scene = paused(json!({})).await;
    scene.receiver.always(Answer::status(429).header("Retry-After", "2"));
    scene.set(json!({"auto_resume": true})).await;

    let tries = scene.receiver.wait_for(5).await;
    assert!(tries[4].at - tries[3].at >= std::time::Duration::from_secs(2));
}

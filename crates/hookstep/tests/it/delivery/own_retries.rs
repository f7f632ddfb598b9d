//! A webhook's own `retry_schedule` and `timeout_seconds`.

use serde_json::json;

use super::scene::{MINUTE, Scene, assert_unanswered, assert_waits, attempts, jittered, patient};
use crate::harness::Answer;

#[tokio::test]
async fn its_own_schedule_replaces_the_servers_until_it_is_removed() {
    let scene = Scene::start().await;
    assert_eq!(scene.set(json!({"retry_schedule": [" 100ms", "5m"]})).await["retry_schedule"], json!(["100ms", "5m"]));
    scene.receiver.always(500);
    scene.publish(1).await;
    assert_waits(&scene.webhook.until_attempts(1, 2).await, jittered(5 * MINUTE));
    scene.webhook.resume().await;
    scene.webhook.until_delivery(1, "exhausted").await;

    scene.set(json!({"retry_schedule": null})).await;
    assert_waits(&scene.attempt_answered(500).await, jittered(60 * MINUTE));
}

#[tokio::test]
async fn its_own_timeout_may_be_shorter_or_longer_than_the_servers() {
    let scene = Scene::with(patient().flag("--delivery-timeout", "2s")).await;
    let (_receiver, plain) = scene.subscribe(&["card.*"]).await;
    plain.patch(json!({"url": scene.receiver.url()})).await.expect(200);
    scene.set(json!({"timeout_seconds": 60})).await;
    let (answer, gate) = Answer::status(200).held();
    scene.receiver.always(answer);

    scene.publish(1).await;
    assert_unanswered(&plain.until_attempts(1, 1).await["attempts"][0], "timeout");
    gate.open();
    assert_eq!(attempts(&scene.webhook.until_attempts(1, 1).await, "status_code"), [200]);

    scene.set(json!({"timeout_seconds": 1})).await;
    let delivery = scene.attempt_answered(Answer::never()).await;
    assert!(assert_unanswered(&delivery["attempts"][0], "timeout").contains("1s"));
}

#[tokio::test]
async fn both_have_limits() {
    let scene = Scene::start().await;
    for (wrong, words) in [
        (json!(["99ms"]), "100ms to 7d"),
        (json!(["1s", "7d 1s"]), "wait 2"),
        (json!(["5"]), "like 100ms"),
        (json!(["18446744073709551615s1000ms"]), "11 digits"),
        (json!(["5M"]), "minutes or months"),
        (json!(vec!["1s"; 21]), "may have 20"),
    ] {
        scene.assert_refuses("retry_schedule", wrong, words).await;
    }
    for wrong in [json!(0), json!(61), json!(1.5)] {
        scene.assert_refuses("timeout_seconds", wrong, "1 to 60").await;
    }
    scene.set(json!({"retry_schedule": vec!["7d"; 20]})).await;
}

//! When a failed delivery is tried again, and when it is given up.

use std::time::{Duration, SystemTime};

use jiff::Timestamp;
use serde_json::json;

use super::scene::{HOUR, MINUTE, Scene, assert_has, assert_waits, attempts, hasty, jittered, patient};
use crate::harness::{Answer, Json, Receiver, Server, Setup};

fn retry_after(status: u16, value: &str) -> Answer {
    Answer::status(status).header("Retry-After", value)
}

#[tokio::test]
async fn the_default_schedule_runs_from_a_minute_to_a_day_over_nine_attempts() {
    let scene = Scene::with(Setup::new()).await;
    scene.receiver.always(500);
    scene.publish(1).await;
    let waits = [MINUTE, 5 * MINUTE, 30 * MINUTE, 2 * HOUR, 5 * HOUR, 10 * HOUR, 24 * HOUR, 24 * HOUR];

    // Resuming cuts each wait short and keeps the head's place in the schedule.
    for (wait, attempt) in waits.into_iter().zip(1..) {
        assert_waits(&scene.webhook.until_attempts(1, attempt).await, jittered(wait));
        scene.webhook.resume().await;
    }

    assert_eq!(attempts(&scene.webhook.until_delivery(1, "exhausted").await, "number"), Vec::from_iter(1..=9));
}

#[tokio::test]
async fn webhooks_that_fail_together_wait_for_different_times() {
    let (server, receiver) = (Server::start().await, Receiver::start().await);
    receiver.always(500);
    let mut webhooks = Vec::new();
    for _ in 0..40 {
        webhooks.push(server.api().register(&receiver.url()).await);
    }

    server.api().publish("card.verified").await;

    let mut waits_ms = Vec::new();
    for webhook in webhooks {
        let delivery = webhook.until_attempts(1, 1).await;
        assert_waits(&delivery, jittered(MINUTE));
        let attempt = &delivery["attempts"][0];
        let since_start = delivery["next_attempt_at"].time().duration_since(attempt["started_at"].time());
        waits_ms.push(since_start.as_millis() - i128::from(attempt["duration_ms"].as_u64().unwrap()));
    }
    // Forty fair draws all miss one of these ends less than once in a billion runs.
    assert!(waits_ms.iter().any(|&ms| ms < 58_000) && waits_ms.iter().any(|&ms| ms > 62_000), "{waits_ms:?}");
}

#[tokio::test]
async fn after_its_last_attempt_a_delivery_is_exhausted_and_the_line_moves_on() {
    let scene = Scene::with(hasty(9)).await;
    scene.receiver.script([500; 9]);

    scene.publish(2).await;

    scene.webhook.until_delivery(2, "succeeded").await;
    let seen: Vec<_> =
        scene.receiver.requests().iter().map(|request| (request.sequence(), request.attempt())).collect();
    assert_eq!(seen, (1..=9).map(|attempt| (1, attempt)).chain([(2, 1)]).collect::<Vec<_>>());
    assert_has(&scene.delivery(1).await, json!({"status": "exhausted", "next_attempt_at": null}));
}

#[tokio::test]
async fn each_delivery_starts_the_schedule_afresh() {
    let scene = Scene::start().await;
    scene.attempt_answered(500).await;
    scene.webhook.resume().await;
    scene.webhook.until_delivery(1, "succeeded").await;

    assert_waits(&scene.attempt_answered(500).await, jittered(HOUR));
}

#[tokio::test]
async fn a_retry_comes_by_itself_and_not_before_its_time() {
    let scene = Scene::with(patient().flag("--retry-schedule", "500ms,1ms")).await;
    scene.receiver.script([Answer::status(500), retry_after(429, "1")]);

    scene.publish(1).await;

    let requests = scene.receiver.wait_for(3).await;
    assert!(requests[1].at - requests[0].at >= Duration::from_millis(400));
    assert!(requests[2].at - requests[1].at >= Duration::from_secs(1));
}

#[tokio::test]
async fn retry_after_lengthens_the_wait_without_jitter_and_to_a_day_at_most() {
    let scene = Scene::with(Setup::new()).await;
    let cases = [(429, "600", 600), (503, "600", 600), (503, "86401", 24 * HOUR), (429, &"9".repeat(20), 24 * HOUR)];

    for ((status, value, wait), sequence) in cases.into_iter().zip(1..) {
        assert_waits(&scene.attempt_answered(retry_after(status, value)).await, wait..=wait);
        scene.skip(sequence).await.expect(200);
    }
}

#[tokio::test]
async fn retry_after_may_be_a_date() {
    let scene = Scene::with(Setup::new()).await;
    let date = httpdate::fmt_http_date(SystemTime::now() + Duration::from_secs(3600));

    let delivery = scene.attempt_answered(retry_after(503, &date)).await;

    assert!(
        delivery["next_attempt_at"].time() >= Timestamp::try_from(httpdate::parse_http_date(&date).unwrap()).unwrap()
    );
    assert_waits(&delivery, 0..=HOUR);
}

#[tokio::test]
async fn the_schedule_holds_when_retry_after_is_shorter_nonsense_or_on_another_status() {
    let scene = Scene::with(Setup::new()).await;
    let past = "Mon, 01 Jan 2001 00:00:00 GMT";
    let cases = [(429, "1"), (503, past), (429, "soon"), (429, "-5"), (503, ""), (500, "600"), (301, "600")];

    for ((status, value), sequence) in cases.into_iter().zip(1..) {
        assert_waits(&scene.attempt_answered(retry_after(status, value)).await, jittered(MINUTE));
        scene.skip(sequence).await.expect(200);
    }
}

#[tokio::test]
async fn retry_after_earns_no_extra_attempt() {
    let scene = Scene::with(hasty(2)).await;
    scene.receiver.script([Answer::status(500), retry_after(429, "600")]);

    scene.publish(1).await;

    assert_eq!(attempts(&scene.webhook.until_delivery(1, "exhausted").await, "status_code"), [500, 429]);
}

#[tokio::test]
async fn changing_the_url_makes_the_head_due_at_once_and_no_other_change_does() {
    let (scene, moved) = (Scene::start().await, Receiver::start().await);
    let waiting = scene.attempt_answered(500).await;

    scene.webhook.patch(json!({"description": "still down"})).await.expect(200);
    assert_eq!(scene.delivery(1).await, waiting);

    scene.webhook.patch(json!({"url": moved.url()})).await.expect(200);
    assert_eq!(moved.request(1).await.attempt(), 2);
    assert_eq!(scene.sequences(), [1]);
}

#[tokio::test]
async fn a_failure_at_a_url_that_was_changed_meanwhile_is_only_logged() {
    for status in [410, 500] {
        let (scene, moved) = (Scene::start().await, Receiver::start().await);
        let release = scene.hold_next(status);
        moved.always(502);
        scene.publish(1).await;
        scene.receiver.wait_for(1).await;

        scene.webhook.patch(json!({"url": moved.url()})).await.expect(200);
        release();

        let delivery = scene.webhook.until_attempts(1, 2).await;
        assert_eq!(attempts(&delivery, "status_code"), [status, 502]);
        assert_waits(&delivery, jittered(HOUR));
        assert_has(&scene.webhook.get().await, json!({"status": "active", "consecutive_failures": 1}));
    }
}

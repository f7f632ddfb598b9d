//! `batch`: many events to a request, in strict order.

use std::time::{Duration, Instant};

use serde_json::{Value, json};

use super::scene::{Scene, assert_has, assert_signed, attempts, hasty, patient};
use crate::harness::{Answer, Json, Received, Setup, each};

async fn batching(setup: Setup, batch: Value) -> Scene {
    let scene = Scene::with(setup).await;
    scene.set(json!({"batch": batch})).await;
    scene
}

fn sequences(request: &Received) -> Vec<u64> {
    request.json()["events"].items().iter().map(|event| event["sequence"].as_u64().unwrap()).collect()
}

fn sent(scene: &Scene) -> Vec<Vec<u64>> {
    scene.receiver.requests().iter().map(sequences).collect()
}

fn rejects_the_third(scene: &Scene, status: u16) {
    scene.receiver.answer_with(move |request| if sequences(request).contains(&3) { status } else { 200 }.into());
}

#[tokio::test]
async fn a_batch_holds_the_bodies_that_its_events_would_have_had_alone() {
    let scene = batching(patient(), json!({"max_events": 3})).await;
    let (alone, _webhook) = scene.subscribe(&["card.*"]).await;
    scene.receiver.always(Answer::status(200).body("é".repeat(1000)));
    scene.publish(7).await;
    scene.webhook.until("pending", 0).await;

    assert_eq!(sent(&scene), [vec![1, 2, 3], vec![4, 5, 6], vec![7]]);
    let (request, alone) = (scene.receiver.request(2).await, alone.wait_for(7).await);
    let items = Vec::from_iter(alone[3..6].iter().map(Received::text));
    assert_eq!(request.text(), format!(r#"{{"events":[{}]}}"#, items.join(",")));
    assert_signed(&request, &[&scene.webhook.secret]);
    let hex = request.header("webhook-id").strip_prefix("batch_").unwrap();
    assert!(hex.len() == 32 && u128::from_str_radix(hex, 16).is_ok());
    assert_eq!((request.header("webhook-batch-size"), request.sequence()), ("3", 4));
    assert!(!request.headers.contains_key("x-kb-event") && !request.headers.contains_key("x-kb-delivery"));
    assert_eq!(attempts(&scene.delivery(4).await, "response_body"), ["é".repeat(1000)]);
    assert_eq!(attempts(&scene.delivery(6).await, "response_body"), ["é".repeat(128)]);
}

#[tokio::test]
async fn a_test_and_a_redelivery_are_batches_of_one() {
    let scene = batching(patient(), json!({"max_events": 10})).await;
    scene.publish(2).await;
    scene.webhook.until("pending", 0).await;

    scene.send_test().await;
    scene.redeliver(2).await.expect(202);

    let requests = scene.receiver.wait_for(3).await;
    assert_eq!(sent(&scene)[1..], [[0], [2]]);
    assert!(requests[1..].iter().all(|request| request.header("webhook-batch-size") == "1"));
}

#[tokio::test]
async fn a_batch_is_nearly_full_and_never_over_a_mebibyte_and_a_larger_event_goes_alone() {
    let scene = batching(patient().flag("--max-event-bytes", 2 << 20), json!({"max_events": 1000})).await;
    scene.webhook.pause().await;
    let event = |bytes: usize| json!({"type": "card.updated", "object": {"type": "\"é\"", "id": "\\".repeat(200)}, "data": {"text": "x".repeat(bytes)}});
    for bytes in [900; 8].into_iter().chain([3000; 4]) {
        scene.api.publish_all(vec![event(bytes); 100]).await;
    }
    scene.api.publish_all([event(1_500_000), event(1)]).await;
    scene.webhook.resume().await;
    scene.webhook.until("pending", 0).await;

    let (requests, sent) = (scene.receiver.requests(), sent(&scene));
    assert_eq!(sent.concat(), Vec::from_iter(1..=1202));
    assert_eq!(sent[3..], [[1201], [1202]]);
    assert!(requests[..2].iter().all(|full| (1_030_000..=1 << 20).contains(&full.body.len())));
}

#[tokio::test]
async fn thin_batches_are_not_limited_by_the_data_that_they_leave_out() {
    let scene = batching(patient(), json!({"max_events": 5})).await;
    scene.set(json!({"payload": "thin"})).await;
    scene.api.publish_all(vec![json!({"type": "card.updated", "data": {"text": "x".repeat(600_000)}}); 5]).await;

    let events = scene.receiver.request(1).await.json()["events"].clone();
    assert_eq!(each(events.items(), "payload"), ["thin"; 5]);
    assert!(events[0].get("data").is_none());
}

#[tokio::test]
async fn a_batch_waits_to_fill_but_no_longer() {
    let scene = batching(patient(), json!({"max_events": 3, "max_wait_ms": 300_000})).await;
    scene.publish(2).await;
    scene.settle().await;
    assert_eq!(scene.receiver.count(), 0);
    scene.publish(2).await;
    scene.webhook.until("pending", 1).await;
    scene.skip(4).await.expect(200);

    scene.set(json!({"batch": {"max_events": 3, "max_wait_ms": 500}})).await;
    let before = Instant::now();
    scene.publish(1).await;
    assert!(scene.receiver.request(2).await.at - before >= Duration::from_millis(500));
    assert_eq!(sent(&scene), [vec![1, 2, 3], vec![5]]);
}

#[tokio::test]
async fn a_retry_has_the_same_id_and_events_through_a_kill_until_one_is_skipped() {
    let mut scene = batching(patient(), json!({"max_events": 10})).await;
    scene.receiver.script([Answer::never(), 500.into(), 500.into()]);
    scene.publish(3).await;
    scene.receiver.wait_for(1).await;
    scene.publish(2).await;

    scene.server.restart().await;
    assert!(!scene.webhook.until_attempts(3, 1).await["next_attempt_at"].is_null());
    assert_eq!(scene.webhook.get().await["consecutive_failures"], 1);
    scene.webhook.resume().await;
    scene.webhook.until_attempts(3, 2).await;
    scene.skip(2).await.expect(200);
    scene.webhook.resume().await;
    scene.webhook.until("pending", 0).await;

    assert_eq!(sent(&scene), [vec![1, 2, 3], vec![1, 2, 3], vec![1, 2, 3], vec![1, 3], vec![4, 5]]);
    let mut ids = Vec::from_iter(scene.receiver.requests().iter().map(|it| it.header("webhook-id").to_owned()));
    ids.dedup();
    assert_eq!(ids.len(), 3);
}

#[tokio::test]
async fn a_refusal_halves_the_batch_at_once_and_as_no_failure() {
    for status in [400, 413, 422] {
        let scene = batching(patient(), json!({"max_events": 8})).await;
        rejects_the_third(&scene, status);
        scene.publish(8).await;
        assert_has(&scene.webhook.until_attempts(3, 4).await, json!({"status": "pending"}));
        assert_has(&scene.webhook.get().await, json!({"consecutive_failures": 1, "pending": 6}));

        scene.skip(3).await.expect(200);
        scene.webhook.until("pending", 0).await;
        let halves = [1..=8, 1..=4, 1..=2, 3..=4, 3..=3, 4..=4, 5..=8];
        assert_eq!(sent(&scene), halves.map(Vec::from_iter));
    }
}

#[tokio::test]
async fn out_of_retries_the_halves_get_one_attempt_each_and_only_the_bad_event_is_exhausted() {
    let scene = batching(hasty(3), json!({"max_events": 4})).await;
    rejects_the_third(&scene, 500);
    scene.publish(4).await;
    scene.webhook.until("pending", 0).await;

    assert_eq!(sent(&scene), [1..=4, 1..=4, 1..=4, 1..=2, 3..=4, 3..=3, 4..=4].map(Vec::from_iter));
    assert_eq!(each(&scene.webhook.deliveries().await, "status"), ["succeeded", "exhausted", "succeeded", "succeeded"]);
}

#[tokio::test]
async fn batches_have_limits_and_can_be_given_up_under_a_backlog() {
    let scene = batching(patient(), json!({"max_events": 2.0})).await;
    assert_eq!(scene.webhook.get().await["batch"], json!({"max_events": 2, "max_wait_ms": 0}));
    for (wrong, words) in [
        (json!({"max_events": 1}), "2 to 1000"),
        (json!({"max_events": 1001}), "2 to 1000"),
        (json!({"max_events": 2, "max_wait_ms": 300_001}), "0 to 300000"),
        (json!({}), "max_events"),
    ] {
        scene.webhook.patch(json!({"batch": wrong})).await.problem(422, "invalid_value").naming(words);
    }

    scene.receiver.script([500]);
    scene.publish(2).await;
    scene.webhook.until_attempts(2, 1).await;
    scene.set(json!({"batch": null})).await;
    scene.webhook.resume().await;
    scene.webhook.until("pending", 0).await;
    assert_eq!(Vec::from_iter(scene.receiver.requests()[1..].iter().map(|it| it.json()["sequence"].clone())), [1, 2]);
}

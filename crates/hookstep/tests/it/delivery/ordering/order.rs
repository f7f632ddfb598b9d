//! What may be in flight together, and in which order it starts.

use std::collections::HashMap;

use serde_json::json;

use super::Held;
use crate::delivery::scene::{Scene, assert_has, hasty};
use crate::harness::Json;

#[tokio::test]
async fn deliveries_overlap_up_to_the_limit_and_start_in_order() {
    let held = Held::start(4).await;
    held.scene.publish_about(1..=7).await;
    held.assert_next(0, &[1, 2, 3, 4]).await;

    held.release([3]);
    held.assert_next(4, &[5]).await;
    held.release([1]);
    held.assert_next(5, &[6]).await;

    held.release_all();
    held.scene.webhook.until("pending", 0).await;
    held.assert_next(6, &[7]).await;
}

#[tokio::test]
async fn events_without_an_object_overlap_and_later_ones_join_those_in_flight() {
    let held = Held::start(64).await;
    held.scene.publish(1).await;
    held.assert_next(0, &[1]).await;

    held.scene.publish(70).await;

    held.assert_next(1, &Vec::from_iter(2..=64)).await;
}

#[tokio::test]
async fn a_delivery_waits_for_an_earlier_one_about_its_object_and_holds_up_no_other() {
    let held = Held::start(8).await;
    // More than a line reads ahead.
    for _ in 0..5 {
        held.scene.publish_about(["a"; 100]).await;
    }
    held.scene.publish_about(["b", "a", "c"]).await;
    held.assert_next(0, &[1, 501, 503]).await;

    held.release([1]);
    held.assert_next(3, &[2]).await;
    held.release_all();
    // They go one at a time, which on a busy machine takes longer than one wait allows.
    for count in (100..=500).step_by(100) {
        held.scene.receiver.wait_for(count).await;
    }
    held.scene.webhook.until("pending", 0).await;
    assert!(held.scene.sequences()[3..].is_sorted());
}

#[tokio::test]
async fn without_order_nothing_waits_for_its_object() {
    let held = Held::start(3).await;
    held.scene.set(json!({"ordering": "none"})).await;
    held.scene.publish_about(["a"; 4]).await;
    held.assert_next(0, &[1, 2, 3]).await;
}

#[tokio::test]
async fn the_members_have_their_defaults_and_a_wrong_pair_is_refused_by_both_names() {
    let scene = Scene::start().await;
    let register = async |mut body: serde_json::Value| {
        (body["url"], body["events"]) = (json!(scene.receiver.url()), json!(["*"]));
        scene.api.post("/v1/webhooks", body).await
    };
    let plain = json!({"ordering": "strict", "max_in_flight": 1, "batch": null, "retry_schedule": null,
        "timeout_seconds": null, "auto_resume": false});
    assert_has(&scene.webhook.get().await, plain);
    for (given, ordering, in_flight) in [
        (json!({"ordering": "object"}), "object", 16),
        (json!({"ordering": "none", "max_in_flight": 1}), "none", 1),
        (json!({"max_in_flight": 2}), "object", 2),
    ] {
        assert_has(&register(given).await.expect(201), json!({"ordering": ordering, "max_in_flight": in_flight}));
    }

    let batch = json!({"max_events": 2});
    for (given, names) in [
        (json!({"ordering": "strict", "max_in_flight": 2}), ["ordering", "max_in_flight"]),
        (json!({"batch": batch, "ordering": "none"}), ["batch", "ordering"]),
        (json!({"batch": batch, "max_in_flight": 2}), ["batch", "max_in_flight"]),
    ] {
        for reply in [register(given.clone()).await, scene.webhook.patch(given).await] {
            reply.invalid(names[0]).naming(names[1]);
        }
    }
    scene.assert_refuses("ordering", json!("fifo"), "strict").await;
    scene.set(json!({"max_in_flight": 4})).await;
    scene.webhook.patch(json!({"ordering": "strict"})).await.invalid("ordering").naming("max_in_flight");
}

#[tokio::test]
async fn each_object_keeps_its_order_through_failures() {
    let scene = Scene::with(hasty(9).flag("--pause-after", 1000)).await;
    scene.set(json!({"max_in_flight": 8})).await;
    let fails = |sequence: u64, attempt| sequence.is_multiple_of(17) && attempt <= 1 + sequence % 2;
    scene.receiver.answer_with(move |it| if fails(it.sequence(), it.attempt()) { 500.into() } else { 200.into() });

    for _ in 0..4 {
        scene.publish_about((0..100).map(|number| number * number % 23)).await;
    }
    scene.webhook.until("pending", 0).await;

    let mut by_object = HashMap::<_, Vec<_>>::new();
    for request in scene.receiver.requests() {
        let object = request.json()["object"]["id"].text().to_owned();
        by_object.entry(object).or_default().push((request.sequence(), request.attempt()));
    }
    assert!(by_object.values().all(|arrivals| arrivals.is_sorted_by(|a, b| a < b)), "{by_object:?}");
    assert_eq!(by_object.values().flatten().filter(|&&(sequence, attempt)| !fails(sequence, attempt)).count(), 400);
}

#[tokio::test]
async fn the_limit_is_a_whole_number_from_1_to_64() {
    let scene = Scene::start().await;
    for wrong in [json!(0), json!(65), json!(257), json!(-1), json!(1.5)] {
        scene.assert_refuses("max_in_flight", wrong, "1 to 64").await;
    }

    assert_eq!(scene.webhook.get().await["max_in_flight"], 1);
    assert_eq!(scene.set(json!({"max_in_flight": 64})).await["max_in_flight"], 64);
    assert_eq!(scene.set(json!({"description": "other"})).await["max_in_flight"], 64);
    assert_eq!(scene.set(json!({"max_in_flight": null})).await["max_in_flight"], 1);
}

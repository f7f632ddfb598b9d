//! What may be in flight together, and in which order it starts.

use std::collections::HashMap;

use serde_json::json;

use super::Held;
use crate::delivery::scene::{Scene, hasty};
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
async fn a_delivery_waits_for_an_earlier_one_about_its_object_and_nothing_overtakes_it() {
    let held = Held::start(8).await;
    held.scene.publish_about(["a", "b", "a", "c"]).await;
    held.assert_next(0, &[1, 2]).await;

    held.release([2]);
    held.scene.webhook.until_delivery(2, "succeeded").await;
    held.assert_next(2, &[]).await;

    held.release([1]);
    held.assert_next(2, &[3, 4]).await;
}

#[tokio::test]
async fn each_object_keeps_its_order_through_failures() {
    let scene = Scene::with(hasty(9)).await;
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

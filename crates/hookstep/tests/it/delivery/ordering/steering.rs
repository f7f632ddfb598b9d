//! What an admin does while several requests are in flight.

use serde_json::json;

use super::Held;
use crate::harness::{Receiver, each};

#[tokio::test]
async fn a_lower_limit_holds_for_the_next_request_and_so_does_a_higher() {
    let held = Held::start(3).await;
    held.scene.publish_about(1..=10).await;
    held.assert_next(0, &[1, 2, 3]).await;

    held.scene.set(json!({"max_in_flight": 1})).await;
    held.release([1, 2]);
    held.scene.webhook.until("pending", 8).await;
    held.assert_next(3, &[]).await;
    held.release([3]);
    held.assert_next(3, &[4]).await;

    held.scene.set(json!({"max_in_flight": 5})).await;
    held.release([4]);
    held.assert_next(4, &[5, 6, 7, 8, 9]).await;
}

#[tokio::test]
async fn a_new_url_gets_what_the_old_one_failed_and_what_had_not_started() {
    let (held, new) = (Held::failing(3, |sequence| sequence == 2).await, Receiver::start().await);
    held.scene.publish_about(1..=5).await;
    held.assert_next(0, &[1, 2, 3]).await;

    held.scene.set(json!({"url": new.url()})).await;
    held.release_all();

    held.scene.webhook.until("pending", 0).await;
    let mut arrived = Vec::from_iter(new.requests().iter().map(|request| request.sequence()));
    arrived.sort_unstable();
    assert_eq!((arrived, held.scene.sequences().len()), (vec![2, 4, 5], 3));
}

#[tokio::test]
async fn a_pause_lets_those_in_flight_finish_and_starts_no_more() {
    let held = Held::start(3).await;
    held.scene.publish_about(1..=5).await;
    held.assert_next(0, &[1, 2, 3]).await;

    held.scene.webhook.pause().await;
    held.release([1, 3]);
    held.scene.webhook.until("pending", 3).await;
    held.assert_next(3, &[]).await;

    held.scene.webhook.resume().await;
    held.assert_next(3, &[4, 5]).await;
}

#[tokio::test]
async fn a_delivery_that_is_skipped_in_flight_still_holds_its_object() {
    let held = Held::start(4).await;
    held.scene.publish_about(["a", "b", "b", "c", "a"]).await;
    held.assert_next(0, &[1, 2, 4]).await;

    held.scene.skip(1).await.expect(200);
    held.scene.skip(3).await.expect(200);
    held.assert_next(3, &[]).await;

    held.release_all();
    held.scene.webhook.until("pending", 0).await;
    held.assert_next(3, &[5]).await;
    let statuses = each(&held.scene.webhook.deliveries().await, "status");
    assert_eq!(statuses, ["succeeded", "succeeded", "skipped", "succeeded", "succeeded"]);
}

#[tokio::test]
async fn a_redelivery_goes_alone_once_those_in_flight_have_landed() {
    let held = Held::start(3).await;
    held.scene.publish_about([1, 2, 3, 4, 5, 1]).await;
    held.assert_next(0, &[1, 2, 3]).await;
    held.release([2]);
    held.assert_next(3, &[4]).await;

    held.scene.redeliver(6).await.problem(409, "conflict");
    held.scene.redeliver(2).await.expect(202);
    held.release([1, 3]);
    held.scene.webhook.until("pending", 3).await;
    held.assert_next(4, &[]).await;

    held.release([4]);
    held.assert_next(4, &[2]).await;
    held.release([2]);
    held.assert_next(5, &[5, 6]).await;
}

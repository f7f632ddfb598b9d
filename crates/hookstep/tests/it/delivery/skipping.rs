//! Taking one delivery out of its line.

use serde_json::json;

use super::scene::{HOUR, Scene, assert_has, assert_waits, attempts, jittered};

#[tokio::test]
async fn skipping_the_head_sends_the_next_delivery_at_once_with_a_schedule_of_its_own() {
    let scene = Scene::start().await;
    scene.receiver.always(500);
    scene.publish(2).await;
    scene.webhook.until_attempts(1, 1).await;

    assert_has(&scene.skip(1).await.expect(200), json!({"status": "skipped", "next_attempt_at": null}));

    assert_waits(&scene.webhook.until_attempts(2, 1).await, jittered(HOUR));
    assert_eq!(scene.sequences(), [1, 2]);
}

#[tokio::test]
async fn skipping_further_down_leaves_the_head_waiting_and_a_gap_in_the_sequence() {
    let scene = Scene::start().await;
    let head = scene.attempt_answered(500).await;
    scene.publish(2).await;

    scene.skip(2).await.expect(200);

    assert_eq!(scene.delivery(1).await, head);
    assert_eq!(scene.webhook.resume().await["pending"], 2);
    scene.webhook.until("pending", 0).await;
    assert_eq!(scene.sequences(), [1, 1, 3]);
}

#[tokio::test]
async fn a_delivery_right_behind_the_one_in_flight_can_be_skipped() {
    let scene = Scene::start().await;
    let release = scene.hold_next(200);
    scene.publish(3).await;
    scene.receiver.wait_for(1).await;

    scene.skip(2).await.expect(200);
    release();

    scene.webhook.until("pending", 0).await;
    assert_eq!(scene.sequences(), [1, 3]);
}

#[tokio::test]
async fn only_a_pending_delivery_can_be_skipped_and_its_sequence_is_not_used_again() {
    let scene = Scene::start().await;
    scene.attempt_answered(200).await;
    scene.attempt_answered(500).await;
    scene.skip(2).await.expect(200);

    scene.skip(1).await.problem(409, "conflict");
    scene.skip(2).await.problem(409, "conflict");

    scene.publish(1).await;
    assert_eq!(scene.receiver.request(3).await.sequence(), 3);
}

#[tokio::test]
async fn an_attempt_that_was_in_flight_is_logged_and_only_its_success_undoes_the_skip() {
    for (answer, status) in [(200, "succeeded"), (500, "skipped")] {
        let scene = Scene::start().await;
        let release = scene.hold_next(answer);
        scene.publish(2).await;
        scene.receiver.wait_for(1).await;

        scene.skip(1).await.expect(200);
        scene.settle().await;
        assert_eq!(scene.sequences(), [1], "the next delivery must wait for the one in flight");
        release();

        scene.webhook.until_delivery(2, "succeeded").await;
        let delivery = scene.delivery(1).await;
        assert_has(&delivery, json!({"status": status, "next_attempt_at": null}));
        assert_eq!(attempts(&delivery, "status_code"), [answer]);
        assert_eq!(scene.webhook.get().await["pending"], 0);
    }
}

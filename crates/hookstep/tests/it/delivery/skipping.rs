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

#[tokio::test]
async fn skipping_through_a_sequence_frees_the_line_and_leaves_the_finished_alone() {
    let scene = Scene::start().await;
    scene.attempt_answered(200).await;
    scene.attempt_answered(500).await;
    scene.publish(3).await;
    scene.skip(3).await.expect(200);
    let skip_through = async |sequence: i64| scene.webhook.post("skip", json!({"through_sequence": sequence})).await;

    assert_eq!(skip_through(1).await.expect(200), json!({"skipped": 0}));
    assert_eq!(skip_through(4).await.expect(200), json!({"skipped": 2}));

    scene.webhook.until("pending", 0).await;
    assert_eq!(scene.sequences(), [1, 2, 5]);
    let statuses = crate::harness::each(&scene.webhook.deliveries().await, "status");
    assert_eq!(statuses, ["succeeded", "skipped", "skipped", "skipped", "succeeded"]);
    skip_through(0).await.invalid("through_sequence");
    scene.webhook.post("skip", json!({})).await.invalid("through_sequence");
}

#[tokio::test]
async fn a_long_line_is_skipped_to_its_end_and_later_deliveries_are_not() {
    let scene = Scene::start().await;
    scene.webhook.pause().await;
    for _ in 0..3 {
        scene.publish(900).await;
    }

    let skipped = scene.webhook.post("skip", json!({"through_sequence": i64::MAX})).await.expect(200);

    assert_eq!((&skipped["skipped"], &scene.webhook.resume().await["pending"]), (&json!(2700), &json!(0)));
    scene.publish(1).await;
    assert_eq!(scene.receiver.request(1).await.sequence(), 2701);
}

#[tokio::test]
async fn a_skip_takes_back_the_redeliveries_that_were_asked_for_and_no_others() {
    for is_bulk in [false, true] {
        let scene = Scene::start().await;
        let done = scene.attempt_answered(200).await["id"].clone();
        let head = scene.attempt_answered(500).await["id"].clone();
        let release = scene.hold_next(500);
        for id in [&head, &head, &head, &done] {
            scene.webhook.post(&format!("deliveries/{id}/redeliver"), json!({})).await.expect(202);
        }
        scene.receiver.wait_for(3).await;

        let (path, body) = match is_bulk {
            true => ("skip".into(), json!({"through_sequence": 2})),
            false => (format!("deliveries/{head}/skip"), json!({})),
        };
        scene.webhook.post(&path, body).await.expect(200);
        release();
        scene.publish(1).await;

        scene.webhook.until_delivery(3, "succeeded").await;
        assert_eq!(scene.sequences(), [1, 2, 2, 1, 3]);
    }
}

//! The test that is sent on request, outside the line.

use serde_json::json;

use super::scene::{Scene, assert_has, assert_signed, patient};
use crate::harness::{Answer, Json};

#[tokio::test]
async fn a_test_is_signed_like_any_delivery_and_marked_as_a_test() {
    let scene = Scene::start().await;
    let rotated = scene.webhook.post("rotate-secret", json!({})).await.expect(200);
    scene.receiver.script([Answer::status(202).body("got it")]);

    let result = scene.send_test().await;

    assert_has(&result, json!({"success": true, "status_code": 202, "response_body": "got it", "error": null}));
    assert!(result["duration_ms"].is_u64(), "{result}");
    let request = scene.receiver.request(1).await;
    let body = json!({
        "id": result["event_id"],
        "type": "webhook.test",
        "org_id": 1,
        "sequence": 0,
        "object": {"type": "webhook", "id": scene.webhook.id},
        "payload": "full",
        "data": {},
        "test": true,
    });
    assert_has(&request.json(), body);
    let headers = ["webhook-id", "x-kb-event", "x-kb-attempt", "x-kb-sequence", "x-kb-delivery"];
    assert_eq!(headers.map(|name| request.header(name)), [result["event_id"].text(), "webhook.test", "1", "0", "0"]);
    assert_signed(&request, &[rotated["secret"].text(), &scene.webhook.secret]);
}

#[tokio::test]
async fn a_thin_webhook_gets_a_thin_test() {
    let scene = Scene::start().await;
    scene.webhook.patch(json!({"payload": "thin"})).await.expect(200);

    scene.send_test().await;

    let body = scene.receiver.request(1).await.json();
    assert_eq!((body["payload"].text(), body.get("data")), ("thin", None));
}

#[tokio::test]
async fn a_failed_test_is_reported_and_changes_nothing() {
    let scene = Scene::with(patient().flag("--pause-after", 1)).await;
    let before = scene.webhook.get().await;
    scene.receiver.script([500, 410]);

    assert_has(&scene.send_test().await, json!({"success": false, "status_code": 500}));
    assert_has(&scene.send_test().await, json!({"success": false, "status_code": 410}));

    assert_eq!(scene.webhook.get().await, before);
    assert_eq!((scene.webhook.deliveries().await.len(), scene.api.feed().await.len()), (0, 0));
    scene.attempt_answered(200).await;
    assert_eq!(scene.sequences(), [0, 0, 1]);
}

#[tokio::test]
async fn a_test_with_no_answer_says_why() {
    let scene = Scene::with(patient().flag("--delivery-timeout", "200ms")).await;
    scene.receiver.always(Answer::never());

    let result = scene.send_test().await;

    assert_has(&result, json!({"success": false, "status_code": null, "response_body": null}));
    assert_ne!(result["error"].text(), "");
}

#[tokio::test]
async fn a_test_does_not_wait_for_the_request_in_flight() {
    let scene = Scene::with(patient().flag("--delivery-timeout", "1h")).await;
    let _never_released = scene.hold_next(200);
    scene.publish(1).await;
    scene.receiver.wait_for(1).await;

    assert_eq!(scene.send_test().await["success"], true);
}

#[tokio::test]
async fn a_paused_or_disabled_webhook_can_be_tested_and_success_mends_nothing() {
    for (answer, status) in [(500, "paused"), (410, "disabled")] {
        let scene = Scene::with(patient().flag("--pause-after", 1)).await;
        scene.attempt_answered(answer).await;
        let before = scene.webhook.until("status", status).await;

        assert_eq!(scene.send_test().await["success"], true);

        assert_eq!(scene.webhook.get().await, before);
    }
}

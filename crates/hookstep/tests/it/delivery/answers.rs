//! What each kind of answer means, and what of it is kept.

use std::time::Duration;

use serde_json::{Value, json};

use super::scene::{Scene, assert_has, attempts, patient};
use crate::harness::{Answer, Json, Receiver};

/// Asserts that this answer is a success that the next delivery soon follows, and returns the body that was kept.
async fn assert_succeeds(answer: Answer) -> Value {
    let scene = Scene::with(patient().flag("--delivery-timeout", "1m")).await;
    scene.receiver.script([answer]);

    scene.publish(2).await;

    scene.webhook.until("pending", 0).await;
    let (requests, delivery) = (scene.receiver.requests(), scene.delivery(1).await);
    assert_eq!(scene.sequences(), [1, 2]);
    assert_eq!(delivery["status"], "succeeded");
    assert_has(&delivery["attempts"][0], json!({"status_code": 200, "error_code": null}));
    // One second is allowed; the rest is room for a loaded machine.
    assert!(requests[1].at - requests[0].at < Duration::from_secs(5));
    delivery["attempts"][0]["response_body"].clone()
}

#[tokio::test]
async fn any_2xx_is_a_success() {
    let scene = Scene::start().await;

    for status in [200, 201, 202, 204, 299] {
        let delivery = scene.attempt_answered(status).await;

        assert_eq!(delivery["status"], "succeeded", "{status}");
        assert_has(&delivery["attempts"][0], json!({"status_code": status, "response_body": "", "error_code": null}));
    }
}

#[tokio::test]
async fn any_other_status_is_a_failure_and_no_redirect_is_followed() {
    let (scene, elsewhere) = (Scene::with(patient().flag("--pause-after", 100)).await, Receiver::start().await);

    for (status, sequence) in [300, 301, 302, 303, 304, 307, 308, 400, 401, 404, 429, 500, 503].into_iter().zip(1..) {
        let delivery = scene.attempt_answered(Answer::status(status).header("Location", &elsewhere.url())).await;

        assert_eq!(delivery["status"], "pending", "{status}");
        assert_has(&delivery["attempts"][0], json!({"status_code": status, "error_code": null}));
        assert_has(&scene.webhook.get().await, json!({"status": "active", "consecutive_failures": sequence}));
        scene.skip(sequence).await.expect(200);
    }
    assert_eq!(elsewhere.connections(), 0);
}

#[tokio::test]
async fn interim_statuses_are_skipped_and_the_final_one_decides() {
    let scene = Scene::start().await;

    let good = scene.attempt_answered(Answer::status(200).after_interim(100).after_interim(103)).await;
    let bad = scene.attempt_answered(Answer::status(500).after_interim(102)).await;

    assert_eq!((good["status"].text(), attempts(&good, "status_code")), ("succeeded", vec![json!(200)]));
    assert_eq!((bad["status"].text(), attempts(&bad, "status_code")), ("pending", vec![json!(500)]));
}

#[tokio::test]
async fn an_empty_body_typed_as_json_is_a_success() {
    assert_eq!(assert_succeeds(Answer::status(200).header("Content-Type", "application/json")).await, "");
}

#[tokio::test]
async fn a_body_that_is_not_text_is_a_success_and_is_kept_lossily() {
    assert_eq!(assert_succeeds(Answer::status(200).body([0x00, 0xff, 0xfe])).await, "\0\u{fffd}\u{fffd}");
}

#[tokio::test]
async fn a_compressed_body_is_a_success_and_is_not_decompressed() {
    let gzip_of_ok = b"\x1f\x8b\x08\0\0\0\0\0\0\x03\xcb\xcf\x06\0\x47\xdd\xdc\x79\x02\0\0\0";

    let kept = assert_succeeds(Answer::status(200).header("Content-Encoding", "gzip").body(gzip_of_ok)).await;

    assert_eq!(kept.text(), String::from_utf8_lossy(gzip_of_ok));
}

#[tokio::test]
async fn the_first_4_kib_of_a_huge_body_are_kept() {
    let start = "a".repeat(4096);

    assert_eq!(assert_succeeds(Answer::status(200).body(start.clone() + &"b".repeat(4 << 20))).await, start);
}

#[tokio::test]
async fn a_flood_is_a_success() {
    assert_eq!(assert_succeeds(Answer::status(200).flood()).await, "x".repeat(4096));
}

#[tokio::test]
async fn a_body_that_trickles_for_ever_is_a_success() {
    assert!(assert_succeeds(Answer::status(200).trickle()).await.text().starts_with('x'));
}

#[tokio::test]
async fn a_body_that_breaks_off_is_a_success() {
    assert_eq!(assert_succeeds(Answer::raw("HTTP/1.1 200 OK\r\nContent-Length: 100\r\n\r\nhalf")).await, "half");
}

#[tokio::test]
async fn a_chunked_body_and_one_of_http_1_0_are_read() {
    let chunked = "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nfi\r\n2\r\nne\r\n0\r\n\r\n";

    assert_eq!(assert_succeeds(Answer::raw(chunked)).await, "fine");
    assert_eq!(assert_succeeds(Answer::raw("HTTP/1.0 200 OK\r\n\r\nfine")).await, "fine");
}

#[tokio::test]
async fn markup_in_an_answer_is_kept_as_text() {
    let scene = Scene::start().await;
    let answer = Answer::raw("HTTP/1.1 500 <b id=x>hi</b>\r\nContent-Length: 14\r\n\r\n<b id=x>hi</b>");

    let delivery = scene.attempt_answered(answer).await;

    assert_has(&delivery["attempts"][0], json!({"status_code": 500, "response_body": "<b id=x>hi</b>"}));
}

#[tokio::test]
async fn a_success_with_hundreds_of_headers_counts() {
    assert_succeeds((0..400).fold(Answer::status(200), |answer, _| answer.header("set-cookie", "a=b"))).await;
}

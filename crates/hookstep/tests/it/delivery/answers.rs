//! What each kind of answer means, and what of it is kept.

use std::time::Duration;

use serde_json::{Value, json};

use super::scene::{Scene, assert_has, attempts, patient};
use crate::harness::{Answer, Json, OPERATOR_KEY, Process, Receiver, hookstep};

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
async fn a_redirect_names_its_target_in_the_log_the_test_and_the_commands() {
    let mut scene = Scene::start().await;
    let redirect = Answer::status(308).header("Location", "/hook/?a=1").body("Moved");
    let target = format!("{}/?a=1", scene.receiver.url());
    let note = format!("Redirects are not followed. If {target} is the right place, make it the webhook's URL.");

    scene.attempt_answered(redirect.clone()).await;
    scene.server.restart().await;

    let logged = json!({"status_code": 308, "response_body": "Moved", "note": note, "error": null});
    assert_has(&scene.delivery(1).await["attempts"][0], logged.clone());
    scene.receiver.always(redirect);
    assert_has(&scene.send_test().await, logged);
    for action in ["test", "deliveries"] {
        let mut command = hookstep(&["webhooks", action, &scene.webhook.id]);
        command.env("HOOKSTEP_URL", format!("http://{}", scene.server.address())).env("HOOKSTEP_KEY", OPERATOR_KEY);
        let printed = Process::run(&mut command).await.stdout;
        assert!(printed.contains(&note), "{printed}");
    }
}

#[tokio::test]
async fn a_body_that_is_not_text_is_a_success_and_its_bytes_are_spelled_out() {
    assert_eq!(assert_succeeds(Answer::status(200).body([0x00, 0xff, 0xfe])).await, r"\x00\xff\xfe");
}

#[tokio::test]
async fn a_compressed_body_is_a_success_and_is_unpacked() {
    let gzip_of_ok = b"\x1f\x8b\x08\0\0\0\0\0\0\x03\xcb\xcf\x06\0\x47\xdd\xdc\x79\x02\0\0\0";

    assert_eq!(assert_succeeds(Answer::status(200).header("Content-Encoding", "gzip").body(gzip_of_ok)).await, "ok");
}

#[tokio::test]
async fn a_refusal_can_be_read_however_its_body_is_encoded() {
    let scene = Scene::start().await;
    let packed = |coding, body: &[u8]| Answer::status(500).header("Content-Encoding", coding).body(body);
    let typed = |media_type, body: &[u8]| Answer::status(500).header("Content-Type", media_type).body(body);
    let noted = |what| json!(format!(r"The body is {what}, so some of its bytes are shown as \xNN."));
    // The start of a raw stream in which each further zero byte stands for a thousand more of the letter.
    let bomb = [b"\xec\xc1\x81\x00\x00\x00\x00\x80\x20\xd6\xfd\x25\x16\xa9\x0a".as_slice(), &[0; 60_000]].concat();

    for (answer, body, note) in [
        (packed("deflate", b"\x78\x9c\xcb\xcf\x06\0\x01\x4b\0\xdb"), "ok", Value::Null),
        (packed("deflate", b"\xcb\xcf\x06\0"), "ok", Value::Null),
        (packed("deflate", &bomb), &"a".repeat(4096), Value::Null),
        (packed("gzip", b"not packed"), "not packed", Value::Null),
        (packed("br", b"\x8b\0\x80ok\x03"), r"\x8b\x00\x80ok\x03", noted("compressed with br")),
        (typed("text/html; charset=\"ISO-8859-2\"", b"b\xb3\xb1d"), "błąd", Value::Null),
        (typed("text/plain", b"\xff\xfen\0o\0"), "no", Value::Null),
        (typed("text/plain", b"caf\xe9\n"), "caf\\xe9\n", noted("not UTF-8 text")),
        (typed("text/plain", "€".repeat(5000).as_bytes()), &"€".repeat(1365), Value::Null),
    ] {
        scene.receiver.script([answer]);

        assert_has(&scene.send_test().await, json!({"status_code": 500, "response_body": body, "note": note}));
    }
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

//! `headers`: fixed headers, whose values are secrets.

use serde_json::{Map, json};

use super::scene::{Scene, assert_signed};
use crate::harness::Receiver;

#[tokio::test]
async fn they_go_with_every_kind_of_attempt_and_a_change_replaces_them_all() {
    let scene = Scene::start().await;
    scene.set(json!({"headers": {"Authorization": "Bearer one", "User-Agent": "Mine"}})).await;
    scene.set(json!({"description": "other"})).await;
    scene.attempt_answered(500).await;
    scene.send_test().await;

    scene.set(json!({"headers": {"X-Token": "two"}})).await;
    scene.webhook.resume().await;
    scene.webhook.until("pending", 0).await;
    assert_eq!(scene.set(json!({"headers": null})).await["header_names"], json!([]));
    scene.attempt_answered(200).await;

    let [first, test, retry, last] = <[_; 4]>::try_from(scene.receiver.requests()).unwrap();
    assert_eq!([first.header("authorization"), test.header("authorization")], ["Bearer one"; 2]);
    assert_eq!(Vec::from_iter(first.headers.get_all("user-agent")), ["Mine"]);
    assert_signed(&first, &[&scene.webhook.secret]);
    assert_eq!((retry.header("x-token"), retry.headers.get("authorization")), ("two", None));
    assert_eq!(last.headers.get("x-token"), None);
}

#[tokio::test]
async fn values_are_in_no_reply_no_log_and_not_stored_in_plain() {
    let mut scene = Scene::start().await;
    scene.receiver.always(500);
    let new = json!({"url": scene.receiver.url(), "events": ["a"], "headers": {"X-Token": "hush-hush"}});
    let created = scene.api.with_header("idempotency-key", "once").post("/v1/webhooks", new).await.expect(201);
    let changed = scene.set(json!({"headers": {"X-Token": "hush-hush"}})).await;
    let refused = scene.webhook.patch(json!({"headers": {"X-Token": "hush-hush\u{0}"}})).await.expect(422);
    let delivery = scene.attempt_answered(500).await;
    let shown = json!([created, changed, refused, delivery, scene.api.list("/v1/webhooks").await]);

    scene.server.kill().await;

    assert_eq!(created["header_names"], json!(["X-Token"]));
    assert!(!format!("{shown} {} {}", scene.server.stdout(), scene.server.stderr()).contains("hush"), "{shown}");
    assert!(scene.server.setup().stores("X-Token") && !scene.server.setup().stores("hush-hush"));
}

#[tokio::test]
async fn names_that_belong_to_hookstep_or_the_connection_are_refused() {
    let scene = Scene::start().await;
    let names = "webhook-id Webhook-Other X-KB-Event HOST Content-Length content-type Connection Keep-Alive TE Trailer \
        Transfer-Encoding Upgrade Proxy-Authorization Expect";
    for name in names.split(' ') {
        scene.assert_refuses("headers", json!({name: "x"}), name).await;
    }
}

#[tokio::test]
async fn nothing_can_break_out_of_its_header() {
    let scene = Scene::start().await;
    let many = Map::from_iter((0..21).map(|number| (format!("X-{number}"), json!("x"))));

    for (headers, words) in [
        (json!({"X-Token": "a\r\nX-KB-Event: forged"}), "X-Token"),
        (json!({"X-Token": "a\nb"}), "X-Token"),
        (json!({"X-Token": "é"}), "X-Token"),
        (json!({"X-Token": "x".repeat(4097)}), "4096"),
        (json!({"X-Token": 7}), "X-Token"),
        (json!({"X-Token": "a", "x-token": "b"}), "twice"),
        (json!({"X-A\r\nX-B": "x"}), "name"),
        (json!({"X-A: b": "x"}), "name"),
        (json!({"X-É": "x"}), "name"),
        (json!({"": "x"}), "name"),
        (many.into(), "20"),
    ] {
        scene.assert_refuses("headers", headers, words).await;
    }
}

#[tokio::test]
async fn they_follow_the_url_to_no_other_receiver_unless_they_are_given_again() {
    let (scene, other) = (Scene::start().await, Receiver::start().await);
    scene.set(json!({"headers": {"Authorization": "Bearer one"}})).await;
    let (url, secure) = (scene.receiver.url() + "/moved", scene.receiver.url().replace("http:", "https:"));
    scene.set(json!({"url": url})).await;

    for elsewhere in [url.replace("127.0.0.1", "127.0.0.2"), other.url(), other.url().replace("http:", "https:")] {
        scene.webhook.patch(json!({"url": elsewhere})).await.invalid("give `headers` again");
    }
    assert_eq!(scene.webhook.get().await["url"], url);
    scene.set(json!({"url": secure})).await;
    scene.webhook.patch(json!({"url": url})).await.invalid("give `headers` again");

    scene.set(json!({"url": other.url(), "headers": {"Authorization": "Bearer two"}})).await;
    scene.send_test().await;
    assert_eq!(other.request(1).await.header("authorization"), "Bearer two");
    scene.set(json!({"url": url, "headers": null})).await;
    scene.set(json!({"url": other.url()})).await;
}

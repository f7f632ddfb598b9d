//! `data` is the publisher's text, byte for byte, wherever it is shown.

use super::scene::{Scene, assert_signed};
use crate::harness::Json;

/// Publishes `body`, and follows its `data` into the delivery, a retry read from disk, and the feed.
async fn assert_passes_through(body: Vec<u8>, data: &str) {
    let mut scene = Scene::start().await;
    scene.receiver.script([500]);

    let event = scene.api.send("POST", "/v1/events", body).await.expect(202);
    scene.webhook.until_attempts(1, 1).await;
    scene.server.restart().await;
    scene.webhook.resume().await;

    for request in scene.receiver.wait_for(2).await {
        assert!(request.text().ends_with(&format!(r#","data":{data},"test":false}}"#)), "{:.500}", request.text());
        assert_signed(&request, &[&scene.webhook.secret]);
    }
    for target in ["/v1/webhook-events".to_owned(), format!("/v1/webhook-events/{}", event["id"].text())] {
        let reply = scene.api.get(&target).await;
        assert!(reply.text().contains(&format!(r#","data":{data}}}"#)), "{reply}");
    }
}

fn event_with(data: &str) -> String {
    format!(r#"{{"data": {data} ,"type":"card.verified"}}"#)
}

async fn assert_kept(data: &str) {
    assert_passes_through(event_with(data).into(), data).await;
}

#[tokio::test]
async fn key_order_and_digits_are_kept() {
    assert_kept(r#"{"z":1,"a":1.10,"n":9007199254740993,"e":1e400}"#).await;
}

#[tokio::test]
async fn indentation_line_ends_and_a_repeated_key_are_kept() {
    assert_kept("{\r\n\t\"a\": 1,\r\n    \"a\" : [ 2 ]\r\n}").await;
}

#[tokio::test]
async fn null_stays_null() {
    assert_kept("null").await;
}

#[tokio::test]
async fn escapes_that_a_database_dislikes_are_kept() {
    assert_kept(r#"{"a":"x\u0000y","b":"\ud83d","c":"\/"}"#).await;
}

#[tokio::test]
async fn an_event_near_the_size_limit_arrives_whole() {
    assert_kept(&format!(r#""{}""#, "ż".repeat(520_000))).await;
}

#[tokio::test]
async fn a_file_saved_with_a_byte_order_mark_arrives_as_the_same_text_in_utf_8() {
    let data = r#"{ "pl": "Zażółć 🚀", "n": 1.10 }"#;
    let file = format!("\u{feff}{}\r\n", event_with(data));

    assert_passes_through(file.encode_utf16().flat_map(u16::to_le_bytes).collect(), data).await;
    assert_passes_through(file.into(), data).await;
}

#[tokio::test]
async fn each_event_of_a_batch_keeps_its_own_text() {
    let scene = Scene::start().await;
    let texts = ["[1.0, 1e400]", "null", r#""\ud83d""#];
    let batch = format!(r#"{{"events":[{}]}}"#, texts.map(event_with).join(","));

    scene.api.send("POST", "/v1/events/batch", batch).await.expect(202);

    for (request, data) in scene.receiver.wait_for(3).await.iter().zip(texts) {
        assert!(request.text().ends_with(&format!(r#","data":{data},"test":false}}"#)), "{}", request.text());
    }
}

//! Old events leave the feed and the disk.

use std::path::Path;

use serde_json::{Value, json};

use crate::harness::{Api, Json, Server, Setup, eventually};

/// Tests arrange their events under the default retention and shorten it afterwards, so that none expires early.
async fn shorten_retention(server: &mut Server) {
    server.restart_with(|setup| setup.flag("--retention", "1s")).await;
}

async fn until_expired(api: &Api, event: &Value) {
    let path = format!("/v1/webhook-events/{}", event["id"].text());
    eventually("the event to expire", async || (api.get(&path).await.status == 404).then_some(())).await;
}

async fn cursor(api: &Api, query: &str) -> String {
    api.get(&format!("/v1/webhook-events?{query}")).await.expect(200)["next_cursor"].text().to_owned()
}

fn bytes_in(folder: &Path) -> u64 {
    folder.read_dir().unwrap().filter_map(|file| Some(file.ok()?.metadata().ok()?.len())).sum()
}

#[tokio::test]
async fn an_event_leaves_the_feed_when_its_time_is_up_and_no_sooner() {
    let server = Setup::new().flag("--retention", "2s").start().await;
    let event = server.api().publish("card.verified").await;

    until_expired(&server.api(), &event).await;

    assert!(jiff::Timestamp::now().duration_since(event["created_at"].time()).as_secs() >= 2);
    assert!(server.api().feed().await.is_empty());
}

#[tokio::test]
async fn a_cursor_expires_only_if_events_after_it_have() {
    let mut server = Server::start().await;
    let api = server.api();
    let before_all = cursor(&api, "").await;
    let events = api.publish_batch(&["first", "second"]).await;
    let (in_between, caught_up) = (cursor(&api, "limit=1").await, cursor(&api, "").await);
    let assert_cursors = async || {
        for behind in [&before_all, &in_between] {
            api.get(&format!("/v1/webhook-events?cursor={behind}")).await.problem(410, "cursor_expired");
        }
        for current in [&caught_up, &cursor(&api, "").await] {
            api.get(&format!("/v1/webhook-events?cursor={current}")).await.expect(200);
        }
    };

    shorten_retention(&mut server).await;
    until_expired(&api, &events[1]).await;
    assert_cursors().await;

    // A start clears out what has expired, and the cursors must be judged the same without it.
    server.restart().await;
    assert_cursors().await;
}

#[tokio::test]
async fn a_quiet_organisations_cursor_outlives_the_events_of_others() {
    let mut server = Server::start().await;
    let (quiet, busy) = (server.api().create_org("quiet").await, server.api().create_org("busy").await);
    let kept = cursor(&quiet, "").await;
    let event = busy.publish("card.verified").await;

    shorten_retention(&mut server).await;
    until_expired(&busy, &event).await;

    quiet.get(&format!("/v1/webhook-events?cursor={kept}")).await.expect(200);
}

#[tokio::test]
async fn an_events_key_is_free_again_once_the_event_has_gone() {
    let server = Setup::new().flag("--retention", "1s").start().await;
    let api = server.api();
    let event = json!({"type": "order.paid", "idempotency_key": "order-7"});
    let first = api.publish_with(event.clone()).await;

    until_expired(&api, &first).await;

    eventually("a new event", async || (api.publish_with(event.clone()).await["id"] != first["id"]).then_some(()))
        .await;
}

#[tokio::test]
async fn expired_events_give_their_disk_space_back() {
    let mut server = Setup::on_sqlite().start().await;
    let data_dir = server.setup().data_dir();
    let event = format!(r#"{{"type":"file.uploaded","data":"{}"}}"#, "x".repeat(20_000));
    let batch = format!(r#"{{"events":[{}]}}"#, vec![event; 100].join(","));
    for _ in 0..12 {
        server.api().send("POST", "/v1/events/batch", batch.clone()).await.expect(202);
    }
    server.terminate().await;
    let full = bytes_in(&data_dir);
    assert!(full > 24_000_000, "{full}");

    shorten_retention(&mut server).await;

    eventually("the data folder to shrink", async || (bytes_in(&data_dir) < full / 3).then_some(())).await;
}

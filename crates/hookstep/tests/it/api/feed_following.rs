//! Following the feed as it grows: cursors that miss nothing, and `wait`.

use std::time::{Duration, Instant};

use serde_json::Value;
use tokio::task::{JoinHandle, JoinSet};

use crate::harness::{Api, Json, Server, each, in_time};

async fn page(api: &Api, query: &str) -> Value {
    api.get(&format!("/v1/webhook-events?{query}")).await.expect(200)
}

async fn page_after(api: &Api, previous: &Value, query: &str) -> Value {
    page(api, &format!("cursor={}&{query}", previous["next_cursor"].text())).await
}

/// Starts a reader that waits as long as it may. It is waiting once a later reader has sat out a whole second.
pub(super) async fn waiting_reader(api: &Api, filter: &str) -> JoinHandle<Value> {
    let (client, query) = (api.clone(), format!("wait=30&{filter}"));
    let reader = tokio::spawn(async move { page(&client, &query).await });
    page(api, "wait=1&type=never.published").await;
    assert!(!reader.is_finished());
    reader
}

#[tokio::test]
async fn the_cursor_of_an_empty_or_last_page_leads_to_later_events() {
    let mut server = Server::start().await;
    let api = server.api();
    let empty = page(&api, "").await;
    assert!(empty["data"].items().is_empty() && empty["has_more"] == false);

    api.publish("first").await;
    let last = page_after(&api, &empty, "").await;
    let still_empty = page_after(&api, &last, "").await;
    server.restart().await;
    api.publish("second").await;

    assert_eq!(each(last["data"].items(), "type"), ["first"]);
    assert!(still_empty["data"].items().is_empty());
    assert_eq!(each(page_after(&api, &still_empty, "").await["data"].items(), "type"), ["second"]);
}

#[tokio::test]
async fn a_cursor_moves_past_events_that_the_filters_drop() {
    let server = Server::start().await;
    let api = server.api();
    api.publish_batch(&["card.lost", "invoice.paid", "invoice.paid"]).await;

    let filtered = page(&api, "type=card.*").await;

    assert!(page_after(&api, &filtered, "").await["data"].items().is_empty());
}

#[tokio::test]
async fn a_rare_event_is_found_behind_thousands_that_do_not_match() {
    let server = Server::start().await;
    for _ in 0..12 {
        server.api().publish_batch(&["common"; 1000]).await;
    }
    let rare = server.api().publish("rare").await;

    assert_eq!(each(&server.api().list("/v1/webhook-events?type=rare").await, "id"), [rare["id"].clone()]);
}

#[tokio::test]
async fn a_reader_misses_nothing_while_many_publishers_write() {
    let server = Server::start().await;
    let api = server.api();
    let mut latest = page(&api, "").await;
    let mut publishers = JoinSet::new();
    for _ in 0..8 {
        let api = api.clone();
        publishers.spawn(async move {
            let mut published = Vec::new();
            for _ in 0..10 {
                published.push(api.publish("alone").await);
                published.extend(api.publish_batch(&["batched"; 3]).await);
            }
            published
        });
    }

    let mut read = Vec::new();
    in_time("the reader to see every event", async {
        while read.len() < 8 * 10 * 4 {
            latest = page_after(&api, &latest, "limit=17&wait=5").await;
            read.extend_from_slice(latest["data"].items());
        }
    })
    .await;

    let mut published = publishers.join_all().await.concat();
    published.sort_by_key(|event| event["created_at"].time());
    assert_eq!(each(&read, "id"), each(&published, "id"));
    assert!(read.is_sorted_by(|a, b| a["created_at"].time() < b["created_at"].time()));
}

#[tokio::test]
async fn wait_ends_with_an_empty_page_when_nothing_comes() {
    let server = Server::start().await;
    let asked = Instant::now();

    let empty = page(&server.api(), "wait=1").await;

    assert!(asked.elapsed() >= Duration::from_secs(1));
    assert!(empty["data"].items().is_empty() && empty["has_more"] == false && empty["next_cursor"].is_string());
}

#[tokio::test]
async fn wait_does_not_hold_back_events_that_are_there() {
    let server = Server::start().await;
    server.api().publish("card.lost").await;

    assert_eq!(each(page(&server.api(), "wait=30").await["data"].items(), "type"), ["card.lost"]);
}

#[tokio::test]
async fn only_a_matching_event_of_its_organisation_releases_a_waiting_reader() {
    let server = Server::start().await;
    let (acme, globex) = (server.api().create_org("acme").await, server.api().create_org("globex").await);
    let (of_cards, of_all) = tokio::join!(waiting_reader(&acme, "type=card.*"), waiting_reader(&acme, ""));

    globex.publish("card.of_globex").await;
    acme.publish("invoice.paid").await;
    assert_eq!(each(of_all.await.unwrap()["data"].items(), "type"), ["invoice.paid"]);
    acme.publish("card.lost").await;

    assert_eq!(each(of_cards.await.unwrap()["data"].items(), "type"), ["card.lost"]);
}

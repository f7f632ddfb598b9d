//! What receivers, publishers and feed readers meet after a restore, on either store.

use std::collections::HashMap;

use serde_json::json;

use super::scene::{Backup, on_store};
use crate::harness::{Json, Postgres, Received, Receiver, Server, Setup, each};

const MAX_SAFE_INTEGER: u64 = (1 << 53) - 1;

fn types(requests: &[Received]) -> Vec<&str> {
    requests.iter().map(|request| request.header("x-kb-event")).collect()
}

#[track_caller]
fn assert_each_number_names_one_event(requests: &[Received]) {
    let mut events = HashMap::new();
    for (request, header) in
        requests.iter().flat_map(|request| [(request, "x-kb-sequence"), (request, "x-kb-delivery")])
    {
        let (number, event) = (request.header(header).parse::<u64>().unwrap(), request.header("webhook-id"));
        assert_eq!(*events.entry((header, number)).or_insert(event), event, "{header} {number} was used again");
        assert!(number <= MAX_SAFE_INTEGER);
    }
}

#[tokio::test]
async fn pending_deliveries_keep_their_numbers_and_go_in_order_before_new_ones() {
    for max_in_flight in [1, 8] {
        let (mut server, receiver) = (Server::start().await, Receiver::start().await);
        let api = server.api();
        let settings = json!({"url": receiver.url(), "events": ["*"], "max_in_flight": max_in_flight});
        let webhook = api.register_with(settings).await;
        let publish =
            async |name: &str| api.publish_with(json!({"type": name, "object": {"type": "a", "id": "1"}})).await;
        publish("sent").await;
        webhook.until("pending", 0).await;
        webhook.pause().await;
        for name in ["first", "skipped", "second"] {
            publish(name).await;
        }
        webhook.post(&format!("deliveries/{}/skip", webhook.deliveries().await[1]["id"]), json!({})).await.expect(200);
        let backup = Backup::of(&server).await;
        publish("lost").await;
        webhook.resume().await;
        receiver.wait_for(4).await;

        backup.put_back(&mut server).await;
        publish("third").await;
        assert_eq!(webhook.get().await["pending"], 3);
        webhook.resume().await;
        webhook.until("pending", 0).await;
        publish("fourth").await;

        let requests = receiver.wait_for(8).await;
        assert_eq!(types(&requests), ["sent", "first", "second", "lost", "first", "second", "third", "fourth"]);
        let third = requests[6].sequence();
        assert_eq!(Vec::from_iter(requests[4..].iter().map(Received::sequence)), [2, 4, third, third + 1]);
        assert_each_number_names_one_event(&requests);
        assert_eq!(webhook.deliveries().await.len(), 6);
    }
}

#[tokio::test]
async fn no_number_is_used_again_however_often_and_in_whatever_order_backups_are_restored() {
    let (mut server, receiver) = (Server::start().await, Receiver::start().await);
    let api = server.api().in_org(1);
    let webhook = api.register(&receiver.url()).await;
    let mut org_ids = Vec::new();
    let mut go_on = async || {
        api.publish_batch(&["a", "b"]).await;
        webhook.until("pending", 0).await;
        org_ids.push(api.post("/v1/orgs", json!({"name": "New"})).await.expect(201)["id"].as_u64().unwrap());
    };

    let older = Backup::of(&server).await;
    go_on().await;
    older.put_back(&mut server).await;
    go_on().await;
    let newer = Backup::of(&server).await;
    for backup in [&older, &newer, &newer] {
        backup.put_back(&mut server).await;
        go_on().await;
    }

    let requests = receiver.requests();
    assert_eq!(requests.len(), 10);
    assert!(requests.iter().map(Received::sequence).is_sorted());
    assert_each_number_names_one_event(&requests);
    assert!(org_ids.is_sorted_by(|a, b| a < b), "{org_ids:?}");
}

#[tokio::test]
async fn feed_cursors_from_before_and_after_the_backup_miss_no_new_event() {
    let mut server = Server::start().await;
    let api = server.api();
    let cursor = async || api.get("/v1/webhook-events").await.expect(200)["next_cursor"].text().to_owned();
    api.publish("read").await;
    let early = cursor().await;
    api.publish("kept").await;
    let backup = Backup::of(&server).await;
    api.publish("lost").await;
    let late = cursor().await;

    backup.put_back(&mut server).await;
    api.publish("new").await;

    let after = async |cursor| each(&api.list(&format!("/v1/webhook-events?cursor={cursor}")).await, "type");
    assert_eq!(after(early).await, ["kept", "new"]);
    assert_eq!(after(late).await, ["new"]);
}

#[tokio::test]
async fn a_console_link_that_was_used_does_not_work_again() {
    let mut server = Server::start().await;
    let api = server.api();
    let link = api.post("/v1/console-links", json!({})).await.expect(201);
    let path = &link["url"].text()[link["url"].text().find("/console/").unwrap()..];
    let backup = Backup::of(&server).await;
    assert!(api.get(path).await.header("set-cookie").is_some());

    backup.put_back(&mut server).await;

    assert_eq!(api.get(path).await.header("set-cookie"), None);
}

#[tokio::test]
async fn a_database_is_not_renumbered_while_it_is_empty_or_in_use() {
    let postgres = Postgres::start();
    let setup = Setup::on_postgres(postgres.database());
    on_store(&setup, "restore").await.failed(1, "no Hookstep store");
    assert_eq!(setup.database().unwrap().query("SELECT count(*) FROM pg_tables WHERE schemaname = 'hookstep'"), "0");

    let (mut server, receiver) = (setup.clone().start().await, Receiver::start().await);
    server.api().register(&receiver.url()).await;
    on_store(&setup, "restore").await.failed(1, "stop them all");
    server.api().publish("a").await;
    assert_eq!(receiver.request(1).await.sequence(), 1);

    server.terminate().await;
    on_store(&setup, "restore").await.ok();
}

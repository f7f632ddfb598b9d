//! One damaged row or page does not stop the retention of the rest.

use std::os::unix::fs::FileExt;

use serde_json::{Value, json};

use super::rows::{execute, until_count};
use crate::harness::{Json, Receiver, Server, Setup, eventually};

const PAGE_BYTES: usize = 4096;

#[tokio::test]
async fn a_damaged_line_keeps_no_other_from_expiring_and_no_event_from_being_deleted() {
    let (mut server, receiver) = (Server::start().await, Receiver::start().await);
    let (api, store) = (server.api(), server.setup());
    let (damaged, sound) = (api.register(&receiver.url()).await, api.register(&receiver.url()).await);
    damaged.pause().await;
    sound.pause().await;
    api.publish("card.verified").await;
    server.kill().await;
    execute(&store, "UPDATE deliveries SET attempts = -1 WHERE webhook = (SELECT min(key) FROM webhooks)");

    server.restart_with(|setup| setup.flag("--max-pending-age", "1ms").flag("--retention", "1ms")).await;

    server.process.logged("retention passes over damage").await;
    sound.until("pending", 0).await;
    api.create_org("other").await.publish("later").await;
    until_count(&store, "events WHERE type = 'later'", 0).await;
}

#[tokio::test]
async fn events_before_and_after_a_damaged_page_are_deleted() {
    let mut server = Setup::on_sqlite().start().await;
    let store = server.setup();
    let event = |number| json!({"type": "card.verified", "data": format!("number-{number}-{}", "x".repeat(900))});
    let events = server.api().publish_all((0..400).map(event)).await;
    server.terminate().await;
    let path = store.data_dir().join("hookstep.db");
    let holds_it = |page: &[u8]| String::from_utf8_lossy(page).contains("number-200-");
    let page = std::fs::read(&path).unwrap().chunks(PAGE_BYTES).position(holds_it).unwrap();
    let file = std::fs::File::options().write(true).open(&path).unwrap();
    file.write_all_at(&[0xff; PAGE_BYTES], (page * PAGE_BYTES) as u64).unwrap();

    server.restart_with(|setup| setup.flag("--retention", "1ms")).await;

    server.process.logged("retention passes over damage").await;
    let database = rusqlite::Connection::open(&path).unwrap();
    // Deleting a row may touch the pages beside its own, so the few events on those stay too.
    let stamp = |event: &Value| event["created_at"].time().as_microsecond();
    let is_kept = |event: &&Value| {
        let select = "SELECT count(*) FROM events WHERE created_at = ?1";
        database.query_row(select, [stamp(event)], |row| row.get(0)) != Ok(0)
    };
    eventually("the others to go", async || (events.iter().filter(is_kept).count() <= events.len() / 10).then_some(()))
        .await;
}

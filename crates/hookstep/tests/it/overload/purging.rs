//! Clearing up goes on beside publishing, and keeps up with it.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use rusqlite::Connection;
use serde_json::json;

use super::{MIB, event_of_size};
use crate::harness::{Api, Receiver, Server, Setup, eventually};

const OLD_EVENTS: usize = 8000;

async fn publish_old_events(api: &Api) {
    for _ in 0..OLD_EVENTS / 1000 {
        api.publish_batch(&["old"; 1000]).await;
    }
}

fn open(setup: &Setup) -> Connection {
    Connection::open(setup.data_dir().join("hookstep.db")).unwrap()
}

/// Asks the database, since the API hides these events long before they are deleted.
fn old_events_stored(setup: &Setup) -> usize {
    let count = "SELECT count(*) FROM events WHERE type = 'old'";
    match setup.database() {
        Some(database) => database.query(count).parse().unwrap(),
        None => open(setup).query_row(count, [], |row| row.get::<_, u32>(0)).unwrap() as usize,
    }
}

/// Two counts that are neither all nor none have a publish between them that was acknowledged in mid-purge.
async fn assert_publishing_goes_on_while_they_are_deleted(server: &Server, api: &Api) {
    let mut counts = BTreeSet::from([OLD_EVENTS]);
    eventually("the old events to be deleted", async || {
        api.publish("new").await;
        counts.insert(old_events_stored(&server.setup()));
        counts.contains(&0).then_some(())
    })
    .await;
    assert!(counts.len() >= 4, "{counts:?}");
}

#[tokio::test]
async fn expired_events_are_purged_in_steps_between_publishes() {
    let mut server = Server::start().await;
    publish_old_events(&server.api()).await;

    server.restart_with(|setup| setup.flag("--retention", "1ms")).await;

    assert_publishing_goes_on_while_they_are_deleted(&server, &server.api()).await;
}

#[tokio::test]
async fn a_large_organisation_is_erased_in_steps_between_the_publishes_of_others() {
    let (server, receiver) = (Server::start().await, Receiver::start().await);
    let large = server.api().create_org("large").await;
    large.register(&receiver.url()).await.pause().await;
    publish_old_events(&large).await;

    server.api().delete("/v1/orgs/large").await.expect(204);

    assert_publishing_goes_on_while_they_are_deleted(&server, &server.api().in_org(1)).await;
}

#[tokio::test]
async fn under_a_steady_load_the_database_and_its_log_stop_growing() {
    let (server, receiver) = (Setup::on_sqlite().flag("--retention", "500ms").start().await, Receiver::start().await);
    let (api, data_dir) = (server.api(), server.setup().data_dir());
    api.register_with(json!({"url": receiver.url(), "events": ["*"], "payload": "thin"})).await;
    let batch = format!(r#"{{"events":[{}]}}"#, vec![event_of_size(MIB / 16); 8].join(","));
    let mib = |file| data_dir.join(file).metadata().unwrap().len() as usize / MIB;

    // 64 MiB in all, at no more than 10 MiB a second.
    for round in 1..=128 {
        let pace = tokio::time::sleep(Duration::from_millis(50));
        api.send("POST", "/v1/events/batch", batch.clone()).await.expect(202);
        api.get("/v1/webhook-events?limit=1").await.expect(200);
        tokio::join!(receiver.wait_for(8 * round), pace);

        let (database, log) = (mib("hookstep.db"), mib("hookstep.db-wal"));
        assert!(database < 20 && log < 32, "after {} MiB, {database} MiB and a log of {log} MiB", round / 2);
    }
}

#[tokio::test]
async fn a_long_read_such_as_a_backup_does_not_make_publishing_wait_for_the_janitor() {
    /// SQLite's wait for a reader, which is what a publish would sit out.
    const LOCK_TIMEOUT: Duration = Duration::from_secs(5);
    let server = Setup::on_sqlite().flag("--retention", "100ms").start().await;
    let api = server.api();
    api.publish("card.issued").await;
    let backup = open(&server.setup());
    backup.execute_batch("BEGIN; SELECT count(*) FROM events").unwrap();

    for _ in 0..3 {
        let started = Instant::now();
        api.publish("old").await;
        eventually("the event to be purged", async || (old_events_stored(&server.setup()) == 0).then_some(())).await;
        assert!(started.elapsed() < LOCK_TIMEOUT);
    }
}

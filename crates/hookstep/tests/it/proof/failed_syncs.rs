//! A failed sync may drop pages that no later sync writes. Nothing that is acknowledged afterwards may rest on them.

use std::fs::File;
use std::os::unix::fs::FileExt;

use serde_json::{Value, json};

use super::disk::{Disk, Fault};
use super::scene::sender_with;
use crate::harness::{Receiver, Server, each};

const MIB: usize = 1 << 20;

/// Leaves a success, which is not synced, in the log, and then has a sync fail. Returns the event that was acknowledged.
/// The receiver must outlive the test, since a success that is lost is delivered again.
async fn drop_a_commit(disk: &Disk, server: &Server, receiver: &Receiver) -> Value {
    let api = server.api();
    let webhook = api.register_with(json!({"url": receiver.url(), "events": ["first"]})).await;
    let first = api.publish("first").await;
    webhook.until("pending", 0).await;
    let refused = disk.suffering(Fault::FailingSyncs, api.post("/v1/events", json!({"type": "refused"}))).await;
    refused.problem(503, "unavailable");
    first
}

async fn assert_survive_a_power_cut(disk: &mut Disk, server: &mut Server, events: &[Value]) {
    server.kill().await;
    disk.cut_power();
    server.start_again().await;
    let mut feed = server.api().feed().await;
    feed.retain(|event| event["type"] != "refused");
    assert_eq!(each(&feed, "id"), each(events, "id"), "the feed is not what was acknowledged: {feed:?}");
}

#[tokio::test]
async fn what_a_sender_failed_to_sync_is_made_good_before_it_acknowledges_more() {
    let mut disk = Disk::new();
    let (mut server, receiver) = (sender_with(&disk.variables()).start().await, Receiver::start().await);

    let events = [drop_a_commit(&disk, &server, &receiver).await, server.api().publish("second").await];

    assert_survive_a_power_cut(&mut disk, &mut server, &events).await;
}

#[tokio::test]
async fn what_a_killed_sender_failed_to_sync_is_made_good_by_the_next() {
    let mut disk = Disk::new();
    let (mut server, receiver) = (sender_with(&disk.variables()).start().await, Receiver::start().await);
    let first = drop_a_commit(&disk, &server, &receiver).await;

    server.restart().await;

    let events = [first, server.api().publish("second").await];
    assert_survive_a_power_cut(&mut disk, &mut server, &events).await;
}

/// SQLite does not sync a checkpoint that a reader cuts short, and the next one goes on from where that stopped.
#[tokio::test]
async fn what_a_failed_checkpoint_drops_of_an_earlier_one_is_written_again() {
    let mut disk = Disk::new();
    // On so small a volume, a checkpoint is due after 1 MiB.
    disk.set_size(16 * MIB as u64);
    let mut server = sender_with(&disk.variables()).start().await;
    let api = server.api();
    let large = || api.publish_with(json!({"type": "large", "data": "x".repeat(MIB * 2 / 5)}));
    let mut events = vec![large().await];
    let reader = rusqlite::Connection::open(server.setup().data_dir().join("hookstep.db")).unwrap();
    reader.execute_batch("BEGIN; SELECT count(*) FROM events").unwrap();
    events.extend([large().await, large().await]);
    drop(reader);

    events.push(disk.suffering(Fault::FailingCheckpoints, api.publish("during")).await);
    events.extend([api.publish("after").await, api.publish("in.a.new.log").await]);

    assert_survive_a_power_cut(&mut disk, &mut server, &events).await;
}

#[tokio::test]
async fn nothing_is_acknowledged_once_dropped_pages_cannot_be_read_any_more() {
    let mut disk = Disk::new();
    let (mut server, receiver) = (sender_with(&disk.variables()).start().await, Receiver::start().await);
    let first = drop_a_commit(&disk, &server, &receiver).await;
    let log = File::options().write(true).open(server.setup().data_dir().join("hookstep.db-wal")).unwrap();
    log.write_all_at(b"as it was on the disk", 100).unwrap();

    server.api().post("/v1/events", json!({"type": "refused"})).await.problem(503, "unavailable");

    server.api().get("/readyz").await.problem(503, "unavailable");
    server.process.logged("the disk lost part of the write-ahead log").await;
    assert_survive_a_power_cut(&mut disk, &mut server, &[first]).await;
}

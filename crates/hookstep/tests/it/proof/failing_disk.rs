//! While the disk is full or failing, new events are refused and sending waits. Afterwards all goes on by itself.

use serde_json::json;

use super::disk::{Disk, Fault};
use super::scene::{Scene, sender_with};
use crate::harness::{Answer, Inbox, Process, Received, Receiver, Repeats, each, eventually};

const FAULTS: [Fault; 3] = [Fault::Full, Fault::FailingWrites, Fault::FailingSyncs];

/// Waits until an outcome has failed to commit twice, which leaves a request that does not wait a second to show up.
async fn until_held_up_twice(process: &Process) {
    eventually("two failed commits", async || (process.stderr().matches("is held up").count() >= 2).then_some(()))
        .await;
}

/// The first request is in flight when the fault begins, and is then answered with `status`.
async fn a_sender_waits_out(fault: Fault, status: u16, sequences: &[u64]) {
    let (mut disk, receiver, (answer, gate)) = (Disk::new(), Receiver::start().await, Answer::status(status).held());
    let mut server = sender_with(&disk.variables()).start().await;
    let api = server.api();
    let webhook = api.register(&receiver.url()).await;
    receiver.script([answer]);
    let mut events = api.publish_batch(&["one", "two"]).await;
    receiver.wait_for(1).await;

    let meanwhile = async {
        let refused = api.post("/v1/events", json!({"type": "refused"})).await;
        assert_eq!(refused.problem(503, "unavailable").header("retry-after"), Some("1"));
        gate.open();
        until_held_up_twice(&server.process).await;
        assert_eq!(receiver.count(), 1, "sending went on without the outcome's commit");
        assert_eq!(each(&api.feed().await, "type"), ["one", "two"]);
        assert_eq!(each(&webhook.deliveries().await, "status"), ["pending"; 2]);
    };
    disk.suffering(fault, meanwhile).await;

    webhook.until("pending", 0).await;
    events.push(api.publish("three").await);
    webhook.until("pending", 0).await;
    assert_eq!(Vec::from_iter(receiver.requests().iter().map(Received::sequence)), sequences);

    server.kill().await;
    disk.cut_power();
    server.start_again().await;
    assert_eq!(each(&api.feed().await, "id"), each(&events, "id"));
}

#[tokio::test]
async fn a_sender_waits_out_a_full_disk() {
    a_sender_waits_out(Fault::Full, 200, &[1, 2, 3]).await;
}

#[tokio::test]
async fn a_sender_waits_out_failing_writes() {
    a_sender_waits_out(Fault::FailingWrites, 200, &[1, 2, 3]).await;
}

/// A success would need no sync.
#[tokio::test]
async fn a_sender_waits_out_failing_syncs() {
    a_sender_waits_out(Fault::FailingSyncs, 500, &[1, 1, 2, 3]).await;
}

#[tokio::test]
async fn an_inbox_waits_out_a_full_disk() {
    let (disk, application, (answer, gate)) = (Disk::new(), Receiver::start().await, Answer::status(200).held());
    let inbox = Inbox::start_with(&["--forward-to", &application.url()], &disk.variables()).await;
    application.script([answer]);
    for id in ["one", "two"] {
        inbox.deliver(id, "{}").await.expect(204);
    }
    application.wait_for(1).await;

    let meanwhile = async {
        let refused = inbox.deliver("three", "{}").await;
        assert_eq!((refused.status, refused.header("retry-after")), (503, Some("30")));
        gate.open();
        until_held_up_twice(&inbox.process).await;
        assert_eq!(application.count(), 1, "handing on went on without the outcome's commit");
        assert_eq!(each(&inbox.list().await, "status"), ["pending"; 2]);
    };
    disk.suffering(Fault::Full, meanwhile).await;

    application.wait_for(2).await;
    inbox.deliver("three", "{}").await.expect(204);
    inbox.until("three", "status", "handled").await;
    let handed_on = application.requests();
    assert_eq!(Vec::from_iter(handed_on.iter().map(|request| request.header("webhook-id"))), ["one", "two", "three"]);
}

async fn survives_each_fault(disk: &Disk, scene: Scene) {
    for fault in FAULTS {
        scene.load.flows().await;
        disk.suffering(fault, scene.load.is_refused()).await;
    }
    scene.load.flows().await;
    scene.check(Repeats::None).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn a_sender_under_load_loses_and_repeats_nothing() {
    let disk = Disk::new();
    survives_each_fault(&disk, Scene::sender(&disk.variables()).await).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn an_inbox_under_load_loses_and_repeats_nothing() {
    let disk = Disk::new();
    survives_each_fault(&disk, Scene::inbox(&disk.variables()).await).await;
}

//! A store that fills its own volume keeps the room that delivering and deleting need.

use serde_json::json;

use super::disk::{Disk, Fault};
use super::scene::sender_with;
use crate::harness::{Api, Receiver, eventually};

const VOLUME_BYTES: u64 = 16 << 20;
const EVENT_BYTES: usize = 100_000;

async fn until_metric(api: &Api, sample: &str) {
    eventually(sample, async || api.get("/metrics").await.text().contains(sample).then_some(())).await;
}

/// Returns how many events were taken.
async fn fill(api: &Api) -> usize {
    let event = json!({"type": "file.uploaded", "data": "x".repeat(EVENT_BYTES)});
    for taken in 0..VOLUME_BYTES as usize / EVENT_BYTES {
        let reply = api.post("/v1/events", event.clone()).await;
        if reply.status != 202 {
            reply.problem(503, "unavailable");
            return taken;
        }
    }
    panic!("more was taken than the volume holds");
}

#[tokio::test]
async fn publishes_are_refused_while_a_reserve_is_left_and_taken_again_once_events_expire() {
    let (disk, receiver) = (Disk::new(), Receiver::start().await);
    disk.set_size(VOLUME_BYTES);
    let server = sender_with(&disk.variables()).flag("--retention", "1s").start().await;
    let api = server.api();
    let webhook = api.register_with(json!({"url": receiver.url(), "events": ["*"], "payload": "thin"})).await;
    webhook.pause().await;

    let taken = fill(&api).await;

    assert!(taken * EVENT_BYTES > VOLUME_BYTES as usize * 2 / 3, "only {taken} events were taken");
    api.get("/readyz").await.problem(503, "unavailable").naming("nearly full");
    server.process.logged("publishes are refused until events expire").await;
    until_metric(&api, "hookstep_store_full 1").await;
    webhook.resume().await;
    webhook.until("pending", 0).await;
    assert_eq!(receiver.count(), taken);

    // Its late successes are what holds the events.
    api.delete(&webhook.path()).await.expect(204);
    eventually("readiness", async || (api.get("/readyz").await.status == 200).then_some(())).await;
    api.publish("card.verified").await;
    until_metric(&api, "hookstep_store_full 0").await;
}

#[tokio::test]
async fn a_volume_that_grows_is_used_at_once() {
    let disk = Disk::new();
    disk.set_size(VOLUME_BYTES);
    let server = sender_with(&disk.variables()).start().await;
    fill(&server.api()).await;

    disk.set_size(2 * VOLUME_BYTES);

    server.api().publish("card.verified").await;
    assert_eq!(server.api().get("/readyz").await.status, 200);
}

#[tokio::test]
async fn a_disk_that_refuses_writes_with_room_to_spare_is_not_ready() {
    let disk = Disk::new();
    let server = sender_with(&disk.variables()).start().await;
    let api = server.api();

    let meanwhile = async {
        api.post("/v1/events", json!({"type": "refused"})).await.problem(503, "unavailable");
        api.get("/readyz").await.problem(503, "unavailable");
    };
    disk.suffering(Fault::Full, meanwhile).await;

    assert_eq!(api.get("/readyz").await.status, 200);
}

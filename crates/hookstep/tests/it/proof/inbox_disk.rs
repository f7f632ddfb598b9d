//! An inbox on a volume that it fills itself, and on a disk that drops the pages of a failed sync.

use serde_json::json;

use super::disk::{Disk, Fault};
use crate::harness::{Answer, Inbox, Receiver, each, eventually};

const VOLUME_BYTES: u64 = 6 << 20;

async fn survivors_of_a_power_cut(mut disk: Disk, mut inbox: Inbox) -> Vec<serde_json::Value> {
    inbox.kill().await;
    disk.cut_power();
    inbox.restart(&[]).await;
    each(&inbox.list().await, "id")
}

#[tokio::test]
async fn a_full_volume_refuses_new_events_while_handing_on_and_pruning_make_room() {
    let (disk, application, (answer, gate)) = (Disk::new(), Receiver::start().await, Answer::status(200).held());
    disk.set_size(VOLUME_BYTES);
    application.always(answer);
    let mut inbox = Inbox::start_with(&["--forward-to", &application.url()], &disk.variables()).await;
    let (body, mut stored) = (json!("x".repeat(50_000)), 0);
    let refusal = loop {
        match inbox.deliver(&stored.to_string(), &body).await {
            reply if reply.status == 204 => stored += 1,
            reply => break reply,
        }
    };
    assert!(refusal.status == 503 && refusal.text().contains("nearly full") && stored > 60, "{stored}: {refusal}");
    inbox.deliver("0", &body).await.expect(204);

    gate.open();
    inbox.until(&(stored - 1).to_string(), "status", "handled").await;
    inbox.alter("UPDATE finished SET at = 0").await;
    inbox.restart(&[]).await;
    let large = json!("x".repeat(1_000_000));
    eventually("room", async || (inbox.deliver("later", &large).await.status == 204).then_some(())).await;
}

/// The outcome of `one` is written and not synced when the sync fails, so the log has a hole there.
async fn an_acknowledgement_after_a_failed_sync_survives(is_restarted: bool) {
    let disk = Disk::new();
    let mut inbox = Inbox::start_with(&[], &disk.variables()).await;
    inbox.deliver("one", "{}").await.expect(204);
    inbox.until("one", "status", "handled").await;
    assert_eq!(disk.suffering(Fault::FailingSyncs, inbox.deliver("two", "{}")).await.status, 503);
    if is_restarted {
        inbox.restart(&[]).await;
    }
    inbox.deliver("two", "{}").await.expect(204);
    inbox.until("two", "status", "handled").await;

    let survivors = survivors_of_a_power_cut(disk, inbox).await;
    assert!(survivors.len() == 2, "an acknowledged event was lost: {survivors:?}");
}

#[tokio::test]
async fn what_is_acknowledged_after_a_failed_sync_survives_a_power_cut() {
    an_acknowledgement_after_a_failed_sync_survives(false).await;
}

#[tokio::test]
async fn so_does_what_the_next_run_acknowledges() {
    an_acknowledgement_after_a_failed_sync_survives(true).await;
}

#[tokio::test]
async fn a_failed_checkpoint_stops_acknowledgements_until_one_succeeds() {
    let disk = Disk::new();
    disk.set_size(VOLUME_BYTES);
    let inbox = Inbox::start_with(&["--events", "other"], &disk.variables()).await;
    let past_a_checkpoint = async {
        inbox.deliver("large", json!("x".repeat(600_000))).await.expect(204);
        inbox.deliver("small", "{}").await
    };
    assert_eq!(disk.suffering(Fault::FailingCheckpoints, past_a_checkpoint).await.status, 503);
    inbox.deliver("small", "{}").await.expect(204);

    assert_eq!(survivors_of_a_power_cut(disk, inbox).await, ["small", "large"]);
}

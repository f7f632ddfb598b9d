//! A power cut takes back what was not synced, and that is never an acknowledged event or a sequence that was used.

use rand::{RngExt, rngs::StdRng, seq::IndexedRandom};
use serde_json::json;

use super::dice::Dice;
use super::disk::{Disk, Fault};
use super::scene::{Scene, sender_with};
use crate::harness::{Inbox, Repeats, each};

/// Of the unsynced sectors. With `None` the power stays on, so what is unsynced becomes the next process's to lose.
const SURVIVING_SHARES: [Option<f64>; 5] = [None, Some(0.0), Some(0.0), Some(0.5), Some(0.99)];

async fn survives_power_cuts(name: &str, mut disk: Disk, mut scene: Scene) {
    let (mut dice, mut cuts, mut discarded) = (Dice::new("PROOF_POWER_CUTS", 8), 0, 0);
    let while_down = |random: &mut StdRng| match SURVIVING_SHARES.choose(random).unwrap() {
        None => disk.keep_power(),
        Some(share) => {
            discarded += disk.cut_power_keeping(|| random.random_bool(*share));
            cuts += 1;
        }
    };
    scene.kill_at_random(&mut dice, while_down).await;
    let counts = scene.check(Repeats::Runs(dice.kills)).await;
    println!("proved {name}: {cuts} power cuts, {discarded} sectors discarded, {counts}");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_sender_loses_nothing() {
    let disk = Disk::new();
    let scene = Scene::sender(&disk.variables()).await;
    survives_power_cuts("SQLite without power", disk, scene).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn an_inbox_loses_nothing() {
    let disk = Disk::new();
    let scene = Scene::inbox(&disk.variables()).await;
    survives_power_cuts("inbox without power", disk, scene).await;
}

/// The repeat finds the event stored and so writes nothing, yet its answer is a promise like any other.
#[tokio::test]
async fn a_sender_syncs_what_a_killed_one_left_unsynced_before_it_acknowledges_that() {
    let mut disk = Disk::new();
    let mut server = sender_with(&disk.variables()).start().await;
    let (api, event) = (server.api(), json!({"type": "card.updated", "idempotency_key": "once"}));
    disk.suffering(Fault::FailingSyncs, api.post("/v1/events", event.clone())).await.expect(503);
    server.restart().await;
    let found = each(&api.feed().await, "id");
    assert_eq!(found, [api.publish_with(event).await["id"].clone()]);

    server.kill().await;
    disk.cut_power();
    server.start_again().await;
    assert_eq!(each(&api.feed().await, "id"), found, "an acknowledged event was lost");
}

#[tokio::test]
async fn an_inbox_syncs_what_a_killed_one_left_unsynced_before_it_acknowledges_that() {
    let mut disk = Disk::new();
    // An ignored event is not handed on, so nothing else is written.
    let mut inbox = Inbox::start_with(&["--events", "other"], &disk.variables()).await;
    assert_eq!(disk.suffering(Fault::FailingSyncs, inbox.deliver("once", "{}")).await.status, 503);
    inbox.restart(&[]).await;
    assert_eq!(each(&inbox.list().await, "id"), ["once"]);
    inbox.deliver("once", "{}").await.expect(204);

    inbox.kill().await;
    disk.cut_power();
    inbox.restart(&[]).await;
    assert_eq!(each(&inbox.list().await, "id"), ["once"], "an acknowledged event was lost");
}

async fn cut_after_ignoring_syncs(mut disk: Disk, mut scene: Scene) {
    scene.load.flows().await;
    let until_killed = async {
        scene.load.flows().await;
        scene.kill().await;
    };
    disk.suffering(Fault::IgnoringSyncs, until_killed).await;
    disk.cut_power();
    scene.start_again().await;
    scene.check(Repeats::Runs(1)).await;
}

#[tokio::test(flavor = "multi_thread")]
#[should_panic(expected = "acknowledged events were lost")]
async fn the_check_notices_a_sender_whose_syncs_do_nothing() {
    let disk = Disk::new();
    let scene = Scene::sender(&disk.variables()).await;
    cut_after_ignoring_syncs(disk, scene).await;
}

#[tokio::test(flavor = "multi_thread")]
#[should_panic(expected = "acknowledged events were lost")]
async fn the_check_notices_an_inbox_whose_syncs_do_nothing() {
    let disk = Disk::new();
    let scene = Scene::inbox(&disk.variables()).await;
    cut_after_ignoring_syncs(disk, scene).await;
}

//! Rows of the store that are missing or cannot be read.

use std::fs;

use serde_json::{Value, json};

use super::scene::{Scene, assert_has};
use crate::harness::{Json, Receiver, Setup, each, eventually};

fn micros(event: &Value) -> i64 {
    event["created_at"].time().as_microsecond()
}

/// Five events wait for a paused webhook. The damage is done with the server stopped, and then the webhook resumes.
async fn damaged(statement: impl FnOnce(&[Value]) -> String) -> (Scene, Vec<Value>) {
    let mut scene = Scene::start().await;
    scene.webhook.pause().await;
    let events = scene.publish_about(1..=5).await;
    scene.server.kill().await;
    scene.server.setup().execute(&statement(&events));
    scene.server.restart().await;
    scene.webhook.resume().await;
    (scene, events)
}

async fn assert_stops_at_the_third_until_it_is_skipped(scene: &Scene, events: &[Value], row: &str) {
    let stuck = scene.webhook.until("status", "paused").await;
    assert_has(&stuck, json!({"status_reason": "damaged", "pending": 3}));
    let damage = stuck["damage"].text();
    assert!(damage.contains(row) && damage.contains("Skip through position 3"), "{damage}");
    assert_eq!(
        (scene.sequences(), each(&scene.own_events().await, "type")),
        (vec![1, 2], vec![json!("webhook.paused")])
    );
    scene.server.process.logged(row).await;
    scene.settle().await;

    assert_eq!(scene.webhook.post("skip", json!({"through_sequence": 3})).await.expect(200)["skipped"], 1);
    assert_eq!(scene.webhook.resume().await["damage"], Value::Null);

    scene.webhook.until("pending", 0).await;
    let arrived = Vec::from_iter(scene.receiver.requests().iter().map(|it| (it.sequence(), it.json()["id"].take())));
    assert_eq!(arrived, [1, 2, 4, 5].map(|number| (number, events[number as usize - 1]["id"].clone())));
}

#[tokio::test]
async fn no_delivery_carries_another_event_when_its_own_is_missing() {
    let (scene, events) =
        damaged(|events| format!("DELETE FROM events WHERE created_at = {}", micros(&events[2]))).await;

    assert_stops_at_the_third_until_it_is_skipped(&scene, &events, events[2]["created_at"].text()).await;

    let log = scene.api.get(&format!("{}/deliveries", scene.webhook.path())).await.expect(200);
    assert_eq!(each(log["data"].items(), "position"), [5, 4, 2, 1]);
    assert_eq!(each(log["data"].items(), "event_id"), [4, 3, 1, 0].map(|place| events[place]["id"].clone()));
    assert!(log["damaged"][0].text().contains(events[2]["created_at"].text()), "{log}");
}

#[tokio::test]
async fn an_unreadable_event_stops_its_line_there_and_is_named_in_the_feed_whose_other_events_are_shown() {
    let spoil = |events: &[Value]| format!("UPDATE events SET type = '?' WHERE created_at = {}", micros(&events[2]));
    let (scene, events) = damaged(spoil).await;

    assert_stops_at_the_third_until_it_is_skipped(&scene, &events, events[2]["created_at"].text()).await;

    let page = scene.api.get("/v1/webhook-events?limit=4").await.expect(200);
    assert_eq!(each(page["data"].items(), "id"), [0, 1, 3].map(|place| events[place]["id"].clone()));
    assert!(page["damaged"][0].text().contains(events[2]["created_at"].text()), "{page}");
    let cursor = scene.api.get("/v1/webhook-events?limit=2").await.expect(200)["next_cursor"].take();
    let alone = scene.api.get(&format!("/v1/webhook-events?limit=1&wait=5&cursor={}", cursor.text())).await.expect(200);
    assert_eq!((&alone["data"], &alone["damaged"]), (&json!([]), &page["damaged"]));
    let replayed = scene.webhook.post("replay", json!({"created_since": "2000-01-01"})).await.expect(202);
    assert_eq!(replayed["pending"], 4);
}

#[tokio::test]
async fn a_delivery_that_is_missing_or_unreadable_stops_its_line_there() {
    for spoil in ["DELETE FROM deliveries WHERE sequence = 3", "UPDATE deliveries SET attempts = -1 WHERE sequence = 3"]
    {
        let (scene, events) = damaged(|_| spoil.into()).await;

        assert_stops_at_the_third_until_it_is_skipped(&scene, &events, "the delivery at position 3").await;
    }
}

#[tokio::test]
async fn a_damaged_page_stops_only_the_line_that_needs_it() {
    let mut scene = Scene::with(Setup::on_sqlite()).await;
    scene.webhook.pause().await;
    let card = |mark: &str| json!({"type": "card.updated", "data": mark.repeat(20_000)});
    let events = scene.api.publish_all(["1", "2", "@", "4", "5"].map(card)).await;
    assert!(scene.server.terminate().await.success());
    let file = scene.server.setup().data_dir().join("hookstep.db");
    let mut bytes = fs::read(&file).unwrap();
    // The first bytes of an overflow page are the number of the next.
    let page = bytes.chunks_mut(4096).find(|page| page[..4] != [0; 4] && page[4..].iter().all(|&byte| byte == b'@'));
    page.unwrap().fill(0xff);
    fs::write(file, bytes).unwrap();

    scene.server.restart().await;
    scene.webhook.resume().await;

    assert_stops_at_the_third_until_it_is_skipped(&scene, &events, events[2]["created_at"].text()).await;
}

#[tokio::test]
async fn a_damaged_webhook_or_line_keeps_no_other_from_being_listed_or_served() {
    for (spoil, row) in [
        ("UPDATE webhooks SET patterns = '?' WHERE key = 1", "row 1 of `webhooks`"),
        ("UPDATE lines SET failures = -1, pending = 1 WHERE webhook = 1", "row 1 of `webhooks`"),
    ] {
        let mut scene = Scene::start().await;
        let (receiver, sound) = scene.subscribe(&["card.*"]).await;
        scene.server.kill().await;
        scene.server.setup().execute(spoil);

        scene.server.restart().await;
        scene.publish(1).await;

        receiver.wait_for(1).await;
        let page = scene.api.get("/v1/webhooks").await.expect(200);
        assert_eq!(each(page["data"].items(), "id"), [json!(sound.id)]);
        assert!(page["damaged"][0].text().contains(row), "{page}");
        scene.api.get(&scene.webhook.path()).await.problem(500, "damaged").naming(row);
        scene.api.delete(&scene.webhook.path()).await.expect(204);
    }
}

#[tokio::test]
async fn a_secret_that_does_not_open_stops_its_line_and_says_what_to_do() {
    let (scene, _) = damaged(|_| "UPDATE webhooks SET secrets = headers".into()).await;

    let stuck = scene.webhook.until("status_reason", "damaged").await;

    assert!(stuck["damage"].text().starts_with("row 1 of `webhooks` is damaged. Delete the webhook"), "{stuck}");
    assert_eq!(scene.receiver.connections(), 0);
}

#[tokio::test]
async fn a_damaged_page_among_the_newest_events_stops_no_other_organisation() {
    let (mut scene, receiver) = (Scene::with(Setup::on_sqlite()).await, Receiver::start().await);
    let other = scene.api.create_org("other").await;
    let webhook = other.register(&receiver.url()).await;
    webhook.pause().await;
    let object = json!({"type": "card", "id": "c1"});
    let cards =
        |mark: &str| [(); 3].map(|()| json!({"type": "card.updated", "object": object, "data": mark.repeat(2500)}));
    other.publish_all(cards("1")).await;
    scene.api.create_org("unlucky").await.publish_all(cards("@")).await;
    other.publish_all(cards("2")).await;
    assert!(scene.server.terminate().await.success());
    let file = scene.server.setup().data_dir().join("hookstep.db");
    let mut bytes = fs::read(&file).unwrap();
    let is_unlucky = |page: &&mut [u8]| page[0] == 13 && page.windows(2500).any(|run| run == [b'@'; 2500]);
    bytes.chunks_mut(4096).filter(is_unlucky).nth(1).unwrap().fill(0xff);
    fs::write(file, bytes).unwrap();
    scene.server.restart().await;

    let feed = async || Some(other.get("/v1/webhook-events").await).filter(|reply| reply.status == 200);
    assert_eq!(eventually("the feed", feed).await.expect(200)["data"].items().len(), 6);
    assert_eq!(other.list("/v1/webhook-events?object_type=card&object_id=c1").await.len(), 6);
    webhook.resume().await;
    receiver.wait_for(6).await;
}

#[tokio::test]
async fn a_missing_delivery_behind_a_skipped_one_is_counted_in_the_log_and_the_line_goes_on() {
    let gaps = "UPDATE deliveries SET status = 3 WHERE sequence = 2; DELETE FROM deliveries WHERE sequence = 3;
        UPDATE lines SET pending = 4";
    let (scene, _) = damaged(|_| gaps.into()).await;

    assert_eq!(scene.webhook.until("pending", 0).await["status"], "active");
    scene.server.process.logged("lost=1").await;
    assert_eq!(scene.sequences(), [1, 4, 5]);
}

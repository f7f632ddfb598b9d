//! An event that a webhook still lacks outlives the retention, and a delivery that expires leaves a trace.

use serde_json::{Value, json};

use super::rows::{clear_up, count, execute, until_count};
use crate::harness::{Answer, Api, Json, Receiver, Server, Setup, Webhook, each, eventually};

const WEEK_MICROS: i64 = 7 * 24 * 3600 * 1_000_000;

async fn start(setup: Setup) -> (Server, Api, Receiver, Webhook) {
    let (server, receiver) = (setup.start().await, Receiver::start().await);
    let api = server.api().in_org(1);
    let webhook = api.register_with(json!({"url": receiver.url(), "events": ["card.*"], "payload": "thin"})).await;
    (server, api, receiver, webhook)
}

fn path(event: &Value) -> String {
    format!("/v1/webhook-events/{}", event["id"].text())
}

/// Shortens the retention, and returns when that has deleted all that it may.
async fn outlive_retention(server: &mut Server, api: &Api) {
    api.publish("witness").await;
    server.restart_with(|setup| setup.flag("--retention", "1s")).await;
    until_count(&server.setup(), "events WHERE type = 'witness'", 0).await;
}

#[tokio::test]
async fn an_exhausted_deliverys_event_can_be_read_and_sent_until_the_greatest_age() {
    let (mut server, api, receiver, webhook) = start(Setup::new().flag("--retry-schedule", "1ms")).await;
    receiver.script([500; 4]);
    let events = api.publish_batch(&["card.lost", "card.lost"]).await;
    let exhausted = webhook.until_delivery(2, "exhausted").await;

    outlive_retention(&mut server, &api).await;

    assert_eq!(api.get(&path(&events[0])).await.expect(200)["id"], events[0]["id"]);
    assert!(api.list("/v1/webhook-events?type=card.*").await.is_empty());
    api.create_org("other").await.get(&path(&events[0])).await.problem(404, "not_found");
    webhook.post(&format!("deliveries/{}/redeliver", exhausted["id"]), json!({})).await.expect(202);
    webhook.until_delivery(2, "succeeded").await;

    server.restart_with(|setup| setup.flag("--max-pending-age", "100ms")).await;
    until_count(&server.setup(), "events WHERE type = 'card.lost'", 1).await;
    api.get(&path(&events[0])).await.problem(404, "not_found");
}

#[tokio::test]
async fn a_thin_delivery_that_waited_points_to_an_event_that_can_be_read_for_a_week_more() {
    let (mut server, api, _receiver, webhook) = start(Setup::new()).await;
    webhook.pause().await;
    let event = api.publish_with(json!({"type": "card.verified", "data": {"kept": true}})).await;
    outlive_retention(&mut server, &api).await;
    assert_eq!(api.get(&path(&event)).await.expect(200)["data"], json!({"kept": true}));

    webhook.resume().await;
    webhook.until_delivery(1, "succeeded").await;
    outlive_retention(&mut server, &api).await;

    assert_eq!(api.get(&path(&event)).await.expect(200)["data"], json!({"kept": true}));
    execute(&server.setup(), &format!("UPDATE attempts SET started_at = started_at - {WEEK_MICROS}"));
    api.get(&path(&event)).await.problem(404, "not_found");
    until_count(&server.setup(), "events", 0).await;
}

#[tokio::test]
async fn a_skipped_delivery_holds_nothing() {
    let (mut server, api, _receiver, webhook) = start(Setup::new()).await;
    webhook.pause().await;
    let event = api.publish("card.verified").await;
    let delivery = webhook.until_delivery(1, "pending").await;
    webhook.post(&format!("deliveries/{}/skip", delivery["id"]), json!({})).await.expect(200);

    outlive_retention(&mut server, &api).await;

    api.get(&path(&event)).await.problem(404, "not_found");
    assert_eq!(count(&server.setup(), "deliveries"), 0);
}

#[tokio::test]
async fn expiry_raises_an_event_with_the_count_and_a_warning() {
    let (server, api, _receiver, webhook) = start(Setup::new().flag("--max-pending-age", "300ms")).await;
    webhook.pause().await;

    api.publish_batch(&["card.verified"; 3]).await;

    webhook.until("pending", 0).await;
    let notices = api.list("/v1/webhook-events?type=webhook.deliveries_expired").await;
    let data = each(&notices, "data");
    assert_eq!((each(&data, "count"), each(&data, "webhook_id")), (vec![json!(3)], vec![json!(webhook.id)]));
    assert!(server.process.logged("webhook.deliveries_expired").await.contains("count=3"));
}

#[tokio::test]
async fn two_paused_webhooks_do_not_tell_each_other_of_expiry_for_ever() {
    let (server, receiver) = (Setup::new().flag("--max-pending-age", "100ms").start().await, Receiver::start().await);
    let api = server.api().in_org(1);
    for _ in 0..2 {
        api.register_with(json!({"url": receiver.url(), "events": ["card.*", "webhook.*"]})).await.pause().await;
    }

    api.publish("card.verified").await;

    until_count(&server.setup(), "deliveries WHERE status = 4", 4).await;
    clear_up(&server).await;
    assert_eq!(api.list("/v1/webhook-events?type=webhook.deliveries_expired").await.len(), 2);
}

#[tokio::test]
async fn a_redelivery_that_a_410_left_queued_expires_with_its_event() {
    let (mut server, api, receiver, webhook) = start(Setup::new()).await;
    api.publish("card.sent").await;
    let delivery = webhook.until_delivery(1, "succeeded").await;
    let (gone, gate) = Answer::status(410).held();
    receiver.script([gone]);
    api.publish("card.refused").await;
    receiver.wait_for(2).await;
    webhook.post(&format!("deliveries/{}/redeliver", delivery["id"]), json!({})).await.expect(202);
    gate.open();
    webhook.until("status", "disabled").await;
    // However slow the machine, its success was prompt.
    execute(&server.setup(), &format!("UPDATE attempts SET started_at = started_at - {WEEK_MICROS}"));

    outlive_retention(&mut server, &api).await;

    assert_eq!(["events WHERE type = 'card.sent'", "redeliveries"].map(|rows| count(&server.setup(), rows)), [0, 0]);
    webhook.resume().await;
    eventually("the line to go on", async || (webhook.get().await["pending"] == 0).then_some(())).await;
    assert_eq!(Vec::from_iter(receiver.requests().iter().map(|request| request.sequence())), [1, 2, 2]);
}

//! The real sender and the real inbox together.

use rand::{RngExt, SeedableRng, rngs::StdRng};
use serde_json::{Value, json};

use crate::harness::{Api, Inbox, Json, Receiver, Relay, SECRET, Setup, Webhook, each, eventually};

async fn register(api: &Api, relay: &Relay) -> Webhook {
    api.register_with(json!({"url": relay.url(), "events": ["card.*"], "secret": SECRET})).await
}

async fn feed_key(api: &Api) -> String {
    let key = api.post("/v1/api-keys", json!({"role": "member", "scopes": ["events:read"]})).await.expect(201);
    key["key"].text().to_owned()
}

#[tokio::test]
async fn with_both_ends_killed_at_random_every_event_is_stored_once_and_handed_on_in_order() {
    const KILLS: usize = 16;
    let patient = Setup::new().flag("--retry-schedule", vec!["20ms"; 2000].join(",")).flag("--pause-after", 1_000_000);
    let (mut server, application) = (patient.start().await, Receiver::start().await);
    let mut inbox = Inbox::start(&["--forward-to", &application.url()]).await;
    let (api, relay) = (server.api(), Relay::to(inbox.address()).await);
    let webhook = register(&api, &relay).await;

    let (mut random, mut published, mut inbox_kills) = (StdRng::seed_from_u64(3), Vec::new(), 0);
    for _ in 0..KILLS {
        let before = published.len();
        published.extend(each(&api.publish_batch(&["card.updated"; 30]).await, "id"));
        application.wait_for(before + random.random_range(0..10)).await;
        if random.random() {
            server.restart().await;
        } else {
            relay.switch(None);
            inbox.restart(&[]).await;
            relay.switch(inbox.address());
            inbox_kills += 1;
        }
    }
    webhook.until("pending", 0).await;
    inbox.until(published.last().unwrap().text(), "status", "handled").await;

    assert_eq!(Vec::from_iter(each(&inbox.list().await, "id").into_iter().rev()), published);
    let mut handed_on = Vec::from_iter(application.requests().iter().map(|request| request.json()["id"].clone()));
    assert!(handed_on.len() <= published.len() + inbox_kills, "a kill may repeat one event at most");
    handed_on.dedup();
    assert_eq!(handed_on, published);
}

#[tokio::test]
async fn an_inbox_that_was_down_until_its_deliveries_were_exhausted_is_made_whole_by_the_feed() {
    let server = Setup::new().flag("--retry-schedule", "1ms").start().await;
    let api = server.api();
    api.publish("card.before_the_inbox").await;
    let mut inbox = Inbox::start(&[]).await;
    let relay = Relay::to(inbox.address()).await;
    let webhook = register(&api, &relay).await;
    let (url, key) = (format!("http://{}/", server.address()), feed_key(&api).await);
    let first = api.publish("card.delivered").await;
    inbox.until(first["id"].text(), "status", "handled").await;

    relay.switch(None);
    inbox.process.kill().await;
    let missed = api.publish_batch(&["card.missed"; 3]).await;
    let exhausted = webhook.until_delivery(4, "exhausted").await;
    inbox.restart(&["--feed-url", &url, "--feed-key", &key, "--webhook", &webhook.id]).await;
    assert_eq!(each(&inbox.printed(3).await, "id"), each(&missed, "id"));

    relay.switch(inbox.address());
    webhook.post(&format!("deliveries/{}/redeliver", exhausted["id"]), json!({})).await.expect(202);
    api.publish("card.later").await;
    assert_eq!(each(&inbox.printed(4).await[3..], "type"), ["card.later"]);
}

#[tokio::test]
async fn an_expired_cursor_is_a_warning_and_reading_goes_on() {
    let mut server = Setup::new().start().await;
    let (api, relay) = (server.api(), Relay::to(server.address()).await);
    let feed = ["--feed-url", &relay.url(), "--feed-key", &feed_key(&api).await, "--reconcile-every", "20ms"];
    let elsewhere = Receiver::start().await;
    let webhook = api.register(&elsewhere.url()).await;
    api.publish("card.old").await;
    let inbox =
        Inbox::start(&[&feed[..], &["--webhook", &webhook.id, "--reconcile-since", "2020-01-01"]].concat()).await;
    inbox.printed(1).await;
    api.publish("card.with_a_cursor_saved").await;
    inbox.printed(2).await;

    relay.switch(None);
    let lost = format!("/v1/webhook-events/{}", api.publish("card.lost").await["id"].text());
    server.restart_with(|setup| setup.flag("--retention", "2s")).await;
    eventually("the event to expire", async || (api.get(&lost).await.status == 404).then_some(())).await;
    relay.switch(server.address());
    inbox.process.logged("cursor has expired").await;
    api.publish("card.new").await;
    assert_eq!(each(&inbox.printed(3).await[2..], "type"), ["card.new"]);
}

#[tokio::test]
async fn a_rotation_fails_no_delivery() {
    let (server, mut inbox) = (Setup::new().start().await, Inbox::start(&[]).await);
    let (api, relay) = (server.api(), Relay::to(inbox.address()).await);
    let webhook = register(&api, &relay).await;
    let deliver = async |sequence| {
        api.publish("card.updated").await;
        each(webhook.until_attempts(sequence, 1).await["attempts"].items(), "status_code")
    };

    let mut answers: Vec<Value> = deliver(1).await;
    let rotated = webhook.post("rotate-secret", json!({})).await.expect(200);
    answers.extend(deliver(2).await);
    inbox.restart(&["--secret", rotated["secret"].text()]).await;
    relay.switch(inbox.address());
    answers.extend(deliver(3).await);
    webhook.post("revoke-previous-secret", json!({})).await.expect(200);
    answers.extend(deliver(4).await);
    assert_eq!(answers, [204; 4]);
}

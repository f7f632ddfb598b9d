//! Where most of these tests begin, with one webhook and its receiver, and the checks that they share.

use std::ops::RangeInclusive;

use hookstep_protocol::{Secret, sign};
use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use crate::harness::{Answer, Api, Json, Received, Receiver, Reply, Server, Setup, Webhook, each};

pub const MINUTE: i64 = 60;
pub const HOUR: i64 = 60 * MINUTE;

/// A server with one webhook, for `card.*`.
pub struct Scene {
    pub server: Server,
    pub api: Api,
    pub receiver: Receiver,
    pub webhook: Webhook,
}

impl Scene {
    /// Waits of an hour and then five, so that no retry comes unless the test asks for it.
    pub async fn start() -> Self {
        Self::with(patient()).await
    }

    pub async fn with(setup: Setup) -> Self {
        Self::around(Receiver::start().await, setup).await
    }

    pub async fn around(receiver: Receiver, setup: Setup) -> Self {
        let server = setup.start().await;
        let api = server.api();
        let webhook = api.register_with(json!({"url": receiver.url(), "events": ["card.*"]})).await;
        Self { server, api, receiver, webhook }
    }

    /// Adds so many deliveries to the line, in one commit, and returns their events.
    pub async fn publish(&self, count: usize) -> Vec<Value> {
        self.api.publish_batch(&vec!["card.verified"; count]).await
    }

    /// Adds a delivery about each of these cards, in one commit, and returns their events.
    pub async fn publish_about(&self, cards: impl IntoIterator<Item = impl ToString>) -> Vec<Value> {
        let about = |id: String| json!({"type": "card.updated", "object": {"type": "card", "id": id}});
        self.api.publish_all(cards.into_iter().map(|card| about(card.to_string()))).await
    }

    /// Changes the webhook, and returns it.
    pub async fn set(&self, changes: Value) -> Value {
        self.webhook.patch(changes).await.expect(200)
    }

    /// Asserts that both registering and changing a webhook refuse this value, in words that hold these.
    pub async fn assert_refuses(&self, member: &str, value: Value, words: &str) {
        let new = json!({"url": self.receiver.url(), "events": ["*"], member: value});
        for reply in [self.api.post("/v1/webhooks", new).await, self.webhook.patch(json!({member: value})).await] {
            reply.invalid(member).naming(words);
        }
    }

    /// Has the next delivery answered so, and returns it once that attempt is in the log.
    pub async fn attempt_answered(&self, answer: impl Into<Answer>) -> Value {
        let sequence = self.webhook.deliveries().await.len() as u64 + 1;
        self.receiver.script([answer]);
        self.publish(1).await;
        self.webhook.until_attempts(sequence, 1).await
    }

    /// Adds an answer to the script that keeps its request in flight until the returned function is called.
    pub fn hold_next(&self, status: u16) -> impl FnOnce() + use<> {
        let (answer, gate) = Answer::status(status).held();
        self.receiver.script([answer]);
        move || gate.open()
    }

    /// Another webhook, with a receiver of its own.
    pub async fn subscribe(&self, patterns: &[&str]) -> (Receiver, Webhook) {
        let receiver = Receiver::start().await;
        let webhook = self.api.register_with(json!({"url": receiver.url(), "events": patterns})).await;
        (receiver, webhook)
    }

    /// Sends a later event all the way through another webhook, so that whatever was due has had its chance to go.
    pub async fn settle(&self) {
        let (_receiver, witness) = self.subscribe(&["witness"]).await;
        self.api.publish("witness").await;
        witness.until_delivery(1, "succeeded").await;
        self.api.delete(&witness.path()).await.expect(204);
    }

    /// The sequence of every request so far, in order of arrival.
    pub fn sequences(&self) -> Vec<u64> {
        self.receiver.requests().iter().map(Received::sequence).collect()
    }

    pub async fn delivery(&self, sequence: u64) -> Value {
        let log = self.webhook.deliveries().await;
        log.into_iter().find(|delivery| delivery["sequence"] == sequence).expect("no such delivery")
    }

    pub async fn redeliver(&self, sequence: u64) -> Reply {
        self.act_on(sequence, "redeliver").await
    }

    pub async fn skip(&self, sequence: u64) -> Reply {
        self.act_on(sequence, "skip").await
    }

    async fn act_on(&self, sequence: u64, action: &str) -> Reply {
        self.webhook.post(&format!("deliveries/{}/{action}", self.delivery(sequence).await["id"]), json!({})).await
    }

    pub async fn send_test(&self) -> Value {
        self.webhook.post("test", json!({})).await.expect(200)
    }

    /// Hookstep's own events in the feed, oldest first.
    pub async fn own_events(&self) -> Vec<Value> {
        self.api.list("/v1/webhook-events?type=webhook.*").await
    }
}

/// See [`Scene::start`].
pub fn patient() -> Setup {
    Setup::new().flag("--retry-schedule", "1h,5h")
}

/// A schedule of so many attempts, with next to no wait between them.
pub fn hasty(attempts: usize) -> Setup {
    Setup::new().flag("--retry-schedule", vec!["1ms"; attempts - 1].join(","))
}

/// One member of each of a delivery's attempts.
pub fn attempts(delivery: &Value, member: &str) -> Vec<Value> {
    each(delivery["attempts"].items(), member)
}

/// Asserts the members that `expected` has, and lets others be.
#[track_caller]
pub fn assert_has(actual: &Value, expected: Value) {
    for (member, value) in expected.as_object().unwrap() {
        assert_eq!(actual.get(member), Some(value), "{member} of {actual}");
    }
}

/// Asserts that an attempt got no answer for this reason, and returns the words that explain it.
#[track_caller]
pub fn assert_unanswered<'a>(attempt: &'a Value, error_code: &str) -> &'a str {
    assert_has(attempt, json!({"error_code": error_code, "status_code": null, "response_body": null}));
    assert_ne!(attempt["error"].text(), "");
    attempt["error"].text()
}

/// Asserts the wait after the last attempt. That ended between its start and now, so a slow machine needs no margin.
#[track_caller]
pub fn assert_waits(delivery: &Value, seconds: RangeInclusive<i64>) {
    let started = delivery["attempts"].items().last().unwrap()["started_at"].time();
    let earliest = started + SignedDuration::from_secs(*seconds.start());
    let latest = Timestamp::now() + SignedDuration::from_secs(*seconds.end());
    assert!((earliest..=latest).contains(&delivery["next_attempt_at"].time()), "not {seconds:?} s: {delivery}");
}

/// A fifth either way.
pub fn jittered(seconds: i64) -> RangeInclusive<i64> {
    seconds * 4 / 5..=seconds * 6 / 5
}

/// Asserts that both headers hold the signatures of just these secrets, in this order.
#[track_caller]
pub fn assert_signed(request: &Received, secrets: &[impl AsRef<str>]) {
    let secrets: Vec<Secret> = secrets.iter().map(|text| text.as_ref().parse().unwrap()).collect();
    let timestamp = request.header("webhook-timestamp").parse().unwrap();
    let expected = sign(&secrets, request.header("webhook-id"), timestamp, &request.body);
    assert_eq!(request.header("webhook-signature"), expected.standard);
    assert_eq!(request.header("x-kb-signature"), expected.kb);
}

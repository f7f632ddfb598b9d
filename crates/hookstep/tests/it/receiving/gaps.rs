//! What the sender failed to deliver is read from its feed at once, and handed on in order.

use serde_json::{Value, json};

use crate::harness::{Api, Inbox, Json, OPERATOR_KEY, Relay, SECRET, Server, Setup, Webhook, each};

/// A sender that gives each delivery one attempt, and an inbox that has read its feed once.
pub(super) struct Pair {
    pub api: Api,
    pub webhook: Webhook,
    pub inbox: Inbox,
    pub to_sender: Relay,
    to_inbox: Relay,
    server: Server,
}

impl Pair {
    pub(super) async fn start(mut options: Value, flags: &[&str]) -> Self {
        let (server, mut inbox) = (Setup::new().flag("--pause-after", 1000).start().await, Inbox::start(&[]).await);
        let (to_sender, to_inbox) = (Relay::to(server.address()).await, Relay::to(inbox.address()).await);
        (options["url"], options["events"], options["secret"]) =
            (json!(to_inbox.url()), json!(["card.*"]), json!(SECRET));
        options["retry_schedule"] = json!([]);
        let (api, url) = (server.api(), to_sender.url());
        let webhook = api.register_with(options).await;
        inbox
            .restart(&[&["--feed-url", &url, "--feed-key", OPERATOR_KEY, "--webhook", &webhook.id], flags].concat())
            .await;
        to_inbox.switch(inbox.address());
        inbox.until_status("the first reconciliation", |status| status["feeds"][0]["found"] == 0).await;
        Self { api, webhook, inbox, to_sender, to_inbox, server }
    }

    pub(super) async fn publish(&self, count: usize) -> Vec<Value> {
        let event = json!({"type": "card.updated", "object": {"type": "card", "id": 1}, "data": {"n": 1}});
        let events = self.api.publish_all(vec![event; count]).await;
        self.webhook.until("pending", 0).await;
        each(&events, "id")
    }

    async fn miss(&self, count: usize) -> Vec<Value> {
        self.to_inbox.switch(None);
        let missed = self.publish(count).await;
        self.to_inbox.switch(self.inbox.address());
        missed
    }
}

#[tokio::test]
async fn the_missed_events_are_handed_on_before_the_one_that_showed_the_gap() {
    let pair = Pair::start(json!({}), &[]).await;
    let all = [pair.miss(2).await, pair.publish(1).await, pair.miss(120).await, pair.publish(2).await].concat();

    let printed = pair.inbox.printed(all.len()).await;
    assert_eq!(each(&printed, "id"), all);
    assert!(printed.iter().all(|event| event.get("stale").is_none()));
    assert_eq!(pair.inbox.json(&["status"]).await["open_gaps"], json!([]));
}

#[tokio::test]
async fn several_gaps_wait_through_a_kill_for_a_feed_that_comes_back() {
    let mut pair = Pair::start(json!({}), &[]).await;
    let mut all = pair.publish(1).await;
    pair.inbox.until(all[0].text(), "status", "handled").await;
    pair.to_sender.switch(None);
    all.extend([pair.miss(1).await, pair.publish(1).await, pair.miss(1).await, pair.publish(1).await].concat());
    let status = pair.inbox.until_status("reconciling to fail", |status| status["ok"] == false).await;
    assert_eq!(
        (each(status["open_gaps"].items(), "first"), &status["counts"]["pending"]),
        (vec![json!(2), json!(4)], &json!(2))
    );

    pair.inbox.restart(&[]).await;
    pair.to_sender.switch(pair.server.address());

    assert_eq!(each(&pair.inbox.printed(4).await, "id"), all[1..]);
    pair.inbox.until_status("all to be well", |status| status["ok"] == true).await;
}

#[tokio::test]
async fn without_an_answer_from_the_feed_it_goes_on_meanwhile() {
    let pair = Pair::start(json!({}), &[]).await;
    pair.publish(1).await;
    pair.to_sender.switch(None);
    let (missed, later) = (pair.miss(1).await, pair.publish(1).await);

    // The wait is longer than a test's for any one condition.
    tokio::time::timeout(std::time::Duration::from_secs(90), async {
        while !pair.inbox.process.stdout().contains(later[0].text()) {
            tokio::time::sleep(std::time::Duration::from_millis(100)).await;
        }
    })
    .await
    .unwrap();
    pair.to_sender.switch(pair.server.address());

    let last = pair.inbox.printed(3).await.remove(2);
    assert_eq!((&last["id"], &last["stale"]), (&missed[0], &json!(true)));
}

#[tokio::test]
async fn a_reconciliation_that_finds_nothing_closes_the_gap() {
    let pair = Pair::start(json!({}), &[]).await;
    pair.publish(1).await;
    let erased = pair.miss(1).await;
    pair.api.post("/v1/events/erase", json!({"event_id": erased[0]})).await.expect(200);
    pair.publish(1).await;

    pair.inbox.printed(2).await;
    let status = pair.inbox.json(&["status"]).await;
    assert_eq!((&status["open_gaps"], &status["gaps_seen"]), (&json!([]), &json!(1)));
}

#[tokio::test]
async fn a_jump_is_no_gap_where_the_sender_keeps_no_strict_order() {
    let pair = Pair::start(json!({"ordering": "object"}), &[]).await;
    let page = pair.api.get(&format!("/v1/webhook-events?webhook_id={}", pair.webhook.id)).await.expect(200);
    assert_eq!((page["status"].text(), page["ordering"].text()), ("active", "object"));
    pair.publish(1).await;
    pair.miss(1).await;
    pair.publish(1).await;

    pair.inbox.printed(2).await;
    assert_eq!(pair.inbox.json(&["status"]).await["gaps_seen"], 0);
}

#[tokio::test]
async fn without_a_feed_a_gap_is_logged_and_counted_but_only_for_one_webhook() {
    for (flags, open) in [(&[][..], json!([2, 4])), (&["--webhook", "wh_1,wh_2"], json!([]))] {
        let inbox = Inbox::start(flags).await;
        for sequence in [1, 5, 0, 3] {
            inbox.deliver(&sequence.to_string(), json!({"sequence": sequence})).await.expect(204);
        }
        inbox.printed(4).await;
        assert_eq!(json!(each(inbox.json(&["status"]).await["open_gaps"].items(), "first")), open);
        if flags.is_empty() {
            assert!(inbox.process.logged("gap in the sequences").await.contains("first=2 last=4"));
        }
    }
}

#[tokio::test]
async fn while_the_webhook_is_paused_the_feed_is_followed_live() {
    let pair = Pair::start(json!({}), &[]).await;
    pair.webhook.pause().await;
    pair.inbox.process.logged("the feed is followed").await;

    let event = pair.api.publish("card.live").await;
    assert_eq!(pair.inbox.printed(1).await[0]["id"], event["id"]);
    let status = pair.inbox.command(&["status"]).await;
    assert!(
        status.failed(1, "needs attention").stdout.contains(&format!("hookstep webhooks resume {}", pair.webhook.id))
    );

    pair.webhook.resume().await;
    let next = pair.publish(1).await;
    assert_eq!(pair.inbox.printed(2).await[1]["id"], next[0]);
    pair.inbox.until_status("all to be well", |status| status["ok"] == true && status["gaps_seen"] == 0).await;
}

#[tokio::test]
async fn a_thin_event_gets_its_data_from_the_feed_and_waits_for_it() {
    let flags = ["--fetch-data", "--retry-schedule", "20ms", "--max-attempts", "1"];
    let pair = Pair::start(json!({"payload": "thin"}), &flags).await;
    pair.to_sender.switch(None);
    let ids = pair.publish(2).await;
    pair.inbox.process.logged("its data cannot be fetched").await;
    pair.api.post("/v1/events/erase", json!({"event_id": ids[0]})).await.expect(200);
    pair.to_sender.switch(pair.server.address());

    let event = pair.inbox.printed(1).await.remove(0);
    assert_eq!(
        json!([event["id"], event["payload"], event["data"], event["sequence"]]),
        json!([ids[1], "full", {"n": 1}, 2])
    );
    assert!(pair.inbox.until(ids[0].text(), "status", "failed").await["error"].text().contains("erased"));
}

#[tokio::test]
async fn a_gap_that_is_larger_than_the_backlog_may_be_is_still_filled_in_order() {
    let pair = Pair::start(json!({}), &["--max-backlog", "5"]).await;
    let published = [pair.publish(1).await, pair.miss(10).await, pair.publish(1).await].concat();

    assert_eq!(each(&pair.inbox.printed(12).await, "id"), published);
}

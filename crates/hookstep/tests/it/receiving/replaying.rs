//! `hookstep inbox replay`, and the filters that it shares with `list`.

use serde_json::json;

use super::gaps::Pair;
use crate::harness::{Answer, Inbox, Json, Receiver, each};

#[tokio::test]
async fn the_filters_choose_alike_for_a_list_a_dry_run_and_a_replay() {
    let inbox = Inbox::start(&[]).await;
    for (id, r#type, card, day) in
        [("a", "card.updated", 1, 1), ("b", "card.archived", 2, 2), ("c", "user.added", 1, 3)]
    {
        let event = json!({"id": id, "type": r#type, "object": {"type": "card", "id": card},
            "created_at": format!("2026-01-0{day}T00:00:00Z")});
        inbox.deliver(id, event).await.expect(204);
    }
    inbox.until("c", "status", "handled").await;

    for (filter, expected) in [
        ("--since 2026-01-02", "cb"),
        ("--until 2026-01-02", "a"),
        ("--since 1s", ""),
        ("--type card.*", "ba"),
        ("--object 1", "ca"),
        ("--object card:2 --status failed,handled", "b"),
        ("--status skipped", ""),
    ] {
        let with = async |command: &str| inbox.json(&Vec::from_iter(command.split(' ').chain(filter.split(' ')))).await;
        assert_eq!(String::from_iter(with("list").await.items().iter().map(|entry| entry["id"].text())), expected);
        assert_eq!(with("replay --dry-run").await["queued"], expected.len(), "{filter}");
    }
    assert_eq!(inbox.command(&["replay", "--type", "card.*"]).await.ok(), "Queued 2 events.\n");
    assert_eq!(each(&inbox.printed(5).await[3..], "id"), ["a", "b"]);
    inbox.command(&["replay", "--since", "2026-01-02", "--until", "2026-01-01"]).await.failed(2, "not before --until");
    inbox.command(&["replay", "--status", "pending"]).await.failed(2, "queued already");
}

#[tokio::test]
async fn a_replay_of_many_commits_beside_a_running_inbox_goes_oldest_first_and_marks_none_stale() {
    const EVENTS: usize = 4500;
    let inbox = Inbox::start(&["--ordering", "object"]).await;
    for first in (0..EVENTS).step_by(500) {
        let event =
            |n: usize| json!({"id": n, "object": {"id": n % 50}, "created_at": format!("2026-01-01T00:00:00.{n:06}Z")});
        let body = json!({"events": Vec::from_iter((first..first + 500).map(event))}).to_string();
        let client = inbox.signing("batch", body.as_bytes(), 0).with_header("webhook-batch-size", 500);
        client.send("POST", "/", body).await.expect(204);
    }
    inbox.until_status("all to be handled", |status| status["counts"]["handled"] == EVENTS).await;

    assert_eq!(inbox.json(&["replay"]).await["queued"], EVENTS);

    let again = inbox.printed(2 * EVENTS).await.split_off(EVENTS);
    assert!(again.iter().all(|event| event.get("stale").is_none()));
    assert!(again.iter().filter(|event| event["object"]["id"] == 7).map(|event| event["id"].as_u64()).is_sorted());
}

#[tokio::test]
async fn a_pruned_body_is_read_from_the_feed_or_counted_as_missing() {
    let mut pair = Pair::start(json!({}), &[]).await;
    let ids = pair.publish(3).await;
    pair.inbox.until(ids[2].text(), "status", "handled").await;
    pair.inbox.alter("DELETE FROM bodies WHERE position < 3").await;
    pair.api.post("/v1/events/erase", json!({"event_id": ids[0]})).await.expect(200);
    let (url, stranger) = (pair.to_sender.url(), pair.api.create_org("other").await);
    let key = async |api: &crate::harness::Api| {
        api.post("/v1/api-keys", json!({"role": "member", "scopes": ["events:read"]})).await.expect(201)["key"].clone()
    };
    let (own, wrong) = (key(&pair.api.in_org(1)).await, key(&stranger).await);

    assert!(pair.inbox.command(&["replay", "--dry-run"]).await.ok().contains("2 missing"));
    let refused = pair.inbox.command(&["replay", "--feed-url", &url, "--feed-key", wrong.text()]).await;
    refused.failed(1, "another organisation");
    assert_eq!(pair.inbox.json(&["status"]).await["counts"]["pending"], 0);

    let replayed = pair.inbox.json(&["replay", "--feed-url", &url, "--feed-key", own.text()]).await;
    assert_eq!(replayed, json!({"dry_run": false, "queued": 2, "fetched": 1, "missing": 1}));
    pair.inbox.restart_with_only(&[]).await;
    assert_eq!(each(&pair.inbox.printed(2).await, "id"), ids[1..]);
}

#[tokio::test]
async fn what_is_replayed_while_a_newer_event_is_in_flight_comes_marked_as_stale() {
    let (application, (answer, gate)) = (Receiver::start().await, Answer::status(204).held());
    let inbox = Inbox::start(&["--forward-to", &application.url(), "--ordering", "object"]).await;
    inbox.deliver_version("old", 1).await;
    inbox.until("old", "status", "handled").await;
    application.script([answer]);
    inbox.deliver_version("new", 2).await;
    application.wait_for(2).await;
    inbox.command(&["replay"]).await.ok();
    // Once this has passed it, the replayed one has been read ahead.
    inbox.deliver_about("other", "another card").await;
    inbox.until("other", "status", "handled").await;

    gate.open();

    let replayed = application.request(4).await;
    assert_eq!((replayed.header("webhook-id"), replayed.header("x-kb-stale")), ("old", "true"));
}

#[tokio::test]
async fn a_replay_of_ignored_events_leaves_out_the_tests() {
    let inbox = Inbox::start(&["--events", "user.*"]).await;
    inbox.deliver("real", json!({"type": "card.archived"})).await.expect(204);
    inbox.deliver("test", json!({"type": "card.archived", "test": true})).await.expect(204);

    assert_eq!(inbox.json(&["replay", "--status", "ignored"]).await["queued"], 1);
}

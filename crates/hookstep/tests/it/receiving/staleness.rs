//! Staleness follows what the application was given, and not what merely arrived.

use serde_json::json;

use crate::harness::{Answer, Inbox, Receiver, each};

async fn marks(application: &Receiver, count: usize) -> Vec<String> {
    let requests = application.wait_for(count).await;
    let mark = |is_stale| if is_stale { " (stale)" } else { "" };
    Vec::from_iter(
        requests.iter().map(|r| r.header("webhook-id").to_owned() + mark(r.headers.contains_key("x-kb-stale"))),
    )
}

#[tokio::test]
async fn a_retried_event_is_stale_unless_the_newer_one_is_queued_again_behind_it() {
    let application = Receiver::start().await;
    let mut inbox = Inbox::start(&["--forward-to", &application.url()]).await;
    inbox.deliver_version("old", 1).await;
    inbox.deliver_version("new", 2).await;
    inbox.until("new", "status", "handled").await;

    inbox.command(&["retry", "old"]).await.ok();
    assert_eq!(inbox.until("old", "attempts", 2).await["stale"], true);

    inbox.kill().await;
    for id in ["old", "new"] {
        inbox.command(&["retry", id]).await.ok();
    }
    inbox.restart(&[]).await;
    assert_eq!(marks(&application, 5).await, ["old", "new", "old (stale)", "old", "new"]);
}

#[tokio::test]
async fn an_event_that_was_ignored_or_skipped_makes_no_other_stale() {
    let application = Receiver::start().await;
    application.script([Answer::status(500)]);
    let flags =
        ["--forward-to", &application.url(), "--events", "card.updated", "--retry-schedule", "1h", "--drop-stale"];
    let inbox = Inbox::start(&flags).await;
    let object = json!({"type": "card", "id": "c1"});
    let viewed = json!({"type": "card.viewed", "org_id": 1, "object": object, "created_at": "2026-01-09T00:00:00Z"});
    inbox.deliver("ignored", viewed).await.expect(204);
    inbox.deliver_version("skipped", 8).await;
    inbox.deliver_version("wanted", 1).await;
    inbox.until("skipped", "attempts", 1).await;
    assert_eq!(each(&inbox.list().await, "stale"), [false, true, false]);

    inbox.command(&["skip", "skipped"]).await.ok();
    assert_eq!(marks(&application, 2).await, ["skipped", "wanted"]);
    assert_eq!(inbox.until("wanted", "status", "handled").await["stale"], false);
}

#[tokio::test]
async fn equal_sequences_are_ordered_by_time_and_a_sequence_may_need_64_bits() {
    let inbox = Inbox::start(&[]).await;
    let high = (1_u64 << 62) + 1;
    for (id, day, sequence) in [("a", 2, high), ("replayed", 1, high), ("b", 2, high - 1), ("c", 3, high), ("d", 1, 0)]
    {
        let created_at = format!("2026-01-0{day}T00:00:00Z");
        let event = json!({"id": id, "object": {"id": 1}, "created_at": created_at, "sequence": sequence});
        inbox.deliver(id, event).await.expect(204);
    }
    let stale = Vec::from_iter(inbox.printed(5).await.into_iter().filter(|event| event["stale"] == true));
    assert_eq!(each(&stale, "id"), ["replayed", "b", "d"]);
    assert_eq!(stale[0]["sequence"], high);
}

//! How long an inbox remembers an event's body and its id.

use serde_json::json;

use crate::harness::{Inbox, each, eventually};

/// Moves all that has happened so many days into the past, and waits for the pruning that follows a start.
async fn age(inbox: &mut Inbox, days: u64) {
    let micros = days * 24 * 3600 * 1_000_000;
    // Pruning takes the bodies first and then the ids, so the end of this event is the end of all.
    let statements = format!(
        "UPDATE events SET received_at = received_at - {micros}; UPDATE finished SET at = at - {micros};
        INSERT INTO events (id, type, source, stale, received_at, status) VALUES ('last', '', '', 0, 0, 'handled')"
    );
    inbox.alter(&statements).await;
    inbox.restart(&[]).await;
    eventually("the pruning", async || (!each(&inbox.list().await, "id").contains(&json!("last"))).then_some(())).await;
}

fn has_body(inbox: &Inbox, id: &str) -> bool {
    let select = "SELECT 1 FROM events JOIN bodies USING (position) WHERE id = ?1";
    rusqlite::Connection::open(inbox.database_path()).unwrap().prepare(select).unwrap().exists([id]).unwrap()
}

async fn start() -> Inbox {
    Inbox::start(&["--events", "a", "--exec", "test -e may-pass -o $WEBHOOK_ID = handled", "--retry-schedule", "1h"])
        .await
}

#[tokio::test]
async fn ids_last_125_days_and_so_do_the_bodies_of_what_was_not_handled() {
    let mut inbox = start().await;
    for (id, name) in [("handled", "a"), ("ignored", "b"), ("skipped", "a"), ("pending", "a")] {
        inbox.deliver(id, json!({"type": name})).await.expect(204);
    }
    inbox.until("skipped", "attempts", 1).await;
    inbox.command(&["skip", "skipped"]).await.ok();

    age(&mut inbox, 124).await;
    inbox.deliver("handled", json!({"type": "a"})).await.expect(204);
    assert_eq!(each(&inbox.list().await, "id"), ["pending", "skipped", "ignored", "handled"]);
    inbox.command(&["retry", "handled"]).await.failed(1, "its body has been pruned");
    assert!(has_body(&inbox, "ignored") && has_body(&inbox, "skipped"));

    age(&mut inbox, 2).await;
    assert_eq!(each(&inbox.list().await, "id"), ["pending"]);
    assert!(has_body(&inbox, "pending"));
}

#[tokio::test]
async fn a_body_lasts_a_week_from_its_handling_however_long_it_waited() {
    let mut inbox = start().await;
    inbox.deliver("late", json!({"type": "a"})).await.expect(204);
    inbox.until("late", "attempts", 1).await;
    age(&mut inbox, 200).await;
    std::fs::write(inbox.folder.path().join("may-pass"), "").unwrap();
    inbox.command(&["retry", "late"]).await.ok();
    inbox.until("late", "status", "handled").await;

    age(&mut inbox, 6).await;
    assert!(has_body(&inbox, "late"));
    age(&mut inbox, 2).await;
    assert!(inbox.list().await.is_empty());
}

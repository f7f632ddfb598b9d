//! An inbox with one event handled, one failing and one behind that.

use std::fs::{self, File};
use std::time::Duration;

use hookstep_protocol::Verifier;
use nix::sys::signal::Signal;
use rand::{RngExt, SeedableRng, rngs::StdRng};
use rusqlite::Connection;
use serde_json::{Value, json};

use super::fixture;
use crate::harness::{Answer, Inbox, Process, Receiver, SECRET, each, hookstep};

fn event(id: &str, day: u8) -> Value {
    let (object, created_at) = (json!({"type": "card", "id": "c1"}), format!("2026-01-0{day}T00:00:00Z"));
    json!({"id": id, "type": "card.updated", "org_id": 1, "object": object, "created_at": created_at, "data": "Zoë"})
}

#[tokio::test]
#[ignore = "rewrites the fixture"]
async fn make_fixture() {
    let mut inbox = Inbox::start(&["--exec", r#"test "$WEBHOOK_ID" = handled"#, "--retry-schedule", "100ms"]).await;
    for (id, day) in [("handled", 1), ("failing", 2), ("waiting", 4)] {
        inbox.deliver(id, event(id, day)).await.expect(204);
    }
    inbox.process.logged("failing").await;

    inbox.process.signal(Signal::SIGTERM);
    assert!(inbox.process.exit().await.success());
    fs::copy(inbox.folder.path().join("hookstep-inbox/inbox.db"), fixture("inbox.db")).unwrap();
}

/// A stopped inbox with the fixture in its folder.
async fn released() -> Inbox {
    let mut inbox = Inbox::start(&[]).await;
    inbox.kill().await;
    let folder = inbox.folder.path().join("hookstep-inbox");
    fs::remove_dir_all(&folder).and_then(|()| fs::create_dir(&folder)).unwrap();
    fs::copy(fixture("inbox.db"), inbox.database_path()).unwrap();
    inbox
}

fn format(inbox: &Inbox) -> i64 {
    Connection::open(inbox.database_path()).unwrap().query_row("PRAGMA user_version", [], |row| row.get(0)).unwrap()
}

#[tokio::test]
async fn an_inbox_of_format_1_opens_and_hands_on_what_it_holds() {
    let (mut inbox, application) = (released().await, Receiver::start().await);
    // Only a pending event is remembered whatever its age, so these stay pending until the inbox has been asked.
    let (answer, gate) = Answer::status(200).held();
    application.always(answer);

    inbox.restart(&["--forward-to", &application.url()]).await;
    for (id, day) in [("waiting", 4), ("late", 3)] {
        inbox.deliver(id, event(id, day)).await.expect(204);
    }
    gate.open();

    let handed = application.wait_for(3).await;
    let bodies = Vec::from_iter(handed.iter().map(|request| request.json()));
    assert_eq!(bodies, [event("failing", 2), event("waiting", 4), event("late", 3)]);
    assert_eq!(handed[2].header("x-kb-stale"), "true");
    let verifier = Verifier::new(vec![SECRET.parse().unwrap()]);
    for request in &handed {
        verifier.verify(|name| request.headers.get(name), &request.body).unwrap();
    }
}

#[tokio::test]
async fn an_inbox_of_format_1_goes_on_in_order_wherever_its_upgrade_is_killed() {
    const OTHERS: usize = 3000;
    let (mut inbox, application) = (released().await, Receiver::start().await);
    // Handled events about other cards, enough for several steps of the backfill.
    let others = format!(
        r#"WITH RECURSIVE n (i) AS (SELECT 4 UNION ALL SELECT i + 1 FROM n WHERE i < {OTHERS} + 3)
        INSERT INTO events (position, id, type, source, stale, received_at, status)
            SELECT i, i, 'a', 'delivery', 0, unixepoch() * 1000000, 'handled' FROM n;
        INSERT INTO bodies (position, body) SELECT position, CAST(json_object('object', json_object('id', position),
            'created_at', '2026-01-01T00:00:00Z') AS BLOB) FROM events WHERE position > 3;
        INSERT INTO subjects SELECT json_array(NULL, NULL, id), 1767225600000000, NULL, position
            FROM events WHERE position > 3"#
    );
    inbox.alter(&others).await;
    let (answer, gate) = Answer::status(200).held();
    application.always(answer);

    let mut random = StdRng::seed_from_u64(1);
    for round in 1..=20 {
        let mut receive = hookstep(&["receive", "--listen", "127.0.0.1:0", "--exec", "false"]);
        let mut process = Process::spawn(receive.env("HOOKSTEP_SECRET", SECRET).current_dir(&inbox.folder));
        tokio::time::sleep(Duration::from_micros(random.random_range(0..round * 4000))).await;
        process.kill().await;
    }
    inbox.restart(&["--forward-to", &application.url()]).await;
    inbox.command(&["retry", "failing"]).await.ok();
    let late = json!({"id": "late", "object": {"id": 4}, "created_at": "2025-01-01T00:00:00Z"});
    inbox.deliver("late", &late).await.expect(204);
    inbox.deliver("handled", event("handled", 1)).await.expect(204);
    gate.open();

    let handed = application.wait_for(3).await;
    let seen =
        Vec::from_iter(handed.iter().map(|request| (request.json(), request.headers.contains_key("x-kb-stale"))));
    assert_eq!(seen, [(event("failing", 2), false), (event("waiting", 4), false), (late, true)]);
    assert_eq!(inbox.list().await.len(), OTHERS + 4);
    inbox.command(&["retry", "handled"]).await.ok();
    assert_eq!(application.request(4).await.header("x-kb-stale"), "true");
}

#[tokio::test]
async fn what_an_inbox_of_format_1_handled_makes_an_older_event_stale_though_its_newest_is_skipped() {
    let mut inbox = released().await;
    inbox.alter("UPDATE events SET status = 'skipped' WHERE status = 'pending'").await;
    inbox.restart(&[]).await;
    let mut older = event("older", 1);
    older["created_at"] = "2025-12-31T00:00:00Z".into();
    inbox.deliver("older", older).await.expect(204);
    inbox.deliver("newer", event("newer", 3)).await.expect(204);
    assert_eq!(each(&inbox.printed(2).await, "stale"), [json!(true), Value::Null]);
}

#[tokio::test]
async fn an_inbox_of_format_1_is_not_migrated_under_the_receive_that_runs_on_it() {
    let inbox = released().await;
    // This is how every release holds its folder.
    let owner = File::open(inbox.folder.path().join("hookstep-inbox")).unwrap();
    owner.lock().unwrap();

    let mut receive = hookstep(&["receive", "--listen", "127.0.0.1:0", "--secret", SECRET]);
    Process::run(receive.current_dir(&inbox.folder)).await.failed(1, "stop it");
    inbox.command(&["list"]).await.failed(1, "an older `hookstep receive` is running");
    assert_eq!(format(&inbox), 1);

    owner.unlock().unwrap();
    assert_eq!(each(&inbox.list().await, "id"), ["failing", "waiting", "handled"]);
    assert_eq!(format(&inbox), 2);
}

#[tokio::test]
async fn a_feed_that_format_1_read_is_read_again_for_its_webhook_from_the_first_id_that_is_remembered() {
    let (mut inbox, feed) = (released().await, Receiver::start().await);
    let pruned_and_read = format!(
        "DELETE FROM bodies WHERE position = 1; DELETE FROM events WHERE position = 1;
        UPDATE events SET received_at = 1767225600000000;
        INSERT INTO feeds VALUES ('{}/v1/webhook-events', 0, 'of-any-organisation')",
        feed.url()
    );
    inbox.alter(&pruned_and_read).await;
    let flags = ["--feed-url", &feed.url(), "--feed-key", "k", "--webhook", "wh_1", "--reconcile-since", "1970-01-01"];
    inbox.restart(&flags).await;

    let target = feed.request(1).await.target;
    assert_eq!(
        target,
        "/hook/v1/webhook-events?limit=100&webhook_id=wh_1&created_since=2026-01-01T00%3A00%3A00.000000Z"
    );
}

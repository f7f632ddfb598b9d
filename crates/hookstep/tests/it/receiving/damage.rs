//! An inbox whose database is damaged hands on what it can, and names the rest.

use std::fs;

use serde_json::json;

use crate::harness::{Inbox, Json, Process, SECRET, each, eventually, hookstep};

/// An inbox that was stopped with the events 1, 2 and 3 pending. The second takes pages of its own.
async fn with_three_pending() -> Inbox {
    let mut inbox = Inbox::start(&["--exec", "false", "--retry-schedule", "1ms"]).await;
    for (id, length) in [("1", 0), ("2", 20_000), ("3", 0)] {
        inbox.deliver(id, json!({"id": id, "data": "x".repeat(length)})).await.expect(204);
    }
    inbox.alter("PRAGMA wal_checkpoint(TRUNCATE)").await;
    inbox
}

async fn is_stuck_at(inbox: &mut Inbox, name: &str) {
    inbox.restart_with_only(&["--retry-schedule", "1h"]).await;
    assert!(inbox.until(name, "attempts", 1).await["error"].text().contains("damaged in inbox.db"));
    assert!(inbox.process.logged("hookstep inbox skip").await.contains(name));
    assert_eq!(each(&inbox.printed(1).await, "id"), ["1"]);
}

#[tokio::test]
async fn an_event_without_its_body_holds_the_line_until_it_is_redelivered() {
    let mut inbox = with_three_pending().await;
    inbox.alter("DELETE FROM bodies WHERE position = 2").await;
    is_stuck_at(&mut inbox, "2").await;

    inbox.deliver("2", json!({"id": "2"})).await.expect(204);
    assert_eq!(each(&inbox.printed(3).await, "id"), ["1", "2", "3"]);
}

#[tokio::test]
async fn an_event_whose_id_is_damaged_is_listed_and_skipped_by_its_position() {
    let mut inbox = with_three_pending().await;
    inbox.alter("UPDATE events SET id = CAST(x'ff' AS TEXT) WHERE position = 2").await;
    is_stuck_at(&mut inbox, "#2").await;

    inbox.command(&["skip", "#2"]).await.ok();
    assert_eq!(each(&inbox.printed(2).await, "id"), ["1", "3"]);
}

#[tokio::test]
async fn a_damaged_page_holds_up_neither_intake_nor_the_pruning_of_other_events() {
    let mut inbox = with_three_pending().await;
    let mut file = fs::read(inbox.database_path()).unwrap();
    // The start of a long body is followed by the number of the page on which it goes on.
    let start = file.windows(4).position(|bytes| bytes == br#":"xx"#).unwrap() + 2;
    let end = start + file[start..].iter().take_while(|&&byte| byte == b'x').count();
    file[end..end + 4].fill(0x7f);
    fs::write(inbox.database_path(), file).unwrap();
    is_stuck_at(&mut inbox, "2").await;

    inbox.deliver("4", json!({"id": "4"})).await.expect(204);
    inbox.command(&["skip", "2"]).await.ok();
    inbox.until("4", "status", "handled").await;
    inbox.alter("UPDATE events SET received_at = 0; UPDATE finished SET at = 0").await;
    inbox.restart(&[]).await;
    eventually("the rest to be pruned", async || (each(&inbox.list().await, "id") == ["2"]).then_some(())).await;
}

#[tokio::test]
async fn an_event_whose_row_is_missing_is_named() {
    let mut inbox = with_three_pending().await;
    inbox.alter("DELETE FROM events WHERE position = 3").await;
    inbox.restart_with_only(&[]).await;
    assert!(inbox.process.logged("pending events are missing").await.contains(r#"ids="3""#));

    inbox.deliver("3", json!({"id": "3"})).await.expect(204);
    assert_eq!(each(&inbox.printed(3).await, "id"), ["1", "2", "3"]);
}

#[tokio::test]
async fn a_file_that_cannot_be_opened_is_named_with_the_way_out() {
    let inbox = with_three_pending().await;
    fs::write(inbox.database_path(), [b'x'; 4096]).unwrap();
    let mut receive = hookstep(&["receive", "--listen", "127.0.0.1:0", "--secret", SECRET]);
    Process::run(receive.current_dir(&inbox.folder)).await.failed(1, "hookstep-inbox/inbox.db").failed(1, ".recover");
}

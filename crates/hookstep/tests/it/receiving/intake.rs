//! What `receive` takes, what it refuses, and which events it finds stale.

use serde_json::{Value, json};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

use crate::harness::{Inbox, Process, SECRET, each, hookstep, in_time};

fn about(id: &str, object: &str, created_at: &str, sequence: u64) -> Value {
    json!({"id": id, "type": "card.updated", "created_at": created_at, "org_id": 1, "sequence": sequence,
        "object": {"type": "card", "id": object}, "test": false})
}

async fn deliver_all(inbox: &Inbox, events: &[Value]) {
    for event in events {
        inbox.deliver(event["id"].as_str().unwrap(), event).await.expect(204);
    }
}

#[tokio::test]
async fn an_event_is_stored_once_and_printed_with_its_own_digits() {
    let mut inbox = Inbox::start(&[]).await;
    inbox.deliver("one", "{\"type\":\"never.seen\",\r\n\"n\":1.10,\"big\":9007199254740993}\n").await.expect(204);
    assert_eq!(inbox.process.printed(1).await, [r#"{"type":"never.seen","n":1.10,"big":9007199254740993}"#]);
    inbox.until("one", "status", "handled").await;

    inbox.restart(&[]).await;
    inbox.deliver("one", "{}").await.expect(204);
    inbox.deliver("two", r#"{"n":2}"#).await.expect(204);
    assert_eq!(inbox.printed(1).await, [json!({"n": 2})]);
}

#[tokio::test]
async fn a_body_may_be_any_json() {
    let inbox = Inbox::start(&[]).await;
    let bodies = [json!([{"type": "a"}, {"type": "b"}]), json!("text")];
    for (id, body) in ["list", "text"].into_iter().zip(&bodies) {
        inbox.deliver(id, format!("{body:#}")).await.expect(204);
    }
    assert_eq!(inbox.printed(2).await, bodies);
}

#[tokio::test]
async fn an_ignored_event_is_judged_afresh_when_it_comes_again_and_the_first_of_its_type_is_logged() {
    let mut inbox = Inbox::start(&["--events", "crad.*"]).await;
    let events = [about("one", "c1", "2026-10-05T00:00:00Z", 1), about("two", "c1", "2026-10-06T00:00:00Z", 2)];
    deliver_all(&inbox, &events).await;
    deliver_all(&inbox, &[json!({"id": "three", "type": "invoice.paid"})]).await;
    inbox.process.logged("invoice.paid").await;
    assert_eq!(inbox.process.stderr().matches("card.updated").count(), 1);

    inbox.restart(&["--events", "card.*"]).await;
    deliver_all(&inbox, &events).await;
    assert_eq!(inbox.printed(2).await, events);
    inbox.until("two", "status", "handled").await;
    assert!(inbox.command(&["list"]).await.ok().ends_with("\n0 pending\n"));
}

#[tokio::test]
async fn a_test_with_a_real_type_is_handed_on_only_when_asked_for() {
    let mut inbox = Inbox::start(&[]).await;
    let tests = ["card.archived", "webhook.test"].map(|name| json!({"id": name, "type": name, "test": true}));
    deliver_all(&inbox, &tests).await;
    assert_eq!(each(&inbox.printed(1).await, "type"), ["webhook.test"]);
    inbox.until("card.archived", "status", "ignored").await;
    assert!(inbox.process.logged("--forward-tests").await.contains("card.archived"));

    inbox.until("webhook.test", "status", "handled").await;
    inbox.restart(&["--forward-tests"]).await;
    deliver_all(&inbox, &tests).await;
    assert_eq!(each(&inbox.printed(1).await, "type"), ["card.archived"]);
}

#[tokio::test]
async fn either_signature_alone_will_do_and_the_earlier_one_vouches_only_for_the_bodys_id() {
    let inbox = Inbox::start(&[]).await;
    let body = r#"{"id":"in-body"}"#;
    let signed = inbox.signing("in-header", body.as_bytes(), 0);
    signed.without_header("x-kb-signature").send("POST", "/", body).await.expect(204);
    let earlier = signed.without_header("webhook-signature");
    earlier.send("POST", "/", body).await.expect(204);
    earlier.with_header("webhook-id", "forged").send("POST", "/", body).await.expect(204);

    inbox.until("in-body", "status", "handled").await;
    assert_eq!(each(&inbox.list().await, "id"), ["in-body", "in-header"]);
}

#[tokio::test]
async fn what_is_not_a_genuine_event_gets_400_with_the_cause_and_is_not_stored() {
    let inbox = Inbox::start(&[]).await;
    let refusals = [
        (inbox.client(), "{}", "neither"),
        (inbox.signing("a", b"{}", 0), "{ }", "no signature"),
        (inbox.signing("a", b"{}", 400), "{}", "seconds old"),
        (inbox.signing("a", b"{}", -400), "{}", "seconds ahead"),
        (inbox.signing("a", b"[]", 0).without_header("webhook-signature"), "[]", "no id"),
        (inbox.signing("a", b"{", 0), "{", "not a JSON object"),
        (inbox.signing("a", b"{}", 0).without_header("webhook-signature"), "{}", "no id"),
    ];
    for (client, body, cause) in refusals {
        let reply = client.send("POST", "/", body).await;
        assert!(reply.status == 400 && reply.text().contains(cause), "expected {cause:?}: {reply}");
    }
    assert!(inbox.list().await.is_empty());
}

#[tokio::test]
async fn senders_that_stall_or_post_garbage_or_too_much_hold_up_nobody() {
    let inbox = Inbox::start(&[]).await;
    let start = async |bytes: &[u8]| {
        let mut stream = TcpStream::connect(inbox.address()).await.unwrap();
        stream.write_all(bytes).await.unwrap();
        stream
    };
    let status = async |mut stream: TcpStream| {
        let mut line = [0; 12];
        in_time("a refusal", stream.read_exact(&mut line)).await.unwrap();
        String::from_utf8_lossy(&line[9..]).into_owned()
    };
    let stalled = start(b"POST / HTTP/1.1\r\nContent-Length: 100\r\n\r\n{").await;
    assert_eq!(status(start(b"\x00\xff\xfe nonsense\r\n\r\n").await).await, "400");
    assert_eq!(status(start(b"POST / HTTP/1.1\r\nContent-Length: 27262977\r\n\r\n").await).await, "413");

    inbox.deliver("large", json!({"data": "x".repeat(16 << 20)})).await.expect(204);
    assert_eq!(status(stalled).await, "408");
}

#[tokio::test]
async fn a_full_backlog_asks_for_a_slowdown_and_still_acknowledges_a_duplicate() {
    let inbox = Inbox::start(&["--exec", "false", "--retry-schedule", "1h", "--max-backlog", "1"]).await;
    inbox.deliver("one", "{}").await.expect(204);
    let refused = inbox.deliver("two", "{}").await;
    assert_eq!((refused.status, refused.header("retry-after")), (503, Some("30")));
    inbox.deliver("one", "{}").await.expect(204);

    inbox.command(&["skip", "one"]).await.ok();
    inbox.deliver("two", "{}").await.expect(204);
}

#[tokio::test]
async fn an_event_is_stale_after_a_later_one_about_the_same_object() {
    let inbox = Inbox::start(&["--forward-tests"]).await;
    let with = |mut event: Value, member: &str, value: Value| {
        event[member] = value;
        event
    };
    let (early, noon, late) = ("2026-10-05T09:00:00Z", "2026-10-05T12:00:00Z", "2026-10-05T23:00:00Z");
    let events = [
        about("first", "c1", noon, 5),
        about("older", "c1", early, 6),
        about("same second, lower sequence", "c1", "2026-10-05T14:00:00.000000+02:00", 4),
        about("another object", "c2", early, 7),
        with(about("another organisation", "c1", early, 1), "org_id", json!(2)),
        with(about("no object", "c1", early, 8), "object", Value::Null),
        with(about("a test", "c1", late, 0), "test", json!(true)),
        about("same second, higher sequence", "c1", noon, 9),
    ];
    deliver_all(&inbox, &events).await;

    let stale = Vec::from_iter(inbox.printed(events.len()).await.into_iter().filter(|event| event["stale"] == true));
    assert_eq!(each(&stale, "id"), ["older", "same second, lower sequence"]);
}

#[tokio::test]
async fn unwanted_types_and_stale_events_can_be_acknowledged_without_being_handed_on() {
    let inbox = Inbox::start(&["--events", "card.*", "--drop-stale"]).await;
    let events = [
        about("new", "c1", "2026-10-06T00:00:00Z", 1),
        about("old", "c1", "2026-10-05T00:00:00Z", 2),
        json!({"id": "unwanted", "type": "invoice.paid"}),
        about("last", "c2", "2026-10-05T00:00:00Z", 3),
    ];
    deliver_all(&inbox, &events).await;

    assert_eq!(each(&inbox.printed(2).await, "id"), ["new", "last"]);
    inbox.until("old", "status", "dropped").await;
    inbox.until("unwanted", "status", "ignored").await;
}

#[tokio::test]
async fn a_folder_in_use_or_of_a_newer_format_and_a_malformed_secret_stop_the_start() {
    let mut inbox = Inbox::start(&[]).await;
    let folder = inbox.folder.path().to_owned();
    let another = async |secret| {
        Process::run(hookstep(&["receive", "--listen", "127.0.0.1:0", "--secret", secret]).current_dir(&folder)).await
    };
    another(SECRET).await.failed(1, "already");
    assert!(!another("whsec_private!").await.failed(2, "malformed").stderr.contains("private"));

    inbox.process.kill().await;
    let database = rusqlite::Connection::open(folder.join("hookstep-inbox/inbox.db")).unwrap();
    database.pragma_update(None, "user_version", 99).unwrap();
    another(SECRET).await.failed(1, "newer");
}

#[tokio::test]
async fn a_data_folder_that_is_a_file_is_a_wrong_setting() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let mut receive = hookstep(&["receive", "--listen", "127.0.0.1:0", "--secret", SECRET, "--data-dir"]);
    Process::run(receive.arg(file.path())).await.failed(2, "cannot use");
}

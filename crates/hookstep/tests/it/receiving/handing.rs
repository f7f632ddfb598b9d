//! Handing events on to a URL or a command, and unblocking an inbox.

use std::fs;

use hookstep_protocol::Verifier;
use serde_json::json;

use crate::harness::{Answer, Inbox, Json, Receiver, SECRET};

#[tokio::test]
async fn events_are_forwarded_in_order_freshly_signed_and_retried_past_the_schedule() {
    let application = Receiver::start().await;
    application.script([Answer::status(500), Answer::close(), Answer::status(302)]);
    let inbox = Inbox::start(&["--forward-to", &application.url(), "--retry-schedule", "1ms"]).await;
    let event = |at| json!({"type": "a", "created_at": at, "object": {"type": "card", "id": 1}}).to_string();
    let (newer, older) = (event("2026-10-06T00:00:00Z"), event("2026-10-05T00:00:00Z"));
    inbox.signing("newer", newer.as_bytes(), 290).send("POST", "/", newer.clone()).await.expect(204);
    inbox.deliver("older", older).await.expect(204);

    let requests = application.wait_for(5).await;
    let seen = requests.iter().map(|r| (r.header("webhook-id"), r.attempt(), r.headers.contains_key("x-kb-stale")));
    let expected =
        [("newer", 1, false), ("newer", 2, false), ("newer", 3, false), ("newer", 4, false), ("older", 1, true)];
    assert_eq!(Vec::from_iter(seen), expected);
    assert_eq!(requests[0].text(), newer);
    let in_a_minute = jiff::Timestamp::now().as_second() + 60;
    let verifier = Verifier::new([SECRET.parse().unwrap()]);
    verifier.verify_at(|name| requests[0].headers.get(name), &requests[0].body, in_a_minute).unwrap();
}

#[tokio::test]
async fn an_events_text_reaches_a_command_as_text() {
    let inbox = Inbox::start(&["--exec", r#"{ printf '%s|%s|' "$WEBHOOK_ID" "$WEBHOOK_TYPE"; cat; } > got"#]).await;
    let (id, r#type) = ("$(touch run)'\"", "`touch run`; touch run");
    let body = json!({"type": r#type}).to_string();
    inbox.deliver(id, &body).await.expect(204);

    inbox.until(id, "status", "handled").await;
    assert_eq!(fs::read_to_string(inbox.folder.path().join("got")).unwrap(), format!("{id}|{type}|{body}"));
    assert!(!inbox.folder.path().join("run").exists());
}

#[tokio::test]
async fn a_command_that_hangs_is_ended_and_counts_as_failed() {
    let inbox = Inbox::start(&["--exec", "sleep 600", "--handler-timeout", "50ms", "--retry-schedule", "1h"]).await;
    inbox.deliver("one", "{}").await.expect(204);
    let entry = inbox.until("one", "attempts", 1).await;
    assert_eq!((entry["status"].text(), entry["error"].text()), ("pending", "it did not finish within 50ms"));
}

#[tokio::test]
async fn a_stuck_event_is_listed_and_can_be_retried_or_skipped() {
    let application = Receiver::start().await;
    application.script([500, 500]);
    let inbox = Inbox::start(&["--forward-to", &application.url(), "--retry-schedule", "1h"]).await;
    for id in ["stuck", "behind"] {
        inbox.deliver(id, json!({"type": "card.\u{1b}[2Jupdated"})).await.expect(204);
    }
    inbox.until("stuck", "attempts", 1).await;
    let table = inbox.command(&["list"]).await.ok().to_owned();
    assert!(
        table.contains("it answered 500") && table.ends_with("2 pending\n") && !table.contains('\u{1b}'),
        "{table}"
    );

    inbox.command(&["retry", "stuck"]).await.ok();
    inbox.until("stuck", "attempts", 2).await;
    assert_eq!(inbox.command(&["skip", " stuck\n"]).await.ok(), "stuck is skipped\n");
    inbox.until("behind", "status", "handled").await;
    inbox.command(&["retry", "stuck"]).await.ok();

    let requests = application.wait_for(4).await;
    assert_eq!(Vec::from_iter(requests.iter().map(|r| r.header("webhook-id"))), ["stuck", "stuck", "behind", "stuck"]);
    inbox.command(&["skip", "behind"]).await.failed(1, "it is handled");
    inbox.command(&["retry", "unknown"]).await.failed(1, "no event unknown");
    inbox.command(&["list", "--data-dir", "elsewhere"]).await.failed(1, "elsewhere");
}

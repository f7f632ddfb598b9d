//! `receive --provider`.

use hookstep_protocol::{Scheme, Secret, Verifier};
use serde_json::json;

use super::{SECRET, Sender};
use crate::harness::{Inbox, Receiver, each};

async fn inbox_for(provider: &str, scheme: Scheme, flags: &[&str]) -> (Inbox, Sender) {
    let inbox = Inbox::start(&[&["--provider", provider, "--secret", SECRET], flags].concat()).await;
    let sender = Sender::new(&inbox.client(), "/", scheme);
    (inbox, sender)
}

#[tokio::test]
async fn a_request_is_stored_once_and_forwarded_in_its_providers_scheme_with_its_headers_also_after_a_kill() {
    let application = Receiver::start().await;
    let flags = ["--forward-to", &application.url(), "--forward-secret", "the handler's secret"];
    let (mut inbox, github) = inbox_for("github", Scheme::GITHUB, &flags).await;
    let body = "{\"action\": \"opened\"}\n";

    github.of("issues", "d1").send(body).await.expect(204);
    github.of("issues", "d1").send("{}").await.expect(204);
    assert_eq!(github.of("issues", "d2").with_secret("another secret").send(body).await.status, 400);
    inbox.until("d1", "status", "handled").await;
    inbox.restart(&[]).await;
    inbox.command(&["replay", "--since", "1h"]).await.ok();

    assert_eq!(each(&inbox.list().await, "type"), ["issues.opened"]);
    let verifier = Verifier::new([Secret::from_text("the handler's secret").unwrap()]);
    for request in application.wait_for(2).await {
        assert_eq!((request.text(), request.header("x-github-event")), (body, "issues"));
        verifier.verify_in(&[Scheme::GITHUB], |name| request.headers.get(name), &request.body, 0).unwrap();
    }
}

#[tokio::test]
async fn another_providers_body_is_never_stale_or_a_test_whatever_it_looks_like() {
    let (inbox, stripe) = inbox_for("stripe", Scheme::STRIPE, &[]).await;
    let event = |id, day| json!({"id": id, "type": "a", "created_at": format!("2026-01-0{day}T00:00:00Z"), "test": true, "object": {"type": "card", "id": "1"}, "data": {"object": {"object": "card", "id": "1"}}});

    stripe.send(event("newer", 2)).await.expect(204);
    assert_eq!(stripe.send_split(inbox.address(), &event("older", 1).to_string()).await, 204);

    assert_eq!(inbox.printed(2).await, [event("newer", 2), event("older", 1)]);
}

#[tokio::test]
async fn slacks_trial_is_answered() {
    let (inbox, slack) = inbox_for("slack", Scheme::SLACK, &[]).await;

    assert_eq!(slack.send(json!({"type": "url_verification", "challenge": "c"})).await.expect(200)["challenge"], "c");
    assert!(inbox.list().await.is_empty());
}

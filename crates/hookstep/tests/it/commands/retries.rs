//! `hookstep publish` when the server is busy or its answers are lost. A scripted receiver plays the server.

use serde_json::json;

use super::{numbered, publish};
use crate::harness::{Answer, Authority, Json, Received, Receiver};

fn stored(count: usize) -> Answer {
    Answer::status(202).body(json!({"data": vec![json!({}); count]}).to_string())
}

fn later(status: u16) -> Answer {
    Answer::status(status).header("Retry-After", "0")
}

/// How many events the request holds.
fn size(request: &Received) -> usize {
    request.json()["events"].items().len()
}

#[tokio::test]
async fn a_batch_is_repeated_under_its_own_idempotency_key() {
    let server = Receiver::start().await;
    server.script([Answer::close(), later(429), later(503), later(409)]);
    server.answer_with(|request| stored(size(request)));
    assert_eq!(publish(server.address(), &[], numbered(1..=1001)).await.ok(), "Published 1001 events.\n");

    let requests = server.requests();
    let sent = Vec::from_iter(requests.iter().map(|request| (request.header("idempotency-key"), &request.body)));
    assert!(sent[..5].iter().all(|repeat| *repeat == sent[0]));
    assert_ne!(sent[5].0, sent[0].0);
}

#[tokio::test]
async fn giving_up_tells_lines_that_were_turned_away_from_lines_in_doubt() {
    for (answer, is_in_doubt) in [(later(429), false), (Answer::close(), true)] {
        let server = Receiver::start().await;
        server.script([stored(1), answer, later(429)]);
        // The first event is large enough to be a batch of its own.
        let input = format!("{}\n{}", json!({"type": "a", "data": "x".repeat(1 << 20)}), numbered([2]));

        let ended = publish(server.address(), &["--tries", "2"], input).await;
        ended.failed(1, "Published: line 1.").failed(1, "--from-line 2");
        assert_eq!(ended.stderr.contains("Unconfirmed: line 2,"), is_in_doubt, "{ended:?}");
        assert_eq!(server.requests().len(), 3);
    }
}

#[tokio::test]
async fn a_batch_that_is_only_too_big_goes_through_in_parts() {
    let server = Receiver::start().await;
    server.answer_with(|request| match size(request) {
        count @ ..=3 => stored(count),
        _ => 413.into(),
    });
    assert_eq!(publish(server.address(), &[], numbered(1..=11)).await.ok(), "Published 11 events.\n");
}

#[tokio::test]
async fn a_certificate_that_is_not_trusted_is_explained_in_words() {
    let server = Receiver::start_https(Authority::new().valid()).await;

    let ended = publish(server.address(), &["a", "--tries", "1", "--url", &server.url()], "").await;

    ended.failed(1, "the certificate has an unknown issuer: it is self-signed");
}

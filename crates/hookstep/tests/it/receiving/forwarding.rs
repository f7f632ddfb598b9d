//! What `--forward-to` sends, and what it makes of an application's answers.

use hookstep_protocol::{Secret, Verifier};
use serde_json::json;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};

use crate::harness::{Answer, Authority, Inbox, Receiver, SECRET, in_time};

/// More than the sockets' buffers hold.
const LARGE_BYTES: usize = 12 << 20;

async fn forwarding_to_a_socket() -> (Inbox, TcpListener) {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}/", listener.local_addr().unwrap());
    (Inbox::start(&["--forward-to", &url, "--retry-schedule", "1h"]).await, listener)
}

/// Takes a connection, and answers as soon as the request has begun.
async fn answer_early(listener: &TcpListener, answer: &str) -> TcpStream {
    let (mut stream, _) = in_time("a connection", listener.accept()).await.unwrap();
    in_time("a request", stream.read_u8()).await.unwrap();
    stream.write_all(answer.as_bytes()).await.unwrap();
    stream
}

#[tokio::test]
async fn an_event_is_signed_with_every_secret_and_carries_the_urls_credentials() {
    let (application, other) = (Receiver::start().await, Secret::generate().unwrap());
    let url = format!("http://me:p%40ss@{}/in?a=1", application.address());
    let inbox = Inbox::start(&["--forward-to", &url, "--secret", other.expose()]).await;
    inbox.deliver("one", "{}").await.expect(204);

    let request = application.request(1).await;
    for secret in [SECRET.parse().unwrap(), other] {
        Verifier::new([secret]).verify(|name| request.headers.get(name), &request.body).unwrap();
    }
    assert_eq!((request.target.as_str(), request.header("authorization")), ("/in?a=1", "Basic bWU6cEBzcw=="));
}

#[tokio::test]
async fn an_application_that_answers_before_it_reads_gets_the_whole_event() {
    let (inbox, listener) = forwarding_to_a_socket().await;
    let body = json!("x".repeat(LARGE_BYTES)).to_string();
    inbox.deliver("large", &body).await.expect(204);

    let mut stream = answer_early(&listener, "HTTP/1.0 202 Accepted\r\nContent-Length: 0\r\n\r\n").await;
    assert_eq!(inbox.list().await[0]["status"], "pending");
    let mut request = Vec::new();
    in_time("the request's end", stream.read_to_end(&mut request)).await.unwrap();
    assert!(request.ends_with(body.as_bytes()), "it was cut off at {} bytes", request.len());
    inbox.until("large", "status", "handled").await;
}

#[tokio::test]
async fn an_early_success_that_takes_half_the_event_is_a_failure_and_an_early_refusal_counts_at_once() {
    let (inbox, listener) = forwarding_to_a_socket().await;
    inbox.deliver("large", json!("x".repeat(LARGE_BYTES))).await.expect(204);

    drop(answer_early(&listener, "HTTP/1.1 202 Accepted\r\nContent-Length: 0\r\n\r\n").await);
    assert_eq!(inbox.until("large", "attempts", 1).await["status"], "pending");

    inbox.command(&["retry", "large"]).await.ok();
    let _unread = answer_early(&listener, "HTTP/1.1 403 Forbidden\r\nContent-Length: 0\r\n\r\n").await;
    assert_eq!(inbox.until("large", "attempts", 2).await["error"], "it answered 403 Forbidden");
}

#[tokio::test]
async fn what_an_answer_leaves_on_its_connection_fails_no_other_event() {
    let application = Receiver::start().await;
    let (announcing, gate) = Answer::status(204).body("late").held();
    application.script([announcing, Answer::status(200), Answer::raw(*b"left over")]);
    let inbox = Inbox::start(&["--forward-to", &application.url(), "--retry-schedule", "1h"]).await;
    for id in ["one", "two", "three"] {
        inbox.deliver(id, "{}").await.expect(204);
    }
    gate.open();

    assert_eq!(inbox.until("three", "status", "handled").await["attempts"], 1);
    let requests = application.requests();
    let seen = Vec::from_iter(requests.iter().map(|request| (request.header("webhook-id"), request.connection)));
    assert_eq!(seen, [("one", 1), ("two", 2), ("three", 2), ("three", 3)]);
}

#[tokio::test]
async fn a_redirect_is_a_failure_that_names_its_target() {
    let application = Receiver::start().await;
    application.always(Answer::status(308).header("Location", "/hook/?token=private"));
    let inbox = Inbox::start(&["--forward-to", &application.url(), "--retry-schedule", "1h"]).await;
    inbox.deliver("one", "{}").await.expect(204);

    let expected =
        format!("it answered 308 Permanent Redirect to {}/, and redirects are not followed", application.url());
    assert_eq!(inbox.until("one", "attempts", 1).await["error"], expected);
}

#[tokio::test]
async fn an_https_application_needs_a_certificate_that_the_system_trusts() {
    let (authority, stranger) = (Authority::new(), Authority::new());
    let variables = [("SSL_CERT_FILE", authority.file().to_owned())];
    for (certificate, status) in [(authority.valid(), "handled"), (stranger.valid(), "pending")] {
        let application = Receiver::start_https(certificate).await;
        let inbox =
            Inbox::start_with(&["--forward-to", &application.url(), "--retry-schedule", "1h"], &variables).await;
        inbox.deliver("one", json!("x".repeat(1 << 20))).await.expect(204);
        assert_eq!(inbox.until("one", "attempts", 1).await["status"], status);
    }
}

//! The limits on what clients send and leave unread, with the server under a cap on its memory.

use serde_json::json;
use tokio::task::JoinSet;

use super::{MIB, assert_come_back, event_of_size, fill_a_page, until_status};
use crate::harness::{Caller, Server, Setup};

const CAP_MIB: usize = 384;

/// The cap counts what is reserved, so the number of stacks and the allocator's reserve must not follow the machine.
async fn capped() -> Server {
    let setup = Setup::new().under(&["prlimit", &format!("--data={}", CAP_MIB * MIB)]);
    setup.variable("TOKIO_WORKER_THREADS", 2).variable("MIMALLOC_ARENA_RESERVE", "32MiB").start().await
}

#[tokio::test]
async fn a_body_that_is_announced_as_too_large_is_refused_before_it_is_sent() {
    let server = capped().await;

    for request in ["POST /v1/events", "POST /v1/events/batch", "POST /v1/webhooks", "POST /console/sign-in"] {
        let headers = ["Content-Length: 1000000000000", "Sec-Fetch-Site: same-origin"];
        assert_eq!(Caller::asking(server.address(), request, &headers).await.reply().await.status, 413, "{request}");
    }
}

#[tokio::test]
async fn a_head_or_a_chunked_body_is_refused_at_its_limit_and_not_at_its_end() {
    let server = capped().await;
    let chunk = format!("{MIB:x}\r\n{}\r\n", " ".repeat(MIB));

    for (request, chunks) in [("POST /v1/events", 2), ("POST /v1/events/batch", 17), ("POST /v1/webhooks", 1)] {
        let mut caller = Caller::asking(server.address(), request, &["Transfer-Encoding: chunked"]).await;
        caller.send(chunk.repeat(chunks)).await;
        caller.reply().await.problem(413, "too_large");
    }
    let mut caller = Caller::connect(server.address()).await;
    caller.send(format!("GET / HTTP/1.1\r\nX-Long: {}", "x".repeat(MIB))).await;
    assert_eq!(caller.reply().await.status, 431);
}

#[tokio::test]
async fn bodies_that_would_swell_when_parsed_are_refused() {
    let server = capped().await;
    let api = server.api();
    let deep = format!(r#"{{"type":"a","data":{}{}}}"#, "[".repeat(500_000), "]".repeat(500_000));
    let many = |item: &str, count| format!("[{}{item}]", format!("{item},").repeat(count));

    api.send("POST", "/v1/events", deep).await.invalid("data");
    api.send("POST", "/v1/events/batch", format!(r#"{{"events":{}}}"#, many("0", 8_000_000))).await.invalid("events");
    let patterns = format!(r#"{{"url":"none","events":{}}}"#, many(r#""a""#, 60_000));
    api.send("POST", "/v1/webhooks", patterns).await.invalid("events");

    api.publish("card.issued").await;
}

/// Sends all of a body but its last byte, on each of so many connections.
async fn stall(server: &Server, request: &str, count: usize, bytes: usize) -> Vec<Caller> {
    let (mut callers, most) = (Vec::new(), vec![b' '; bytes - 1]);
    for _ in 0..count {
        let headers = [&format!("Content-Length: {bytes}"), "Sec-Fetch-Site: same-origin"];
        let mut caller = Caller::asking(server.address(), request, &headers).await;
        caller.send(&most).await;
        callers.push(caller);
    }
    callers
}

#[tokio::test]
async fn stalled_bodies_share_96_mib_and_leave_room_for_ordinary_events() {
    let server = capped().await;
    let api = server.api();
    let large = async || api.send("POST", "/v1/events", event_of_size(MIB)).await;

    let mut stalled = stall(&server, "POST /v1/events/batch", 2 * CAP_MIB / 16, 16 * MIB).await;

    assert_come_back(stalled.last_mut().unwrap().reply().await.problem(429, "overloaded"), 429);
    api.send("POST", "/v1/events", event_of_size(16 << 10)).await.expect(202);
    drop(stalled);
    until_status(202, large).await;
}

#[tokio::test]
async fn stalled_forms_have_a_bound_of_their_own() {
    let server = capped().await;

    let stalled = stall(&server, "POST /console/sign-in", 64, 256 << 10).await;

    let mut replies = JoinSet::from_iter(stalled.into_iter().map(|mut caller| async move { caller.reply().await }));
    assert_come_back(&replies.join_next().await.unwrap().unwrap(), 429);
    server.api().send("POST", "/v1/events", event_of_size(MIB)).await.expect(202);
}

#[tokio::test]
async fn unread_pages_share_96_mib_and_leave_room_for_ordinary_replies() {
    let server = capped().await;
    let api = server.api();
    fill_a_page(&api).await;

    let mut unread = Vec::new();
    for number in 1..=16 {
        let mut caller = Caller::asking(server.address(), "GET /v1/webhook-events", &[]).await;
        match (number, caller.head().await) {
            (..=10, head) => assert_eq!(head.status, 200),
            (15.., head) => assert_come_back(&head, 429),
            _ => {}
        }
        unread.push(caller);
    }

    api.get("/v1/orgs").await.expect(200);
    api.post("/v1/events", json!({"type": "card.issued"})).await.expect(202);
    drop(unread);
    until_status(200, async || api.get("/v1/webhook-events").await).await;
}

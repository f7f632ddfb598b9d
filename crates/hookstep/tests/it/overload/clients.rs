//! Clients that are slow, idle or too many.

use std::time::Duration;

use super::{MIB, assert_come_back, fill_a_page, until_status};
use crate::harness::{Caller, Inbox, Receiver, Server, Setup, eventually};

async fn impatient() -> Server {
    Setup::new().flag("--client-timeout", "2s").start().await
}

/// Sends a byte now and then, until the server has hung up.
async fn trickle(caller: &mut Caller) {
    eventually("the server to hang up", async || {
        tokio::time::sleep(Duration::from_millis(100)).await;
        (!caller.send("x").await).then_some(())
    })
    .await;
}

#[tokio::test]
async fn a_connection_ends_if_it_is_silent_or_idle_or_trickles_its_head() {
    let (server, inbox) = (impatient().await, Inbox::start(&["--client-timeout", "2s"]).await);
    let check = async |address| {
        let mut silent = Caller::connect(address).await;
        let mut idle = Caller::asking(address, "GET /", &[]).await;
        assert_eq!(idle.reply().await.header("connection"), None);
        let mut slow = Caller::connect(address).await;
        slow.send("GET / HTTP/1.1\r\nX-Slow: ").await;

        trickle(&mut slow).await;
        assert_eq!((silent.closed().await, idle.closed().await), (0, 0));
    };

    tokio::join!(check(server.address()), check(inbox.address()));
}

#[tokio::test]
async fn a_body_or_a_form_that_stalls_gets_408() {
    let server = impatient().await;
    let headers = ["Content-Length: 100", "Sec-Fetch-Site: same-origin"];
    let mut event = Caller::asking(server.address(), "POST /v1/events", &headers).await;
    let mut form = Caller::asking(server.address(), "POST /console/sign-in", &headers).await;
    event.send(r#"{"type":"card.issued"}"#).await;

    event.reply().await.problem(408, "request_timeout");
    assert_eq!(form.reply().await.status, 408);

    assert_eq!((event.closed().await, form.closed().await), (0, 0));
    assert!(server.api().feed().await.is_empty());
}

#[tokio::test]
async fn a_body_that_trickles_gains_no_time_by_it() {
    let server = impatient().await;
    let mut caller = Caller::asking(server.address(), "POST /v1/events", &["Content-Length: 100000"]).await;

    trickle(&mut caller).await;
}

#[tokio::test]
async fn a_client_that_never_reads_its_reply_is_dropped() {
    let mut server = Server::start().await;
    fill_a_page(&server.api()).await;
    server.restart_with(|setup| setup.flag("--client-timeout", "2s")).await;
    let mut caller = Caller::asking(server.address(), "GET /v1/webhook-events", &[]).await;
    assert_eq!(caller.head().await.status, 200);

    trickle(&mut caller).await;

    assert!(caller.closed().await < 7 * MIB);
}

#[tokio::test]
async fn a_feed_reader_may_wait_for_longer_than_a_client_may_be_silent() {
    let server = impatient().await;

    server.api().get("/v1/webhook-events?wait=3").await.expect(200);
}

#[tokio::test]
async fn clients_get_a_third_of_the_open_files_and_then_503_while_deliveries_go_on() {
    let server = Setup::new().under(&["prlimit", "--nofile=192"]).start().await;
    let (api, receiver) = (server.api(), Receiver::start().await);
    let mut seated = Vec::new();
    for _ in 0..60 {
        let mut caller = Caller::connect(server.address()).await;
        assert_eq!(caller.call("GET /readyz", "").await.status, 200);
        seated.push(caller);
    }

    assert_come_back(api.get("/v1/webhooks").await.problem(503, "unavailable").naming("connections"), 503);
    assert_eq!(api.get("/healthz").await.status, 200);

    let mut crowd = Vec::new();
    for _ in 0..120 {
        crowd.push(Caller::connect(server.address()).await);
    }
    seated[0].call("POST /v1/webhooks", &format!(r#"{{"url":"{}","events":["*"]}}"#, receiver.url())).await.expect(201);
    seated[0].call("POST /v1/events", r#"{"type":"card.issued"}"#).await.expect(202);
    assert_eq!(receiver.request(1).await.attempt(), 1);
    assert!(!server.stderr().contains("Too many open files"), "{}", server.stderr());

    drop((seated, crowd));
    until_status(200, async || api.get("/v1/webhooks").await).await;
}

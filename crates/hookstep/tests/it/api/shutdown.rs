//! `/healthz`, `/readyz`, and how a server stops.

use std::time::{Duration, Instant};

use nix::sys::signal::Signal;
use tokio::net::TcpStream;

use super::feed_following::waiting_reader;
use crate::harness::{Json, Server, Setup, eventually};

#[tokio::test]
async fn health_and_readiness_need_no_key() {
    let server = Server::start().await;
    let anonymous = server.api().without_header("authorization");

    assert_eq!(anonymous.get("/healthz").await.status, 200);
    assert_eq!(anonymous.get("/readyz").await.status, 200);
}

#[tokio::test]
async fn sigterm_and_ctrl_c_exit_with_0_and_keep_the_store() {
    let mut server = Server::start().await;
    for (published, signal) in [(1, Signal::SIGTERM), (2, Signal::SIGINT)] {
        server.api().publish("card.verified").await;

        server.signal(signal);
        assert_eq!(server.exit().await.code(), Some(0), "{signal}");

        server.restart().await;
        assert_eq!(server.api().feed().await.len(), published);
    }
}

#[tokio::test]
async fn a_draining_server_fails_readiness_and_serves_on() {
    let mut server = Setup::new().flag("--drain-delay", "3s").start().await;
    let api = server.api();
    let signalled = Instant::now();

    server.signal(Signal::SIGTERM);

    eventually("readiness to fail", async || (api.get("/readyz").await.status == 503).then_some(())).await;
    assert_eq!(api.get("/healthz").await.status, 200);
    api.publish("card.verified").await;
    assert_eq!(server.exit().await.code(), Some(0));
    assert!(signalled.elapsed() >= Duration::from_secs(3));
}

#[tokio::test]
async fn stopping_releases_a_waiting_feed_reader_with_its_cursor() {
    let mut server = Server::start().await;
    let reader = waiting_reader(&server.api(), "").await;

    assert_eq!(server.terminate().await.code(), Some(0));

    let page = reader.await.unwrap();
    assert!(page["data"].items().is_empty());
    server.restart().await;
    let event = server.api().publish("card.verified").await;
    let next = server.api().get(&format!("/v1/webhook-events?cursor={}", page["next_cursor"].text())).await.expect(200);
    assert_eq!(next["data"][0]["id"], event["id"]);
}

#[tokio::test]
async fn an_idle_connection_does_not_hold_up_the_exit() {
    let mut server = Server::start().await;
    let _idle = TcpStream::connect(server.address()).await.unwrap();
    server.api().get("/healthz").await;

    assert_eq!(server.terminate().await.code(), Some(0));
}

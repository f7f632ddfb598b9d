//! Requests that wait: for an event, for the store or for a receiver.

use serde_json::json;
use tokio::task::JoinSet;

use super::{MIB, assert_come_back, until_status};
use crate::harness::{Answer, Caller, Json, Receiver, Reply, Server, Setup};

#[tokio::test]
async fn the_feed_reader_after_2048_gets_429_and_the_others_get_their_event() {
    assert!(rlimit::increase_nofile_limit(8192).unwrap() >= 8192, "this test needs 8,192 open files");
    let server = Server::start().await;
    let mut readers = JoinSet::new();
    for number in 1..=2048 + 1 {
        let mut reader = Caller::asking(server.address(), "GET /v1/webhook-events?wait=30", &[]).await;
        readers.spawn(async move { reader.reply().await });
        if number % 100 == 0 {
            // One that does not wait is never refused, and it keeps the listener's backlog short.
            server.api().get("/v1/webhook-events").await.expect(200);
        }
    }

    assert_come_back(readers.join_next().await.unwrap().unwrap().problem(429, "overloaded"), 429);
    let event = server.api().publish("card.issued").await;

    for reply in readers.join_all().await {
        assert_eq!(reply.expect(200)["data"][0]["id"], event["id"]);
    }
}

#[tokio::test]
async fn writes_count_against_the_bound_until_they_commit_even_if_their_clients_hang_up() {
    let server = Setup::on_sqlite().start().await;
    let event = r#"{"type":"card.issued"}"#;
    let (padded, length) = (" ".repeat(MIB - event.len()) + event, format!("Content-Length: {MIB}"));
    server.api().publish("before").await;
    let lock = rusqlite::Connection::open(server.setup().data_dir().join("hookstep.db")).unwrap();
    lock.execute_batch("BEGIN IMMEDIATE").unwrap();

    let (mut awaited, mut replies) = (JoinSet::new(), Vec::<Reply>::new());
    for _ in 0..160 {
        let mut caller = Caller::asking(server.address(), "POST /v1/events", &[&length]).await;
        caller.send(&padded).await;
        caller.finish_sending().await;
        awaited.spawn(async move { caller.reply().await });
    }
    while replies.last().is_none_or(|reply| reply.status != 429) {
        replies.push(awaited.join_next().await.expect("none was refused").unwrap());
    }
    drop(lock);

    replies.extend(awaited.join_all().await);
    let (stored, refused): (Vec<_>, Vec<_>) = replies.into_iter().partition(|reply| reply.status == 202);
    // A write that gives up on the lock gets 503.
    refused.iter().for_each(|reply| assert_come_back(reply, if reply.status == 503 { 503 } else { 429 }));
    assert_eq!(server.api().list("/v1/webhook-events?type=card.*").await.len(), stored.len());
}

#[tokio::test]
async fn the_test_event_after_64_gets_429_and_another_organisations_is_sent() {
    let (server, receiver) = (Setup::new().flag("--delivery-timeout", "1m").start().await, Receiver::start().await);
    let (answer, gate) = Answer::status(200).held();
    receiver.always(answer);
    let webhook = server.api().create_org("busy").await.register(&receiver.url()).await;
    let test = || {
        let webhook = webhook.clone();
        async move { webhook.post("test", json!({})).await }
    };
    let tests = JoinSet::from_iter((0..64).map(|_| test()));
    receiver.wait_for(64).await;

    assert_come_back(test().await.problem(429, "overloaded"), 429);
    let prompt = Receiver::start().await;
    let theirs = server.api().create_org("acme").await.register(&prompt.url()).await;
    assert_eq!(theirs.post("test", json!({})).await.expect(200)["success"], true);

    gate.open();
    assert!(tests.join_all().await.iter().all(|reply| reply.expect(200)["event_id"].text().starts_with("evt_")));
    until_status(200, test).await;
}

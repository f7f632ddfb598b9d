//! Requests and bytes in flight.

use serde_json::json;

use super::Bystander;
use crate::harness::{Answer, Receiver, Server, Setup};

fn patient() -> Setup {
    Setup::new().flag("--delivery-timeout", "10m")
}

fn resident_mib(server: &Server) -> usize {
    let status = std::fs::read_to_string(format!("/proc/{}/status", server.process.id())).unwrap();
    let line = status.lines().find_map(|line| line.strip_prefix("RssAnon:")).unwrap();
    line.trim_end_matches("kB").trim().parse::<usize>().unwrap() / 1024
}

#[tokio::test]
async fn receivers_that_never_answer_do_not_get_the_last_connections() {
    let (server, silent) = (patient().flag("--max-connections", 18).start().await, Receiver::start().await);
    silent.always(Answer::never());
    let (noisy, bystander) = (server.api().create_org("noisy").await, Bystander::on(&server).await);
    for _ in 0..20 {
        noisy.register(&silent.url()).await;
    }

    noisy.publish("card.updated").await;
    silent.wait_for(16).await;

    bystander.is_served().await;
    assert_eq!(silent.count(), 16);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_large_event_is_in_memory_once_and_reaches_each_receiver_whole() {
    let (server, slow) = (patient().start().await, Receiver::start().await);
    slow.always(Answer::never());
    for _ in 0..150 {
        server.api().register(&slow.url()).await;
    }
    let (before, data) = (resident_mib(&server), json!({"a,": "x".repeat(1_000_000), "test": true}));

    server.api().publish_with(json!({"type": "file.uploaded", "data": data})).await;

    let requests = slow.wait_for(150).await;
    assert!(resident_mib(&server) < before + 50, "from {before} to {} MiB", resident_mib(&server));
    assert_eq!((&requests[149].json()["data"], &requests[149].json()["test"]), (&data, &json!(false)));
}

#[tokio::test(flavor = "multi_thread")]
async fn an_organisation_has_only_so_many_bytes_in_flight() {
    let (server, slow) = (patient().start().await, Receiver::start().await);
    let (held, gate) = Answer::status(200).held();
    slow.always(held);
    let (noisy, bystander) = (server.api().create_org("noisy").await, Bystander::on(&server).await);
    noisy.register_with(json!({"url": slow.url(), "events": ["*"], "max_in_flight": 64})).await;
    let event = format!(r#"{{"type":"file.uploaded","data":"{}"}}"#, "x".repeat((1 << 20) - 512));

    for _ in 0..60 {
        noisy.send("POST", "/v1/events", event.clone()).await.expect(202);
    }
    slow.wait_for(57).await;

    bystander.is_served().await;
    assert_eq!(slow.count(), 57);
    gate.open();
    slow.wait_for(60).await;
}

#[tokio::test]
async fn on_sqlite_a_line_waits_for_no_commit_and_a_kill_still_repeats_only_what_was_in_flight() {
    let (mut server, receiver) = (Setup::on_sqlite().start().await, Receiver::start().await);
    let ((first, gate), ok) = (Answer::status(201).held(), Answer::status(201));
    receiver.script([first, ok.clone(), ok, Answer::never()]);
    let webhook = server.api().register(&receiver.url()).await;
    server.api().publish_batch(&["card.updated"; 5]).await;
    receiver.wait_for(1).await;
    let lock = rusqlite::Connection::open(server.setup().data_dir().join("hookstep.db")).unwrap();
    lock.execute_batch("BEGIN IMMEDIATE").unwrap();

    gate.open();
    receiver.wait_for(4).await;
    server.kill().await;
    drop(lock);
    server.start_again().await;

    webhook.until("pending", 0).await;
    let sequences = Vec::from_iter(receiver.requests().iter().map(|request| request.sequence()));
    assert_eq!(sequences, [1, 2, 3, 4, 4, 5], "more than the request in flight was repeated");
    assert_eq!(webhook.until_delivery(2, "succeeded").await["attempts"][0]["status_code"], 201);
}

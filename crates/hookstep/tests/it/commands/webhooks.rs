//! `hookstep webhooks`.

use serde_json::{Value, json};

use super::{numbered, publish, run, run_for_json};
use crate::harness::{Answer, Json, Receiver, SECRET, Server, Setup, each};

#[tokio::test]
async fn add_shows_the_secret_and_list_does_not() {
    let (server, receiver) = (Server::start().await, Receiver::start().await);
    let url = receiver.url();
    let flags = ["--events", "a.*,b", "--description", "Billing", "--payload", "thin", "--secret", SECRET];
    let added = run(&server, &[&["webhooks", "add", &url], &flags[..]].concat()).await;
    assert_eq!(added.ok().matches(SECRET).count(), 1);

    let listed = run_for_json(&server, &["webhooks", "list"]).await;
    assert_eq!((&listed[0]["events"], &listed[0]["payload"]), (&json!(["a.*", "b"]), &json!("thin")));
    let table = run(&server, &["webhooks", "list"]).await;
    assert!([listed[0]["id"].text(), "active", "a.*,b", &url, "Billing"].iter().all(|cell| table.ok().contains(cell)));
    assert!(!table.ok().contains(SECRET));
    assert_eq!(run_for_json(&server, &["webhooks", "add", &url]).await["events"], json!(["*"]));
}

#[tokio::test]
async fn a_failed_test_exits_with_1_and_the_answer_cannot_drive_the_terminal() {
    let (server, receiver) = (Server::start().await, Receiver::start().await);
    let webhook = server.api().register(&receiver.url()).await;
    assert!(run(&server, &["webhooks", "test", &webhook.id]).await.ok().contains("answered 200"));

    let body = "broken\u{1b}[2J\u{9b}2J";
    receiver.always(Answer::status(500).body(body));
    let text = run(&server, &["webhooks", "test", &webhook.id]).await;
    let json = run(&server, &["webhooks", "test", &webhook.id, "--json"]).await;
    for ended in [&text, &json] {
        let printed = &ended.failed(1, "failed the test").stdout;
        assert!(printed.contains("broken") && !printed.contains(['\u{1b}', '\u{9b}']), "{printed:?}");
    }
    assert_eq!(serde_json::from_str::<Value>(&json.stdout).unwrap()["response_body"], body);
}

#[tokio::test]
async fn a_paused_webhook_collects_deliveries_which_are_listed_across_pages() {
    let (server, receiver) = (Server::start().await, Receiver::start().await);
    let id = &server.api().register(&receiver.url()).await.id;
    assert!(run(&server, &["webhooks", "pause", id]).await.ok().contains("is paused (manual)"));
    publish(server.address(), &[], numbered(1..=1100)).await.ok();

    let listed = run_for_json(&server, &["webhooks", "deliveries", id, "--limit", "1050"]).await;
    assert_eq!(each(listed.items(), "sequence"), Vec::from_iter((51..=1100).rev()));
    assert_eq!(run_for_json(&server, &["webhooks", "deliveries", id, "--status", "succeeded"]).await, json!([]));
    assert!(run(&server, &["webhooks", "deliveries", id]).await.ok().contains("raise --limit"));

    assert!(run(&server, &["webhooks", "resume", id]).await.ok().contains("is active"));
    assert_eq!(receiver.request(1).await.sequence(), 1);
}

#[tokio::test]
async fn resume_can_redeliver_what_was_exhausted() {
    let (server, receiver) = (Setup::new().flag("--retry-schedule", "10ms").start().await, Receiver::start().await);
    receiver.script([500, 500]);
    let webhook = server.api().register(&receiver.url()).await;
    let event = server.api().publish("a").await;
    webhook.until_delivery(1, "exhausted").await;
    assert!(run(&server, &["webhooks", "deliveries", &webhook.id]).await.ok().ends_with(" 500\n"));

    webhook.pause().await;
    run(&server, &["webhooks", "resume", &webhook.id, "--redeliver-exhausted"]).await.ok();
    assert_eq!(receiver.request(3).await.json()["id"], event["id"]);
}

#[tokio::test]
async fn wrong_values_are_refused_without_repeating_a_secret() {
    let (server, receiver) = (Server::start().await, Receiver::start().await);
    run(&server, &["webhooks", "pause", "../orgs/1?"]).await.failed(1, "there is no such webhook");
    run(&server, &["webhooks", "pause", "a b"]).await.failed(2, "visible ASCII");
    run(&server, &["webhooks", "pause", &format!("wh_{:032}", 0)]).await.failed(1, "404");
    for flag in ["--secret", "--header"] {
        let ended = run(&server, &["webhooks", "add", &receiver.url(), flag, "whsec_hush!"]).await;
        assert!(!ended.failed(2, flag).stderr.contains("hush"));
    }
}

#[tokio::test]
async fn add_sets_the_options_and_the_server_names_a_wrong_one() {
    let (server, receiver) = (Server::start().await, Receiver::start().await);
    let add = ["webhooks", "add", &receiver.url()];
    let options = ["--max-in-flight", "8", "--rate-limit", "2.5", "--filter", r#"{"/data": [2]}"#];
    let headers = ["--header", "Authorization: Basic a:b", "-H", "X-Team:hr"];

    let added = run_for_json(&server, &[&add[..], &options, &headers].concat()).await;
    publish(server.address(), &[], numbered(1..=2)).await.ok();

    let shown = ["max_in_flight", "rate_limit", "filter"].map(|member| added[member].clone());
    assert_eq!(shown, [json!(8), json!(2.5), json!({"/data": [2]})]);
    let request = receiver.request(1).await;
    assert_eq!((request.sequence(), &request.json()["data"]), (1, &json!(2)));
    assert_eq!([request.header("authorization"), request.header("x-team")], ["Basic a:b", "hr"]);
    for (flag, value, code, words) in [
        ("--max-in-flight", "65", 2, "64"),
        ("--rate-limit", "0", 1, "rate_limit"),
        ("--filter", "{", 2, "not JSON"),
        ("--filter", r#"{"space": [1]}"#, 1, "space"),
        ("--header", "Host: elsewhere", 1, "Host"),
    ] {
        run(&server, &[&add[..], &[flag, value]].concat()).await.failed(code, words);
    }
}

#[tokio::test]
async fn a_test_of_a_type_sends_its_example() {
    let (server, receiver) = (Server::start().await, Receiver::start().await);
    let id = &server.api().register(&receiver.url()).await.id;
    server.api().put("/v1/event-types/card.updated", json!({"example": {"id": 7}})).await.expect(200);

    run(&server, &["webhooks", "test", id, "--type", "card.updated"]).await.ok();

    assert_eq!(receiver.request(1).await.json()["data"], json!({"id": 7}));
    run(&server, &["webhooks", "test", id, "--type", "unknown"]).await.failed(1, "not in the catalog");
}

#[tokio::test]
async fn add_takes_an_ordering_batches_and_retries() {
    let (server, receiver) = (Server::start().await, Receiver::start().await);
    let add = ["webhooks", "add", &receiver.url()];
    let with =
        async |flags: &str| run(&server, &[&add[..], &Vec::from_iter(flags.split(' ')), &["--json"]].concat()).await;
    let shown = async |flags: &str| serde_json::from_str::<Value>(with(flags).await.ok()).unwrap();

    let added = shown("--ordering none --retry-schedule 5s,5m --timeout-seconds 30 --auto-resume").await;
    let members = ["ordering", "max_in_flight", "retry_schedule", "timeout_seconds", "auto_resume"];
    assert_eq!(json!(members.map(|member| &added[member])), json!(["none", 16, ["5s", "5m"], 30, true]));
    let batch = shown("--batch-max-events 50 --batch-max-wait-ms 200").await;
    assert_eq!(batch["batch"], json!({"max_events": 50, "max_wait_ms": 200}));
    with("--batch-max-wait-ms 200").await.failed(2, "--batch-max-events");
    with("--batch-max-events 50 --ordering object").await.failed(1, "ordering");
}

//! The log's formats and levels, and request ids.

use serde_json::{Value, json};

use crate::harness::{Inbox, Json, OPERATOR_KEY, Process, Receiver, Reply, SECRET, Server, Setup, hookstep};

#[track_caller]
fn parse(log: &str) -> Vec<Value> {
    let lines = Vec::from_iter(log.lines().map(|line| serde_json::from_str::<Value>(line).expect(line)));
    for line in &lines {
        assert!(line["timestamp"].time().as_second() > 0 && line["level"].is_string() && line["message"].is_string());
    }
    lines
}

fn about<'a>(lines: &'a [Value], reply: &Reply) -> Vec<&'a Value> {
    lines.iter().filter(|line| line["span"]["request_id"] == reply.header("x-request-id").unwrap()).collect()
}

#[tokio::test]
async fn each_line_is_json_and_each_replys_id_finds_its_line_and_none_holds_a_secret() {
    let setup = Setup::new().flag("--log-format", "json").flag("--log-level", "debug").flag("--pause-after", 1);
    let (mut server, receiver) = (setup.start().await, Receiver::start().await);
    let api = server.api();
    receiver.always(500);
    let headers = json!({"x-token": "secret-header"});
    let webhook = api.register_with(json!({"url": receiver.url(), "events": ["*"], "headers": headers})).await;
    let link = api.post("/v1/console-links", json!({})).await.expect(201);
    let token = link["url"].text().rsplit('/').next().unwrap();
    let replies = [
        (api.post("/v1/events", json!({"type": "a", "data": "secret-payload"})).await, json!("/v1/events")),
        (api.post("/v1/events", json!({"type": "secret payload"})).await, json!("/v1/events")),
        (api.with_key("secret-typo").get("/v1/webhooks?key=secret-query").await, json!("/v1/webhooks")),
        (api.delete("/v1/api-keys/secret-path").await, json!("/v1/api-keys")),
        (api.get(&format!("/console/link/{token}")).await, json!("/console/link")),
        (api.get("/secret-path").await, Value::Null),
    ];
    webhook.until("status", "paused").await;
    server.terminate().await;

    let (log, lines) = (server.stderr(), parse(&server.stderr()));
    for (reply, resource) in &replies {
        let [line] = about(&lines, reply)[..] else { panic!("{reply} has not one line in {log}") };
        assert_eq!((&line["status"], &line["resource"]), (&reply.status.into(), resource));
    }
    assert!(lines.iter().any(|line| line["message"] == "webhook.paused" && line["webhook"] == webhook.id));
    for secret in ["secret", token, OPERATOR_KEY, &webhook.secret] {
        assert!(!log.contains(secret), "{secret} is in {log}");
    }
}

#[tokio::test]
async fn by_default_the_log_is_text_and_tells_of_refusals_but_not_of_successes() {
    let server = Server::start().await;

    let (success, refusal) = (server.api().get("/v1/webhooks").await, server.api().get("/v1/nothing").await);

    assert!(server.process.logged(refusal.header("x-request-id").unwrap()).await.contains("status=404"));
    assert!(!server.stderr().contains(success.header("x-request-id").unwrap()));
}

#[tokio::test]
async fn a_callers_own_id_is_kept_if_it_is_plain() {
    let server = Server::start().await;
    let id_for = async |given: &str| {
        let reply = server.api().with_header("x-request-id", given).get("/healthz").await;
        reply.header("x-request-id").unwrap().to_owned()
    };

    assert_eq!(id_for("proxy-7f3a.1").await, "proxy-7f3a.1");
    for unfit in ["", "a\" status=200", "a\tb", &"a".repeat(129)] {
        assert_eq!(id_for(unfit).await.len(), 32);
    }
}

#[tokio::test]
async fn the_inbox_logs_why_it_refused_under_the_requests_id() {
    let inbox = Inbox::start(&["--log-format", "json", "--log-level", "debug"]).await;

    let taken = inbox.deliver("1", json!({"type": "a", "data": "secret-payload"})).await;
    let refused = inbox.signing("2", b"{}", 0).send("POST", "/secret-path", r#"{"data":"secret-payload"}"#).await;

    inbox.process.logged(r#""status":40"#).await;
    let (log, lines) = (inbox.process.stderr(), parse(&inbox.process.stderr()));
    assert_eq!(about(&lines, &taken)[0]["status"], 204);
    assert!(about(&lines, &refused)[0]["message"].text().starts_with("refused a delivery"));
    assert!(!log.contains("secret-") && !log.contains(&SECRET[6..]), "{log}");
}

#[tokio::test]
async fn a_failure_to_start_is_json_too() {
    let server = Setup::on_sqlite().start().await;
    let mut second = hookstep(&["serve", "--listen", "127.0.0.1:0", "--data-dir"]);
    second.arg(server.setup().data_dir()).envs([("HOOKSTEP_LOG_FORMAT", "json"), ("HOOKSTEP_LOG_LEVEL", "ERROR")]);

    let lines = parse(&Process::run(&mut second).await.failed(1, "already using").stderr);

    assert!(matches!(&lines[..], [line] if line["level"] == "ERROR"));
}

//! `hookstep migrate`.

use serde_json::json;

use crate::harness::{ENCRYPTION_KEY, Json, Postgres, Process, Receiver, SECRET, Setup, each, hookstep};

#[tokio::test(flavor = "multi_thread")]
async fn a_store_moves_whole_and_its_lines_go_on() {
    let (postgres, receiver) = (Postgres::start(), Receiver::start().await);
    let mut server = Setup::on_sqlite().flag("--encryption-key", ENCRYPTION_KEY).start().await;
    let acme = server.api().create_org("acme").await;
    let reader = acme.create_key("member", &["events:read"]).await;
    let webhook = acme.register_with(json!({"url": receiver.url(), "events": ["*"], "secret": SECRET})).await;
    let options = json!({"headers": {"X-Token": "hush"}, "filter": {"/object": [null]}, "rate_limit": 500.5});
    webhook.patch(options).await.expect(200);
    let catalogued = acme.put("/v1/event-types/counted", json!({"schema": {"type": "integer"}})).await.expect(200);
    acme.publish("delivered").await;
    webhook.until("pending", 0).await;
    let cursor = reader.get("/v1/webhook-events").await.expect(200)["next_cursor"].text().to_owned();
    webhook.pause().await;
    let once = acme.with_header("idempotency-key", "once");
    let awkward = r#"{"type":"pending","data":{"a":"x\u0000y", "n":1.10}}"#;
    let receipt = once.send("POST", "/v1/events", awkward).await.expect(202);
    let before = (webhook.get().await, webhook.deliveries().await, acme.feed().await);

    let (database, folder) = (postgres.database(), server.setup().data_dir());
    let migrate = async || {
        Process::run(hookstep(&["migrate", "--database-url", &database.url(), "--data-dir"]).arg(&folder)).await
    };
    migrate().await.failed(1, "stop it");
    server.terminate().await;
    assert!(migrate().await.ok().contains("Every count matches"));
    migrate().await.failed(1, "already holds");

    server.restart_with(|setup| setup.flag("--database-url", database.url())).await;
    assert_eq!((webhook.get().await, webhook.deliveries().await, acme.feed().await), before);
    assert_eq!(once.send("POST", "/v1/events", awkward).await.expect(202), receipt);
    assert_eq!(acme.list("/v1/event-types").await, [catalogued]);
    acme.post("/v1/events", json!({"type": "counted"})).await.invalid("data");
    acme.put("/v1/event-types/new", json!({})).await.expect(200);
    acme.publish("new").await;
    assert_eq!(each(&reader.list(&format!("/v1/webhook-events?cursor={cursor}")).await, "type"), ["pending", "new"]);
    server.api().create_org("another").await.register(&receiver.url()).await;

    webhook.resume().await;
    let requests = receiver.wait_for(3).await;
    assert!(requests[1].text().contains(r#"{"a":"x\u0000y", "n":1.10}"#));
    let ids = Vec::from_iter(requests.iter().map(|request| request.header("x-kb-delivery").parse::<u64>().unwrap()));
    assert!(ids.is_sorted_by(|a, b| a < b) && requests[2].sequence() == 3, "{ids:?}");
    assert_eq!(requests[2].header("x-token"), "hush");
    let verifier = hookstep_protocol::Verifier::new([SECRET.parse().unwrap()]);
    verifier.verify(|name| requests[2].headers.get(name), &requests[2].body).unwrap();
}

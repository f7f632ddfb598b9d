//! Each stated limit: its last allowed value passes, and the next is refused.

use serde_json::{Value, json};
use tokio::task::JoinSet;

use crate::harness::{Api, Json, Receiver, Server, Setup};

const MIB: usize = 1 << 20;

fn event_of_size(bytes: usize) -> String {
    let frame = r#"{"type":"file.uploaded","data":""}"#;
    format!(r#"{{"type":"file.uploaded","data":"{}"}}"#, "x".repeat(bytes - frame.len()))
}

fn batch_of(events: &[String]) -> String {
    format!(r#"{{"events":[{}]}}"#, events.join(","))
}

fn padded(body: &str, bytes: usize) -> String {
    body.to_owned() + &" ".repeat(bytes - body.len())
}

async fn register_many(api: &Api, count: usize, webhook: &Value) {
    let mut clients = JoinSet::new();
    for _ in 0..count / 20 {
        let (api, webhook) = (api.clone(), webhook.clone());
        clients.spawn(async move {
            for _ in 0..20 {
                api.register_with(webhook.clone()).await;
            }
        });
    }
    clients.join_all().await;
}

#[tokio::test]
async fn an_event_may_be_1_mib() {
    let server = Server::start().await;
    let api = server.api();

    api.send("POST", "/v1/events", event_of_size(MIB)).await.expect(202);
    api.send("POST", "/v1/events", event_of_size(MIB + 1)).await.problem(413, "too_large");
    api.send("POST", "/v1/events", event_of_size(1_100_000)).await.problem(413, "too_large");

    assert_eq!(api.feed().await.len(), 1);
}

#[tokio::test]
async fn max_event_bytes_holds_alone_and_in_a_batch() {
    let server = Setup::new().flag("--max-event-bytes", 2000).start().await;
    let api = server.api();
    let (fits, over) = (event_of_size(2000), event_of_size(2001));

    api.send("POST", "/v1/events", over.clone()).await.problem(413, "too_large");
    api.send("POST", "/v1/events/batch", batch_of(&[fits.clone(), over]))
        .await
        .problem(413, "too_large")
        .naming("events[1]");
    assert!(api.feed().await.is_empty());

    api.send("POST", "/v1/events", fits.clone()).await.expect(202);
    api.send("POST", "/v1/events/batch", batch_of(&[fits.clone(), fits])).await.expect(202);
}

#[tokio::test]
async fn max_event_bytes_may_be_raised_to_16_mib() {
    let server = Setup::new().flag("--max-event-bytes", 16 * MIB).start().await;

    server.api().send("POST", "/v1/events", event_of_size(16 * MIB)).await.expect(202);

    assert_eq!(server.api().feed().await.len(), 1);
}

#[tokio::test]
async fn a_batch_may_hold_1000_events() {
    let server = Server::start().await;
    let api = server.api();

    api.post("/v1/events/batch", json!({"events": vec![json!({"type": "a"}); 1001]})).await.invalid("events");
    assert!(api.feed().await.is_empty());

    assert_eq!(api.publish_batch(&["a"; 1000]).await.len(), 1000);
}

#[tokio::test]
async fn a_batch_may_be_16_mib() {
    let server = Server::start().await;
    let batch = batch_of(&vec![event_of_size(MIB); 15]);

    server.api().send("POST", "/v1/events/batch", padded(&batch, 16 * MIB + 1)).await.problem(413, "too_large");
    server.api().send("POST", "/v1/events/batch", padded(&batch, 16 * MIB)).await.expect(202);
}

#[tokio::test]
async fn any_other_body_may_be_256_kib() {
    let server = Server::start().await;
    let org = r#"{"name":"Acme"}"#;

    server.api().send("POST", "/v1/orgs", padded(org, 256 * 1024 + 1)).await.problem(413, "too_large");
    server.api().send("POST", "/v1/orgs", padded(org, 256 * 1024)).await.expect(201);
}

#[tokio::test]
async fn a_chunked_body_is_read_and_held_to_the_same_limit() {
    let server = Setup::new().flag("--max-event-bytes", 2000).start().await;
    let api = server.api().with_header("transfer-encoding", "chunked");

    api.send("POST", "/v1/events", event_of_size(2000)).await.expect(202);
    api.send("POST", "/v1/events", event_of_size(2001)).await.problem(413, "too_large");
}

#[tokio::test]
async fn data_may_nest_128_levels() {
    let server = Server::start().await;
    let api = server.api();
    let nested = |open: &str, close: &str, levels| {
        format!(r#"{{"type":"a","data":{}0{}}}"#, open.repeat(levels), close.repeat(levels))
    };

    for (open, close) in [("[", "]"), (r#"{"":"#, "}")] {
        api.send("POST", "/v1/events", nested(open, close, 128)).await.expect(202);
        api.send("POST", "/v1/events/batch", batch_of(&[nested(open, close, 128)])).await.expect(202);
        for levels in [129, 200_000] {
            api.send("POST", "/v1/events", nested(open, close, levels)).await.invalid("data");
            api.send("POST", "/v1/events/batch", batch_of(&[nested(open, close, levels)])).await.invalid("data");
        }
    }
}

#[tokio::test]
async fn brackets_in_text_and_side_by_side_are_no_nesting() {
    let server = Server::start().await;
    let data = json!({"text": format!("\\\"{}", "[".repeat(200)), "rows": vec![json!([{}]); 200]});

    server.api().publish_with(json!({"type": "a", "data": data})).await;

    assert_eq!(server.api().feed().await[0]["data"], data);
}

#[tokio::test]
async fn texts_are_limited_in_characters() {
    let (server, receiver) = (Server::start().await, Receiver::start().await);
    let (api, url) = (server.api(), receiver.url());
    let check = async |path, field, limit: usize, body: &dyn Fn(usize) -> Value| {
        let longest = api.post(path, body(limit)).await;
        assert!([201, 202].contains(&longest.status), "{longest}");
        api.post(path, body(limit + 1)).await.naming(field).expect(422);
    };

    check("/v1/webhooks", "url", 2048, &|n| json!({"url": format!("{url:x<n$}"), "events": ["b"]})).await;
    check("/v1/webhooks", "description", 1000, &|n| json!({"url": url, "events": ["b"], "description": "é".repeat(n)}))
        .await;
    check("/v1/webhooks", "events", 256, &|n| json!({"url": url, "events": ["b".repeat(n)]})).await;
    check("/v1/events", "type", 256, &|n| json!({"type": "a".repeat(n)})).await;
    check("/v1/events", "object.type", 255, &|n| json!({"type": "a", "object": {"type": "é".repeat(n), "id": 1}}))
        .await;
    check("/v1/events", "object.id", 255, &|n| json!({"type": "a", "object": {"type": "a", "id": "é".repeat(n)}}))
        .await;
    check("/v1/events", "idempotency_key", 256, &|n| json!({"type": "a", "idempotency_key": "é".repeat(n)})).await;
}

#[tokio::test]
async fn a_webhook_may_have_500_patterns() {
    let (server, receiver) = (Server::start().await, Receiver::start().await);
    let patterns = |count| (0..count).map(|n| format!("type.{n}")).collect::<Vec<_>>();

    let webhook = server.api().register_with(json!({"url": receiver.url(), "events": patterns(500)})).await;
    server.api().post("/v1/webhooks", json!({"url": receiver.url(), "events": patterns(501)})).await.invalid("events");
    webhook.patch(json!({"events": patterns(501)})).await.invalid("events");

    assert_eq!(webhook.get().await["events"].items().len(), 500);
}

#[tokio::test]
async fn an_organisation_may_have_1000_webhooks() {
    let (server, receiver) = (Server::start().await, Receiver::start().await);
    let (full, other) = (server.api().in_org(1), server.api().create_org("other").await);
    let webhook = json!({"url": receiver.url(), "events": ["*"]});
    register_many(&full, 1000, &webhook).await;

    full.post("/v1/webhooks", webhook.clone()).await.problem(409, "conflict");
    other.post("/v1/webhooks", webhook.clone()).await.expect(201);

    let one = full.get("/v1/webhooks?limit=1").await.expect(200)["data"][0].take();
    full.delete(&format!("/v1/webhooks/{}", one["id"].text())).await.expect(204);
    full.post("/v1/webhooks", webhook).await.expect(201);
}

#[tokio::test]
async fn a_request_may_queue_100_000_deliveries() {
    let (server, receiver) = (Server::start().await, Receiver::start().await);
    let api = server.api();
    receiver.always(500);
    register_many(&api, 100, &json!({"url": receiver.url(), "events": ["card.*"]})).await;
    api.register_with(json!({"url": receiver.url(), "events": ["card.lost"]})).await;
    let mut events = vec![json!({"type": "card.verified"}); 1000];
    events[999] = json!({"type": "card.lost"});

    api.post("/v1/events/batch", json!({"events": events})).await.invalid("deliveries");
    assert!(api.feed().await.is_empty());

    assert_eq!(api.publish_batch(&["card.verified"; 1000]).await.len(), 1000);
}

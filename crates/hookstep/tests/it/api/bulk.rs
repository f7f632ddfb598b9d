//! `/v1/events/bulk` judges each event alone, and bodies may be compressed.

use std::io::Write;

use flate2::{Compression, write::GzEncoder};
use serde_json::{Value, json};

use crate::harness::{Api, Json, Reply, Server, Setup, each};

fn about(org: &str, r#type: &str, card: u32) -> Value {
    json!({"org_slug": org, "type": r#type, "object": {"type": "card", "id": card}})
}

async fn bulk(api: &Api, events: impl IntoIterator<Item = Value>) -> Reply {
    api.post("/v1/events/bulk", json!({"events": Vec::from_iter(events)})).await
}

/// `taken`, or the code of the refusal.
fn verdicts(reply: &Value) -> Vec<&str> {
    reply["data"].items().iter().map(|result| result["error"]["code"].as_str().unwrap_or("taken")).collect()
}

#[tokio::test]
async fn order_holds_in_each_organisation_whatever_it_is_called() {
    let server = Server::start().await;
    let api = server.api();
    let (acme, other) = (api.create_org("acme").await, api.create_org("other").await);
    let names =
        [("org_slug", json!("acme")), ("org_slug", json!("other")), ("org_id", json!(2)), ("org_id", json!("acme"))];

    let events =
        (0..1000).zip(names.iter().cycle()).map(|(n, (member, org))| json!({*member: org, "type": "a", "data": n}));
    let reply = bulk(&api, events).await.expect(202);

    let (its_own, the_rest): (Vec<_>, Vec<_>) = (0..1000).partition(|n| n % 4 != 1);
    assert_eq!(each(&acme.feed().await, "data"), its_own);
    assert_eq!(each(&other.feed().await, "data"), the_rest);
    assert_eq!(reply["data"][5]["id"], other.feed().await[1]["id"]);
}

#[tokio::test]
async fn a_refusal_holds_back_only_later_events_about_its_object_in_its_organisation() {
    let server = Server::start().await;
    let api = server.api();
    let (acme, _) = (api.create_org("acme").await, api.create_org("other").await);
    api.put("/v1/event-types/checked", json!({"schema": {"type": "string"}})).await;
    acme.publish_with(json!({"type": "first", "idempotency_key": "used"})).await;
    let mut mismatched = about("acme", "second", 3);
    mismatched["idempotency_key"] = json!("used");

    let (events, expected): (Vec<_>, Vec<_>) = [
        (about("acme", "before", 1), "taken"),
        (about("acme", "no spaces", 1), "invalid_value"),
        (about("acme", "after", 1), "held_back"),
        (about("other", "elsewhere", 1), "taken"),
        (about("acme", "checked", 2), "invalid_value"),
        (about("acme", "after", 2), "held_back"),
        (mismatched, "idempotency_mismatch"),
        (about("acme", "after", 3), "held_back"),
        (about("nobody", "a", 4), "not_found"),
        (json!({"type": "a"}), "invalid_value"),
        (json!(["a"]), "invalid_value"),
        (about("acme", "last", 4), "taken"),
    ]
    .into_iter()
    .unzip();
    let reply = bulk(&api, events).await.expect(422);

    assert_eq!(verdicts(&reply), expected);
    assert_eq!(each(&acme.feed().await, "type"), ["first", "before", "last"]);
}

#[tokio::test]
async fn no_event_passes_a_refused_one_that_may_be_about_its_object() {
    let server = Server::start().await;
    let api = server.api();
    let (acme, _) = (api.create_org("acme").await, api.create_org("2").await);
    let card = |id: u32| json!({"type": "card", "id": id});

    let faulty = [
        json!({"org_slug": "acme", "type": "a", "object": {"type": "card", "id": 0, "name": "unknown"}}),
        json!({"org_slug": "acme", "org_id": 2, "type": "a", "object": card(1)}),
        json!({"org_id": "2", "type": "a", "object": card(2)}),
        json!({"type": "a", "object": card(3)}),
    ];
    let reply = bulk(&api, faulty.into_iter().chain((0..5).map(|id| about("acme", "a", id)))).await.expect(422);

    assert_eq!(verdicts(&reply)[4..], ["held_back", "held_back", "held_back", "held_back", "taken"]);
    assert_eq!(acme.feed().await.len(), 1);
}

#[tokio::test]
async fn one_key_under_two_organisations_is_two_requests_and_only_a_slug_makes_one() {
    let server = Setup::new().switch("--create-orgs").start().await;
    let api = server.api().with_header("idempotency-key", "k");

    for slug in ["a", "b"] {
        bulk(&api.with_header("x-org-slug", slug), [json!({"type": slug})]).await.expect(202);
        assert_eq!(each(&server.api().in_org(slug).feed().await, "type"), [slug]);
    }
    assert_eq!(verdicts(&bulk(&api, [json!({"org_id": "c", "type": "a"})]).await.expect(422)), ["not_found"]);
}

#[tokio::test]
async fn a_key_of_one_organisation_reaches_no_other_and_a_limit_stops_only_its_own() {
    let server = Server::start().await;
    let api = server.api();
    let (acme, other) = (api.create_org("acme").await, api.create_org("other").await);
    api.patch("/v1/orgs/acme", json!({"publish_rate_limit": 0.2})).await.expect(200);

    let bound = other.create_key("member", &["events:publish"]).await;
    let foreign = bulk(&bound, [about("acme", "a", 1), about("nobody", "a", 1), json!({"type": "own"})]).await;
    let limited = bulk(&api, (0..8).map(|n| about(["acme", "other"][n as usize % 2], "a", n))).await;

    assert_eq!(verdicts(&foreign.expect(422)), ["forbidden", "forbidden", "taken"]);
    let expected = ["taken", "taken", "taken", "taken", "rate_limited", "taken", "rate_limited", "taken"];
    assert_eq!(verdicts(&limited.expect(422)), expected);
    assert_eq!(acme.feed().await.len(), 2);
}

#[tokio::test]
async fn a_key_remembers_a_422_only_if_it_stored_something_and_outlasts_the_loss_of_its_reply() {
    let mut server = Server::start().await;
    let api = server.api().with_header("idempotency-key", "k");
    let events = [about("acme", "a", 1), about("late", "a", 1)];
    assert_eq!(verdicts(&bulk(&api, events.clone()).await.expect(422)), ["not_found"; 2]);
    let acme = server.api().create_org("acme").await;

    let first = bulk(&api, events.clone()).await.expect(422);
    server.api().create_org("late").await;
    server.restart().await;
    let again = bulk(&api, events.clone()).await;

    assert_eq!(verdicts(&first), ["taken", "not_found"]);
    assert_eq!((again.expect(422), again.header("idempotent-replayed")), (first.clone(), Some("true")));
    bulk(&api, [about("acme", "b", 1)]).await.problem(422, "idempotency_mismatch");

    // As if the server had died after the events' commits, and before that of the reply.
    server.kill().await;
    server.setup().execute("DELETE FROM replies");
    server.restart().await;
    assert_eq!(bulk(&api, events).await.expect(202)["data"][0], first["data"][0]);
    assert_eq!(acme.feed().await.len(), 1);
}

fn gzip(text: &str) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(text.as_bytes()).unwrap();
    encoder.finish().unwrap()
}

#[tokio::test]
async fn a_body_in_gzip_counts_by_its_decoded_size() {
    let server = Setup::new().flag("--max-event-bytes", 50_000).start().await;
    let api = server.api().with_header("content-encoding", "GZIP");
    let event = |bytes: usize| format!(r#"{{"type":"a","data":"{}"}}"#, "x".repeat(bytes - 22));

    api.send("POST", "/v1/events", gzip(&event(50_000))).await.expect(202);
    api.send("POST", "/v1/events", gzip(&event(50_001))).await.problem(413, "too_large");
    api.send("POST", "/v1/events", event(100)).await.problem(400, "invalid_json");
    let whole = gzip(&event(100));
    api.send("POST", "/v1/events", whole[..whole.len() - 1].to_vec()).await.problem(400, "invalid_json");
    api.with_header("content-encoding", "br").send("POST", "/v1/events", "").await.problem(415, "unsupported_encoding");

    assert_eq!(each(&api.feed().await, "data"), ["x".repeat(49_978)]);
    api.with_header("content-encoding", "UTF-8").send("POST", "/v1/events", event(100)).await.expect(202);
}

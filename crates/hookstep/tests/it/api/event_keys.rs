//! What counts as a repeat under an event's own `idempotency_key`.

use serde_json::{Value, json};
use tokio::task::JoinSet;

use crate::harness::{Json, Server, each};

const MISMATCH: &str = "idempotency_mismatch";

fn keyed(key: &str, data: impl Into<Value>) -> Value {
    json!({"type": "order.paid", "object": {"type": "order", "id": 7}, "data": data.into(), "idempotency_key": key})
}

#[tokio::test]
async fn another_event_under_a_known_key_is_refused_and_the_first_is_named() {
    let server = Server::start().await;
    let api = server.api();
    let first = api.publish_with(keyed("k", 1)).await;

    for (member, other) in [
        ("type", json!("order.refunded")),
        ("object", json!({"type": "order", "id": 8})),
        ("object", Value::Null),
        ("data", json!(2)),
    ] {
        let mut event = keyed("k", 1);
        event[member] = other;
        let reply = api.post("/v1/events", event).await;
        reply.problem(422, MISMATCH).naming(first["id"].text()).naming(&format!("`{member}` differs"));
    }

    assert_eq!(each(&api.feed().await, "data"), [1]);
}

#[tokio::test]
async fn data_that_was_serialised_again_is_a_repeat_but_no_digit_may_change() {
    let server = Server::start().await;
    let publish = async |id: &str, data: &str| {
        let event = format!(r#"{{"type":"a","object":{{"type":"t","id":{id}}},"idempotency_key":"k","data":{data}}}"#);
        server.api().send("POST", "/v1/events", event).await
    };
    let first = publish("7", r#"{"by":"Zoë","sum":1.50,"n":9007199254740993}"#).await.expect(202);

    assert_eq!(
        publish(r#""7""#, r#"{ "n": 9007199254740993, "sum": 1.5, "by": "Zo\u00eb" }"#).await.expect(202),
        first
    );
    publish("7", r#"{"by":"Zoë","sum":1.50,"n":9007199254740992}"#).await.problem(422, MISMATCH);
}

#[tokio::test]
async fn a_batch_with_a_mismatch_stores_nothing() {
    let server = Server::start().await;
    let api = server.api();
    let first = api.publish_with(keyed("stored", 1)).await;
    let batch = async |last| api.post("/v1/events/batch", json!({"events": [keyed("new", 2), last]})).await;

    batch(keyed("stored", 3)).await.problem(422, MISMATCH).naming("events[1]").naming(first["id"].text());
    batch(keyed("new", 3)).await.problem(422, MISMATCH).naming("events[1]").naming("belongs to events[0]");

    assert_eq!(each(&api.feed().await, "data"), [1]);
}

#[tokio::test]
async fn each_of_many_large_repeats_is_compared() {
    let server = Server::start().await;
    let api = server.api();
    let mut events = Vec::from_iter((0..6).map(|number| keyed(&number.to_string(), "x".repeat(900_000))));
    let firsts = api.publish_all(events.clone()).await;
    assert_eq!(api.publish_all(events.clone()).await, firsts);

    events[5]["data"] = "y".into();

    api.post("/v1/events/batch", json!({"events": events})).await.problem(422, MISMATCH).naming("events[5]");
}

#[tokio::test]
async fn of_different_events_that_race_for_a_key_only_the_stored_one_is_acknowledged() {
    let server = Server::start().await;
    let mut publishers = JoinSet::new();
    for number in 0..20 {
        let api = server.api();
        publishers.spawn(async move { (number, api.post("/v1/events", keyed("k", number)).await) });
    }

    let (taken, refused): (Vec<_>, Vec<_>) =
        publishers.join_all().await.into_iter().partition(|(_, r)| r.status == 202);

    refused.iter().for_each(|(_, reply)| _ = reply.problem(422, MISMATCH));
    assert_eq!(each(&server.api().feed().await, "data"), Vec::from_iter(taken.iter().map(|(number, _)| *number)));
    assert_eq!(taken.len(), 1);
}

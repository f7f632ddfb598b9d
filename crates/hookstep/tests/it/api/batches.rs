//! `POST /v1/events/batch`: all stored in the order given, or none.

use serde_json::json;

use crate::harness::{Json, Receiver, Server, each};

#[tokio::test]
async fn a_batch_is_stored_and_delivered_in_the_order_given() {
    let (server, receiver) = (Server::start().await, Receiver::start().await);
    server.api().register(&receiver.url()).await;
    let types = ["order.placed", "order.paid", "invoice.sent", "order.shipped"];

    let events = server.api().publish_batch(&types).await;

    assert_eq!(each(&events, "type"), types);
    assert!(events.is_sorted_by(|a, b| a["created_at"].time() < b["created_at"].time()), "{events:?}");
    assert_eq!(each(&server.api().feed().await, "id"), each(&events, "id"));
    let delivered: Vec<_> = receiver.wait_for(4).await.iter().map(|request| request.json()).collect();
    assert_eq!(each(&delivered, "id"), each(&events, "id"));
}

#[tokio::test]
async fn one_bad_event_refuses_the_batch_and_its_index_is_named() {
    let (server, receiver) = (Server::start().await, Receiver::start().await);
    let api = server.api();
    let webhook = api.register(&receiver.url()).await;

    for (bad, field) in [
        (json!({"type": "no spaces"}), "type"),
        (json!({"type": "webhook.paused"}), "type"),
        (json!({"data": {}}), "type"),
        (json!({"type": "a", "dta": {}}), "dta"),
        (json!({"type": "a", "object": {"type": "card", "id": []}}), "object.id"),
        (json!(["a"]), "events"),
    ] {
        let events = json!([{"type": "first", "idempotency_key": "key"}, {"type": "second"}, bad, {"type": "last"}]);

        api.post("/v1/events/batch", json!({"events": events})).await.invalid("events[2]").naming(field);
    }

    assert!(api.feed().await.is_empty() && webhook.deliveries().await.is_empty());
    assert_eq!(api.publish_with(json!({"type": "fresh", "idempotency_key": "key"})).await["type"], "fresh");
}

#[tokio::test]
async fn a_batch_without_its_list_is_refused() {
    let server = Server::start().await;

    server.api().post("/v1/events/batch", json!({})).await.invalid("events");
    server.api().post("/v1/events/batch", json!({"events": {"type": "a"}})).await.invalid("events");
    server.api().post("/v1/events/batch", json!([{"type": "a"}])).await.problem(422, "invalid_value");
}

#[tokio::test]
async fn an_events_key_holds_within_a_batch_across_batches_and_alone() {
    let (server, receiver) = (Server::start().await, Receiver::start().await);
    let api = server.api();
    let webhook = api.register(&receiver.url()).await;
    let keyed = |key| json!({"type": key, "idempotency_key": key});
    let a = api.publish_with(keyed("a")).await;

    let first = api.post("/v1/events/batch", json!({"events": [keyed("b"), keyed("a"), keyed("b")]})).await.expect(202);
    let second = api.post("/v1/events/batch", json!({"events": [keyed("b"), keyed("c")]})).await.expect(202);

    let (b, c) = (&first["data"][0], &second["data"][1]);
    assert_eq!((&first["data"], &second["data"]), (&json!([b, a, b]), &json!([b, c])));
    assert_eq!(&api.publish_with(keyed("c")).await, c);
    assert_eq!(each(&api.feed().await, "type"), ["a", "b", "c"]);
    assert_eq!(each(&webhook.deliveries().await, "sequence"), [3, 2, 1]);
}

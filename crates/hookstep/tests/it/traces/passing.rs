//! With no collector, a trace is passed on as it came.

use serde_json::json;

use super::{PARENT, STATE, traced};
use crate::harness::{Receiver, Server, Setup};

#[tokio::test]
async fn every_way_of_publishing_keeps_its_trace_through_a_kill_and_a_retry() {
    let setup = Setup::new().switch("--svix-api").flag("--retry-schedule", "1ms");
    let (mut server, receiver) = (setup.start().await, Receiver::start().await);
    let api = server.api().create_org("acme").await;
    let webhook = api.register(&receiver.url()).await;
    webhook.pause().await;
    let caller = traced(&api);
    caller.publish_with(json!({"type": "one", "data": "large".repeat(10_000)})).await;
    caller.publish_batch(&["first", "second"]).await;
    caller.post("/v1/events/bulk", json!({"events": [{"type": "bulk"}]})).await.expect(202);
    caller.post("/api/v1/app/acme/msg", json!({"eventType": "svix", "payload": {}})).await.expect(202);

    server.restart().await;
    receiver.script([500]);
    webhook.resume().await;

    for request in receiver.wait_for(6).await {
        assert_eq!([request.header("traceparent"), request.header("tracestate")], [PARENT, STATE]);
    }
}

#[tokio::test]
async fn an_event_without_a_valid_trace_is_sent_without_one() {
    let (server, receiver) = (Server::start().await, Receiver::start().await);
    let api = server.api();
    api.register(&receiver.url()).await;

    api.publish("none").await;
    api.with_header("tracestate", STATE).publish("state.alone").await;
    traced(&api).with_header("traceparent", &PARENT[1..]).publish("invalid").await;

    for request in receiver.wait_for(3).await {
        assert!(!request.headers.keys().any(|name| name.as_str().starts_with("trace")), "{:?}", request.headers);
    }
}

#[tokio::test]
async fn a_webhooks_own_traceparent_goes_without_the_events_state() {
    let (server, receiver) = (Server::start().await, Receiver::start().await);
    let members = json!({"url": receiver.url(), "events": ["*"], "headers": {"TraceParent": "mine"}});
    server.api().register_with(members).await;

    traced(&server.api()).publish("card.created").await;

    let request = receiver.request(1).await;
    assert_eq!((request.header("traceparent"), request.headers.get("tracestate")), ("mine", None));
}

#[tokio::test]
async fn a_repeat_in_another_trace_is_still_a_repeat() {
    let server = Server::start().await;
    let event = json!({"type": "card.created", "idempotency_key": "once"});

    let first = traced(&server.api()).publish_with(event.clone()).await;

    assert_eq!(server.api().publish_with(event).await["id"], first["id"]);
}

#[tokio::test]
async fn a_batch_and_a_script_pass_on_the_first_trace_among_their_events() {
    let server = Server::start().await;
    let (api, mut webhooks) = (server.api(), Vec::new());
    for (mut members, requests) in [
        (json!({"batch": {"max_events": 10}, "payload": "thin"}), 1),
        (json!({"transformation": "function transform() { return {body: {}}; }"}), 2),
    ] {
        let receiver = Receiver::start().await;
        (members["url"], members["events"]) = (receiver.url().into(), json!(["card.*"]));
        let webhook = api.register_with(members).await;
        webhook.pause().await;
        webhooks.push((webhook, receiver, requests));
    }
    api.publish("card.untraced").await;
    traced(&api).publish("card.traced").await;

    for (webhook, receiver, requests) in webhooks {
        webhook.resume().await;
        assert_eq!(receiver.request(requests).await.header("traceparent"), PARENT);
    }
}

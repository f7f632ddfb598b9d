//! `POST /v1/events`, and an event's own `idempotency_key`.

use jiff::Timestamp;
use serde_json::json;
use tokio::task::JoinSet;

use crate::harness::{Json, Receiver, Server, each};

#[tokio::test]
async fn an_event_needs_only_a_type() {
    let server = Server::start().await;
    let before = Timestamp::now().as_microsecond();

    let event = server.api().publish("card.verified").await;

    let digits = event["id"].text().strip_prefix("evt_").unwrap();
    assert!(digits.len() == 32 && digits.chars().all(|c| matches!(c, '0'..='9' | 'a'..='f')), "{event}");
    let created_at = event["created_at"].time();
    assert!((before..=Timestamp::now().as_microsecond()).contains(&created_at.as_microsecond()), "{event}");
    let mut expected = json!({
        "id": event["id"], "type": "card.verified", "created_at": format!("{created_at:.6}"),
        "org_id": 1, "api_version": "1.0.0", "object": null,
    });
    assert_eq!(event, expected);
    expected["data"] = json!({});
    assert_eq!(server.api().feed().await, [expected]);
}

#[tokio::test]
async fn an_event_keeps_its_object_and_api_version_and_an_integer_id_becomes_text() {
    let server = Server::start().await;

    for (id, text) in
        [(json!("c1"), "c1"), (json!(42), "42"), (json!(-1), "-1"), (json!(u64::MAX), "18446744073709551615")]
    {
        let body = json!({"type": "card.verified", "object": {"type": "card", "id": id}, "api_version": "1.60.0"});

        let event = server.api().publish_with(body).await;

        assert_eq!((&event["object"], event["api_version"].text()), (&json!({"type": "card", "id": text}), "1.60.0"));
    }
}

#[tokio::test]
async fn null_stands_for_an_optional_member_left_out() {
    let server = Server::start().await;

    let event = server
        .api()
        .publish_with(json!({"type": "a", "object": null, "api_version": null, "idempotency_key": null}))
        .await;

    assert_eq!((&event["object"], event["api_version"].text()), (&json!(null), "1.0.0"));
}

#[tokio::test]
async fn a_type_is_letters_digits_and_a_few_marks() {
    let server = Server::start().await;
    let good = ["Orders/Create", "user:signed-up_v2", "7", "webhooks.synced", "webhook"];

    for event_type in good {
        server.api().publish(event_type).await;
    }
    for event_type in ["", "card verified", "card.*", "*", "a,b", "a\r\nX-Injected: 1", "a\0", "carte.vérifiée"] {
        server.api().post("/v1/events", json!({"type": event_type})).await.invalid("type");
    }

    assert_eq!(each(&server.api().feed().await, "type"), good);
}

#[tokio::test]
async fn the_prefix_of_hooksteps_own_events_is_reserved() {
    let server = Server::start().await;

    for event_type in ["webhook.paused", "webhook.anything"] {
        server.api().post("/v1/events", json!({"type": event_type})).await.invalid("type").naming("webhook.");
    }
}

#[tokio::test]
async fn a_wrong_value_is_refused_by_name_and_nothing_is_stored() {
    let server = Server::start().await;

    for (field, body) in [
        ("type", json!({"data": {}})),
        ("type", json!({"type": 7})),
        ("object", json!({"type": "a", "object": "c1"})),
        ("id", json!({"type": "a", "object": {"type": "card"}})),
        ("object.id", json!({"type": "a", "object": {"type": "card", "id": 1.5}})),
        ("object.id", json!({"type": "a", "object": {"type": "card", "id": true}})),
        ("name", json!({"type": "a", "object": {"type": "card", "id": "c1", "name": "Visa"}})),
        ("api_version", json!({"type": "a", "api_version": 2})),
        ("idempotency_key", json!({"type": "a", "idempotency_key": ""})),
        ("payload", json!({"type": "a", "payload": {}})),
    ] {
        server.api().post("/v1/events", body).await.invalid(field);
    }
    assert!(server.api().feed().await.is_empty());
}

#[tokio::test]
async fn an_event_with_a_known_key_answers_with_the_first_and_stores_nothing() {
    let (mut server, receiver) = (Server::start().await, Receiver::start().await);
    let api = server.api();
    let webhook = api.register(&receiver.url()).await;
    let first = api.publish_with(json!({"type": "order.paid", "data": 1, "idempotency_key": "order-7"})).await;
    let again = json!({"type": "order.paid", "data": 1, "idempotency_key": "order-7", "api_version": "2"});

    assert_eq!(api.publish_with(again.clone()).await, first);
    server.restart().await;
    assert_eq!(api.publish_with(again).await, first);

    assert_eq!(each(&api.feed().await, "data"), [1]);
    assert_eq!(webhook.deliveries().await.len(), 1);
}

#[tokio::test]
async fn publishers_racing_with_one_key_all_get_the_same_event() {
    let server = Server::start().await;
    let mut publishers = JoinSet::new();

    for _ in 0..20 {
        let api = server.api();
        publishers.spawn(async move { api.publish_with(json!({"type": "a", "idempotency_key": "order-7"})).await });
    }

    let replies = publishers.join_all().await;
    let feed = server.api().feed().await;
    assert_eq!(feed.len(), 1);
    assert_eq!(each(&replies, "id"), vec![feed[0]["id"].clone(); 20]);
}

#[tokio::test]
async fn an_events_key_is_its_organisations_own() {
    let server = Server::start().await;
    let (acme, globex) = (server.api().create_org("acme").await, server.api().create_org("globex").await);
    let event = json!({"type": "order.paid", "idempotency_key": "order-7"});

    let (of_acme, of_globex) = (acme.publish_with(event.clone()).await, globex.publish_with(event).await);

    assert_ne!(of_acme["id"], of_globex["id"]);
    assert_eq!(each(&globex.feed().await, "id"), [of_globex["id"].clone()]);
}

//! The catalog of event types: keeping it, who may, and sending its examples.

use serde_json::json;

use crate::harness::{Receiver, Server, each};

const CARD: &str = "/v1/event-types/card.updated";

#[tokio::test]
async fn a_type_is_added_replaced_whole_and_deleted() {
    let mut server = Server::start().await;
    let api = server.api();
    let entry = json!({"description": "A card changed", "schema": {"type": "object"}, "example": {"id": 1}});

    let added = api.put(CARD, entry.clone()).await.expect(200);
    server.restart().await;

    assert!(["description", "schema", "example"].iter().all(|member| added[member] == entry[member]), "{added}");
    assert_eq!(api.get(CARD).await.expect(200), added);
    let notes =
        json!({"archived": false, "deprecated": false, "group": null, "feature_flags": [], "schema_versions": null});
    let bare = json!({"type": "card.updated", "description": null, "schema": null, "example": null, "hidden": false, "notes": notes});
    assert_eq!(api.send("PUT", CARD, "").await.expect(200), bare);
    assert_eq!(api.list("/v1/event-types").await, [bare]);

    api.delete(CARD).await.expect(204);
    api.get(CARD).await.problem(404, "not_found");
    api.delete(CARD).await.problem(404, "not_found");
}

#[tokio::test]
async fn types_may_hold_slashes_and_are_listed_across_pages() {
    let server = Server::start().await;
    let (api, types) = (server.api(), ["orders/create", "b:c", "a"]);
    for name in types {
        api.put(&format!("/v1/event-types/{name}"), json!({})).await.expect(200);
    }

    assert_eq!(each(&api.list("/v1/event-types?limit=2").await, "type"), types);
    assert_eq!(api.get("/v1/event-types/orders%2Fcreate").await.expect(200)["type"], "orders/create");
}

#[tokio::test]
async fn a_wrong_entry_is_refused_by_name_and_the_old_one_stays() {
    let server = Server::start().await;
    let api = server.api();
    let kept = api.put(CARD, json!({"description": "kept"})).await.expect(200);

    for (entry, words) in [
        (json!({"schema": {"properties": {"id": {"type": "text"}}}}), "/properties/id/type"),
        (json!({"schema": "object"}), "schema"),
        (json!({"schema": {"$ref": "#/$defs/missing"}}), "missing"),
        (json!({"schema": {"items": {"type": "string"}}, "example": ["a", 1]}), "example: "),
        (json!({"description": "d".repeat(1001)}), "description"),
        (json!({"shema": {}}), "shema"),
    ] {
        api.put(CARD, entry).await.invalid(words);
    }
    for name in ["webhook.paused", "card.*", "a%20b"] {
        api.put(&format!("/v1/event-types/{name}"), json!({})).await.invalid("type");
    }

    assert_eq!(api.list("/v1/event-types").await, [kept]);
}

#[tokio::test]
async fn any_key_reads_it_and_only_a_manager_of_all_organisations_writes() {
    let server = Server::start().await;
    let (operator, acme) = (server.api(), server.api().create_org("acme").await);
    let spanning = async |scope: &str| {
        let key = operator.post("/v1/api-keys", json!({"role": "admin", "scopes": [scope], "all_orgs": true})).await;
        operator.with_key(key.expect(201)["key"].as_str().unwrap())
    };
    let entry = spanning("orgs:manage").await.put(CARD, json!({})).await.expect(200);

    let admin = acme.create_key("admin", &["webhooks:manage", "keys:manage", "events:publish"]).await;
    for reader in [admin, acme.create_key("member", &["events:read"]).await, spanning("webhooks:manage").await] {
        reader.put(CARD, json!({"schema": false})).await.problem(403, "forbidden");
        reader.delete(CARD).await.problem(403, "forbidden");
        assert_eq!(reader.get(CARD).await.expect(200), entry);
        assert_eq!(reader.list("/v1/event-types").await.len(), 1);
    }
    operator.without_header("authorization").get(CARD).await.problem(401, "unauthorized");
}

#[tokio::test]
async fn a_test_event_can_carry_a_types_example_byte_for_byte() {
    let (server, receiver) = (Server::start().await, Receiver::start().await);
    let (api, webhook) = (server.api(), server.api().register(&receiver.url()).await);
    api.send("PUT", CARD, r#"{"example": {"z": 1.10, "a": 2}}"#).await.expect(200);
    api.put("/v1/event-types/bare", json!({})).await.expect(200);

    for name in ["card.updated", "bare"] {
        assert_eq!(webhook.post("test", json!({"type": name})).await.expect(200)["success"], true);
    }
    webhook.post("test", json!({"type": "unknown"})).await.invalid("type").naming("catalog");

    let [example, bare] = <[_; 2]>::try_from(receiver.requests()).unwrap();
    assert!(example.text().ends_with(r#""data":{"z": 1.10, "a": 2},"test":true}"#), "{}", example.text());
    assert_eq!((example.header("x-kb-event"), example.sequence()), ("card.updated", 0));
    assert_eq!((&bare.json()["type"], &bare.json()["data"]), (&json!("bare"), &json!({})));
    assert!(api.feed().await.is_empty() && webhook.deliveries().await.is_empty());
}

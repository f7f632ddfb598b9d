//! `filter`: choosing events by the values in them.

use serde_json::{Map, Value, json};

use super::scene::Scene;
use crate::harness::{Setup, each};

/// Publishes an event with each of these JSON texts as its `data`, and returns the places of those that joined the line.
async fn passing(scene: &Scene, data: &[&str]) -> Vec<usize> {
    let events = Vec::from_iter(data.iter().map(|data| format!(r#"{{"type":"card.updated","data":{data}}}"#)));
    let published = scene.api.send("POST", "/v1/events/batch", format!(r#"{{"events":[{}]}}"#, events.join(","))).await;
    let (events, queued) = (published.expect(202), each(&scene.webhook.deliveries().await, "event_id"));
    (0..data.len()).filter(|&place| queued.contains(&events["data"][place]["id"])).collect()
}

#[tokio::test]
async fn an_event_must_match_every_pointer_and_one_that_fails_uses_no_sequence() {
    let scene = Scene::start().await;
    let filter = json!({"/data/card/space": ["hr", "it"], "/data/draft": [false]});
    assert_eq!(scene.set(json!({"filter": filter})).await["filter"], filter);

    let data = [
        r#"{"card": {"space": "sales"}, "draft": false}"#,
        r#"{"card": {"space": "hr"}, "draft": false}"#,
        r#"{"card": {"space": "hr"}, "draft": true}"#,
        r#"{"card": {"space": "hr"}}"#,
        r#"{"card": {"space": ["hr"]}, "draft": false}"#,
        "null",
        r#"{"draft": false, "card": {"space": "\u0069t"}}"#,
    ];
    assert_eq!(passing(&scene, &data).await, [1, 6]);

    scene.webhook.until("pending", 0).await;
    assert_eq!((scene.sequences(), scene.api.feed().await.len()), (vec![1, 2], data.len()));
}

#[tokio::test]
async fn numbers_match_by_value_and_never_match_strings() {
    let mut scene = Scene::start().await;
    scene.set(json!({"filter": {"/data": [10, 9_007_199_254_740_993_u64, 0.5, "7"]}})).await;
    scene.server.restart().await;

    let data = ["10", "10.0", "1e1", "9007199254740993", "5e-1", r#""7""#, r#""10""#, "7", "9007199254740992", "1e400"];

    assert_eq!(passing(&scene, &data).await, [0, 1, 2, 3, 4, 5]);
}

#[tokio::test]
async fn a_thin_webhook_is_filtered_too_and_by_its_object() {
    let scene = Scene::start().await;
    scene.set(json!({"payload": "thin", "filter": {"/object/id": ["7"], "/data/n": [1]}})).await;
    let event = |id, n| json!({"type": "card.updated", "object": {"type": "card", "id": id}, "data": {"n": n}});

    let events = scene.api.publish_all([event(8, 1), event(7, 2), event(7, 1)]).await;

    assert_eq!(each(&scene.webhook.deliveries().await, "event_id"), [events[2]["id"].clone()]);
}

#[tokio::test]
async fn a_change_applies_to_later_events_and_null_removes_the_filter() {
    let scene = Scene::start().await;
    scene.webhook.pause().await;
    assert_eq!(passing(&scene, &["1", "2"]).await, [0, 1]);

    scene.set(json!({"filter": {"/data": [2]}})).await;
    scene.set(json!({"description": "other"})).await;
    assert_eq!(passing(&scene, &["1", "2"]).await, [1]);

    assert_eq!(scene.set(json!({"filter": null})).await["filter"], Value::Null);
    assert_eq!(passing(&scene, &["1", "2"]).await, [0, 1]);
    assert_eq!(scene.webhook.get().await["pending"], 5);
}

#[tokio::test]
async fn a_malformed_filter_is_refused_and_the_part_is_named() {
    let scene = Scene::start().await;
    let many = Map::from_iter((0..21).map(|number| (format!("/data/{number}"), json!([1]))));

    for (filter, part) in [
        (json!({"data.space": ["hr"]}), "data.space"),
        (json!({"/card/space": ["hr"]}), "/card/space"),
        (json!({"/object/name": ["hr"]}), "/object/name"),
        (json!({"/data/a~b": ["hr"]}), "/data/a~b"),
        (json!({"/data/ok": [1], "/data/space": {"in": ["hr"]}}), "/data/space"),
        (json!({"/data/items/*/id": [1]}), "no wildcards"),
        (json!({"/type": ["card.*"]}), "patterns go in `events`"),
        (json!({"/type": ["a, b"]}), "no event can have"),
        (json!({"/api_version": [2]}), "in quotes"),
        (json!({"/object/id": [null]}), "/object/id"),
        (json!({"/object": ["card"]}), "can only be null"),
        (json!({"/object": [null], "/object/type": ["card"]}), "no object"),
        (json!({"/data/space": []}), "/data/space"),
        (json!({"/data/space": [{"in": "hr"}]}), "/data/space"),
        (json!({"/data/space": vec![1; 1001]}), "1000"),
        (json!({"/data/a": vec![1; 600], "/data/b": vec![1; 600]}), "1000"),
        (json!({"/data/space": ["x".repeat(65_536)]}), "65536"),
        (many.into(), "20"),
        (json!(["/data/space"]), "filter"),
    ] {
        scene.assert_refuses("filter", filter, part).await;
    }
}

#[tokio::test]
async fn a_change_takes_effect_even_if_the_database_lost_the_one_before() {
    let scene = Scene::with(Setup::on_sqlite()).await;
    let database = rusqlite::Connection::open(scene.server.setup().data_dir().join("hookstep.db")).unwrap();
    let version: i64 = database.query_row("SELECT routes_version FROM feeds", [], |row| row.get(0)).unwrap();
    scene.set(json!({"filter": {"/object/id": ["lost"]}})).await;
    scene.publish_about(["other"]).await;
    database.execute("UPDATE feeds SET routes_version = ?1", [version]).unwrap();

    scene.set(json!({"filter": {"/object/id": ["kept"]}})).await;
    scene.publish_about(["lost", "kept"]).await;

    assert_eq!(scene.receiver.request(1).await.json()["object"]["id"], "kept");
}

#[tokio::test]
async fn a_list_of_webhooks_with_large_filters_comes_in_smaller_pages() {
    let scene = Scene::start().await;
    let large = json!({"url": scene.receiver.url(), "events": ["*"], "filter": {"/data/a": ["x".repeat(65_000)]}});
    for _ in 0..160 {
        scene.api.post("/v1/webhooks", large.clone()).await.expect(201);
    }

    assert_eq!(scene.api.get("/v1/webhooks?limit=1000").await.expect(200)["has_more"], true);
    assert_eq!(scene.api.list("/v1/webhooks").await.len(), 161);
}

#[tokio::test]
async fn an_integer_id_matches_and_one_value_needs_no_list() {
    let scene = Scene::start().await;
    let set = scene.set(json!({"filter": {"/object/id": [7], "/data/space": "hr"}})).await;
    assert_eq!(set["filter"], json!({"/object/id": [7], "/data/space": ["hr"]}));

    let event =
        |(id, space)| json!({"type": "card.updated", "object": {"type": "card", "id": id}, "data": {"space": space}});
    let events = scene.api.publish_all([(8, "hr"), (7, "it"), (7, "hr")].map(event)).await;

    assert_eq!(each(&scene.webhook.deliveries().await, "event_id"), [events[2]["id"].clone()]);
}

#[tokio::test]
async fn a_pointer_that_is_given_twice_is_refused() {
    let scene = Scene::start().await;

    let reply = scene.api.send("PATCH", &scene.webhook.path(), r#"{"filter":{"/data/a":[1],"/data/a":[2]}}"#).await;

    reply.invalid("filter").naming("given twice");
}

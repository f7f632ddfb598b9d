//! Search by object, key, time and name.

use serde_json::{Value, json};

use crate::harness::{Json, Receiver, Server, each};

fn about(r#type: &str, id: &str) -> Value {
    json!({"type": format!("{type}.paid"), "object": {"type": r#type, "id": id}})
}

#[tokio::test]
async fn the_feed_is_narrowed_by_object_and_key_on_both_sides_of_the_index() {
    let server = Server::start().await;
    let api = server.api();
    let mut events = api.publish_all([about("invoice", "123"), about("order", "123"), about("invoice", "1234")]).await;
    for _ in 0..9 {
        api.publish_batch(&["filler"; 1000]).await;
    }
    let mut keyed = about("invoice", "123");
    keyed["idempotency_key"] = "the key".into();
    events.push(api.publish_with(keyed).await);

    for (query, expected) in [
        ("object_id=123", &[0, 1, 3][..]),
        ("object_id=123&object_type=invoice", &[0, 3]),
        ("object_id=123&type=order.*", &[1]),
        ("object_type=invoice", &[0, 2, 3]),
        ("idempotency_key=the+key", &[3]),
        ("idempotency_key=the+key&object_id=1234", &[]),
        ("object_id=12", &[]),
    ] {
        let found = api.list(&format!("/v1/webhook-events?limit=1&{query}")).await;
        assert_eq!(each(&found, "id"), Vec::from_iter(expected.iter().map(|&at| events[at]["id"].clone())), "{query}");
    }
    let erased = api.post("/v1/events/erase", json!({"object": {"type": "invoice", "id": 123}})).await.expect(200);
    assert_eq!((&erased["erased"], api.list("/v1/webhook-events?object_id=123").await.len()), (&json!(2), 1));
}

#[tokio::test]
async fn a_star_finds_an_object_an_event_or_a_webhook_in_any_organisation_that_exists() {
    let (server, receiver) = (Server::start().await, Receiver::start().await);
    let (operator, everywhere) = (server.api(), server.api().in_org("*"));
    let (acme, globex, gone) =
        (operator.create_org("acme").await, operator.create_org("globex").await, operator.create_org("gone").await);
    let webhook = globex.register(&receiver.url()).await;
    let events = [acme.publish_with(about("invoice", "123")).await, globex.publish_with(about("invoice", "123")).await];
    gone.publish_with(about("invoice", "123")).await;
    operator.delete("/v1/orgs/gone").await.expect(204);

    let found = everywhere.list("/v1/webhook-events?object_id=123&limit=1").await;
    assert_eq!(
        (each(&found, "id"), each(&found, "org_slug")),
        (each(&events, "id"), vec![json!("acme"), json!("globex")])
    );
    assert_eq!(everywhere.get(&format!("/v1/webhook-events/{}", events[1]["id"].text())).await.expect(200), found[1]);
    assert_eq!(everywhere.get(&webhook.path()).await.expect(200)["org_id"], events[1]["org_id"]);
    everywhere.get("/v1/webhook-events").await.invalid("X-Org-Id");
    let tenant = acme.create_key("member", &["webhooks:read"]).await.in_org("*");
    tenant.get("/v1/webhook-events?object_id=123").await.problem(403, "forbidden");
}

#[tokio::test]
async fn organisations_are_found_by_part_of_a_name_or_slug_in_any_case() {
    let server = Server::start().await;
    for (name, slug) in [("Ärzte 100%", "doctors"), ("Globex", "Acme-2"), ("ACME", "first")] {
        server.api().post("/v1/orgs", json!({"name": name, "slug": slug})).await.expect(201);
    }

    for (part, names) in
        [("acme", &["Globex", "ACME"][..]), ("%C3%A4rz", &["Ärzte 100%"]), ("%25", &["Ärzte 100%"]), ("_", &[])]
    {
        assert_eq!(each(&server.api().list(&format!("/v1/orgs?limit=1&q={part}")).await, "name"), names, "{part}");
    }
}

#[tokio::test]
async fn deliveries_are_found_by_time_and_show_their_object() {
    let (server, receiver) = (Server::start().await, Receiver::start().await);
    let (api, webhook) = (server.api(), server.api().register(&receiver.url()).await);
    webhook.pause().await;
    let events = api.publish_all(["1", "2", "3", "4"].map(|id| about("invoice", id))).await;
    let range =
        format!("created_since={}&created_before={}", events[1]["created_at"].text(), events[3]["created_at"].text());

    for more in ["", "&status=pending"] {
        let found = api.list(&format!("{}/deliveries?limit=1&{range}{more}", webhook.path())).await;
        assert_eq!(each(&found, "object"), [events[2]["object"].clone(), events[1]["object"].clone()]);
    }
}

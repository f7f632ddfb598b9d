//! Making, changing and erasing organisations.

use serde_json::json;

use crate::harness::{Json, Receiver, Server, each};

#[tokio::test]
async fn an_organisation_needs_only_a_name() {
    let server = Server::start().await;

    let org = server.api().post("/v1/orgs", json!({"name": "Acme"})).await.expect(201);

    let created_at = org["created_at"].time();
    assert_eq!(
        org,
        json!({
            "id": 2, "name": "Acme", "slug": null, "admin_emails": [], "allowed_networks": [],
            "publish_rate_limit": null, "metadata": {},
            "created_at": format!("{created_at:.6}"),
        })
    );
    assert_eq!(server.api().list("/v1/orgs").await.iter().filter(|listed| **listed == org).count(), 1);
}

#[tokio::test]
async fn an_organisation_answers_to_its_own_id_and_slug() {
    let server = Server::start().await;
    let api = server.api();
    let slug = "7c9e6679-7425-40de.Acme_EU";

    let body = json!({"name": "Acme", "id": 4711, "slug": slug, "admin_emails": ["ops@example.com"]});
    let org = api.post("/v1/orgs", body).await.expect(201);

    assert_eq!((&org["slug"], &org["admin_emails"]), (&json!(slug), &json!(["ops@example.com"])));
    for name in ["4711", slug] {
        assert_eq!(api.get(&format!("/v1/orgs/{name}")).await.expect(200), org);
        assert_eq!(api.in_org(name).publish("card.verified").await["org_id"], 4711);
    }
}

#[tokio::test]
async fn a_taken_id_or_slug_is_a_conflict() {
    let server = Server::start().await;
    let api = server.api();
    api.create_org("acme").await;

    api.post("/v1/orgs", json!({"name": "Twin", "id": 1})).await.problem(409, "conflict").naming("id");
    api.post("/v1/orgs", json!({"name": "Twin", "slug": "acme"})).await.problem(409, "conflict").naming("slug");

    assert_eq!(api.list("/v1/orgs").await.len(), 2);
}

#[tokio::test]
async fn a_wrong_value_is_refused_by_name() {
    let server = Server::start().await;

    for (field, body) in [
        ("name", json!({})),
        ("name", json!({"name": ""})),
        ("id", json!({"name": "Acme", "id": 0})),
        ("id", json!({"name": "Acme", "id": -5})),
        ("id", json!({"name": "Acme", "id": 2.5})),
        ("id", json!({"name": "Acme", "id": u64::MAX})),
        ("slug", json!({"name": "Acme", "slug": ".."})),
        ("slug", json!({"name": "Acme", "slug": ""})),
        ("slug", json!({"name": "Acme", "slug": "acme inc"})),
        ("slug", json!({"name": "Acme", "slug": "*"})),
        ("admin_emails", json!({"name": "Acme", "admin_emails": ["no address"]})),
        ("admin_emails", json!({"name": "Acme", "admin_emails": ["a@example.com\r\nBcc: b@example.com"]})),
    ] {
        server.api().post("/v1/orgs", body).await.invalid(field);
    }
    assert_eq!(server.api().list("/v1/orgs").await.len(), 1);
}

#[tokio::test]
async fn a_change_touches_only_what_it_names() {
    let server = Server::start().await;
    let api = server.api();
    let body = json!({"name": "Acme", "slug": "acme", "admin_emails": ["ops@example.com"]});
    let mut org = api.post("/v1/orgs", body).await.expect(201);

    for (field, value) in [("name", json!("Acme Ltd")), ("admin_emails", json!([]))] {
        org[field] = value.clone();
        assert_eq!(api.patch("/v1/orgs/acme", json!({field: value})).await.expect(200), org);
    }

    assert_eq!(api.get("/v1/orgs/acme").await.expect(200), org);
}

#[tokio::test]
async fn a_slug_can_change_and_an_id_cannot() {
    let server = Server::start().await;
    server.api().create_org("acme").await;

    server.api().patch("/v1/orgs/acme", json!({"slug": "other"})).await.expect(200);

    server.api().get("/v1/orgs/acme").await.problem(404, "not_found");
    server.api().patch("/v1/orgs/other", json!({"id": 9})).await.invalid("id");
}

#[tokio::test]
async fn a_generated_id_avoids_chosen_ones_and_is_never_reused() {
    let mut server = Server::start().await;
    let api = server.api();
    api.post("/v1/orgs", json!({"name": "Chosen", "id": 2})).await.expect(201);
    let erased = api.post("/v1/orgs", json!({"name": "Erased"})).await.expect(201)["id"].take();
    api.delete(&format!("/v1/orgs/{erased}")).await.expect(204);
    server.restart().await;

    let next = api.post("/v1/orgs", json!({"name": "Next"})).await.expect(201)["id"].take();

    assert!(erased != 2 && next != 2 && next != erased, "{erased}, then {next}");
}

#[tokio::test]
async fn an_organisation_made_again_holds_nothing_of_the_erased_one() {
    let (server, receiver) = (Server::start().await, Receiver::start().await);
    let (operator, acme) = (server.api(), server.api().in_org("acme"));
    let org = json!({"name": "Acme", "id": 7, "slug": "acme"});
    operator.post("/v1/orgs", org.clone()).await.expect(201);
    let key = acme.create_key("member", &["events:read"]).await;
    key.feed().await;
    let webhook = acme.register(&receiver.url()).await;
    webhook.pause().await;
    let publisher = acme.with_header("idempotency-key", "request-1");
    let event = json!({"type": "card.verified", "idempotency_key": "event-1"});
    let erased = publisher.publish_with(event.clone()).await;

    operator.delete("/v1/orgs/acme").await.expect(204);
    operator.get("/v1/orgs/7").await.problem(404, "not_found");
    acme.get("/v1/webhooks").await.problem(404, "not_found");
    operator.post("/v1/orgs", org).await.expect(201);

    key.get("/v1/webhook-events").await.problem(401, "unauthorized");
    acme.get(&webhook.path()).await.problem(404, "not_found");
    acme.get(&format!("/v1/webhook-events/{}", erased["id"].text())).await.problem(404, "not_found");
    for list in ["/v1/webhooks", "/v1/api-keys", "/v1/webhook-events"] {
        assert!(acme.list(list).await.is_empty(), "{list}");
    }
    assert_ne!(publisher.publish_with(event).await["id"], erased["id"]);
}

#[tokio::test]
async fn erasing_one_organisation_leaves_the_others_alone() {
    let (server, receiver) = (Server::start().await, Receiver::start().await);
    let (kept, erased) = (server.api().create_org("kept").await, server.api().create_org("erased").await);
    kept.register(&receiver.url()).await;
    erased.register(&receiver.url()).await.pause().await;
    kept.publish("before").await;
    erased.publish("never.sent").await;

    server.api().delete("/v1/orgs/erased").await.expect(204);
    kept.publish("after").await;

    assert_eq!(each(&kept.feed().await, "type"), ["before", "after"]);
    assert_eq!(receiver.request(2).await.json()["type"], "after");
}

#[tokio::test]
async fn an_erased_organisation_1_stays_erased() {
    let mut server = Server::start().await;
    server.api().delete("/v1/orgs/1").await.expect(204);

    server.restart().await;

    assert!(server.api().list("/v1/orgs").await.is_empty());
}

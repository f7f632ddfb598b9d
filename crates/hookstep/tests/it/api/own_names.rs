//! An application's own names and notes for organisations and webhooks.

use futures_util::future::join_all;
use serde_json::json;

use crate::harness::{Json, Receiver, Server, Setup, each};

#[tokio::test]
async fn digits_mean_an_id_until_they_are_also_another_organisations_slug() {
    let server = Server::start().await;
    let api = server.api();
    assert_eq!(api.in_org(1).publish("a").await["org_id"], 1);

    let other = api.post("/v1/orgs", json!({"name": "One", "slug": "1"})).await.expect(201)["id"].clone();

    let refused = api.in_org(1).post("/v1/events", json!({"type": "a"})).await;
    assert!(refused.problem(422, "invalid_value").text().contains("write slug:1 or id:1"), "{refused}");
    api.get("/v1/orgs/1").await.problem(422, "invalid_value");
    assert_eq!(api.with_header("x-org-slug", 1).publish("a").await["org_id"], other);
    assert_eq!(api.get("/v1/orgs/slug:1").await.expect(200)["id"], other);
    assert_eq!(api.in_org("id:1").publish("a").await["org_id"], 1);
    api.in_org("id:1").with_header("x-org-slug", 1).get("/v1/webhooks").await.problem(422, "invalid_value");
}

#[tokio::test]
async fn a_new_slug_takes_effect_at_once_and_one_that_is_taken_is_refused() {
    let (server, receiver) = (Server::start().await, Receiver::start().await);
    let api = server.api();
    let old = api.create_org("auth0|5f/7c").await;
    old.register(&receiver.url()).await;
    old.publish("a").await;
    receiver.wait_for(1).await;

    let changes = json!({"slug": "acme", "metadata": {"plan": "team\u{0}"}});
    assert_eq!(
        api.patch("/v1/orgs/auth0%7C5f%2F7c", changes.clone()).await.expect(200)["metadata"],
        changes["metadata"]
    );
    api.in_org("acme").publish("a").await;

    assert_eq!(receiver.request(2).await.json()["org_slug"], "acme");
    old.get("/v1/webhooks").await.problem(404, "not_found");
    api.patch("/v1/orgs/1", json!({"slug": "acme"})).await.problem(409, "conflict");
    api.patch("/v1/orgs/1", json!({"metadata": {"a": "x".repeat(4096)}})).await.problem(422, "invalid_value");
}

#[tokio::test]
async fn calls_that_race_under_an_unknown_slug_make_one_organisation() {
    let (server, receiver) = (Setup::new().switch("--create-orgs").start().await, Receiver::start().await);
    let named = |slug: &str| server.api().with_header("x-org-slug", slug);
    let (racing, bound) = (named("42"), server.api().create_key("admin", &["events:publish"]).await);

    let events = join_all((0..8).map(|_| racing.publish("a"))).await;
    named("registered").register(&receiver.url()).await;
    named("linked").post("/v1/console-links", json!({})).await.expect(201);
    named("only-read").get("/v1/webhooks").await.problem(404, "not_found");
    server.api().in_org("by-the-other-header").post("/v1/events", json!({"type": "a"})).await.problem(404, "not_found");
    bound.with_header("x-org-slug", "foreign").post("/v1/events", json!({"type": "a"})).await.problem(403, "forbidden");

    assert_eq!(each(&events, "org_id"), vec![json!(2); 8]);
    assert_eq!(each(&server.api().list("/v1/orgs").await[1..], "slug"), ["42", "registered", "linked"]);
}

#[tokio::test]
async fn a_uid_works_wherever_the_id_does_and_only_in_its_own_organisation() {
    let (server, receiver) = (Server::start().await, Receiver::start().await);
    let (acme, other) = (server.api().create_org("acme").await, server.api().create_org("other").await);
    let body = json!({"url": receiver.url(), "events": ["*"], "uid": "crm/1", "metadata": {"team": "sales"}});
    let webhook = acme.register_with(body.clone()).await;
    acme.publish("a").await;
    let delivery = webhook.until_delivery(1, "succeeded").await["id"].clone();

    let path = "/v1/webhooks/crm%2F1";
    assert_eq!(acme.get(path).await.expect(200)["metadata"], body["metadata"]);
    assert_eq!(acme.post(&format!("{path}/pause"), json!({})).await.expect(200)["id"].text(), webhook.id);
    acme.get(&format!("{path}/deliveries/{delivery}")).await.expect(200);
    assert_eq!(acme.list("/v1/webhook-events?webhook_id=crm/1").await.len(), 1);
    acme.post("/v1/recoveries", json!({"webhook_id": "crm/1", "created_since": "2020-01-01"})).await.expect(202);
    acme.post("/v1/console-links", json!({"webhook_id": "crm/1"})).await.expect(201);
    acme.post("/v1/webhooks", body.clone()).await.problem(409, "conflict");
    other.get(path).await.problem(404, "not_found");
    other.register_with(body).await;

    acme.patch(path, json!({"uid": webhook.id})).await.problem(422, "invalid_value");
    acme.patch(path, json!({"uid": null})).await.expect(200);
    acme.get(path).await.problem(404, "not_found");
}

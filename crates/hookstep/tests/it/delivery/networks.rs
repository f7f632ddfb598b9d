//! An organisation's `allowed_networks`. Every refused address here is a loopback listener of the test's own.

use serde_json::{Value, json};

use super::scene::{assert_unanswered, patient};
use crate::harness::{Api, Receiver, Server};

async fn public_only() -> Server {
    patient().without("--allow-network").start().await
}

async fn org_with(server: &Server, slug: &str, ranges: &[&str]) -> Api {
    let org = server.api().post("/v1/orgs", json!({"name": slug, "slug": slug, "allowed_networks": ranges})).await;
    assert_eq!(org.expect(201)["allowed_networks"], json!(ranges));
    server.api().in_org(slug)
}

async fn set_ranges(server: &Server, slug: &str, ranges: Value) {
    server.api().patch(&format!("/v1/orgs/{slug}"), json!({"allowed_networks": ranges})).await.expect(200);
}

#[tokio::test]
async fn a_range_is_open_to_its_organisation_alone() {
    let (server, receiver) = (public_only().await, Receiver::start().await);
    let acme = org_with(&server, "acme", &["127.0.0.0/30"]).await;
    let webhook = acme.register(&receiver.url()).await;
    server.api().patch("/v1/orgs/acme", json!({"name": "Renamed"})).await.expect(200);

    acme.publish("a").await;

    webhook.until_delivery(1, "succeeded").await;
    for other in [server.api().in_org(1), org_with(&server, "beside", &["127.0.0.4/30"]).await] {
        other.post("/v1/webhooks", json!({"url": receiver.url(), "events": ["*"]})).await.problem(422, "url_refused");
    }
}

#[tokio::test]
async fn a_range_that_is_taken_away_closes_although_connections_are_open() {
    let (server, receiver) = (public_only().await, Receiver::start().await);
    let (acme, other) = (org_with(&server, "acme", &["127.0.0.1/32"]).await, org_with(&server, "other", &[]).await);
    set_ranges(&server, "other", json!(["127.0.0.1"])).await;
    let (kept, cut_off) = (acme.register(&receiver.url()).await, other.register(&receiver.url()).await);
    for (api, webhook) in [(&acme, &kept), (&other, &cut_off)] {
        api.publish("a").await;
        webhook.until_delivery(1, "succeeded").await;
    }

    set_ranges(&server, "other", json!([])).await;
    other.publish("a").await;

    assert_unanswered(&cut_off.until_attempts(2, 1).await["attempts"][0], "address_refused");
    assert_unanswered(&cut_off.post("test", json!({})).await.expect(200), "address_refused");
    assert_eq!((receiver.requests().len(), receiver.connections()), (2, 2));
    acme.publish("a").await;
    kept.until_delivery(2, "succeeded").await;

    set_ranges(&server, "other", json!(["127.0.0.0/8"])).await;
    cut_off.resume().await;
    cut_off.until_delivery(2, "succeeded").await;
}

#[tokio::test]
async fn an_organisation_cannot_open_ranges_to_itself_and_a_wrong_one_is_named() {
    let server = public_only().await;
    let admin = org_with(&server, "acme", &[]).await.create_key("admin", &["webhooks:manage", "keys:manage"]).await;

    admin.patch("/v1/orgs/acme", json!({"allowed_networks": ["127.0.0.0/8"]})).await.problem(403, "forbidden");
    for (ranges, words) in [(json!(["127.0.0.0/33"]), "127.0.0.0/33"), (json!(vec!["127.0.0.1"; 101]), "100")] {
        let reply = server.api().patch("/v1/orgs/acme", json!({"allowed_networks": ranges})).await;
        reply.invalid("allowed_networks").naming(words);
    }
}

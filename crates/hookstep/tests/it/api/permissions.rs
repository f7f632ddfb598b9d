//! Which role and scope opens which route. Each key is tried on all of them.

use serde_json::json;

use super::tour::Need::{self, Erasing, Feed, Keys, Nothing, Orgs, Publishing, Webhooks};
use super::tour::Tour;
use crate::harness::{Json, Server};

const EVERY_SCOPE: &[&str] =
    &["webhooks:manage", "events:read", "events:publish", "events:erase", "keys:manage", "orgs:manage"];

#[derive(PartialEq)]
enum Reach {
    OneOrg,
    AllOrgs,
}

async fn assert_opens_only(role: &str, scopes: &[&str], reach: Reach, open: &[Need]) {
    let server = Server::start().await;
    let operator = server.api().in_org(1);
    let tour = Tour::prepare(&operator).await;
    let body = json!({"role": role, "scopes": scopes, "all_orgs": reach == Reach::AllOrgs});
    let holder = operator.with_key(operator.post("/v1/api-keys", body).await.expect(201)["key"].text());

    for call in &tour.calls {
        let reply = call.by(&holder).await;
        if call.need == Nothing || open.contains(&call.need) {
            reply.expect(call.success);
        } else {
            reply.problem(403, "forbidden");
        }
    }
}

#[tokio::test]
async fn the_operator_may_do_everything() {
    let server = Server::start().await;
    let operator = server.api().in_org(1);
    let tour = Tour::prepare(&operator).await;

    for call in &tour.calls {
        call.by(&operator).await.expect(call.success);
    }
}

#[tokio::test]
async fn an_admin_with_webhooks_manage_has_webhooks_deliveries_and_the_feed() {
    assert_opens_only("admin", &["webhooks:manage"], Reach::OneOrg, &[Webhooks, Feed]).await;
}

#[tokio::test]
async fn events_read_opens_the_feed_alone_for_any_role() {
    for role in ["member", "admin"] {
        assert_opens_only(role, &["events:read"], Reach::OneOrg, &[Feed]).await;
    }
}

#[tokio::test]
async fn events_publish_opens_publishing_alone_for_any_role() {
    for role in ["member", "admin"] {
        assert_opens_only(role, &["events:publish"], Reach::OneOrg, &[Publishing]).await;
    }
}

#[tokio::test]
async fn events_erase_opens_erasure_alone() {
    assert_opens_only("member", &["events:erase"], Reach::OneOrg, &[Erasing]).await;
}

#[tokio::test]
async fn an_admin_with_keys_manage_has_the_keys_alone() {
    assert_opens_only("admin", &["keys:manage"], Reach::OneOrg, &[Keys]).await;
}

#[tokio::test]
async fn an_admins_scopes_open_nothing_for_a_member() {
    assert_opens_only("member", &["webhooks:manage", "keys:manage"], Reach::OneOrg, &[]).await;
}

#[tokio::test]
async fn orgs_manage_opens_organisations_for_a_key_of_all_of_them() {
    assert_opens_only("member", &["orgs:manage"], Reach::AllOrgs, &[Orgs]).await;
    assert_opens_only("admin", EVERY_SCOPE, Reach::AllOrgs, &[Webhooks, Feed, Publishing, Erasing, Keys, Orgs]).await;
}

#[tokio::test]
async fn no_scope_opens_organisations_for_a_key_of_one() {
    assert_opens_only("admin", EVERY_SCOPE, Reach::OneOrg, &[Webhooks, Feed, Publishing, Erasing, Keys]).await;
}

#[tokio::test]
async fn a_key_for_all_organisations_is_still_held_to_its_scopes() {
    assert_opens_only("admin", &["events:publish"], Reach::AllOrgs, &[Publishing]).await;
}

#[tokio::test]
async fn a_refusal_names_what_the_key_lacks() {
    let server = Server::start().await;
    let member = server.api().create_key("member", &["webhooks:manage"]).await;

    member.post("/v1/events", json!({"type": "a"})).await.problem(403, "forbidden").naming("events:publish");
    member.post("/v1/events/erase", json!({})).await.problem(403, "forbidden").naming("events:erase");
    member.get("/v1/webhooks").await.problem(403, "forbidden").naming("admin");
}

#[tokio::test]
async fn audit_read_opens_the_audit_log_alone() {
    assert_opens_only("member", &["audit:read"], Reach::OneOrg, &[Need::Audit]).await;
}

#[tokio::test]
async fn webhooks_read_opens_what_reads_webhooks_and_the_feed_for_any_role() {
    let server = Server::start().await;
    let operator = server.api().in_org(1);
    let (tour, reader) = (Tour::prepare(&operator).await, operator.create_key("member", &["webhooks:read"]).await);

    for call in &tour.calls {
        // A source's URL is to be kept private.
        let is_open = call.method == "GET"
            && [Webhooks, Feed, Nothing].contains(&call.need)
            && !call.route.starts_with("/v1/sources");
        assert_eq!(call.by(&reader).await.status, if is_open { 200 } else { 403 }, "{} {}", call.method, call.route);
    }
    assert_eq!(tour.receiver.connections(), 0);
}

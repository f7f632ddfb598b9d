//! The audit log, and keys that expire. `api::openapi` holds every route to leaving an entry.

use jiff::{SignedDuration, Timestamp};
use serde_json::json;

use crate::harness::{Json, Receiver, Server, Setup, each, eventually};

#[tokio::test]
async fn an_edit_names_its_key_and_the_members_that_changed_but_no_value() {
    let (server, receiver) = (Server::start().await, Receiver::start().await);
    let key =
        server.api().post("/v1/api-keys", json!({"role": "admin", "scopes": ["webhooks:manage"]})).await.expect(201);
    let webhook = server.api().with_key(key["key"].text()).register(&receiver.url()).await;
    let edit = json!({"url": receiver.url(), "rate_limit": 5, "headers": {"Authorization": "hunter2"}});

    webhook.patch(edit).await.expect(200);
    webhook.patch(json!({"max_in_flight": 0})).await.expect(422);

    let log = server.api().list("/v1/audit?limit=2").await;
    assert_eq!(each(&log, "action"), ["webhook.updated", "webhook.created", "api_key.created"]);
    assert_eq!((&log[0]["key_id"], &log[0]["org_id"]), (&key["id"], &json!(1)));
    assert_eq!(
        (&log[0]["target"], &log[0]["changed"]),
        (&json!({"type": "webhook", "id": webhook.id}), &json!(["rate_limit", "headers"]))
    );
    assert!(!log[0].to_string().contains("hunter2"));
}

#[tokio::test]
async fn entries_outlive_their_organisation_and_a_newcomer_with_its_id_sees_none() {
    let server = Server::start().await;
    let (operator, org) = (server.api(), json!({"id": 7, "name": "Acme"}));
    operator.post("/v1/orgs", org.clone()).await.expect(201);
    operator.delete("/v1/orgs/7").await.expect(204);
    operator.post("/v1/orgs", org).await.expect(201);

    let all = operator.in_org("*").list("/v1/audit").await;
    assert_eq!(each(&all, "action"), ["org.created", "org.deleted", "org.created"]);
    assert_eq!((each(&all, "org_id"), operator.in_org(7).list("/v1/audit").await.len()), (vec![json!(7); 3], 1));
}

#[tokio::test]
async fn entries_go_after_their_retention_which_a_later_start_remembers() {
    let mut server = Setup::new().flag("--retention", "10s").flag("--audit-retention", "2s").start().await;
    server.restart_with(|setup| setup.without("--audit-retention")).await;
    server.api().create_key("member", &["audit:read"]).await;
    assert_eq!(server.api().list("/v1/audit").await.len(), 1);

    eventually("the entry to go", async || server.api().list("/v1/audit").await.is_empty().then_some(())).await;
}

#[tokio::test]
async fn a_key_ends_at_its_time_and_makes_none_that_outlasts_it() {
    let server = Server::start().await;
    let key = |seconds: Option<i64>| {
        let at = seconds.map(|seconds| (Timestamp::now() + SignedDuration::from_secs(seconds)).to_string());
        json!({"role": "admin", "scopes": ["keys:manage"], "expires_at": at})
    };
    server.api().post("/v1/api-keys", key(Some(-1))).await.invalid("expires_at");
    let lasting = server.api().post("/v1/api-keys", key(Some(3600))).await.expect(201);
    let maker = server.api().with_key(lasting["key"].text());

    maker.post("/v1/api-keys", key(Some(7200))).await.problem(403, "forbidden").naming("expires_at");
    assert_eq!(maker.post("/v1/api-keys", key(None)).await.expect(201)["expires_at"], lasting["expires_at"]);
    let brief = maker.with_key(maker.post("/v1/api-keys", key(Some(2))).await.expect(201)["key"].text());
    eventually("the key to end", async || (brief.get("/v1/api-keys").await.status == 401).then_some(())).await;
}

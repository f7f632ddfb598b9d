//! Making, listing and revoking API keys.

use serde_json::{Value, json};

use crate::harness::{Api, Json, Server, each};

async fn create(api: &Api, name: &str, all_orgs: bool) -> Value {
    let body = json!({"name": name, "role": "member", "scopes": ["events:read"], "all_orgs": all_orgs});
    api.post("/v1/api-keys", body).await.expect(201)
}

fn path(key: &Value) -> String {
    format!("/v1/api-keys/{}", key["id"].to_string().trim_matches('"'))
}

async fn names(api: &Api) -> Vec<Value> {
    let mut names = each(&api.list("/v1/api-keys").await, "name");
    names.sort_by_key(Value::to_string);
    names
}

#[tokio::test]
async fn a_key_is_shown_only_when_it_is_made() {
    let server = Server::start().await;

    let mut created = create(&server.api(), "billing", false).await;

    assert_eq!([&created["name"], &created["role"]], ["billing", "member"]);
    assert_eq!(created["scopes"], json!(["events:read"]));
    assert_eq!(created["created_at"], format!("{:.6}", created["created_at"].time()));
    let key = created.as_object_mut().unwrap().remove("key").unwrap();
    server.api().with_key(key.text()).get("/v1/webhook-events").await.expect(200);
    assert_eq!(server.api().list("/v1/api-keys").await, [created]);
}

#[tokio::test]
async fn a_revoked_key_stops_working_at_once_and_for_good() {
    let mut server = Server::start().await;
    let operator = server.api();
    let (revoked, kept) = (create(&operator, "revoked", false).await, create(&operator, "kept", false).await);
    let holder = operator.with_key(revoked["key"].text());
    holder.get("/v1/webhook-events").await.expect(200);

    operator.delete(&path(&revoked)).await.expect(204);

    holder.get("/v1/webhook-events").await.problem(401, "unauthorized");
    operator.delete(&path(&revoked)).await.problem(404, "not_found");
    assert_eq!(names(&operator).await, ["kept"]);
    server.restart().await;
    holder.get("/v1/webhook-events").await.problem(401, "unauthorized");
    operator.with_key(kept["key"].text()).get("/v1/webhook-events").await.expect(200);
}

#[tokio::test]
async fn a_wrong_role_or_scope_is_refused_by_name() {
    let server = Server::start().await;

    for (field, body) in [
        ("role", json!({"role": "operator", "scopes": ["events:read"]})),
        ("scopes", json!({"role": "admin"})),
        ("scopes", json!({"role": "admin", "scopes": "events:read"})),
        ("events:write", json!({"role": "admin", "scopes": ["events:write"]})),
    ] {
        server.api().post("/v1/api-keys", body).await.invalid(field);
    }
    assert!(names(&server.api()).await.is_empty());
}

#[tokio::test]
async fn no_key_grants_more_than_it_holds() {
    let server = Server::start().await;
    let admin = server.api().create_key("admin", &["keys:manage", "events:publish"]).await;

    let more = json!({"role": "member", "scopes": ["events:publish", "webhooks:manage"]});
    admin.post("/v1/api-keys", more).await.problem(403, "forbidden").naming("webhooks:manage");

    admin.create_key("member", &["events:publish"]).await.publish("card.verified").await;
}

#[tokio::test]
async fn only_the_operator_makes_keys_for_all_organisations() {
    let server = Server::start().await;
    let body = json!({"role": "admin", "scopes": ["keys:manage"], "all_orgs": true});
    let of_all = server.api().post("/v1/api-keys", body.clone()).await.expect(201);
    let of_one = server.api().create_key("admin", &["keys:manage"]).await;

    for admin in [of_one, server.api().with_key(of_all["key"].text())] {
        admin.post("/v1/api-keys", body.clone()).await.problem(403, "forbidden");
    }
}

#[tokio::test]
async fn keys_for_all_organisations_are_the_operators_to_see_and_revoke() {
    let server = Server::start().await;
    let operator = server.api();
    let acme = operator.create_org("acme").await;
    let everywhere = create(&operator, "everywhere", true).await;
    create(&operator.in_org(1), "in 1", false).await;
    create(&acme, "in acme", false).await;
    assert_eq!(names(&operator).await, ["everywhere"]);
    assert_eq!(names(&acme).await, ["everywhere", "in acme"]);

    let admin = acme.create_key("admin", &["keys:manage"]).await;
    assert!(!names(&admin).await.contains(&json!("everywhere")));
    admin.delete(&path(&everywhere)).await.problem(404, "not_found");

    operator.delete(&path(&everywhere)).await.expect(204);
    acme.with_key(everywhere["key"].text()).get("/v1/webhook-events").await.problem(401, "unauthorized");
}

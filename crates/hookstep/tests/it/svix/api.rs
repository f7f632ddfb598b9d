//! What the SDKs do not show: who may call, what an endpoint is in `/v1`, and what is refused.

use futures_util::future::join_all;
use serde_json::{Value, json};

use super::{APP, add_endpoint, send, start, webhooks};
use crate::harness::{Json, Receiver, Server, Setup, each, eventually};

#[tokio::test]
async fn it_is_off_by_default() {
    Server::start().await.api().get("/api/v1/app").await.problem(404, "not_found");
}

#[tokio::test]
async fn an_endpoint_starts_as_in_svix_unless_the_operator_says_otherwise() {
    let server = start(Setup::new().flag("--webhook-defaults", r#"{"ordering":"strict","timeout_seconds":5}"#)).await;
    add_endpoint(&server.api(), json!({"url": "http://127.0.0.1:9/"})).await;

    let webhook = &webhooks(&server.api()).await[0];
    let members = ["payload", "signing", "ordering", "timeout_seconds", "retry_schedule"].map(|name| &webhook[name]);
    let (signing, waits) =
        (json!([{"scheme": "standard", "header": "svix"}]), ["5s", "5m", "30m", "2h", "5h", "10h", "10h"]);
    assert_eq!(json!(members), json!(["data", signing, "strict", 5, waits]));
}

#[tokio::test]
async fn a_secret_is_read_back_only_by_a_key_that_manages_all_organisations_and_is_audited() {
    let server = start(Setup::new()).await;
    let (api, acme) = (server.api(), server.api().in_org("acme"));
    let secret = add_endpoint(&api, json!({"url": "http://127.0.0.1:9/"})).await + "/secret";
    let reader = json!({"role": "admin", "scopes": ["webhooks:read"], "all_orgs": true});
    let reader = api.with_key(api.post("/v1/api-keys", reader).await.expect(201)["key"].text());

    for refused in [reader, acme.create_key("admin", &["webhooks:manage"]).await] {
        assert_eq!(refused.get(&secret).await.expect(403)["code"], "insufficient access");
    }
    assert!(api.get(&secret).await.expect(200)["key"].text().starts_with("whsec_"));

    let actions = each(&acme.list("/v1/audit").await, "action");
    assert_eq!(actions.iter().filter(|&action| action == "webhook.secret_read").count(), 1);
}

#[tokio::test]
async fn nothing_of_one_application_is_found_under_another() {
    let (server, receiver) = (start(Setup::new()).await, Receiver::start().await);
    let api = server.api();
    api.post("/api/v1/app", json!({"name": "Other", "uid": "other"})).await.expect(201);
    let endpoint = add_endpoint(&api, json!({"url": receiver.url()})).await;
    let id = send(&api, "a").await;
    let (message, attempts) = (format!("{APP}/msg/{}", id.text()), format!("{APP}/attempt/msg/{}", id.text()));
    let attempt = eventually("an attempt", async || api.get(&attempts).await.expect(200)["data"].get(0).cloned()).await;
    let attempt = format!("{message}/attempt/{}", attempt["id"].text());

    for path in [&endpoint, &message, &attempts, &attempt] {
        api.get(path).await.expect(200);
        api.get(&path.replace("acme", "other")).await.expect(404);
    }
    for path in [&message, &attempt] {
        api.delete(&format!("{}/content", path.replace("acme", "other"))).await.expect(404);
    }
}

#[tokio::test]
async fn a_login_in_a_url_becomes_a_header_and_stays_with_its_receiver() {
    let (server, first, second) = (start(Setup::new()).await, Receiver::start().await, Receiver::start().await);
    let (api, url) = (server.api(), first.url().replace("//", "//user:p%40ss@"));
    let endpoint = add_endpoint(&api, json!({"url": url, "headers": {"X-Team": "a"}})).await;

    assert_eq!(api.put(&endpoint, json!({"url": first.url()})).await.expect(200)["url"], first.url());
    send(&api, "a").await;
    assert_eq!(first.wait_for(1).await[0].header("authorization"), "Basic dXNlcjpwQHNz");

    api.patch(&endpoint, json!({"url": second.url()})).await.expect(200);
    send(&api, "a").await;
    let moved = &second.wait_for(1).await[0];
    assert_eq!((moved.header("x-team"), moved.headers.get("authorization")), ("a", None));
}

#[tokio::test]
async fn a_disabled_endpoint_misses_nothing_and_can_be_resent_a_message_later() {
    let (server, receiver) = (start(Setup::new()).await, Receiver::start().await);
    let api = server.api();
    let endpoint = add_endpoint(&api, json!({"url": receiver.url(), "uid": "main", "disabled": true})).await;
    let id = send(&api, "a").await;
    let resend = format!("{APP}/msg/{}/endpoint/main/resend", id.text());

    let webhook = &webhooks(&api).await[0];
    assert_eq!(json!([webhook["status"], webhook["pending"], webhook["undelivered"]]), json!(["disabled", 0, 0]));
    api.post(&resend, json!({})).await.expect(409);

    api.patch(&endpoint, json!({"disabled": false})).await.expect(200);
    assert_eq!(api.post(&resend, json!({})).await.expect(202), json!({}));
    assert_eq!(receiver.wait_for(1).await[0].header("svix-id"), id);
}

#[tokio::test]
async fn calls_that_race_make_one_application_and_one_message() {
    let server = start(Setup::new()).await;
    let api = server.api();
    let message =
        json!({"eventType": "a", "payload": {}, "eventId": "1", "application": {"name": "New", "uid": "new"}});

    let replies = join_all((0..8).map(|_| api.post("/api/v1/app/new/msg/", message.clone()))).await;

    let mut statuses = Vec::from_iter(replies.iter().map(|reply| reply.status));
    statuses.sort_unstable();
    assert_eq!(statuses, [202, 409, 409, 409, 409, 409, 409, 409]);
}

#[tokio::test]
async fn what_cannot_be_honoured_gets_422_with_its_place() {
    let server = start(Setup::new()).await;
    let (message, url) = (json!({"eventType": "a", "payload": {}}), json!({"url": "http://127.0.0.1:9/"}));
    let (messages, endpoints) = (&*format!("{APP}/msg"), &*format!("{APP}/endpoint"));
    let portal = "/api/v1/auth/app-portal-access/acme";
    let cases = [
        (messages, &message, "tags", json!(["a"])),
        (messages, &message, "payloadRetentionHours", json!(1)),
        (messages, &message, "payload", json!([])),
        (messages, &message, "eventType", json!("webhook.paused")),
        (messages, &message, "colour", json!("red")),
        (endpoints, &url, "version", json!(2)),
        (endpoints, &url, "channels", json!([])),
        (endpoints, &url, "uid", json!("ep_1")),
        ("/api/v1/app", &json!({"name": "A"}), "throttleRate", json!(5)),
        (portal, &json!({}), "featureFlags", json!(["beta"])),
        (portal, &json!({}), "capabilities", json!(["ManageEndpoint"])),
    ];
    for (path, usual, member, value) in cases {
        let mut body: Value = usual.clone();
        body[member] = value;
        assert_eq!(server.api().post(path, body).await.expect(422)["detail"][0]["loc"], json!(["body", member]));
    }
    for (query, name) in [("tag=a", "tag"), ("limit=251", "limit"), ("iterator=x", "iterator")] {
        let refusal = server.api().get(&format!("{messages}?{query}")).await.expect(422);
        assert_eq!(refusal["detail"][0]["loc"], json!(["query", name]));
    }
}

#[tokio::test]
async fn logging_out_ends_the_sign_in_that_a_portal_link_has_led_to() {
    let server = start(Setup::new()).await;
    let access = server.api().post("/api/v1/auth/app-portal-access/acme", json!({})).await.expect(200);
    let (token, browser) = (access["token"].text(), server.api().without_header("authorization"));
    let opened = browser.get(&format!("/console/link/{token}")).await;
    let cookie = opened.header("set-cookie").unwrap_or_else(|| panic!("{opened}")).split(';').next().unwrap();
    let browser = browser.with_header("cookie", cookie);
    assert_eq!(browser.get("/console/orgs/2/webhooks").await.status, 200);

    server.api().with_key(token).post("/api/v1/auth/logout", json!({})).await.expect(204);

    assert_ne!(browser.get("/console/orgs/2/webhooks").await.status, 200);
}

//! What a link into the console opens. `e2e/console/test_support.py` has the frame and the pages.

use serde_json::{Value, json};

use crate::harness::{Api, Json, Receiver, Server, Setup, each};

/// Follows a new link, and returns the browser and where it is sent.
async fn enter(server: &Server, maker: &Api, asked: Value) -> (Api, String) {
    let link = maker.post("/v1/console-links", asked).await.expect(201);
    let (url, browser) = (link["url"].text(), server.api().without_header("authorization"));
    let reply = browser.get(&url[url.find("/console/").unwrap()..]).await;
    let browser = browser.with_header("cookie", reply.header("set-cookie").unwrap().split(';').next().unwrap());
    (browser.with_header("sec-fetch-site", "same-origin"), reply.header("location").unwrap().into())
}

#[tokio::test]
async fn a_read_only_link_opens_its_page_and_nothing_that_changes_or_sends() {
    let (server, receiver) = (Server::start().await, Receiver::start().await);
    let webhook = server.api().register(&receiver.url()).await;
    let (browser, page) = enter(&server, &server.api(), json!({"read_only": true, "webhook_id": webhook.id})).await;

    let shown = browser.get(&page).await;
    assert!(shown.text().contains(&webhook.id) && !shown.text().contains("nonce"), "{}", shown.text());
    for action in ["pause", "test", "delete", "rotate", "edit", "resume", "replay", "skip", "replay/cancel"] {
        assert_eq!(browser.send("POST", &format!("{page}/{action}"), "nonce=1").await.status, 403, "{action}");
    }
    for action in ["recovery", "recovery/dismiss", "webhooks/new", "link"] {
        assert_eq!(browser.send("POST", &format!("/console/orgs/1/{action}"), "nonce=1").await.status, 403, "{action}");
    }
    assert_eq!(
        each(&server.api().list("/v1/audit").await, "action"),
        ["console.signed_in", "console_link.created", "webhook.created"]
    );
}

#[tokio::test]
async fn a_staff_link_has_its_keys_rights_and_no_more_and_its_actor_is_logged() {
    let (server, receiver) = (Server::start().await, Receiver::start().await);
    let acme = server.api().create_org("acme").await;
    let webhook = acme.register(&receiver.url()).await;
    let key = json!({"role": "admin", "scopes": ["webhooks:manage"], "all_orgs": true});
    let key = server.api().post("/v1/api-keys", key).await.expect(201);
    let asked = json!({"all_orgs": true, "actor": "ada", "webhook_id": webhook.id});
    let (browser, page) = enter(&server, &server.api().with_key(key["key"].text()), asked).await;

    assert_eq!(browser.send("POST", &format!("{page}/pause"), "nonce=1").await.status, 303);
    for (page, status) in
        [("attention", 200), ("orgs/1/webhooks", 200), ("orgs", 403), ("audit", 403), ("orgs/1/keys", 403)]
    {
        assert_eq!(browser.get(&format!("/console/{page}")).await.status, status, "{page}");
    }
    let entry = acme.list("/v1/audit").await.remove(0);
    assert_eq!(
        [&entry["action"], &entry["actor"], &entry["key_id"]],
        [&json!("webhook.paused"), &json!("ada"), &key["id"]]
    );
    let tenant = acme.create_key("admin", &["webhooks:manage"]).await;
    tenant.post("/v1/console-links", json!({"all_orgs": true})).await.problem(403, "forbidden");
    tenant.post("/v1/console-links", json!({"return_url": "javascript:alert(1)"})).await.invalid("return_url");
}

#[tokio::test]
async fn a_customer_sees_neither_a_hidden_type_nor_the_api_reference() {
    let (server, receiver) = (Server::start().await, Receiver::start().await);
    let (operator, tenant) = (server.api(), server.api().create_key("admin", &["webhooks:manage"]).await);
    operator.put("/v1/event-types/plan.secret", json!({"hidden": true, "example": {}})).await.expect(200);
    operator.put("/v1/event-types/plan.open", json!({})).await.expect(200);
    let (browser, _) = enter(&server, &operator, json!({})).await;

    assert_eq!((operator.list("/v1/event-types").await.len(), tenant.list("/v1/event-types").await.len()), (2, 1));
    tenant.get("/v1/event-types/plan.secret").await.problem(404, "not_found");
    tenant.register(&receiver.url()).await.post("test", json!({"type": "plan.secret"})).await.invalid("type");
    let catalog = browser.get("/console/catalog").await;
    assert!(catalog.text().contains("plan.open") && !catalog.text().contains("plan.secret"));
    assert_eq!(browser.get("/console/api").await.header("location"), Some("/console/guide"));
}

#[tokio::test]
async fn a_setting_that_could_break_a_header_or_a_stylesheet_is_refused() {
    for (flag, value) in [
        ("--frame-ancestors", "https://a.example/path"),
        ("--frame-ancestors", "https://a.example;script-src"),
        ("--brand-color", "red; }"),
        ("--brand-logo", "missing.png"),
    ] {
        let (code, stderr) = Setup::on_sqlite().flag(flag, value).fail_to_start().await;
        assert!(code == 2 && stderr.contains(flag), "{stderr}");
    }
}

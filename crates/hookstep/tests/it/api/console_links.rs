//! `POST /v1/console-links`. The tour holds it to the rules of every route: who may call it, and how it is repeated.

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use crate::harness::{Api, Json, Reply, Server, Setup};

async fn create_link(api: &Api) -> Value {
    api.send("POST", "/v1/console-links", "").await.expect(201)
}

/// Opens the link as a browser would, with no key.
async fn follow(server: &Server, link: &Value) -> Reply {
    let url = link["url"].text();
    server.api().without_header("authorization").get(&url[url.find("/console/").expect(url)..]).await
}

#[tokio::test]
async fn a_link_is_under_the_public_url_and_lasts_15_minutes() {
    let server = Setup::new().flag("--public-url", "HTTPS://Hooks.example.com:443/").start().await;

    let before = Timestamp::now();
    let link = create_link(&server.api()).await;

    assert!(link["url"].text().starts_with("https://hooks.example.com/console/link/"), "{link}");
    let made_at = link["expires_at"].time() - SignedDuration::from_mins(15);
    assert!((before.as_second()..=Timestamp::now().as_second()).contains(&made_at.as_second()), "{link}");
}

#[tokio::test]
async fn a_public_url_that_no_path_can_follow_is_refused() {
    let (code, stderr) = Setup::on_sqlite().flag("--public-url", "https://hooks.example.com/?a").fail_to_start().await;

    assert!(code == 2 && stderr.contains("must not have a query"), "{stderr}");
}

#[tokio::test]
async fn a_link_signs_in_to_the_organisation_that_the_operator_named() {
    let server = Server::start().await;
    let acme = server.api().create_org("acme").await;
    server.api().post("/v1/console-links", json!({})).await.invalid("X-Org-Id");

    let signed_in = follow(&server, &create_link(&acme).await).await;

    let cookie = signed_in.header("set-cookie").unwrap().split(';').next().unwrap();
    let browser = server.api().without_header("authorization").with_header("cookie", cookie);
    for (page, status) in [("acme/events", 200), ("1/events", 403), ("acme/keys", 403), ("acme/edit", 403)] {
        assert_eq!(browser.get(&format!("/console/orgs/{page}")).await.status, status, "{page}");
    }
}

#[tokio::test]
async fn a_repeat_gives_the_same_link_which_still_works_only_once() {
    let server = Server::start().await;
    let api = server.api().with_header("idempotency-key", "once");
    let link = create_link(&api).await;
    assert_eq!(follow(&server, &link).await.status, 303);

    assert_eq!(create_link(&api).await, link);

    assert_eq!(follow(&server, &link).await.status, 410);
    assert_eq!(follow(&server, &create_link(&server.api()).await).await.status, 303);
}

#[tokio::test]
async fn one_idempotency_key_gives_each_organisation_a_link_of_its_own() {
    let server = Server::start().await;
    server.api().create_org("acme").await;
    let api = server.api().with_header("idempotency-key", "once");

    assert_ne!(create_link(&api.in_org(1)).await["url"], create_link(&api.in_org("acme")).await["url"]);
}

#[tokio::test]
async fn a_link_ends_with_the_key_that_made_it() {
    let server = Server::start().await;
    let link = create_link(&server.api().create_key("admin", &["webhooks:manage"]).await).await;

    let key = server.api().list("/v1/api-keys").await.remove(0);
    server.api().delete(&format!("/v1/api-keys/{}", key["id"].text())).await.expect(204);

    assert_eq!(follow(&server, &link).await.status, 410);
}

#[tokio::test]
async fn a_link_that_could_be_replayed_is_readable_in_neither_the_store_nor_the_log() {
    let server = Server::start().await;

    let link = create_link(&server.api().with_header("idempotency-key", "once")).await;

    let token = link["url"].text().rsplit('/').next().unwrap();
    assert!(!server.setup().stores(token));
    assert!(!server.stderr().contains(token));
}

//! Where a delivery may go. Every refused address here is a loopback listener of the test's own.

use serde_json::json;

use super::scene::{Scene, assert_has, assert_unanswered, patient};
use crate::harness::{Api, Authority, Receiver, Reply, Setup, unresolvable_url};

async fn try_to_register(api: &Api, url: &str) -> Reply {
    api.post("/v1/webhooks", json!({"url": url, "events": ["*"]})).await
}

fn public_only(setup: Setup) -> Setup {
    setup.without("--allow-network")
}

fn https_only(setup: Setup) -> Setup {
    setup.without("--allow-http")
}

#[tokio::test]
async fn loopback_is_refused_at_registration_however_it_is_spelled() {
    let (server, receiver) = (public_only(Setup::new()).start().await, Receiver::start().await);

    for host in ["127.0.0.1", "localhost", "127.1", "0x7f.0.0.1", "2130706433", "[::ffff:127.0.0.1]"] {
        let url = format!("http://{host}:{}/hook", receiver.address().port());
        try_to_register(&server.api(), &url).await.problem(422, "url_refused").naming("public");
    }

    assert_eq!(server.api().list("/v1/webhooks").await.len(), 0);
    assert_eq!(receiver.connections(), 0);
}

#[tokio::test]
async fn plain_http_is_refused_at_registration_and_on_a_change() {
    let (secure, plain) = (Receiver::start_https(Authority::new().valid()).await, Receiver::start().await);
    let scene = Scene::around(secure, https_only(patient())).await;

    try_to_register(&scene.api, &plain.url()).await.problem(422, "url_refused").naming("https");
    scene.webhook.patch(json!({"url": plain.url()})).await.problem(422, "url_refused").naming("https");

    assert_eq!(scene.webhook.get().await["url"], scene.receiver.url());
}

#[tokio::test]
async fn a_host_that_does_not_resolve_is_refused_with_that_cause() {
    let scene = Scene::start().await;

    try_to_register(&scene.api, &unresolvable_url()).await.problem(422, "url_refused").naming("resolve");
    scene.webhook.patch(json!({"url": unresolvable_url()})).await.problem(422, "url_refused").naming("resolve");
}

#[tokio::test]
async fn a_url_with_a_password_is_refused_and_the_password_is_repeated_nowhere() {
    let mut scene = Scene::start().await;
    let url = format!("http://user:hunter2@{}/hook", scene.receiver.address());

    for reply in [try_to_register(&scene.api, &url).await, scene.webhook.patch(json!({"url": url})).await] {
        reply.naming("password").expect(422);
        assert!(!reply.text().contains("hunter2"), "{reply}");
    }

    scene.server.terminate().await;
    assert!(!scene.server.stderr().contains("hunter2"));
}

#[tokio::test]
async fn a_change_to_a_refused_address_changes_nothing() {
    let (mut scene, other) = (Scene::start().await, Receiver::start().await);
    scene.server.restart_with(public_only).await;

    scene.webhook.patch(json!({"url": other.url(), "description": "moved"})).await.problem(422, "url_refused");

    let webhook = scene.webhook.get().await;
    assert_eq!(webhook["url"], scene.receiver.url());
    assert_ne!(webhook["description"], "moved");
}

/// Registers `host` while that is allowed, and then takes the permission away for a time.
async fn assert_checked_on_every_attempt(host: &str, tighten: fn(Setup) -> Setup) {
    let mut scene = Scene::with(patient().also("--allow-network", "::1/128")).await;
    let url = format!("http://{host}:{}/hook", scene.receiver.address().port());
    scene.webhook.patch(json!({"url": url})).await.expect(200);
    let permissive = scene.server.setup();
    scene.server.restart_with(tighten).await;

    scene.publish(1).await;

    assert_unanswered(&scene.webhook.until_attempts(1, 1).await["attempts"][0], "address_refused");
    scene.redeliver(1).await.expect(202);
    assert_unanswered(&scene.webhook.until_attempts(1, 2).await["attempts"][1], "address_refused");
    assert_has(&scene.send_test().await, json!({"success": false, "status_code": null}));
    assert_eq!(scene.receiver.connections(), 0);

    scene.server.restart_with(|_| permissive).await;
    scene.webhook.resume().await;
    scene.webhook.until_delivery(1, "succeeded").await;
}

#[tokio::test]
async fn an_address_is_checked_on_every_attempt() {
    assert_checked_on_every_attempt("127.0.0.1", public_only).await;
}

#[tokio::test]
async fn what_a_name_resolves_to_is_checked_on_every_attempt() {
    assert_checked_on_every_attempt("localhost", public_only).await;
}

#[tokio::test]
async fn the_scheme_is_checked_on_every_attempt() {
    assert_checked_on_every_attempt("127.0.0.1", https_only).await;
}

#[tokio::test]
async fn proxy_variables_are_ignored() {
    let (proxy, authority) = (Receiver::start().await, Authority::new());
    let mut setup = patient().flag("--ca-file", authority.file()).variable("no_proxy", "").variable("NO_PROXY", "");
    for name in ["http_proxy", "HTTP_PROXY", "https_proxy", "HTTPS_PROXY", "all_proxy", "ALL_PROXY"] {
        setup = setup.variable(name, format!("http://{}", proxy.address()));
    }
    let scene = Scene::around(Receiver::start_https(authority.valid()).await, setup).await;
    let (plain, _) = scene.subscribe(&["*"]).await;

    scene.publish(1).await;

    scene.receiver.wait_for(1).await;
    plain.wait_for(1).await;
    assert_eq!(proxy.connections(), 0);
}

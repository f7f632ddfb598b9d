//! `oauth2` and `tls`. The tests in `e2e/` set them against other people's servers.

use serde_json::{Value, json};

use crate::delivery::scene::Scene;
use crate::harness::{Answer, Authority, Json, Receiver, Setup};

const SECRET: &str = "hush: a+b/ü";

fn oauth2(tokens: &Receiver) -> Value {
    json!({"token_url": tokens.url(), "client_id": "an id", "client_secret": SECRET, "scope": "a b"})
}

fn token(name: &str) -> Answer {
    Answer::status(200).body(json!({"access_token": name, "expires_in": "3600"}).to_string())
}

#[tokio::test]
async fn requests_in_flight_share_a_fetch_and_a_401_gets_one_more_token_as_no_failure() {
    let (scene, tokens) = (Scene::start().await, Receiver::start().await);
    let ((first, gate), long) = (token("hush-1").held(), "hush-2".repeat(3000));
    tokens.script([first, token(&long)]);
    scene.receiver.answer_with(|request| {
        Answer::status(if request.header("authorization") == "Bearer hush-1" { 401 } else { 200 })
    });
    scene
        .set(json!({"oauth2": oauth2(&tokens), "ordering": "none", "max_in_flight": 8, "headers": {"X-Team": "a"}}))
        .await;

    scene.publish(8).await;
    let asked = tokens.request(1).await;
    gate.open();

    scene.webhook.until("pending", 0).await;
    assert_eq!((tokens.count(), asked.text()), (2, "grant_type=client_credentials&scope=a+b"));
    assert!(!asked.headers.contains_key("x-team"));
    assert!(scene.webhook.deliveries().await.iter().all(|delivery| delivery["attempts"].items().len() == 1));
    assert_eq!(scene.receiver.requests().pop().unwrap().header("authorization"), format!("Bearer {long}"));
}

#[tokio::test]
async fn no_credential_is_shown_logged_or_stored_in_the_clear_even_if_a_server_repeats_it() {
    let (mut scene, tokens, authority) = (Scene::start().await, Receiver::start().await, Authority::new());
    let secure = Receiver::start_https(authority.valid()).await;
    let own = rcgen::generate_simple_self_signed(["client".to_owned()]).unwrap();
    let (key, ca) = (own.signing_key.serialize_pem(), std::fs::read_to_string(authority.file()).unwrap());
    let tls = json!({"client_certificate": own.cert.pem(), "client_key": key, "ca": format!("\u{feff}{}", ca.replace('\n', "\r\n  "))});
    let refusal = json!({"error": "invalid_client", "error_description": format!("not {SECRET}")});
    tokens.script([Answer::status(400).body(refusal.to_string()), token("hush-1"), token("hush-2")]);
    secure.answer_with(|request| Answer::status(401).body(format!("not {}", request.header("authorization"))));
    let changed =
        scene.set(json!({"url": secure.url(), "oauth2": oauth2(&tokens), "tls": tls, "retry_schedule": []})).await;
    scene.server.restart().await;

    scene.publish(2).await;

    let attempts = [1, 2].map(|sequence| scene.webhook.until_delivery(sequence, "exhausted"));
    let [refused, unwanted] = <[Value; 2]>::try_from(futures_util::future::join_all(attempts).await)
        .unwrap()
        .map(|mut it| it["attempts"][0].take());
    assert_eq!(refused["error_code"], "auth");
    assert!(refused["error"].text().ends_with("HTTP 400: invalid_client: not …"), "{refused}");
    assert_eq!(
        (&unwanted["status_code"], &unwanted["response_body"], secure.count()),
        (&json!(401), &json!("not Bearer …"), 2)
    );
    assert_eq!(changed["tls"], json!({"has_client_certificate": true, "has_ca": true}));
    let audit = scene.api.get("/v1/audit").await;
    let said = [&changed.to_string(), audit.text(), &scene.server.stderr()].concat();
    assert!(audit.text().contains("oauth2") && audit.text().contains("tls"));
    for secret in ["hush", key.lines().nth(1).unwrap()] {
        assert!(!said.contains(secret) && !scene.server.setup().stores(secret), "{secret}");
    }
}

#[tokio::test]
async fn an_authority_is_trusted_for_its_webhook_alone_and_only_while_it_is_given() {
    let authority = Authority::new();
    let scene =
        Scene::around(Receiver::start_https(authority.valid()).await, Setup::new().flag("--retry-schedule", "1h"))
            .await;
    let other = scene.api.register(&scene.receiver.url()).await;
    scene.set(json!({"tls": {"ca": std::fs::read_to_string(authority.file()).unwrap()}})).await;

    assert_eq!(scene.attempt_answered(200).await["status"], "succeeded");
    assert_eq!(other.until_attempts(1, 1).await["attempts"][0]["error_code"], "tls");
    scene.set(json!({"tls": null})).await;
    assert_eq!(scene.attempt_answered(200).await["attempts"][0]["error_code"], "tls");
}

#[tokio::test]
async fn credentials_are_checked_when_given_and_follow_no_url_to_another_receiver() {
    let (scene, tokens) = (Scene::start().await, Receiver::start().await);
    let [one, another] = [(); 2].map(|()| rcgen::generate_simple_self_signed(["client".to_owned()]).unwrap());
    let (certificate, key) = (one.cert.pem(), one.signing_key.serialize_pem());

    for (field, members) in [
        ("tls.client_key", json!({"tls": {"client_certificate": certificate}})),
        (
            "tls.client_key",
            json!({"tls": {"client_certificate": certificate, "client_key": another.signing_key.serialize_pem()}}),
        ),
        ("tls.client_certificate", json!({"tls": {"client_certificate": key, "client_key": key}})),
        ("tls.ca", json!({"tls": {"ca": &certificate[..100]}})),
        ("tls", json!({"tls": {"ca": certificate}})),
        ("oauth2", json!({"oauth2": {"token_url": tokens.url()}})),
        ("oauth2.token_url", json!({"oauth2": {"token_url": "https://a b/", "client_id": "a", "client_secret": "b"}})),
        ("oauth2", json!({"oauth2": oauth2(&tokens), "headers": {"authorization": "a"}})),
    ] {
        let reply = scene.webhook.patch(members).await;
        assert!(!reply.invalid(field).text().contains(key.lines().nth(1).unwrap()));
    }
    scene.set(json!({"oauth2": oauth2(&tokens)})).await;
    scene.webhook.patch(json!({"url": tokens.url()})).await.invalid("oauth2");
    scene.set(json!({"url": tokens.url(), "oauth2": null})).await;
}

#[tokio::test]
async fn a_token_url_passes_the_address_rules_when_it_is_given_and_when_it_is_used() {
    let (authority, tokens) = (Authority::new(), Receiver::start().await);
    let mut scene =
        Scene::around(Receiver::start_https(authority.valid()).await, Setup::new().flag("--retry-schedule", "1h"))
            .await;
    scene.set(json!({"oauth2": oauth2(&tokens)})).await;

    scene.server.restart_with(|setup| setup.without("--allow-http")).await;

    scene.webhook.patch(json!({"oauth2": oauth2(&tokens)})).await.problem(422, "url_refused").naming("token_url");
    assert_eq!(scene.attempt_answered(200).await["attempts"][0]["error_code"], "address_refused");
    assert_eq!(tokens.connections(), 0);
}

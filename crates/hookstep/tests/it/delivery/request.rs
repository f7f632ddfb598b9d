//! The request line, the headers and the members of the body.

use jiff::Timestamp;
use serde_json::json;

use super::scene::{Scene, assert_has, assert_signed, hasty, patient};
use crate::harness::{Json, Received, Receiver, Server, each};

#[tokio::test]
async fn a_delivery_carries_every_header() {
    let scene = Scene::start().await;
    let before = Timestamp::now().as_second();

    let event = scene.api.publish("card.verified").await;

    let request = scene.receiver.request(1).await;
    assert_eq!((request.method.as_str(), request.target.as_str()), ("POST", "/hook"));
    let delivery_id = scene.delivery(1).await["id"].as_u64().unwrap();
    for (name, value) in [
        ("host", scene.receiver.address().to_string().as_str()),
        ("accept", "*/*"),
        ("content-type", "application/json"),
        ("content-length", &request.body.len().to_string()),
        ("user-agent", concat!("Hookstep/", env!("CARGO_PKG_VERSION"))),
        ("webhook-id", event["id"].text()),
        ("x-kb-event-id", event["id"].text()),
        ("x-kb-event", "card.verified"),
        ("x-kb-delivery", &delivery_id.to_string()),
        ("x-kb-attempt", "1"),
        ("x-kb-sequence", "1"),
    ] {
        assert_eq!(request.headers.get_all(name).iter().collect::<Vec<_>>(), [value], "{name}");
    }
    assert!(!request.headers.contains_key("transfer-encoding"));
    assert!((1..1 << 53).contains(&delivery_id));
    assert!((before..=Timestamp::now().as_second()).contains(&timestamp(&request)));
    assert_signed(&request, &[&scene.webhook.secret]);

    let digits = request.header("webhook-id").strip_prefix("evt_").unwrap();
    assert!(digits.len() == 32 && digits.chars().all(|c| matches!(c, '0'..='9' | 'a'..='f')), "{digits}");
}

#[tokio::test]
async fn the_body_has_its_members_in_order_and_a_thin_one_lacks_only_data() {
    let scene = Scene::start().await;
    let thin = Receiver::start().await;
    scene.api.register_with(json!({"url": thin.url(), "events": ["*"], "payload": "thin"})).await;

    let event = json!({
        "type": "card.verified",
        "api_version": "1.60.0",
        "object": {"type": "card", "id": "c1"},
        "data": {"card": {"id": "c1"}},
    });
    let event = scene.api.publish_with(event).await;

    let start = format!(r#"{{"id":{},"type":"card.verified","created_at":{},"#, event["id"], event["created_at"])
        + r#""org_id":1,"api_version":"1.60.0","sequence":1,"object":{"type":"card","id":"c1"},"#;
    let full_body = start.clone() + r#""payload":"full","data":{"card":{"id":"c1"}},"test":false}"#;
    assert_eq!(scene.receiver.request(1).await.text(), full_body);
    assert_eq!(thin.request(1).await.text(), start + r#""payload":"thin","test":false}"#);
    assert_eq!(event["created_at"], format!("{:.6}", event["created_at"].time()));
}

#[tokio::test]
async fn an_event_with_only_a_type_is_delivered_with_the_defaults() {
    let scene = Scene::with(patient().flag("--api-version", "2026-10")).await;

    scene.api.publish("card.verified").await;

    assert_has(&scene.receiver.request(1).await.json(), json!({"object": null, "data": {}, "api_version": "2026-10"}));
}

#[tokio::test]
async fn the_slug_follows_the_id_of_an_organisation_that_has_one() {
    let (server, receiver) = (Server::start().await, Receiver::start().await);
    let acme = server.api().create_org("acme").await;
    acme.register(&receiver.url()).await;

    let event = acme.publish("card.verified").await;

    let request = receiver.request(1).await;
    let members = format!(r#","org_id":{},"org_slug":"acme","api_version":"#, event["org_id"]);
    assert!(request.text().contains(&members), "{}", request.text());
}

#[tokio::test]
async fn webhooks_share_the_event_id_and_number_their_deliveries_apart() {
    let scene = Scene::start().await;
    scene.publish(2).await;
    let (later, _) = scene.subscribe(&["*"]).await;

    scene.publish(1).await;

    let (third, first) = (scene.receiver.request(3).await, later.request(1).await);
    assert_eq!(third.header("webhook-id"), first.header("webhook-id"));
    assert_ne!(third.header("x-kb-delivery"), first.header("x-kb-delivery"));
    assert_eq!((third.sequence(), first.sequence()), (3, 1));
    assert_eq!(each(&[third.json(), first.json()], "sequence"), [3, 1]);
}

#[tokio::test]
async fn a_retry_is_the_same_delivery_signed_afresh() {
    let scene = Scene::with(patient().flag("--retry-schedule", "1300ms")).await;
    scene.receiver.script([500]);

    scene.publish(1).await;

    let (first, retry) = (scene.receiver.request(1).await, scene.receiver.request(2).await);
    for name in ["webhook-id", "x-kb-event-id", "x-kb-delivery", "x-kb-sequence"] {
        assert_eq!(retry.header(name), first.header(name), "{name}");
    }
    assert_eq!((retry.attempt(), retry.text()), (2, first.text()));
    assert!(timestamp(&retry) > timestamp(&first));
    assert_signed(&retry, &[&scene.webhook.secret]);
}

#[tokio::test]
async fn the_path_and_query_are_sent_as_registered_less_the_spaces_of_pasting() {
    let (server, receiver) = (Server::start().await, Receiver::start().await);
    let targets = ["/hook?k=a%3Ab&k=2&e=", "/a/../b//%7ec/?q='x'"];
    for target in targets {
        server.api().register(&format!(" http://{}{target}\r\n", receiver.address())).await;
    }

    server.api().publish("card.verified").await;

    let requests = receiver.wait_for(2).await;
    for target in targets {
        assert!(requests.iter().any(|request| request.target == target), "{target} is not in {requests:?}");
    }
}

#[tokio::test]
async fn a_change_to_thin_applies_to_deliveries_that_already_wait() {
    let scene = Scene::start().await;
    scene.attempt_answered(500).await;

    scene.webhook.patch(json!({"payload": "thin"})).await.expect(200);
    scene.webhook.resume().await;

    let retry = scene.receiver.request(2).await.json();
    assert_eq!((retry["payload"].text(), retry.get("data")), ("thin", None));
}

#[tokio::test]
async fn no_secret_payload_or_token_in_a_url_reaches_the_servers_log() {
    let mut scene = Scene::with(hasty(2)).await;
    scene.webhook.patch(json!({"url": scene.receiver.url() + "?token=url-token"})).await.expect(200);
    scene.receiver.script([500, 500, 410]);

    for _ in 0..2 {
        scene.api.publish_with(json!({"type": "card.verified", "data": "private-payload"})).await;
    }
    scene.webhook.until("status", "disabled").await;
    scene.server.terminate().await;

    let output = scene.server.stdout() + &scene.server.stderr();
    for private in [&scene.webhook.secret["whsec_".len()..], "private-payload", "url-token"] {
        assert!(!output.contains(private), "{private} is in {output}");
    }
}

fn timestamp(request: &Received) -> i64 {
    request.header("webhook-timestamp").parse().unwrap()
}

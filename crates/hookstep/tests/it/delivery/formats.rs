//! Bodies and signatures in other senders' forms. The end-to-end tests put them to those senders' own libraries.

use hookstep_protocol::{PublicKey, Scheme, Secret, Verifier};
use serde_json::{Value, json};

use super::scene::{Scene, assert_has, assert_signed};
use crate::harness::{Json, Received, Receiver, Setup};

fn names(request: &Received) -> Vec<&str> {
    let usual = ["host", "user-agent", "accept", "content-type", "content-length"];
    let mut names = Vec::from_iter(request.headers.keys().map(|name| name.as_str()).filter(|it| !usual.contains(it)));
    names.sort_unstable();
    names
}

fn accepts(verifier: Verifier, scheme: Scheme, request: &Received) -> bool {
    let now = hookstep_store::now().seconds();
    verifier.verify_in(&[scheme], |name| request.headers.get(name), &request.body, now).is_ok()
}

fn holding(text: &str) -> Verifier {
    Verifier::new([Secret::from_text(text).unwrap()])
}

#[tokio::test]
async fn data_alone_arrives_byte_for_byte_from_memory_and_from_disk() {
    let mut scene = Scene::start().await;
    scene.set(json!({"payload": "data"})).await;
    let large = format!(r#"[ 1.10, "{}" ]"#, "ż".repeat(20_000));
    scene.receiver.script([500]);

    for data in [&large, "null"] {
        scene.api.send("POST", "/v1/events", format!(r#"{{"type":"card.a","data": {data} }}"#)).await.expect(202);
    }
    scene.webhook.until_attempts(1, 1).await;
    scene.server.restart().await;
    scene.webhook.resume().await;

    for (request, data) in scene.receiver.wait_for(3).await.iter().zip([&large, &large, "null"]) {
        assert_eq!((request.text(), request.headers.get("webhook-test")), (data, None));
        assert_signed(request, &[&scene.webhook.secret]);
    }
}

#[tokio::test]
async fn a_cloud_event_has_a_subject_only_if_it_has_an_object() {
    let scene = Scene::start().await;
    scene.set(json!({"payload": "cloudevents"})).await;
    let data = json!({"text": "x".repeat(20_000)});

    let event =
        scene.api.publish_with(json!({"type": "card.b", "object": {"type": "card", "id": 7}, "data": data})).await;
    scene.api.publish("card.c").await;

    let requests = scene.receiver.wait_for(2).await;
    let expected = json!({"specversion": "1.0", "id": event["id"], "type": "card.b", "time": event["created_at"], "source": "/orgs/1", "subject": "card/7", "data": data});
    assert_eq!((requests[0].json(), requests[0].header("content-type")), (expected, "application/cloudevents+json"));
    assert_eq!(requests[1].json().get("subject"), None);
}

#[tokio::test]
async fn a_test_says_so_in_a_header_only_where_its_body_cannot() {
    let scene = Scene::start().await;
    for (number, (payload, is_marked)) in (1..).zip([("data", true), ("cloudevents", true), ("full", false)]) {
        scene.set(json!({"payload": payload})).await;
        scene.send_test().await;

        let request = scene.receiver.request(number).await;
        assert_eq!(request.headers.get("webhook-test").is_some_and(|value| value == "true"), is_marked, "{payload}");
    }
}

#[tokio::test]
async fn a_list_of_schemes_sends_its_own_headers_and_the_id_and_null_brings_the_usual_ones_back() {
    let scene = Scene::start().await;
    let signing = json!([{"scheme": "standard", "header": "svix"}, {"scheme": "timestamped", "header": "X-KB-Signature"}, {"scheme": "slack", "header": null}]);

    assert_eq!(scene.set(json!({"signing": signing})).await["signing"], signing);
    let event = scene.api.publish("card.a").await;
    let listed = scene.receiver.request(1).await;
    scene.set(json!({"signing": null})).await;
    scene.publish(1).await;

    let expected = [
        "svix-id",
        "svix-signature",
        "svix-timestamp",
        "webhook-id",
        "x-kb-signature",
        "x-slack-request-timestamp",
        "x-slack-signature",
    ];
    assert_eq!(names(&listed), expected);
    assert_eq!([listed.header("svix-id"), listed.header("webhook-id")], [event["id"].text(); 2]);
    assert_signed(&scene.receiver.request(2).await, &[&scene.webhook.secret]);
}

#[tokio::test]
async fn a_scheme_with_room_for_one_signature_keeps_to_the_oldest_secret_through_a_restart() {
    let mut scene = Scene::start().await;
    let [old, new] = ["whsec_ but only text", "the second secret"];
    let rotate = async |scene: &Scene, body| scene.webhook.post("rotate-secret", body).await.expect(200);
    assert_eq!(rotate(&scene, json!({"secret_text": old, "overlap_hours": 0})).await["secret"], old);
    scene.set(json!({"signing": [{"scheme": "hex", "header": "X-Sig"}, {"scheme": "standard"}]})).await;
    rotate(&scene, json!({"secret_text": new})).await;
    scene.server.restart().await;

    scene.publish(1).await;
    let during = scene.receiver.request(1).await;
    scene.webhook.post("revoke-previous-secret", json!({})).await.expect(200);
    scene.publish(1).await;
    let after = scene.receiver.request(2).await;

    let verdicts = |scheme: Scheme, request| [old, new].map(|text| accepts(holding(text), scheme.clone(), request));
    assert_eq!(verdicts(Scheme::hex("X-Sig"), &during), [true, false]);
    assert_eq!(verdicts(Scheme::STANDARD, &during), [true, true]);
    assert_eq!(verdicts(Scheme::hex("X-Sig"), &after), [false, true]);
    assert!(!scene.server.setup().stores(new));
}

#[tokio::test]
async fn an_ed25519_key_is_shown_only_by_its_public_half_and_a_rotation_keeps_its_type() {
    let (scene, receiver) = (Scene::start().await, Receiver::start().await);
    let key = Secret::generate_ed25519().unwrap();
    let made =
        scene.api.post("/v1/webhooks", json!({"url": receiver.url(), "events": ["*"], "secret": key.expose()})).await;
    let path = format!("/v1/webhooks/{}", made.expect(201)["id"].text());
    let rotated = scene.api.post(&format!("{path}/rotate-secret"), json!({})).await;
    scene.publish(1).await;

    let request = receiver.request(1).await;
    assert_eq!(made.expect(201)["public_key"], key.public_key().unwrap().to_string());
    assert_eq!(scene.api.get(&path).await.expect(200)["public_key"], rotated.expect(200)["public_key"]);
    for reply in [made, rotated] {
        let shown: Value = serde_json::from_str(reply.text()).unwrap();
        assert!(
            !reply.text().contains("whsk_") && shown.get("secret").is_none() && shown["endpoint_id"] == shown["id"]
        );
        let verifier = Verifier::new([]).with_public_keys([shown["public_key"].text().parse::<PublicKey>().unwrap()]);
        assert!(accepts(verifier, Scheme::STANDARD, &request));
    }
    let versions = request.header("webhook-signature").split(' ').map(|entry| &entry[..3]);
    assert_eq!(Vec::from_iter(versions), ["v1a", "v2a", "v1a", "v2a"]);
    assert_eq!(request.headers.get("x-kb-signature"), None);
}

#[tokio::test]
async fn what_cannot_work_is_refused_with_its_reason_and_changes_nothing() {
    let scene = Scene::start().await;
    let hex = json!([{"scheme": "hex", "header": "X-Sig"}]);
    for (members, words) in [
        (json!({"signing": []}), "1 to 3"),
        (json!({"signing": [{"scheme": "hex"}]}), "needs a `header`"),
        (json!({"signing": [{"scheme": "slack", "header": "X"}]}), "takes no `header`"),
        (json!({"signing": [{"scheme": "standard", "header": "svix-signature"}]}), "only the prefix"),
        (json!({"signing": [{"scheme": "hex", "header": "Content-Length"}]}), "cannot hold a signature"),
        (json!({"signing": [{"scheme": "hex", "header": "Webhook-Id"}]}), "cannot hold a signature"),
        (json!({"signing": [{"scheme": "hex", "header": "a\r\nb"}]}), "use only letters"),
        (json!({"signing": [hex[0], {"scheme": "base64", "header": "x-sig"}]}), "two schemes"),
        (json!({"signing": hex, "headers": {"x-sig": "fixed"}}), "also one of the fixed"),
        (json!({"signing": hex, "secret_type": "ed25519"}), "only in the scheme `standard`"),
        (json!({"payload": "data", "batch": {"max_events": 2}}), "needs payload `full` or `thin`"),
        (json!({"secret": scene.webhook.secret, "secret_text": "long enough"}), "one of the two"),
        (json!({"secret_text": "long enough", "secret_type": "ed25519"}), "not the type"),
        (json!({"secret_text": "short"}), "8 to 256"),
        (json!({"secret": format!("whsk_{}", "A".repeat(86))}), "its own public key"),
        (json!({"secret": format!("whpk_{}", "A".repeat(43))}), "cannot sign"),
    ] {
        let mut body = json!({"url": scene.receiver.url(), "events": ["*"]});
        body.as_object_mut().unwrap().extend(members.as_object().unwrap().clone());
        let reply = scene.api.post("/v1/webhooks", body).await;
        assert!(reply.status == 422 && reply.text().contains(words), "{members}: {reply}");
    }
    scene.set(json!({"signing": hex})).await;
    scene.webhook.post("rotate-secret", json!({"secret_type": "ed25519"})).await.problem(422, "invalid_value");

    let webhooks = scene.api.list("/v1/webhooks").await;
    assert_eq!((webhooks.len(), webhooks[0].get("public_key")), (1, None));
}

#[tokio::test]
async fn defaults_fill_in_only_what_a_new_webhook_leaves_out() {
    let signing = json!([{"scheme": "standard", "header": "svix"}]);
    let defaults =
        json!({"payload": "data", "signing": signing, "ordering": "object", "max_in_flight": 4, "events": ["a"]});
    let scene = Scene::with(Setup::new().flag("--webhook-defaults", defaults)).await;

    let own = json!({"url": scene.receiver.url(), "payload": "thin", "signing": null, "ordering": "strict"});
    let own = scene.api.post("/v1/webhooks", own).await.expect(201);

    assert_has(
        &scene.webhook.get().await,
        json!({"payload": "data", "signing": signing, "ordering": "object", "max_in_flight": 4, "events": ["card.*"]}),
    );
    assert_has(
        &own,
        json!({"payload": "thin", "signing": null, "ordering": "strict", "max_in_flight": 1, "events": ["a"]}),
    );
}

#[tokio::test]
async fn defaults_that_no_webhook_could_take_stop_the_start() {
    for (defaults, words) in [
        ("{payload: data}", "is not JSON"),
        (r#"{"secret":"whsec_hush"}"#, "unknown field `secret`"),
        (r#"{"payload":"data","batch":{"max_events":2}}"#, "batch: needs payload"),
        (r#"{"secret_type":"ed25519","signing":[{"scheme":"slack"}]}"#, "only in the scheme"),
    ] {
        let (code, said) = Setup::on_sqlite().flag("--webhook-defaults", defaults).fail_to_start().await;
        assert!(code == 2 && said.contains(words) && !said.contains("hush"), "{said}");
    }
}

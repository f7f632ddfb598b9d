//! Registering, reading, changing and deleting webhooks.

use serde_json::{Value, json};

use crate::harness::{Json, Receiver, Server, Setup, each, unresolvable_url};

const OWN_SECRET: &str = "whsec_0123456789abcdefghij-_KLMNOPQRST";

#[tokio::test]
async fn a_new_webhook_is_active_and_shows_its_secret_once() {
    let (server, receiver) = (Server::start().await, Receiver::start().await);
    let api = server.api();

    let mut created = api.post("/v1/webhooks", json!({"url": receiver.url(), "events": ["card.*"]})).await.expect(201);

    let secret = created.as_object_mut().unwrap().remove("secret").unwrap();
    let random = secret.text().strip_prefix("whsec_").unwrap();
    assert!(random.len() == 44 && random.chars().all(|c| c.is_ascii_alphanumeric()), "{secret}");
    assert!(created["id"].text().starts_with("wh_"));
    let now = format!("{:.6}", created["created_at"].time());
    let expected = json!({
        "id": created["id"], "org_id": 1, "url": receiver.url(), "description": null, "events": ["card.*"],
        "payload": "full", "status": "active", "status_reason": null, "consecutive_failures": 0, "pending": 0,
        "oldest_pending_at": null, "previous_secret_expires_at": null, "created_at": now, "updated_at": now,
        "filter": null, "header_names": [], "max_in_flight": 1, "rate_limit": null, "replay": null, "damage": null,
        "ordering": "strict", "batch": null, "retry_schedule": null, "timeout_seconds": null, "auto_resume": false,
        "probing": false, "undelivered": 0, "uid": null, "metadata": {}, "channels": [], "signing": null,
        "oauth2": null, "tls": null, "transformation": null,
    });
    assert_eq!(created, expected);
    assert_eq!(api.get(&format!("/v1/webhooks/{}", created["id"].text())).await.expect(200), expected);
    assert_eq!(api.list("/v1/webhooks").await, [expected]);
}

#[tokio::test]
async fn a_pasted_url_and_secret_are_trimmed_and_otherwise_kept_as_written() {
    let (server, receiver) = (Server::start().await, Receiver::start().await);
    let url = format!("{}?k=a%3Ab&k=2&e=", receiver.url());

    let body = json!({"url": format!(" {url}\r\n"), "events": ["*"], "secret": format!(" {OWN_SECRET}\n")});
    let webhook = server.api().register_with(body).await;

    assert_eq!(webhook.secret, OWN_SECRET);
    assert_eq!(webhook.get().await["url"], url);
}

#[tokio::test]
async fn a_badly_pasted_secret_is_called_malformed() {
    let (server, receiver) = (Server::start().await, Receiver::start().await);
    let (too_short, too_long) = (format!("whsec_{}", "A".repeat(20)), format!("whsec_{}", "A".repeat(102)));

    for secret in ["whsec_", "whsec_ab!", &format!("v1,{OWN_SECRET}"), &OWN_SECRET[6..], &too_short, &too_long] {
        let reply =
            server.api().post("/v1/webhooks", json!({"url": receiver.url(), "events": ["*"], "secret": secret})).await;

        reply.invalid("secret").naming("malformed");
        assert!(!reply.text().contains(&OWN_SECRET[6..]), "{reply}");
    }
    assert!(server.api().list("/v1/webhooks").await.is_empty());
}

#[tokio::test]
async fn a_missing_or_mistyped_member_is_named() {
    let (server, receiver) = (Server::start().await, Receiver::start().await);
    let api = server.api();

    api.post("/v1/webhooks", json!({"events": ["*"]})).await.invalid("url");
    api.post("/v1/webhooks", json!({"url": receiver.url()})).await.invalid("events");
    api.post("/v1/webhooks", json!({"url": receiver.url(), "event": ["*"]})).await.invalid("`event`");
}

#[tokio::test]
async fn a_wrong_value_is_refused_by_name_when_registering_and_when_changing() {
    let (server, receiver) = (Server::start().await, Receiver::start().await);
    let webhook = server.api().register(&receiver.url()).await;
    let before = webhook.get().await;

    for (field, value) in [
        ("url", json!(7)),
        ("events", json!([])),
        ("events", json!("*")),
        ("events", json!([""])),
        ("events", json!(["card*"])),
        ("events", json!(["*.verified"])),
        ("events", json!(["card.*.verified"])),
        ("events", json!(["card.issued, card.lost"])),
        ("payload", json!("fat")),
        ("description", json!(["text"])),
        ("status", json!("gone")),
    ] {
        let mut body = json!({"url": receiver.url(), "events": ["card.*"], "description": "changed"});
        body[field] = value;

        server.api().post("/v1/webhooks", body.clone()).await.invalid(field);
        webhook.patch(body).await.invalid(field);
    }
    assert_eq!(server.api().list("/v1/webhooks").await, [before]);
}

#[tokio::test]
async fn a_url_that_cannot_be_delivered_to_is_refused_when_registering_and_when_changing() {
    let (server, receiver) = (Server::start().await, Receiver::start().await);
    let webhook = server.api().register(&receiver.url()).await;
    let address = receiver.address();

    for url in [
        format!("{address}/hook"),
        format!("ftp://{address}/hook"),
        format!("http://user:hunter2@{address}/hook"),
        unresolvable_url(),
    ] {
        let registering = server.api().post("/v1/webhooks", json!({"url": url, "events": ["*"]})).await;
        for reply in [registering, webhook.patch(json!({"url": url})).await] {
            reply.problem(422, "url_refused");
            assert!(!reply.text().contains("hunter2"), "{reply}");
        }
    }
    assert_eq!(each(&server.api().list("/v1/webhooks").await, "url"), [receiver.url()]);
    assert!(!server.stderr().contains("hunter2"));
    webhook.patch(json!({"url": ""})).await.invalid("url");
}

#[tokio::test]
async fn a_refused_url_names_the_flag_that_would_allow_it() {
    let receiver = Receiver::start().await;
    for flag in ["--allow-http", "--allow-network"] {
        let server = Setup::new().without(flag).start().await;

        let reply = server.api().post("/v1/webhooks", json!({"url": receiver.url(), "events": ["*"]})).await;

        reply.problem(422, "url_refused").naming(flag);
    }
}

#[tokio::test]
async fn a_change_touches_only_what_it_names_and_survives_a_restart() {
    let (mut server, receiver) = (Server::start().await, Receiver::start().await);
    let webhook = server.api().register(&receiver.url()).await;
    let mut expected = webhook.get().await;

    for (field, value) in [
        ("description", json!("Billing")),
        ("url", json!(format!("{}/v2", receiver.url()))),
        ("events", json!(["invoice.paid", "card.*"])),
        ("payload", json!("thin")),
    ] {
        let changed = webhook.patch(json!({field: value})).await.expect(200);

        assert!(changed["updated_at"].time() > expected["updated_at"].time());
        expected[field] = value;
        expected["updated_at"] = changed["updated_at"].clone();
        assert_eq!(changed, expected);
    }
    server.restart().await;
    assert_eq!(webhook.get().await, expected);
}

#[tokio::test]
async fn a_deleted_webhook_is_gone_and_its_events_stay_in_the_feed() {
    let (server, receiver) = (Server::start().await, Receiver::start().await);
    let api = server.api();
    let deleted = api.register(&format!("{}/deleted", receiver.url())).await;
    deleted.pause().await;
    api.publish("before").await;

    api.delete(&deleted.path()).await.expect(204);

    api.get(&deleted.path()).await.problem(404, "not_found");
    api.get(&format!("{}/deliveries", deleted.path())).await.problem(404, "not_found");
    api.delete(&deleted.path()).await.problem(404, "not_found");
    let successor = api.register(&receiver.url()).await;
    api.publish("after").await;
    successor.until_delivery(1, "succeeded").await;
    assert_eq!(each(&successor.deliveries().await, "event_type"), ["after"]);
    assert_eq!(receiver.requests().len(), 1);
    assert_eq!(each(&api.feed().await, "type"), ["before", "after"]);
}

#[tokio::test]
async fn the_list_filters_by_status() {
    let (server, receiver) = (Server::start().await, Receiver::start().await);
    let api = server.api();
    receiver.always(410);
    let disabled = api.register(&receiver.url()).await;
    api.publish("card.verified").await;
    disabled.until("status", "disabled").await;
    let (active, paused) = (api.register(&receiver.url()).await, api.register(&receiver.url()).await);
    paused.pause().await;

    for (status, webhook) in [("active", active), ("paused", paused), ("disabled", disabled)] {
        assert_eq!(each(&api.list(&format!("/v1/webhooks?status={status}")).await, "id"), [webhook.id]);
    }
    api.get("/v1/webhooks?status=broken").await.invalid("status");
}

#[tokio::test]
async fn pending_counts_the_line_from_its_oldest_event() {
    let (server, receiver) = (Server::start().await, Receiver::start().await);
    let webhook = server.api().register(&receiver.url()).await;
    webhook.pause().await;

    let events = server.api().publish_batch(&["a", "b", "c"]).await;

    let waiting = webhook.get().await;
    assert_eq!((&waiting["pending"], &waiting["oldest_pending_at"]), (&json!(3), &events[0]["created_at"]));
    webhook.resume().await;
    assert_eq!(webhook.until("pending", 0).await["oldest_pending_at"], Value::Null);
}

#[tokio::test]
async fn any_other_change_applies_to_deliveries_that_already_wait() {
    let (server, receiver) = (Server::start().await, Receiver::start().await);
    let webhook = server.api().register(&receiver.url()).await;
    webhook.pause().await;
    server.api().publish("card.verified").await;

    webhook.patch(json!({"url": format!("{}/v2", receiver.url()), "payload": "thin"})).await.expect(200);
    webhook.resume().await;

    let request = receiver.request(1).await;
    assert_eq!((request.target.as_str(), request.json()["payload"].text()), ("/hook/v2", "thin"));
}

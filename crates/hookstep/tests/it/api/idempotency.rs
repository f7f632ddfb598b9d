//! The `Idempotency-Key` header: a repeat gets the first reply and does nothing.

use serde_json::json;
use tokio::task::JoinSet;

use super::tour::Tour;
use crate::harness::{Answer, Api, Json, Receiver, Reply, Server, each, eventually};

fn keyed(api: &Api, key: impl ToString) -> Api {
    api.with_header("idempotency-key", key)
}

#[track_caller]
fn assert_replays(repeat: &Reply, first: &Reply) {
    assert_eq!(first.header("idempotent-replayed"), None, "{first}");
    assert_eq!(repeat.header("idempotent-replayed"), Some("true"), "{repeat}");
    assert_eq!((repeat.status, repeat.text()), (first.status, first.text()));
    assert_eq!(repeat.header("content-type"), first.header("content-type"));
}

#[tokio::test]
async fn every_post_is_replayed_also_after_a_crash() {
    let mut server = Server::start().await;
    let tour = Tour::prepare(&server.api().in_org(1)).await;
    // One key for all the calls, since it counts for each path on its own.
    let api = keyed(&server.api().in_org(1), "once");
    let mut made = Vec::new();

    for call in tour.calls.iter().filter(|call| call.method == "POST" && !call.is_a_trial()) {
        let first = call.by(&api).await;
        first.expect(call.success);
        assert_replays(&call.by(&api).await, &first);
        made.push((call, first));
    }
    server.restart().await;

    for (call, first) in made {
        assert_replays(&call.by(&api).await, &first);
    }
    for (list, items) in [("/v1/webhooks", 2), ("/v1/api-keys", 2), ("/v1/orgs", 3), ("/v1/webhook-events", 3)] {
        assert_eq!(api.list(list).await.len(), items, "{list}");
    }
}

#[tokio::test]
async fn the_same_key_with_other_body_bytes_is_a_mismatch_on_every_post() {
    let server = Server::start().await;
    let tour = Tour::prepare(&server.api().in_org(1)).await;
    let api = keyed(&server.api().in_org(1), "once");

    for call in tour.calls.iter().filter(|call| call.method == "POST" && !call.is_a_trial()) {
        call.by(&api).await.expect(call.success);

        api.send("POST", &call.path, format!("{} ", call.body)).await.problem(422, "idempotency_mismatch");
    }
}

#[tokio::test]
async fn a_repeat_does_not_act_on_the_webhook_again() {
    let (server, receiver) = (Server::start().await, Receiver::start().await);
    let webhook = server.api().register(&receiver.url()).await;
    let once = async |action: &str| {
        keyed(&server.api(), "once").send("POST", &format!("{}/{action}", webhook.path()), "").await
    };
    for action in ["pause", "test", "rotate-secret"] {
        once(action).await.expect(200);
    }
    webhook.resume().await;
    server.api().publish("first").await;
    let redeliver = format!("deliveries/{}/redeliver", webhook.until_delivery(1, "succeeded").await["id"]);
    once(&redeliver).await.expect(202);
    webhook.until_attempts(1, 2).await;

    for action in ["pause", "test", "rotate-secret", &redeliver] {
        assert_eq!(once(action).await.header("idempotent-replayed"), Some("true"));
    }

    server.api().publish("second").await;
    let requests = receiver.wait_for(4).await;
    let types: Vec<_> = requests.iter().map(|request| request.header("x-kb-event")).collect();
    assert_eq!(types, ["webhook.test", "first", "first", "second"]);
    assert_eq!(requests[3].header("webhook-signature").split(' ').count(), 2);
}

#[tokio::test]
async fn a_key_is_the_same_bare_or_quoted() {
    let server = Server::start().await;

    for key in ["order-7".to_owned(), "k".repeat(255)] {
        let bare = keyed(&server.api(), &key).post("/v1/events", json!({"type": "a"})).await;
        let quoted = keyed(&server.api(), format!("\"{key}\"")).post("/v1/events", json!({"type": "a"})).await;

        assert_replays(&quoted, &bare);
    }
}

#[tokio::test]
async fn an_empty_or_overlong_key_is_refused() {
    let server = Server::start().await;

    for key in ["", "\"\"", &"k".repeat(257)] {
        keyed(&server.api(), key).post("/v1/events", json!({"type": "a"})).await.invalid("Idempotency-Key");
    }
    assert!(server.api().feed().await.is_empty());
}

#[tokio::test]
async fn a_key_counts_for_its_organisation_however_that_is_named() {
    let server = Server::start().await;
    let (acme, globex) = (server.api().create_org("acme").await, server.api().create_org("globex").await);
    let publish = async |api: &Api| keyed(api, "once").post("/v1/events", json!({"type": "a"})).await;
    let first = publish(&acme).await;

    assert_replays(&publish(&server.api().in_org(2)).await, &first);
    assert_replays(&publish(&acme.create_key("member", &["events:publish"]).await).await, &first);
    assert_eq!(publish(&globex).await.expect(202)["org_id"], 3);
}

#[tokio::test]
async fn a_refused_call_does_not_use_up_its_key() {
    let server = Server::start().await;
    let api = keyed(&server.api(), "once");
    api.post("/v1/orgs", json!({"name": ""})).await.invalid("name");
    api.post("/v1/orgs", json!({"name": "Acme", "id": 1})).await.problem(409, "conflict");

    let reply = api.post("/v1/orgs", json!({"name": "Acme"})).await;

    assert_eq!((reply.status, reply.header("idempotent-replayed")), (201, None));
}

#[tokio::test]
async fn a_repeat_is_replayed_even_if_the_call_would_now_fail() {
    let (mut server, receiver) = (Server::start().await, Receiver::start().await);
    let api = keyed(&server.api(), "once");
    let body = json!({"url": receiver.url(), "events": ["*"]});
    let first = api.post("/v1/webhooks", body.clone()).await;

    server.restart_with(|setup| setup.without("--allow-network")).await;

    assert_replays(&api.post("/v1/webhooks", body).await, &first);
}

#[tokio::test]
async fn a_repeat_needs_the_permissions_of_the_first_call() {
    let server = Server::start().await;
    let operator = keyed(&server.api().in_org(1), "once");
    let tour = Tour::prepare(&server.api().in_org(1)).await;
    let reader = keyed(&server.api().in_org(1).create_key("member", &["events:read"]).await, "once");

    for call in tour.calls.iter().filter(|call| call.method == "POST" && !call.is_a_trial()) {
        call.by(&operator).await.expect(call.success);

        call.by(&reader).await.problem(403, "forbidden");
    }
}

#[tokio::test]
async fn a_repeat_does_not_show_a_key_that_its_caller_could_not_have_made() {
    let server = Server::start().await;
    let admin = server.api().create_key("admin", &["keys:manage"]).await;

    for (key, body) in [
        ("more-scopes", json!({"role": "admin", "scopes": ["webhooks:manage"]})),
        ("more-orgs", json!({"role": "admin", "scopes": ["keys:manage"], "all_orgs": true})),
    ] {
        keyed(&server.api(), key).post("/v1/api-keys", body.clone()).await.expect(201);

        keyed(&admin, key).post("/v1/api-keys", body).await.problem(403, "forbidden");
    }
}

#[tokio::test]
async fn overlapping_repeats_get_the_first_reply_or_a_conflict() {
    let (server, receiver) = (Server::start().await, Receiver::start().await);

    for (path, body, list) in [
        ("/v1/events", json!({"type": "a"}), "/v1/webhook-events"),
        ("/v1/webhooks", json!({"url": receiver.url(), "events": ["*"]}), "/v1/webhooks"),
    ] {
        let mut clients = JoinSet::new();
        for _ in 0..20 {
            let (api, body) = (keyed(&server.api(), "once"), body.clone());
            clients.spawn(async move { api.post(path, body).await });
        }
        let mut replies = clients.join_all().await;

        replies.retain(|reply| reply.status != 409);
        replies.sort_by_key(|reply| reply.header("idempotent-replayed").is_some());
        for repeat in &replies[1..] {
            assert_replays(repeat, &replies[0]);
        }
        assert_eq!(server.api().list(list).await.len(), 1);
    }
}

#[tokio::test]
async fn a_repeat_that_overlaps_a_slow_test_sends_no_second_one() {
    let (server, receiver) = (Server::start().await, Receiver::start().await);
    let (answer, gate) = Answer::status(200).held();
    receiver.script([answer]);
    let path = format!("{}/test", server.api().register(&receiver.url()).await.path());
    let api = keyed(&server.api(), "once");

    let (first, repeat) = tokio::join!(api.send("POST", &path, ""), async {
        receiver.wait_for(1).await;
        let opened_after_a_round_trip = async {
            api.get("/v1/webhooks").await;
            gate.open();
        };
        tokio::join!(api.send("POST", &path, ""), opened_after_a_round_trip).0
    });

    if repeat.status != 409 {
        assert_replays(&repeat, &first);
    }
    assert_eq!(receiver.requests().len(), 1);
}

#[tokio::test]
async fn publishers_that_repeat_through_a_crash_store_each_event_once() {
    let mut server = Server::start().await;
    let api = server.api();
    let mut publishers = JoinSet::new();
    for publisher in 0..8 {
        let api = api.clone();
        // Each publishes until the server dies under it, and returns the call whose fate it does not know.
        publishers.spawn(async move {
            for number in 0..10_000 {
                let name = format!("event.{publisher}.{number}");
                match keyed(&api, &name).try_send("POST", "/v1/events", json!({"type": name}).to_string()).await {
                    Ok(reply) => reply.expect(202),
                    Err(_) => return (name, number + 1),
                };
            }
            panic!("the server was never killed");
        });
    }
    eventually("some events", async || {
        (api.get("/v1/webhook-events").await.expect(200)["has_more"] == true).then_some(())
    })
    .await;

    server.kill().await;
    let in_doubt = publishers.join_all().await;
    server.restart().await;
    for (name, _) in &in_doubt {
        keyed(&api, name).publish(name).await;
    }

    let types = each(&api.feed().await, "type");
    let distinct: std::collections::HashSet<_> = types.iter().map(Json::text).collect();
    let published: usize = in_doubt.iter().map(|(_, count)| count).sum();
    assert_eq!((types.len(), distinct.len()), (published, published));
}

//! What a request to a source becomes.

use futures_util::future::join_all;
use hookstep_protocol::Scheme;
use serde_json::{Value, json};

use super::{SECRET, Sender, add, add_with};
use crate::harness::{Caller, Json, Postgres, Receiver, Server, Setup, each, eventually};

#[tokio::test]
async fn each_provider_gives_its_type_its_object_and_its_id_and_a_repeat_may_differ() {
    let server = Server::start().await;
    let api = server.api();
    let (stripe, _) = add(&api, "stripe", Scheme::STRIPE).await;
    let (shopify, _) = add(&api, "shopify", Scheme::SHOPIFY).await;
    let own = json!({"name": "own", "provider": "hmac", "secret": SECRET, "signing": {"scheme": "hex", "header": "X-Hub-Signature-256"}, "id_from": "/n", "type_from": "X-Kind"});
    let newer = Sender { scheme: Scheme::SHOPIFY_EVENTS, ..shopify.clone() };
    let requests = [
        (
            stripe.clone(),
            json!({"id": "1", "type": "invoice.paid", "data": {"object": {"object": "invoice", "id": "in_1"}}}),
        ),
        (stripe, json!({"id": "2", "type": "v1.meter.error", "related_object": {"type": "meter", "id": "m_1"}})),
        (add(&api, "github", Scheme::GITHUB).await.0.of("issues", 1), json!({"action": "opened"})),
        (shopify.with_header("x-shopify-topic", "orders/paid").with_header("x-shopify-webhook-id", 1), json!({})),
        (newer.with_header("shopify-topic", "Product").with_header("shopify-webhook-id", 2), json!({})),
        (add(&api, "slack", Scheme::SLACK).await.0, json!({"event_id": "1", "event": {"type": "message"}})),
        (add(&api, "standard", Scheme::SVIX).await.0, json!({"type": "not a type"})),
        (
            add(&api, "hookstep", Scheme::STANDARD).await.0,
            json!({"id": "1", "type": "a", "object": {"type": "card", "id": "7"}}),
        ),
        (add_with(&api, own, Scheme::GITHUB).await.0.with_header("x-kind", "made"), json!({"n": 1})),
    ];

    for (sender, body) in &requests {
        sender.send(body).await.expect(204);
        sender.send(format!("{body:#}\n")).await.expect(204);
    }

    let feed = api.feed().await;
    let types = [
        "stripe.invoice.paid",
        "stripe.v1.meter.error",
        "github.issues.opened",
        "shopify.orders/paid",
        "shopify.Product",
        "slack.message",
        "standard.unknown",
        "hookstep.a",
        "own.made",
    ];
    assert_eq!(each(&feed, "type"), types);
    assert_eq!(each(&feed, "data"), requests.map(|(_, body)| body));
    let objects =
        json!([{"type": "invoice", "id": "in_1"}, {"type": "meter", "id": "m_1"}, {"type": "card", "id": "7"}]);
    assert_eq!(Value::from_iter(each(&feed, "object").into_iter().filter(Value::is_object)), objects);
}

#[tokio::test]
async fn the_body_and_only_the_listed_headers_go_on_as_they_came_also_from_disk() {
    let (mut server, receiver) = (Server::start().await, Receiver::start().await);
    let api = server.api();
    let github = add(&api, "github", Scheme::GITHUB).await.0.with_header("cookie", "private");
    let webhook = api.register_with(json!({"url": receiver.url(), "events": ["github.*"], "payload": "data"})).await;
    webhook.pause().await;
    let bodies = ["{ \"n\": 1.10,\r\n\"n\": \"é\" }\n", "\u{feff}[1]", "7", "no JSON", ""];

    for (delivery, body) in bodies.iter().enumerate() {
        github.of("push", delivery).send(body).await.expect(204);
    }
    github.of("push", "form").send("payload=%7B%22action%22%3A+%22a%26b%22%7D").await.expect(204);
    server.restart().await;
    webhook.resume().await;

    let requests = receiver.wait_for(6).await;
    assert_eq!(
        Vec::from_iter(requests.iter().map(|request| request.text())),
        [&bodies[..], &[r#"{"action": "a&b"}"#]].concat()
    );
    assert!(requests[0].header("x-github-event") == "push" && !requests[0].headers.contains_key("cookie"));
    assert_eq!(api.feed().await[0]["source_headers"], json!({"x-github-delivery": "0", "x-github-event": "push"}));
}

#[tokio::test]
async fn a_refusal_stores_nothing_and_its_cause_is_kept_with_the_source() {
    let mut server = Server::start().await;
    let api = server.api();
    let (stripe, path) = add_with(&api, json!({"name": "stripe", "provider": "stripe"}), Scheme::STRIPE).await;

    stripe.send("{}").await.problem(503, "unavailable").naming("no secret");
    api.patch(&path, json!({"secret": format!(" {SECRET}\n")})).await.expect(200);
    stripe.api.send("POST", &stripe.path, "{}").await.problem(401, "unverified").naming("stripe-signature");
    stripe.with_secret("another secret").send("{}").await.problem(401, "unverified");
    let stale = Sender { age_seconds: 600, ..stripe.clone() }.send("{}").await;
    stale.problem(401, "unverified").naming("timestamp");
    server.terminate().await;
    server.start_again().await;

    let source = api.get(&path).await.expect(200);
    assert_eq!((&source["refusals"], &source["last_accepted_at"]), (&json!(4), &Value::Null));
    assert_eq!(source["last_refusal"]["cause"], stale.expect(401)["detail"]);
    assert!(api.feed().await.is_empty());
}

#[tokio::test]
async fn no_limit_or_schema_refuses_what_github_may_send_and_it_is_delivered() {
    let (server, receiver) = (Setup::new().flag("--max-event-bytes", 2000).start().await, Receiver::start().await);
    let api = server.api();
    let (github, path) = add(&api, "github", Scheme::GITHUB).await;
    api.patch("/v1/orgs/1", json!({"publish_rate_limit": 0.1})).await.expect(200);
    api.put("/v1/event-types/github.push", json!({"schema": {"type": "null"}})).await.expect(200);
    api.register_with(json!({"url": receiver.url(), "events": ["*"], "payload": "data"})).await;
    let largest = format!("\"{}\"", "x".repeat((25 << 20) - 2));

    for (delivery, body) in ["1", "2", &largest].into_iter().enumerate() {
        github.of("push", delivery).send(body).await.expect(204);
    }
    let headers = ["X-Hub-Signature-256: sha256=00", &format!("Content-Length: {}", largest.len() + 1)];
    let mut too_large = Caller::asking(server.address(), &format!("POST {}", github.path), &headers).await;

    too_large.reply().await.problem(413, "too_large");
    assert!(receiver.request(3).await.text() == largest);
    assert_eq!(api.get(&path).await.expect(200)["refusals"], 1);
}

#[tokio::test]
async fn unfinished_bodies_at_one_source_leave_room_for_its_organisations_others() {
    let server = Server::start().await;
    let ((besieged, path), (other, _)) =
        (add(&server.api(), "github", Scheme::GITHUB).await, add(&server.api(), "stripe", Scheme::STRIPE).await);
    let (headers, part, mut held) =
        (["X-Hub-Signature-256: x", "Content-Length: 26000000"], vec![b' '; 20 << 20], Vec::new());

    for _ in 0..4 {
        let mut caller = Caller::asking(server.address(), &format!("POST {}", besieged.path), &headers).await;
        caller.send(&part).await;
        held.push(caller);
    }

    eventually("a body to be refused", async || {
        (server.api().get(&path).await.expect(200)["refusals"] != 0).then_some(())
    })
    .await;
    assert!(server.api().get(&path).await.text().contains("too many large requests"));
    other.send(json!({"id": "1", "text": "x".repeat(100_000)})).await.expect(204);
}

#[tokio::test]
async fn slacks_trial_is_answered_only_if_it_verifies_and_is_no_event() {
    let server = Server::start().await;
    let (slack, _) = add(&server.api(), "slack", Scheme::SLACK).await;
    let trial = json!({"type": "url_verification", "challenge": "<b>"});

    assert_eq!(slack.send(&trial).await.expect(200), json!({"challenge": "<b>"}));
    slack.with_secret("another secret").send(&trial).await.problem(401, "unverified");
    assert!(server.api().feed().await.is_empty());
}

#[tokio::test]
async fn a_signature_that_a_gateway_split_at_its_commas_verifies() {
    let server = Server::start().await;
    let (stripe, _) = add(&server.api(), "stripe", Scheme::STRIPE).await;

    assert_eq!(stripe.send_split(server.address(), "{}").await, 204);
}

#[tokio::test]
async fn retries_in_parallel_on_two_servers_and_through_a_kill_make_one_event() {
    let postgres = Postgres::start();
    let setup = Setup::on_postgres(postgres.database());
    let (mut dying, other) = tokio::join!(setup.clone().start(), setup.start());
    let (github, _) = add(&other.api(), "github", Scheme::GITHUB).await;

    retry_through_a_kill(&github, &mut dying, Some(&other)).await;
}

#[tokio::test]
async fn retries_in_parallel_on_one_server_and_through_a_kill_make_one_event() {
    let mut server = Server::start().await;
    let (github, _) = add(&server.api(), "github", Scheme::GITHUB).await;

    retry_through_a_kill(&github, &mut server, None).await;
}

/// Four senders repeat each delivery until it is taken, with a body that differs, while one server dies and comes back.
async fn retry_through_a_kill(github: &Sender, dying: &mut Server, other: Option<&Server>) {
    const DELIVERIES: usize = 60;
    let (apis, (progress, mut sent)) = ([dying.api(), other.unwrap_or(dying).api()], tokio::sync::watch::channel(0));
    let send = async |number: usize| {
        for delivery in 0..DELIVERIES {
            let body = json!({"delivery": delivery, "sender": number}).to_string();
            let api = Sender { api: apis[number % 2].clone(), ..github.clone() }.of("push", delivery).signing(&body);
            let is_taken = async || {
                api.try_send("POST", &github.path, body.clone()).await.ok().filter(|reply| reply.status == 204)
            };
            eventually("a delivery to be taken", is_taken).await;
            progress.send_replace(delivery);
        }
    };
    let kill = async {
        sent.wait_for(|&delivery| delivery >= DELIVERIES / 3).await.unwrap();
        dying.restart().await;
    };

    tokio::join!(join_all((0..4).map(send)), kill);

    let feed = apis[1].feed().await;
    assert_eq!(each(&each(&feed, "data"), "delivery"), Vec::from_iter(0..DELIVERIES));
    assert!(feed.iter().all(|event| event["type"].text() == "github.push"));
}

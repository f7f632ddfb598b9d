//! Every refusal is problem+json that names the field and the cause.

use serde_json::json;

use super::tour::Tour;
use crate::harness::{OPERATOR_KEY, Server};

#[tokio::test]
async fn an_unknown_route_is_a_problem() {
    let server = Server::start().await;

    for path in ["/v1/webhook", "/v1/webhooks/wh_1/nothing", "/v2/events"] {
        server.api().get(path).await.problem(404, "not_found");
    }
}

#[tokio::test]
async fn a_wrong_method_is_a_problem_that_lists_the_right_ones() {
    let server = Server::start().await;

    for (method, path, allowed) in
        [("GET", "/v1/events", "POST"), ("PUT", "/v1/webhooks", "GET"), ("POST", "/readyz", "GET")]
    {
        let reply = server.api().send(method, path, "").await;

        reply.problem(405, "method_not_allowed");
        assert!(reply.header("allow").is_some_and(|allow| allow.contains(allowed)), "{reply}");
    }
}

#[tokio::test]
async fn every_route_needs_a_known_key() {
    let server = Server::start().await;
    let api = server.api().in_org(1);
    let strangers = [
        api.without_header("authorization"),
        api.with_key("hsk_neverIssuedByThisServer0123456789"),
        api.with_key(&OPERATOR_KEY[1..]),
        api.with_header("authorization", "Bearer"),
        api.with_header("authorization", format!("Basic {OPERATOR_KEY}")),
    ];

    for call in Tour::prepare(&api).await.calls {
        for stranger in &strangers {
            call.by(stranger).await.problem(401, "unauthorized");
        }
    }
}

#[tokio::test]
async fn the_word_bearer_may_be_in_any_case() {
    let server = Server::start().await;

    server.api().with_header("authorization", format!("bearer  {OPERATOR_KEY}")).get("/v1/orgs").await.expect(200);
}

#[tokio::test]
async fn every_route_refuses_an_unknown_query_parameter_by_name() {
    let server = Server::start().await;
    let api = server.api().in_org(1);

    for call in Tour::prepare(&api).await.calls {
        api.send(call.method, &format!("{}?limt=5", call.path), call.body).await.invalid("limt");
    }
}

#[tokio::test]
async fn every_route_with_a_body_refuses_an_unknown_member_by_name() {
    let server = Server::start().await;
    let api = server.api().in_org(1);

    for call in Tour::prepare(&api).await.calls.iter().filter(|call| !call.body.is_empty()) {
        let mut body: serde_json::Value = call.body.parse().unwrap();
        body["colour"] = json!("blue");

        api.send(call.method, &call.path, body.to_string()).await.invalid("colour");
    }
}

#[tokio::test]
async fn every_route_with_a_body_refuses_one_that_is_not_json() {
    let server = Server::start().await;
    let api = server.api().in_org(1);

    for call in Tour::prepare(&api).await.calls.iter().filter(|call| !call.body.is_empty()) {
        for broken in ["{", "type=card.verified", "{'a': 1}", &format!("{0}{0}", call.body)] {
            api.send(call.method, &call.path, broken.to_owned()).await.problem(400, "invalid_json");
        }
    }
}

#[tokio::test]
async fn json_that_is_no_object_is_an_invalid_value() {
    let server = Server::start().await;

    for body in [json!(["card.verified"]), json!("card.verified"), json!(7), json!(null)] {
        server.api().post("/v1/events", body).await.problem(422, "invalid_value");
    }
    assert!(server.api().feed().await.is_empty());
}

#[tokio::test]
async fn an_id_of_any_shape_that_names_nothing_is_not_found() {
    let server = Server::start().await;
    let api = server.api().in_org(1);
    let tour = Tour::prepare(&api).await;
    let deliveries = format!("{}/deliveries", tour.webhook.path());

    for id in
        ["nothing", "wh_", "evt_00000000000000000000000000000000", "987654", "99999999999999999999", "-1", "%00", "%FF"]
    {
        for things in ["/v1/webhooks", "/v1/webhook-events", "/v1/orgs", &deliveries] {
            api.get(&format!("{things}/{id}")).await.problem(404, "not_found");
        }
        api.delete(&format!("/v1/api-keys/{id}")).await.problem(404, "not_found");
    }
}

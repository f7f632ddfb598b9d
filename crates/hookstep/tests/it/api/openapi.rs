//! `/openapi.json` describes the routes that the server really has.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::tour::Tour;
use crate::harness::{Api, Json, Receiver, Server};

async fn document(server: &Server) -> Value {
    server.api().without_header("authorization").get("/openapi.json").await.expect(200)
}

/// Each operation under `/v1`, named as in [`name`].
fn operations(document: &Value) -> Vec<(String, &Value)> {
    let paths = document["paths"].as_object().unwrap().iter().filter(|(path, _)| path.starts_with("/v1/"));
    paths
        .flat_map(|(path, item)| {
            item.as_object().unwrap().iter().map(|(method, operation)| (name(method, path), operation))
        })
        .collect()
}

/// `GET /v1/webhooks/{}`: the same whatever a path's parameters are called.
fn name(method: &str, route: &str) -> String {
    let segments: Vec<_> =
        route.split('/').map(|segment| if segment.starts_with('{') { "{}" } else { segment }).collect();
    format!("{} {}", method.to_uppercase(), segments.join("/"))
}

fn references(value: &Value) -> Vec<&str> {
    match value {
        Value::Object(members) => members
            .get("$ref")
            .and_then(Value::as_str)
            .into_iter()
            .chain(members.values().flat_map(references))
            .collect(),
        Value::Array(items) => items.iter().flat_map(references).collect(),
        _ => Vec::new(),
    }
}

fn resolve<'a>(document: &'a Value, value: &'a Value) -> &'a Value {
    value["$ref"].as_str().map_or(value, |reference| document.pointer(&reference[1..]).expect(reference))
}

/// The names of an object's members, gathered through references and `allOf`.
fn members<'a>(document: &'a Value, schema: &'a Value) -> BTreeSet<&'a String> {
    let schema = resolve(document, schema);
    let inherited = schema["allOf"].as_array().into_iter().flatten().flat_map(|part| members(document, part));
    schema["properties"].as_object().into_iter().flat_map(|own| own.keys()).chain(inherited).collect()
}

/// This also keeps the tour complete, and with it every test that says "every route".
#[tokio::test]
async fn the_document_lists_exactly_the_routes_of_the_api() {
    let server = Server::start().await;
    let tour = Tour::prepare(&server.api().in_org(1)).await;

    let document = document(&server).await;

    assert!(document["openapi"].text().starts_with("3."));
    let documented: BTreeSet<_> = operations(&document).into_iter().map(|(name, _)| name).collect();
    assert_eq!(documented, tour.calls.iter().map(|call| name(call.method, call.route)).collect());
}

#[tokio::test]
async fn every_route_that_changes_something_refuses_a_reader_and_leaves_an_entry_with_no_secret() {
    let server = Server::start().await;
    let (api, everywhere) = (server.api().in_org(1), server.api().in_org("*"));
    let (document, tour) = (document(&server).await, Tour::prepare(&api).await);
    let reader = json!({"role": "admin", "scopes": ["webhooks:read", "audit:read"], "all_orgs": true});
    let reader = api.with_key(api.post("/v1/api-keys", reader).await.expect(201)["key"].text());
    let mut changing = BTreeSet::from_iter(operations(&document).into_iter().map(|(name, _)| name));
    changing.retain(|name| !name.starts_with("GET "));
    let mut secrets = Vec::new();

    for call in tour.calls.iter().filter(|call| changing.remove(&name(call.method, call.route))) {
        let entries = everywhere.list("/v1/audit").await.len();
        call.by(&reader).await.problem(403, "forbidden");
        let reply = call.by(&api).await.expect(call.success);
        secrets
            .extend(["secret", "key", "url"].into_iter().filter_map(|member| reply[member].as_str().map(String::from)));

        let log = everywhere.list("/v1/audit").await;
        let is_publishing = call.need == super::tour::Need::Publishing;
        assert_eq!(
            log.len(),
            entries + usize::from(!is_publishing && !call.is_a_trial()),
            "{} {}",
            call.method,
            call.route
        );
        assert_eq!(log[0]["key_id"], "operator");
    }

    assert_eq!(changing, BTreeSet::new());
    let log = Value::from(everywhere.list("/v1/audit").await).to_string();
    assert!(
        secrets.iter().any(|secret| secret.starts_with("whsec_")) && secrets.iter().all(|secret| !log.contains(secret))
    );
}

/// The tour covers what is under `/v1`. This covers the rest, and that the document asks for a key where one is needed.
#[tokio::test]
async fn only_the_health_checks_are_open_and_no_tenant_opens_another_route_outside_v1() {
    let server = Server::start().await;
    let (document, org) = (document(&server).await, server.api().create_org("acme").await);
    let scopes = document["components"]["schemas"]["Scope"]["enum"].items().iter().map(Json::text);
    let tenant = org.create_key("admin", &Vec::from_iter(scopes)).await;
    let weak = json!({"role": "member", "scopes": ["events:read"], "all_orgs": true});
    let weak = server.api().with_key(server.api().post("/v1/api-keys", weak).await.expect(201)["key"].text());

    for (path, item) in document["paths"].as_object().unwrap() {
        for (method, operation) in item.as_object().unwrap() {
            let call = async |api: &Api| api.send(&method.to_uppercase(), &path.replace(['{', '}'], ""), "").await;
            let is_open = ["/healthz", "/readyz"].contains(&path.as_str());
            assert_eq!(operation["security"].is_null(), is_open, "{method} {path}");
            assert_eq!(call(&org.without_header("authorization")).await.status, if is_open { 200 } else { 401 });
            if !is_open && !path.starts_with("/v1/") {
                call(&weak).await.problem(403, "forbidden");
                call(&tenant).await.problem(403, "forbidden");
            }
        }
    }
}

#[tokio::test]
async fn every_real_reply_has_a_documented_status_and_documented_members() {
    let server = Server::start().await;
    let api = server.api().in_org(1);
    let (document, tour) = (document(&server).await, Tour::prepare(&api).await);
    let operations = operations(&document);

    for call in &tour.calls {
        let reply = call.by(&api).await.expect(call.success);

        let name = name(call.method, call.route);
        let (_, operation) = operations.iter().find(|(documented, _)| *documented == name).expect(&name);
        let response = resolve(&document, operation["responses"].get(call.success.to_string()).expect(&name));
        let documented = members(&document, &response["content"]["application/json"]["schema"]);
        for member in reply.as_object().into_iter().flat_map(|reply| reply.keys()) {
            assert!(documented.contains(member), "{name} does not document {member}");
        }
        let example = &response["content"]["application/json"]["example"];
        assert_eq!(example.is_object(), reply.is_object(), "{name}");
        for member in example.as_object().into_iter().flat_map(|example| example.keys()) {
            assert!(reply.get(member).is_some(), "only the example of {name} has {member}");
        }
    }
}

#[tokio::test]
async fn a_client_generator_finds_every_reference_and_distinct_operation_ids() {
    let server = Server::start().await;

    let document = document(&server).await;

    let references = references(&document);
    assert!(!references.is_empty());
    for reference in references {
        assert!(document.pointer(&reference[1..]).is_some(), "{reference} leads nowhere");
    }
    let operations = operations(&document);
    let ids: BTreeSet<_> = operations.iter().map(|(_, operation)| operation["operationId"].text()).collect();
    assert_eq!(ids.len(), operations.len(), "{ids:?}");
}

#[tokio::test]
async fn each_route_is_opened_by_the_scopes_that_it_documents_and_by_no_other() {
    let server = Server::start().await;
    let (document, mut keys) = (document(&server).await, Vec::new());
    for scope in document["components"]["schemas"]["Scope"]["enum"].items() {
        let made =
            server.api().post("/v1/api-keys", json!({"role": "admin", "scopes": [scope], "all_orgs": true})).await;
        keys.push((scope, server.api().with_key(made.expect(201)["key"].text())));
    }

    for (name, operation) in operations(&document) {
        let (method, path) = name.split_once(' ').unwrap();
        for (scope, api) in &keys {
            let opens = |choice: &Value| choice["api_key"].items().iter().all(|needed| needed == *scope);
            let status = api.send(method, &path.replace("{}", "absent"), "").await.status;
            assert_eq!(status != 403, operation["security"].items().iter().any(opens), "{name} with {scope}");
        }
    }
}

#[tokio::test]
async fn every_body_has_an_example_that_the_server_takes() {
    let (server, receiver) = (Server::start().await, Receiver::start().await);
    let (document, api) = (document(&server).await, server.api().in_org(1));
    let webhook = api.register(&receiver.url()).await;
    let source = api.post("/v1/sources", json!({"name": "a", "provider": "github"})).await.expect(201);

    for (name, operation) in operations(&document).into_iter().filter(|(_, it)| it["requestBody"].is_object()) {
        let example = &operation["requestBody"]["content"]["application/json"]["example"];
        assert!(example.is_object(), "{name}");
        let (method, path) = name.split_once(' ').unwrap();
        let path = path.replace("sources/{}", &format!("sources/{}", source["id"].text()));
        let path = path.replace("webhooks/{}", &format!("webhooks/{}", webhook.id)).replace("{}", "1");
        let body = example.to_string().replace("https://example.com/hooks", &receiver.url());

        let reply = api.send(method, &path, body).await;

        assert!(reply.status < 300, "{name}: {reply}");
    }
}

#[tokio::test]
async fn the_error_codes_are_those_of_the_manual() {
    let document = document(&Server::start().await).await;
    let examples = &document["components"]["responses"]["Refusal"]["content"]["application/problem+json"]["examples"];

    let rows = include_str!("../../../../../docs/sending.md").split("\n## ").find(|part| part.starts_with("Errors"));
    let rows = rows.unwrap().lines().filter(|row| row.starts_with("| 4") || row.starts_with("| 5"));

    let as_row = |(code, example): (_, &Value)| format!("| {} | `{code}", example["value"]["status"]);
    let documented = BTreeSet::from_iter(examples.as_object().unwrap().iter().map(as_row));
    assert_eq!(documented, rows.map(|row| row.split_once("` |").unwrap().0.to_owned()).collect());
}

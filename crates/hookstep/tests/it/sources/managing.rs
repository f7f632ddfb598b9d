//! `/v1/sources`.

use hookstep_protocol::Scheme;
use serde_json::json;

use super::{SECRET, add};
use crate::harness::{Server, each};

#[tokio::test]
async fn a_wrong_value_is_refused_by_name() {
    let server = Server::start().await;
    let api = server.api();
    add(&api, "github", Scheme::GITHUB).await;

    for (field, members) in [
        ("name", json!({"name": "a.b", "provider": "github"})),
        ("name", json!({"name": "webhook", "provider": "github"})),
        ("provider", json!({"name": "a", "provider": "gitlab"})),
        ("secret", json!({"name": "a", "provider": "github", "secret": ""})),
        ("signing", json!({"name": "a", "provider": "hmac"})),
        ("id_from", json!({"name": "a", "provider": "github", "id_from": "/id"})),
        (
            "type_from",
            json!({"name": "a", "provider": "hmac", "signing": {"scheme": "slack"}, "type_from": "event.type"}),
        ),
    ] {
        api.post("/v1/sources", members).await.invalid(field);
    }
    api.post("/v1/sources", json!({"name": "github", "provider": "stripe"})).await.problem(409, "conflict");
    assert_eq!(each(&api.list("/v1/sources").await, "name"), ["github"]);
}

#[tokio::test]
async fn a_previous_secret_verifies_until_its_overlap_ends_and_none_is_shown_or_stored_in_the_clear() {
    let server = Server::start().await;
    let api = server.api();
    let (github, path) = add(&api, "github", Scheme::GITHUB).await;

    let changed = api.patch(&path, json!({"secret": "the second secret"})).await;
    github.of("push", 1).send("{}").await.expect(204);
    github.of("push", 2).with_secret("the second secret").send("{}").await.expect(204);
    api.patch(&path, json!({"secret": "the third secret", "overlap_hours": 0})).await.expect(200);
    github.of("push", 3).send("{}").await.problem(401, "unverified");

    assert!(changed.expect(200)["previous_secret_expires_at"].is_string());
    let said = [changed.text(), api.get("/v1/audit").await.text(), &server.stderr()].concat();
    for secret in [SECRET, "the second secret", "the third secret"] {
        assert!(!said.contains(secret) && !server.setup().stores(secret), "{secret}");
    }
    assert!(!server.stderr().contains(&github.path));
}

#[tokio::test]
async fn a_source_belongs_to_its_organisation_and_its_url_ends_with_either() {
    let server = Server::start().await;
    let (acme, other) = (server.api().create_org("acme").await, server.api().create_org("other").await);
    let ((first, path), (second, _)) =
        (add(&acme, "github", Scheme::GITHUB).await, add(&other, "github", Scheme::GITHUB).await);
    for sender in [&first, &second] {
        sender.of("push", 1).send("{}").await.expect(204);
    }

    other.get(&path).await.problem(404, "not_found");
    other.delete(&path).await.problem(404, "not_found");
    assert_eq!((acme.feed().await.len(), other.feed().await.len()), (1, 1));

    acme.delete(&path).await.expect(204);
    server.api().delete("/v1/orgs/other").await.expect(204);
    for sender in [&first, &second] {
        sender.of("push", 2).send("{}").await.problem(404, "not_found");
    }
    assert_eq!(acme.feed().await.len(), 1);
}

//! `/v1/catalog/openapi.json`. `e2e/test_catalog_document.py` gives it to other people's tools.

use serde_json::{Value, json};

use crate::harness::{OPERATOR_KEY, Process, Server, hookstep};

const DOCUMENT: &str = "/v1/catalog/openapi.json";

fn names(members: &Value) -> Vec<&str> {
    members.as_object().unwrap().keys().map(String::as_str).collect()
}

#[tokio::test]
async fn a_key_is_told_of_the_types_that_it_may_see() {
    let server = Server::start().await;
    let api = server.api();
    api.put("/v1/event-types/card.created", json!({"description": "A new card."})).await.expect(200);
    api.put("/v1/event-types/card.secret", json!({"hidden": true, "example": {"hush": 1}})).await.expect(200);
    let member = api.create_org("acme").await.create_key("member", &["events:read"]).await;

    let seen = member.get(DOCUMENT).await;

    assert_eq!(seen.expect(200)["webhooks"]["card.created"]["post"]["description"], "A new card.");
    assert!(!seen.text().to_lowercase().contains("secret") && !seen.text().contains("hush"));
    assert_eq!(names(&api.get(DOCUMENT).await.expect(200)["webhooks"]), ["card.created", "card.secret"]);
}

#[tokio::test]
async fn each_type_has_names_of_its_own_and_an_example_keeps_its_digits() {
    let server = Server::start().await;
    for name in ["card.created", "card_created", "3d/printed"] {
        let entry = r#"{"example": 123456789012345678901234567890}"#;
        server.api().send("PUT", &format!("/v1/event-types/{name}"), entry).await.expect(200);
    }

    let url = format!("http://{}", server.address());
    let ended = Process::run(&mut hookstep(&["catalog", "openapi", "--url", &url, "--key", OPERATOR_KEY])).await;

    let document: Value = serde_json::from_str(ended.ok()).unwrap();
    assert_eq!(
        names(&document["components"]["examples"]),
        ["CardCreatedEvent", "CardCreatedEvent2", "Type3dPrintedEvent"]
    );
    assert_eq!(ended.ok().matches("123456789012345678901234567890").count(), 3);
}

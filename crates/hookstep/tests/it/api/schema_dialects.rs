//! Schemas as OpenAPI, zod and pydantic write them.

use serde_json::{Value, json};

use super::schemas::{publish, put_schema};
use crate::harness::{Api, Server};

async fn assert_tells_apart(api: &Api, schema: Value, good: Value, bad: Value) {
    put_schema(api, schema).await.expect(200);
    publish(api, good).await.expect(202);
    publish(api, bad).await.invalid("data");
}

#[tokio::test]
async fn nullable_lets_a_null_pass_and_nothing_more() {
    let server = Server::start().await;
    let text = json!({"$ref": "#/components/schemas/Text"});

    for draft in ["https://json-schema.org/draft/2020-12/schema", "http://json-schema.org/draft-04/schema#"] {
        for mut member in [
            json!({"type": "string"}),
            json!({"type": ["string", "array"]}),
            json!({"type": "string", "enum": ["a"]}),
            text.clone(),
            json!({"allOf": [text]}),
            json!({"oneOf": [text, {"type": "array"}]}),
        ] {
            member["nullable"] = true.into();
            let schema =
                json!({"$schema": draft, "items": member, "components": {"schemas": {"Text": {"type": "string"}}}});
            assert_tells_apart(&server.api(), schema.clone(), json!([null, "a"]), json!([1])).await;
            assert_eq!(server.api().get("/v1/event-types/checked").await.expect(200)["schema"], schema);
        }
    }
}

#[tokio::test]
async fn nullable_disturbs_nothing_around_it() {
    let server = Server::start().await;
    let (api, lookalike) = (server.api(), json!({"type": "string", "nullable": true}));
    assert_tells_apart(&api, json!({"type": "string", "nullable": false}), json!("a"), Value::Null).await;
    assert_tells_apart(&api, json!({"const": lookalike}), lookalike, Value::Null).await;

    let owner = json!({"nullable": true, "allOf": [{"type": "object", "properties": {"id": {"type": "integer"}}}]});
    let schema = json!({"properties": {"owner": owner, "author": {"$ref": "#/properties/owner/allOf/0"}}});
    assert_tells_apart(&api, schema, json!({"owner": null, "author": {}}), json!({"author": null})).await;
    publish(&api, json!({"owner": {"id": "7"}})).await.invalid("at /owner/id");
}

#[tokio::test]
async fn a_pattern_means_what_it_does_in_javascript() {
    let server = Server::start().await;

    for (pattern, good, bad) in [
        (r"^(?!\.)(?!.*\.\.)[\w'+.-]+@[a-z.]+$", "a.b@example.com", "a..b@example.com"),
        (r"^(?!^[-+.]*$)[+-]?0*\d*\.?\d*$", "-1.50", "-."),
        (r"(?<![a-z])id", "an id", "void"),
        (r#"^(?<quote>['"]).*\k<quote>$"#, "'a'", "'a\""),
        (r"^(?!x)\d+$", "12", "١٢"),
        (r"^\p{L}+\/\u00e9$", "Zoë/é", "1/é"),
        (r"^[\w-.]+$", "a-b.c", "a b"),
        (r"^[^]+$", "a\nb", ""),
        (r"^{[a-z]+}$", "{a}", "a"),
        (r"^\<a\>$", "<a>", "a"),
        (r"^\ud83d\ude00$", "😀", "a"),
    ] {
        assert_tells_apart(&server.api(), json!({"pattern": pattern}), good.into(), bad.into()).await;
    }
}

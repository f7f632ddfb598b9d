//! The examples of the OpenAPI document: a body for each operation, and a value for each kind of reply.

use serde_json::{Value, json};
use std::sync::LazyLock;
use utoipa::openapi::{Content, RefOr, path::Operation};

static EXAMPLES: LazyLock<Value> =
    LazyLock::new(|| serde_json::from_str(include_str!("examples.json")).unwrap_or_default());

pub(super) fn add(operation: &mut Operation) {
    if let Some(RefOr::T(body)) = &mut operation.request_body {
        let example = EXAMPLES["requests"].get(operation.operation_id.as_deref().unwrap_or_default());
        body.content.values_mut().filter_map(inline).for_each(|content| content.example = example.cloned());
    }
    for response in operation.responses.responses.values_mut().filter_map(inline) {
        for content in response.content.values_mut().filter_map(inline) {
            content.example = schema_name(content).and_then(reply);
        }
    }
}

fn inline<T>(item: &mut RefOr<T>) -> Option<&mut T> {
    if let RefOr::T(item) = item { Some(item) } else { None }
}

fn schema_name(content: &Content) -> Option<&str> {
    if let Some(RefOr::Ref(schema)) = &content.schema { schema.ref_location.rsplit('/').next() } else { None }
}

fn reply(schema: &str) -> Option<Value> {
    let listed = |schema| EXAMPLES["replies"].get(schema)?.as_object().cloned();
    let extending = |base| Some(listed(base)?.into_iter().chain(listed(schema)?).collect());
    match (schema, schema.strip_prefix("Page_").or((schema == "FeedPage").then_some("Event"))) {
        (_, Some(item)) => Some(json!({"data": [listed(item)?], "has_more": false, "next_cursor": null})),
        ("Receipts" | "BulkResults", _) => Some(json!({"data": [listed("Receipt")?]})),
        ("NewApiKey", _) => extending("ApiKey"),
        ("WebhookWithSecret", _) => extending("Webhook"),
        _ => listed(schema).map(Value::Object),
    }
}

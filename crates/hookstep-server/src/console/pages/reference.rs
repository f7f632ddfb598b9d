//! The API reference, read off the OpenAPI document.

use crate::console::frame::{Frame, Section};
use crate::console::{Result, Routes, show, visitor::Visitor};
use askama::Template;
use axum::routing::get;
use serde_json::Value;
use std::{collections::BTreeMap, sync::LazyLock};

static DOCUMENT: LazyLock<Value> = LazyLock::new(|| serde_json::to_value(crate::api::document()).unwrap_or_default());

pub(super) fn routes() -> Routes {
    Routes::new().route("/console/api", get(reference))
}

#[derive(Template)]
#[template(path = "reference.html")]
struct Reference {
    frame: Frame,
    by_tag: BTreeMap<&'static str, Vec<Operation>>,
}

struct Operation {
    method: String,
    path: &'static str,
    summary: &'static str,
    description: &'static str,
    tables: Vec<Table>,
}

/// An operation's parameters, or the members of one of its bodies.
struct Table {
    title: String,
    members: Vec<Member>,
}

struct Member {
    name: &'static str,
    kind: String,
    is_required: bool,
    description: &'static str,
}

async fn reference(visitor: Visitor) -> Result {
    let mut by_tag: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for (path, item) in entries(&DOCUMENT["paths"]) {
        for (method, operation) in entries(item) {
            by_tag.entry(text(&operation["tags"][0])).or_default().push(Operation::read(method, path, operation));
        }
    }
    show(Reference { frame: visitor.frame(Section::Reference).await?, by_tag })
}

impl Operation {
    fn read(method: &str, path: &'static str, operation: &'static Value) -> Self {
        let parameter = |it: &'static Value| Member {
            name: text(&it["name"]),
            kind: format!("{}, in the {}", kind(&it["schema"]), text(&it["in"])),
            is_required: it["required"] == true,
            description: text(&it["description"]),
        };
        let body =
            |title, it: &'static Value| Table { title, members: members(&it["content"]["application/json"]["schema"]) };
        let parameters =
            Table { title: "Parameters".into(), members: items(&operation["parameters"]).map(parameter).collect() };
        let mut tables = vec![parameters, body("Body".into(), &operation["requestBody"])];
        tables.retain(|table| !table.members.is_empty());
        let replies = entries(&operation["responses"]).filter(|(status, _)| *status != "default");
        tables.extend(replies.map(|(status, reply)| body(format!("{status}: {}", text(&reply["description"])), reply)));
        let (summary, description) = (text(&operation["summary"]), text(&operation["description"]));
        Self { method: method.to_uppercase(), path, summary, description, tables }
    }
}

fn members(schema: &'static Value) -> Vec<Member> {
    let schema = resolve(schema);
    let own = entries(&schema["properties"]).map(|(name, member)| Member {
        name,
        kind: kind(member),
        is_required: items(&schema["required"]).any(|required| required == name),
        description: member["description"].as_str().unwrap_or(text(&resolve(member)["description"])),
    });
    items(&schema["allOf"]).flat_map(members).chain(own).collect()
}

/// Follows a reference, and looks past an alternative that is only `null`.
fn resolve(schema: &'static Value) -> &'static Value {
    match (text(&schema["$ref"]).strip_prefix('#'), items(&schema["oneOf"]).find(|it| it["type"] != "null")) {
        (Some(pointer), _) => DOCUMENT.pointer(pointer).unwrap_or(schema),
        (None, Some(alternative)) => resolve(alternative),
        (None, None) => schema,
    }
}

fn kind(schema: &'static Value) -> String {
    let schema = resolve(schema);
    let values = Vec::from_iter(items(&schema["enum"]).map(text));
    match schema["type"].as_str().unwrap_or(text(&schema["type"][0])) {
        _ if !values.is_empty() => values.join(" | "),
        "array" => format!("list of {}", kind(&schema["items"])),
        "object" if schema["properties"].is_object() => {
            format!("{{{}}}", Vec::from_iter(entries(&schema["properties"]).map(|(name, _)| name)).join(", "))
        }
        "" => "any JSON".into(),
        other => other.into(),
    }
}

fn text(value: &'static Value) -> &'static str {
    value.as_str().unwrap_or_default()
}

fn items(value: &'static Value) -> impl Iterator<Item = &'static Value> {
    value.as_array().into_iter().flatten()
}

fn entries(value: &'static Value) -> impl Iterator<Item = (&'static str, &'static Value)> {
    value.as_object().into_iter().flatten().map(|(name, value)| (name.as_str(), value))
}

//! The API reference, read off the OpenAPI document.

use crate::console::failure::Failure;
use crate::console::frame::{Frame, Section};
use crate::console::public;
use crate::console::{Result, Routes, indent::indented, show, visitor::Visitor};
use crate::ops::App;
use askama::Template;
use axum::{extract::State, routing::get};
use serde_json::Value;
use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

static DOCUMENT: OnceLock<Value> = OnceLock::new();

pub(super) fn routes() -> Routes {
    super::with_or_without_org([("api", get(reference))])
}

#[derive(Template)]
#[template(path = "reference.html")]
struct Reference {
    frame: Frame,
    base_url: &'static str,
    by_tag: BTreeMap<&'static str, Vec<Operation>>,
    /// Each with its status and its cause.
    codes: Vec<(u64, &'static str, &'static str)>,
}

struct Operation {
    method: String,
    path: &'static str,
    summary: &'static str,
    description: &'static str,
    /// A command for a shell.
    call: String,
    tables: Vec<Table>,
}

/// An operation's parameters, or the members of one of its bodies.
struct Table {
    title: String,
    members: Vec<Member>,
    example: Option<String>,
}

struct Member {
    name: &'static str,
    kind: String,
    is_required: bool,
    description: &'static str,
}

async fn reference(visitor: Visitor, State(app): State<Arc<App>>) -> Result {
    if visitor.caller.is_customer() {
        return Err(Failure::Moved(public("/console/guide")));
    }
    let document =
        DOCUMENT.get_or_init(|| serde_json::to_value(crate::api::document(&app.rules.public_url)).unwrap_or_default());
    let base_url = text(&document["servers"][0]["url"]);
    let org = visitor.org.as_ref().filter(|_| visitor.caller.serves_all_orgs()).map(|org| org.id.0.to_string());
    let org = org.or(visitor.caller.serves_all_orgs().then(|| "$ORG".into()));
    let mut by_tag: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for (path, item) in entries(&document["paths"]) {
        for (method, operation) in entries(item) {
            let call = call(method, &format!("{base_url}{path}"), operation, org.as_deref());
            by_tag.entry(text(&operation["tags"][0])).or_default().push(Operation::read(method, path, operation, call));
        }
    }
    let refusals =
        entries(&document["components"]["responses"]["Refusal"]["content"]["application/problem+json"]["examples"]);
    let mut codes = Vec::from_iter(
        refusals.map(|(code, it)| (it["value"]["status"].as_u64().unwrap_or_default(), code, text(&it["summary"]))),
    );
    codes.sort_unstable();
    show(Reference { frame: visitor.frame(Section::Reference).await?, base_url, by_tag, codes })
}

/// With a variable for the key, and for each parameter of the path.
fn call(method: &str, url: &str, operation: &'static Value, org: Option<&str>) -> String {
    let part = |part: &str| {
        part.strip_prefix('{').map_or(part.into(), |name| format!("${}", name.replace('}', "").to_uppercase()))
    };
    let url = Vec::from_iter(url.split('/').map(part)).join("/");
    let mut lines = vec![format!("curl -X {} \"{url}\"", method.to_uppercase())];
    if operation["security"].is_array() {
        lines.push(r#"-H "Authorization: Bearer $KEY""#.into());
    }
    let takes_an_org = items(&operation["parameters"]).any(|parameter| parameter["name"] == "X-Org-Id");
    lines.extend(org.filter(|_| takes_an_org).map(|org| format!("-H \"X-Org-Id: {org}\"")));
    let body = operation["requestBody"]["content"]["application/json"].get("example");
    lines.extend(body.map(|body| format!("-H 'Content-Type: application/json' -d '{body}'")));
    lines.join(" \\\n  ")
}

impl Operation {
    fn read(method: &str, path: &'static str, operation: &'static Value, call: String) -> Self {
        let parameter = |it: &'static Value| Member {
            name: text(&it["name"]),
            kind: format!("{}, in the {}", kind(&it["schema"]), text(&it["in"])),
            is_required: it["required"] == true,
            description: text(&it["description"]),
        };
        let body = |title, it: &'static Value| {
            let content = &it["content"]["application/json"];
            let example = content.get("example").map(|example| indented(&example.to_string()));
            Table { title, members: members(&content["schema"]), example }
        };
        let members = items(&operation["parameters"]).map(parameter).collect();
        let mut tables = vec![
            Table { title: "Parameters".into(), members, example: None },
            Table { example: None, ..body("Body".into(), &operation["requestBody"]) },
        ];
        tables.retain(|table| !table.members.is_empty());
        let replies = entries(&operation["responses"]).filter(|(status, _)| *status != "default");
        tables.extend(replies.map(|(status, reply)| body(format!("{status}: {}", text(&reply["description"])), reply)));
        let (summary, description) = (text(&operation["summary"]), text(&operation["description"]));
        Self { method: method.to_uppercase(), path, summary, description, call, tables }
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
        (Some(pointer), _) => DOCUMENT.get().and_then(|document| document.pointer(pointer)).unwrap_or(schema),
        (None, Some(alternative)) => resolve(alternative),
        (None, None) => schema,
    }
}

fn kind(schema: &'static Value) -> String {
    let schema = resolve(schema);
    let values = Vec::from_iter(items(&schema["enum"]).map(text));
    let names = Vec::from_iter(members(schema).iter().map(|member| member.name));
    match schema["type"].as_str().unwrap_or(text(&schema["type"][0])) {
        _ if !values.is_empty() => values.join(" | "),
        "array" => format!("list of {}", kind(&schema["items"])),
        _ if !names.is_empty() => format!("{{{}}}", names.join(", ")),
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

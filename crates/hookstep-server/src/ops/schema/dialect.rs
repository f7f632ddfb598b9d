//! What schemas in the wild say, put in the validator's own terms: JavaScript's looser patterns, and OpenAPI 3.0's
//! `"nullable": true`, by which a null passes whatever stands beside it.

use super::{cost::with_graph, pattern::strict};
use jsonschema::Draft;
use percent_encoding::percent_decode_str;
use serde_json::{Map, Value, json};
use std::{collections::HashMap, mem::take, ptr};

/// The keywords besides `type` that can refuse a null. They move into a branch that a null does not take.
const MOVED: [&str; 10] = ["$ref", "allOf", "anyOf", "oneOf", "not", "if", "then", "else", "enum", "const"];

/// A schema whose references are broken stays as it is, for the compiler to say so.
pub(super) fn translate(schema: Value) -> Value {
    let subschemas = with_graph(&schema, |graph| {
        graph.nodes().map(|id| graph.node(id)).map(|node| (ptr::from_ref(node.contents()), node.draft())).collect()
    });
    subschemas.map(|subschemas| Rewriter { root: &schema, subschemas }.rewrite(&schema)).unwrap_or(schema)
}

struct Rewriter<'a> {
    root: &'a Value,
    /// By address, which tells them from what only looks like one, such as the value of a `const`.
    subschemas: HashMap<*const Value, Draft>,
}

#[derive(Clone, Copy)]
pub(super) enum Branch {
    /// Keeps the place of a fault in the data.
    Else,
    /// For drafts that have no `if`.
    AnyOf,
}

impl Rewriter<'_> {
    /// `None` unless this is a nullable subschema.
    fn branch(&self, value: &Value) -> Option<Branch> {
        let draft = self.subschemas.get(&ptr::from_ref(value)).filter(|_| value["nullable"] == true)?;
        Some(if matches!(draft, Draft::Draft4 | Draft::Draft6) { Branch::AnyOf } else { Branch::Else })
    }

    fn rewrite(&self, value: &Value) -> Value {
        let mut members: Map<_, _> = match value {
            Value::Object(members) => members.iter().map(|(name, value)| (name.clone(), self.rewrite(value))).collect(),
            Value::Array(items) => return items.iter().map(|item| self.rewrite(item)).collect(),
            scalar => return scalar.clone(),
        };
        if !self.subschemas.contains_key(&ptr::from_ref(value)) {
            return members.into();
        }
        if let Some(Value::String(pattern)) = members.get_mut("pattern") {
            *pattern = strict(pattern);
        }
        if let Some(Value::Object(by_pattern)) = members.get_mut("patternProperties") {
            *by_pattern = take(by_pattern).into_iter().map(|(pattern, schema)| (strict(&pattern), schema)).collect();
        }
        if let Some(Value::String(reference)) = members.get_mut("$ref")
            && let Some(redirected) = self.redirect(reference)
        {
            *reference = redirected;
        }
        if let Some(branch) = self.branch(value) {
            admit_null(&mut members, branch);
        }
        members.into()
    }

    /// Where a pointer into the schema leads once keywords have moved.
    fn redirect(&self, reference: &str) -> Option<String> {
        let (mut value, mut redirected) = (self.root, String::from("#"));
        for token in reference.strip_prefix("#/")?.split('/') {
            redirected += match self.branch(value).filter(|_| MOVED.contains(&token)) {
                Some(Branch::Else) => "/else/",
                Some(Branch::AnyOf) => "/anyOf/1/",
                None => "/",
            };
            redirected += token;
            value = value.pointer(&format!("/{}", percent_decode_str(token).decode_utf8().ok()?))?;
        }
        Some(redirected)
    }
}

pub(super) fn admit_null(schema: &mut Map<String, Value>, branch: Branch) {
    match schema.get_mut("type") {
        Some(Value::Array(types)) if !types.contains(&"null".into()) => types.push("null".into()),
        Some(only) if only.is_string() && *only != "null" => *only = json!([only.take(), "null"]),
        _ => {}
    }
    let moved = Map::from_iter(MOVED.into_iter().filter_map(|keyword| schema.remove_entry(keyword)));
    let only_null = json!({"type": "null"});
    match branch {
        _ if moved.is_empty() => {}
        Branch::Else => schema.extend([("if".into(), only_null), ("else".into(), moved.into())]),
        Branch::AnyOf => _ = schema.insert("anyOf".into(), json!([only_null, moved])),
    }
}

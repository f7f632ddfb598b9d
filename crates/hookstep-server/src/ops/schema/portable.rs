//! A schema of the catalog as components of an OpenAPI 3.1 document.
//!
//! Whatever it refers to becomes a component of its own, which is the one kind of reference that all generators follow.
//! Keywords of older drafts are put in the terms of 2020-12.

use super::cost::with_graph;
use super::dialect::{Branch, admit_null};
use hookstep_core::event::Data;
use jsonschema::Draft;
use jsonschema_graph::{Keyword, NodeId, SchemaGraph};
use serde_json::{Map, Value, json};
use std::collections::{BTreeMap, HashMap};
use std::ptr;

/// These name or hold what is referred to, which has moved. No event is checked against a `discriminator`.
const DROPPED: [&str; 8] =
    ["$schema", "$id", "id", "$anchor", "$dynamicAnchor", "$defs", "definitions", "discriminator"];
/// These hold data, in which `$ref` is a name like any other.
const LITERAL: [&str; 5] = ["const", "enum", "default", "example", "examples"];

/// The schema itself is called `root`. `name` is given the last word of each other's place, and must make it unique.
pub(in crate::ops) fn components(
    schema: &Data,
    root: &str,
    mut name: impl FnMut(&str) -> String,
) -> Option<Vec<(String, Value)>> {
    let schema: Value = serde_json::from_str(schema.as_str()).ok()?;
    let convert = |graph: &SchemaGraph<'_>| {
        let mut names = BTreeMap::from([(graph.root(), root.to_owned())]);
        for target in graph.nodes().filter_map(|node| referent(graph, node)) {
            let place = graph.node(target).pointer().rsplit('/').next().unwrap_or_default();
            names.entry(target).or_insert_with(|| name(place));
        }
        let nodes = graph.nodes().map(|node| (ptr::from_ref(graph.node(node).contents()), node)).collect();
        let writer = Writer { graph, nodes, names };
        writer.names.iter().map(|(&node, name)| (name.clone(), writer.subschema(node))).collect()
    };
    with_graph(&schema, convert).ok()
}

fn referent(graph: &SchemaGraph<'_>, node: NodeId) -> Option<NodeId> {
    graph.edges(node).iter().find(|edge| edge.keyword == Keyword::Ref).map(|edge| edge.target)
}

struct Writer<'a> {
    graph: &'a SchemaGraph<'a>,
    /// By address, which tells subschemas from what only looks like one, such as the value of a `const`.
    nodes: HashMap<*const Value, NodeId>,
    names: BTreeMap<NodeId, String>,
}

impl Writer<'_> {
    fn reference(&self, node: NodeId) -> Option<Value> {
        self.names.get(&node).map(|name| format!("#/components/schemas/{name}").into())
    }

    fn part(&self, value: &Value) -> Value {
        match (self.nodes.get(&ptr::from_ref(value)), value) {
            (Some(&node), _) => self.reference(node).map_or_else(|| self.subschema(node), |to| json!({"$ref": to})),
            (None, Value::Object(members)) => {
                // Such a reference is under a keyword that applies to nothing, and would now lead nowhere.
                let kept = members.iter().filter(|(key, it)| *key != "$ref" || !it.is_string());
                kept.map(|(key, it)| (key.clone(), self.part(it))).collect()
            }
            (None, Value::Array(items)) => items.iter().map(|item| self.part(item)).collect(),
            (None, scalar) => scalar.clone(),
        }
    }

    fn subschema(&self, node: NodeId) -> Value {
        let (contents, draft) = (self.graph.node(node).contents(), self.graph.node(node).draft());
        let Value::Object(members) = contents else { return contents.clone() };
        let reference = referent(self.graph, node).and_then(|target| self.reference(target));
        let ignores_siblings = reference.is_some() && matches!(draft, Draft::Draft4 | Draft::Draft6 | Draft::Draft7);
        let is_kept = |keyword: &str| match keyword {
            "title" | "description" | "nullable" => true,
            _ => !ignores_siblings && !DROPPED.contains(&keyword),
        };
        let kept = members.iter().filter(|(keyword, _)| is_kept(keyword));
        let mut schema: Map<_, _> = kept
            .map(|(keyword, value)| {
                (keyword.clone(), if LITERAL.contains(&keyword.as_str()) { value.clone() } else { self.part(value) })
            })
            .collect();
        schema.extend(reference.map(|to| ("$ref".into(), to)));
        modernise(&mut schema);
        schema.into()
    }
}

fn modernise(schema: &mut Map<String, Value>) {
    if schema.get("items").is_some_and(Value::is_array) {
        rename(schema, "items", "prefixItems");
        rename(schema, "additionalItems", "items");
    }
    for (bound, exclusive) in [("minimum", "exclusiveMinimum"), ("maximum", "exclusiveMaximum")] {
        if schema.get(exclusive).is_some_and(Value::is_boolean) && schema.remove(exclusive) == Some(true.into()) {
            rename(schema, bound, exclusive);
        }
    }
    if let Some(Value::Object(dependencies)) = schema.remove("dependencies") {
        let (names, schemas): (Map<_, _>, Map<_, _>) = dependencies.into_iter().partition(|(_, it)| it.is_array());
        let kinds = [("dependentRequired", names), ("dependentSchemas", schemas)];
        schema.extend(kinds.into_iter().filter(|(_, it)| !it.is_empty()).map(|(key, it)| (key.into(), it.into())));
    }
    if schema.remove("nullable") == Some(true.into()) {
        admit_null(schema, Branch::AnyOf);
    }
}

fn rename(schema: &mut Map<String, Value>, from: &str, to: &str) {
    if let Some(value) = schema.remove(from) {
        schema.insert(to.into(), value);
    }
}

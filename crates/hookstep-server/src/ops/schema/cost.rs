//! What a JSON Schema costs to apply, judged from the graph of its subschemas.

use jsonschema::{Draft, ReferencingError, Registry, uri};
use jsonschema_graph::{Edge, Keyword, Position, SchemaGraph};
use serde_json::Value;
use std::collections::BTreeMap;

/// Subschemas that may be applied in working out where a fault lies.
const MAX_STEPS: usize = 100_000;

pub(super) fn with_graph<T>(schema: &Value, read: impl FnOnce(&SchemaGraph<'_>) -> T) -> Result<T, ReferencingError> {
    const BASE: &str = "json-schema:///";
    let registry = Registry::new().draft(Draft::default().detect(schema)).add(BASE, schema)?.prepare()?;
    Ok(read(&SchemaGraph::build(registry.resolver(uri::from_str(BASE)?).lookup("#")?)?))
}

/// The most subschemas that lead one to the next and apply to the same value. `None` if only checking can tell.
pub(super) fn longest_chain(graph: &SchemaGraph<'_>) -> Option<usize> {
    let mut edges = graph.nodes().flat_map(|node| graph.edges(node));
    if edges.any(|edge| matches!(edge.keyword, Keyword::DynamicRef | Keyword::RecursiveRef)) {
        return None;
    }

    // A cycle is followed once round. Each is one component, and sorts after the components that it leads to.
    let stays = |edge: &Edge<'_>| edge.position == Position::Instance;
    let components = graph.components_by(stays);
    let mut longest = BTreeMap::from_iter(graph.nodes().map(|node| (components.of(node), 0_usize)));
    for component in Vec::from_iter(longest.keys().copied()) {
        let members = components.members(component);
        let onward = members.iter().flat_map(|&node| graph.edges(node)).filter(|edge| stays(edge));
        let rest = onward.filter_map(|edge| longest.get(&components.of(edge.target))).max().copied();
        longest.insert(component, members.len() + rest.unwrap_or(0));
    }
    longest.into_values().max()
}

/// Whether the place of a fault in `data` is cheap to find. The validator describes every branch of a failed choice,
/// which takes exponentially long where branches lead to the same further choices.
pub(super) fn is_cheap_to_locate(graph: &SchemaGraph<'_>, data: &Value) -> bool {
    let mut edges = graph.nodes().flat_map(|node| graph.edges(node));
    if !edges.any(|edge| matches!(edge.keyword, Keyword::AnyOf | Keyword::OneOf)) {
        return true;
    }
    let (mut steps, mut taken) = (vec![(graph.root(), data)], 0);
    while let Some(&(node, value)) = steps.get(taken) {
        for edge in graph.edges(node) {
            steps.extend(values_at(edge.position, value).into_iter().map(|value| (edge.target, value)));
            if steps.len() > MAX_STEPS {
                return false;
            }
        }
        taken += 1;
    }
    true
}

fn values_at<'a>(position: Position<'_>, value: &'a Value) -> Vec<&'a Value> {
    match (position, value) {
        (Position::Instance, _) => vec![value],
        (Position::Member(name), _) => Vec::from_iter(value.get(name)),
        (Position::Item(at), _) => Vec::from_iter(value.get(at)),
        (Position::AnyMember, Value::Object(members)) => members.values().collect(),
        (Position::MemberName, Value::Object(members)) => vec![&Value::Null; members.len()],
        (Position::AnyItem, Value::Array(items)) => items.iter().collect(),
        _ => Vec::new(),
    }
}

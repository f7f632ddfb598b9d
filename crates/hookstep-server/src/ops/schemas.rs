//! The catalog's JSON Schemas, compiled and held in memory so that publishing reads nothing.
//!
//! Compiling and checking take as long as their input is large, so the thread's other tasks move elsewhere meanwhile.

use super::Result;
use hookstep_core::Invalid;
use hookstep_core::event::{Data, EventType};
use hookstep_store::{MAX_EVENT_TYPES, Paging, Store};
use jsonschema::{Draft, PatternOptions, ReferencingError, Registry, Validator, uri};
use jsonschema_graph::{Edge, Keyword, Position, SchemaGraph};
use parking_lot::Mutex;
use serde_json::Value;
use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use tokio::{sync::OnceCell, task::block_in_place};

/// Checking recurses once for each link, at each level of the data, so this bounds the stack that it needs.
const MAX_CHAIN: usize = 32;

pub(super) struct Schema(Validator);

impl Schema {
    /// Refuses what would read a URL or a file, and what data could make backtrack or overflow the stack.
    pub(super) fn compile(schema: &Data) -> Result<Self, Invalid> {
        let schema = parse(schema)?;
        let options = jsonschema::options().offline().with_pattern_options(PatternOptions::regex());
        let rules = "must be a JSON Schema that stands alone, with no look-around or back-reference in a pattern";
        let refuse = |fault: String| Invalid(format!("{rules}: {fault}"));
        let build = || options.build(&schema).map_err(|error| refuse(located(&error, error.to_string())));
        let validator = block_in_place(build)?;
        match longest_chain(&schema).map_err(|error| Invalid(error.to_string()))? {
            Some(..=MAX_CHAIN) => Ok(Self(validator)),
            Some(length) => Err(Invalid(format!(
                "applies a chain of {length} subschemas, each within the last, to one value; the limit is {MAX_CHAIN}"
            ))),
            None => Err(Invalid::new("cannot use `$dynamicRef` or `$recursiveRef`; use `$ref`")),
        }
    }

    pub(super) fn check(&self, data: &Data) -> Result<(), Invalid> {
        let misfit = |fault: String| Invalid(format!("does not fit the type's schema: {fault}"));
        block_in_place(|| {
            self.0.validate(&parse(data)?).map_err(|error| misfit(located(&error, error.masked().to_string())))
        })
    }
}

/// The most subschemas that lead one to the next and apply to the same value. `None` if only checking can tell.
fn longest_chain(schema: &Value) -> Result<Option<usize>, ReferencingError> {
    const BASE: &str = "json-schema:///";
    let registry = Registry::new().draft(Draft::default().detect(schema)).add(BASE, schema)?.prepare()?;
    let graph = SchemaGraph::build(registry.resolver(uri::from_str(BASE)?).lookup("#")?)?;
    let mut edges = graph.nodes().flat_map(|node| graph.edges(node));
    if edges.any(|edge| matches!(edge.keyword, Keyword::DynamicRef | Keyword::RecursiveRef)) {
        return Ok(None);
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
    Ok(longest.into_values().max())
}

fn parse(json: &Data) -> Result<Value, Invalid> {
    serde_json::from_str(json.as_str()).map_err(|error| Invalid(format!("cannot be read for checking: {error}")))
}

fn located(error: &jsonschema::ValidationError<'_>, words: String) -> String {
    match error.instance_path().as_str() {
        "" => words,
        pointer => format!("at {pointer}, {words}"),
    }
}

type ByType = HashMap<EventType, Schema>;

#[derive(Default)]
pub(crate) struct Schemas(Mutex<Arc<OnceCell<Arc<ByType>>>>);

impl Schemas {
    /// A read that is under way fills the old cell, which nobody will look at again.
    pub(crate) fn forget(&self) {
        *self.0.lock() = Arc::default();
    }

    pub(super) async fn get(&self, store: &Store) -> Result<Arc<ByType>> {
        let cell = self.0.lock().clone();
        let load = async || {
            let entries = store.event_types(Paging { limit: MAX_EVENT_TYPES, cursor: None }).await?.data;
            let compiled =
                entries.into_iter().filter_map(|entry| Some((entry.r#type, Schema::compile(&entry.schema?).ok()?)));
            Ok(Arc::new(compiled.collect()))
        };
        cell.get_or_try_init(load).await.cloned()
    }
}

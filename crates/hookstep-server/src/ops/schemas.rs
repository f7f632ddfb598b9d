//! The catalog's JSON Schemas, compiled and held in memory so that publishing reads nothing.
//!
//! Compiling and checking take as long as their input is large, so the thread's other tasks move elsewhere meanwhile.

use super::Result;
use super::schema_cost::{is_cheap_to_locate, longest_chain, with_graph};
use hookstep_core::Invalid;
use hookstep_core::event::{Data, EventType};
use hookstep_store::{MAX_EVENT_TYPES, Paging, Store};
use jsonschema::{PatternOptions, Validator};
use parking_lot::Mutex;
use serde_json::Value;
use std::{collections::HashMap, sync::Arc};
use tokio::{sync::OnceCell, task::block_in_place};

/// Checking recurses once for each link, at each level of the data, so this bounds the stack that it needs.
const MAX_CHAIN: usize = 32;

pub(super) struct Schema {
    validator: Validator,
    source: Value,
}

impl Schema {
    /// Refuses what would read a URL or a file, and what data could make backtrack or overflow the stack.
    pub(super) fn compile(schema: &Data) -> Result<Self, Invalid> {
        let schema = parse(schema)?;
        let options = jsonschema::options().offline().with_pattern_options(PatternOptions::regex());
        let rules = "must be a JSON Schema that stands alone, with no look-around or back-reference in a pattern";
        let refuse = |fault: String| Invalid(format!("{rules}: {fault}"));
        let build = || options.build(&schema).map_err(|error| refuse(located(&error, error.to_string())));
        let validator = block_in_place(build)?;
        match with_graph(&schema, longest_chain).map_err(|error| Invalid(error.to_string()))? {
            Some(..=MAX_CHAIN) => Ok(Self { validator, source: schema }),
            Some(length) => Err(Invalid(format!(
                "applies a chain of {length} subschemas, each within the last, to one value; the limit is {MAX_CHAIN}"
            ))),
            None => Err(Invalid::new("cannot use `$dynamicRef` or `$recursiveRef`; use `$ref`")),
        }
    }

    pub(super) fn check(&self, data: &Data) -> Result<(), Invalid> {
        let misfit = |fault: String| Invalid(format!("does not fit the type's schema: {fault}"));
        block_in_place(|| {
            let data = parse(data)?;
            if self.validator.is_valid(&data) {
                return Ok(());
            }
            if !with_graph(&self.source, |graph| is_cheap_to_locate(graph, &data)).unwrap_or(false) {
                return Err(misfit("its `anyOf` and `oneOf` give too many ways through the data to say where".into()));
            }
            self.validator.validate(&data).map_err(|error| misfit(located(&error, error.masked().to_string())))
        })
    }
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
            let compiled = entries.into_iter().filter_map(|entry| {
                let unfit =
                    |_: &_| tracing::warn!(r#type = %entry.r#type, "a stored schema is unfit, and checks nothing");
                let schema = Schema::compile(entry.schema.as_ref()?).inspect_err(unfit).ok()?;
                Some((entry.r#type, schema))
            });
            Ok(Arc::new(compiled.collect()))
        };
        cell.get_or_try_init(load).await.cloned()
    }
}

//! The catalog's JSON Schemas, compiled and held in memory so that publishing reads nothing.

use super::Result;
use hookstep_core::Invalid;
use hookstep_core::event::{Data, EventType};
use hookstep_store::{MAX_EVENT_TYPES, Paging, Store};
use jsonschema::Validator;
use parking_lot::Mutex;
use serde_json::Value;
use std::{collections::HashMap, sync::Arc};
use tokio::sync::OnceCell;

pub(super) struct Schema(Validator);

impl Schema {
    /// The library is built without its resolvers, so a reference to a URL or a file is refused and never read.
    pub(super) fn compile(schema: &Data) -> Result<Self, Invalid> {
        let validator = jsonschema::validator_for(&parse(schema)?);
        validator
            .map(Self)
            .map_err(|error| Invalid(format!("is not a JSON Schema that stands alone: {}", located(&error))))
    }

    pub(super) fn check(&self, data: &Data) -> Result<(), Invalid> {
        self.0
            .validate(&parse(data)?)
            .map_err(|error| Invalid(format!("does not fit the type's schema: {}", located(&error))))
    }
}

fn parse(json: &Data) -> Result<Value, Invalid> {
    serde_json::from_str(json.as_str()).map_err(|error| Invalid(format!("cannot be read for checking: {error}")))
}

fn located(error: &jsonschema::ValidationError<'_>) -> String {
    match error.instance_path().as_str() {
        "" => error.masked().to_string(),
        pointer => format!("at {pointer}, {}", error.masked()),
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

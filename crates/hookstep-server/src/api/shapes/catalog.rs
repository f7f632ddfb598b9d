//! Event types.

use crate::ops::Definition;
use hookstep_core::event::{Data, EventType};
use hookstep_core::text::Description;
use hookstep_store as store;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use utoipa::ToSchema;

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct PutEventType {
    #[schema(value_type = Option<String>, max_length = 1000)]
    pub description: Option<Description>,
    /// A JSON Schema that the `data` of each event of this type must satisfy. It can refer to no URL or file.
    #[serde(default)]
    #[schema(value_type = Value)]
    pub schema: Option<Data>,
    /// An example of `data`, which a test event can carry.
    #[serde(default)]
    #[schema(value_type = Value)]
    pub example: Option<Data>,
    /// Only keys for all organisations then see it.
    pub hidden: Option<bool>,
    pub notes: Option<Notes>,
}

/// What is shown with a type, and changes nothing about its events.
#[derive(Default, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
#[schema(as = CatalogNotes)]
pub(crate) struct Notes {
    pub archived: bool,
    pub deprecated: bool,
    pub group: Option<String>,
    pub feature_flags: Vec<String>,
    /// JSON Schemas by version, which are not enforced.
    #[schema(value_type = Option<BTreeMap<String, Value>>)]
    pub schema_versions: Option<BTreeMap<String, Data>>,
}

impl From<Notes> for store::Notes {
    fn from(Notes { archived, deprecated, group, feature_flags, schema_versions }: Notes) -> Self {
        Self { archived, deprecated, group, feature_flags, schema_versions }
    }
}

impl From<store::Notes> for Notes {
    fn from(store::Notes { archived, deprecated, group, feature_flags, schema_versions }: store::Notes) -> Self {
        Self { archived, deprecated, group, feature_flags, schema_versions }
    }
}

impl From<PutEventType> for Definition {
    fn from(body: PutEventType) -> Self {
        Self {
            description: body.description,
            schema: body.schema,
            example: body.example,
            hidden: body.hidden.unwrap_or_default(),
            notes: body.notes.unwrap_or_default().into(),
        }
    }
}

#[derive(Serialize, ToSchema)]
pub(crate) struct CatalogEntry {
    pub r#type: EventType,
    pub description: Option<String>,
    /// A JSON Schema that `data` must satisfy.
    #[schema(value_type = Value)]
    pub schema: Option<Data>,
    /// An example of `data`.
    #[schema(value_type = Value)]
    pub example: Option<Data>,
    /// Whether only keys for all organisations see it.
    pub hidden: bool,
    pub notes: Notes,
}

impl From<store::CatalogEntry> for CatalogEntry {
    fn from(entry: store::CatalogEntry) -> Self {
        Self {
            r#type: entry.r#type,
            description: entry.description,
            schema: entry.schema,
            example: entry.example,
            hidden: entry.hidden,
            notes: entry.notes.into(),
        }
    }
}

#[derive(ToSchema)]
#[expect(dead_code, reason = "it only describes a reply that is written as text")]
pub(crate) struct CatalogDocument {
    openapi: String,
    info: BTreeMap<String, String>,
    paths: BTreeMap<String, serde_json::Value>,
    /// By event type.
    webhooks: BTreeMap<String, serde_json::Value>,
    components: BTreeMap<String, serde_json::Value>,
}

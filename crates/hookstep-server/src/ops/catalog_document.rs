//! The catalog as an OpenAPI 3.1 document, from which a receiver's types can be generated.

use super::{Caller, Error, Result, schema};
use crate::brand;
use hookstep_core::event::{Data, EventType};
use hookstep_core::options::Payload;
use hookstep_store::CatalogEntry;
use serde::Serialize;
use serde_json::value::{RawValue, to_raw_value};
use serde_json::{Map, Value, json};
use std::collections::{BTreeMap, HashSet};

const EXAMPLE_ID: &str = "evt_00065d14f2f6e8009f86d081884c7d65";
const EXAMPLE_TIME: &str = "2026-10-05T10:00:00.000000Z";

impl Caller {
    /// As JSON. It describes the body that a webhook gets unless it asks for another.
    pub(crate) async fn catalog_document(&self) -> Result<Vec<u8>> {
        let payload = self.app.rules.webhook_defaults.settings.options.payload.unwrap_or_default();
        let write = |entries: Result<Vec<CatalogEntry>>| {
            let mut document = Document::new(payload, &self.app.api_version);
            entries?.into_iter().try_for_each(|entry| document.add(&entry)).map_err(Error::local)?;
            serde_json::to_vec(&document).map_err(Error::local)
        };
        self.app.offload.run_on(self.home(), self.catalog(), write).await
    }
}

/// Its parts are held as text, which takes a fraction of the memory.
#[derive(Serialize)]
struct Document<'a> {
    openapi: &'static str,
    info: Value,
    /// Optional, but some generators insist on it.
    paths: Map<String, Value>,
    webhooks: BTreeMap<String, Value>,
    components: Components,
    #[serde(skip)]
    names: HashSet<String>,
    #[serde(skip)]
    payload: Payload,
    #[serde(skip)]
    api_version: &'a str,
}

#[derive(Default, Serialize)]
struct Components {
    schemas: BTreeMap<String, Box<RawValue>>,
    examples: BTreeMap<String, Example>,
}

#[derive(Serialize)]
struct Example {
    value: Box<RawValue>,
}

impl<'a> Document<'a> {
    fn new(payload: Payload, api_version: &'a str) -> Self {
        Self {
            openapi: "3.1.0",
            info: json!({"title": format!("{} webhooks", brand::name()), "version": api_version}),
            paths: Map::new(),
            webhooks: BTreeMap::new(),
            components: Components::default(),
            names: HashSet::new(),
            payload,
            api_version,
        }
    }

    fn add(&mut self, entry: &CatalogEntry) -> serde_json::Result<()> {
        let stem = pascal_case(entry.r#type.as_str());
        let (body, data) = (self.unique(&stem, "Event"), self.unique(&stem, "Data"));
        let name_part = |place: &str| self.unique(&stem, &pascal_case(place));
        let parts = entry.schema.as_ref().and_then(|schema| schema::components(schema, &data, name_part));
        let body_schema = body_schema(self.payload, &entry.r#type, reference("schemas", &data));
        for (name, schema) in parts.unwrap_or(vec![(data, json!({}))]).into_iter().chain([(body.clone(), body_schema)])
        {
            self.components.schemas.insert(name, to_raw_value(&schema)?);
        }

        let mut content = json!({"schema": reference("schemas", &body)});
        if let Some(data) = &entry.example {
            content["examples"] = json!({"example": reference("examples", &body)});
            self.components.examples.insert(body.clone(), Example { value: self.example(&entry.r#type, data)? });
        }
        let is_cloud_event = self.payload == Payload::Cloudevents;
        let media_type = if is_cloud_event { "application/cloudevents+json" } else { "application/json" };
        let operation = json!({
            "operationId": body,
            "summary": entry.r#type,
            "description": entry.description.as_deref().unwrap_or_default(),
            "deprecated": entry.notes.deprecated || entry.notes.archived,
            "requestBody": {"required": true, "content": {media_type: content}},
            "responses": {"2XX": {"description": "The event was received."}},
        });
        self.webhooks.insert(entry.r#type.to_string(), json!({"post": operation}));
        Ok(())
    }

    /// `card.created` and `card_created` are two types, and no language has names that start with a digit.
    fn unique(&mut self, stem: &str, kind: &str) -> String {
        let lead = if stem.starts_with(char::is_alphabetic) { "" } else { "Type" };
        let (mut name, mut number) = (format!("{lead}{stem}{kind}"), 1);
        while !self.names.insert(name.clone()) {
            number += 1;
            name = format!("{lead}{stem}{kind}{number}");
        }
        name
    }

    /// `data` stays text, so that its numbers keep all their digits.
    fn example(&self, r#type: &EventType, data: &Data) -> serde_json::Result<Box<RawValue>> {
        #[derive(Serialize)]
        struct Body<'a> {
            #[serde(flatten)]
            rest: Value,
            #[serde(skip_serializing_if = "Option::is_none")]
            data: Option<&'a Data>,
        }
        let rest = match self.payload {
            Payload::Data => return to_raw_value(data),
            Payload::Cloudevents => {
                json!({"specversion": "1.0", "id": EXAMPLE_ID, "type": r#type, "time": EXAMPLE_TIME, "source": "/orgs/1"})
            }
            Payload::Full | Payload::Thin => json!({
                "id": EXAMPLE_ID, "type": r#type, "created_at": EXAMPLE_TIME, "org_id": 1, "api_version": self.api_version,
                "sequence": 1, "object": null, "payload": self.payload, "test": false,
            }),
        };
        to_raw_value(&Body { rest, data: (self.payload != Payload::Thin).then_some(data) })
    }
}

fn reference(kind: &str, name: &str) -> Value {
    json!({"$ref": format!("#/components/{kind}/{name}")})
}

fn pascal_case(text: &str) -> String {
    let words = text.split(|c: char| !c.is_ascii_alphanumeric()).filter_map(|word| word.split_at_checked(1));
    words.map(|(first, rest)| first.to_ascii_uppercase() + rest).collect()
}

/// What `egress::shape` writes.
fn body_schema(payload: Payload, r#type: &EventType, data: Value) -> Value {
    const OPTIONAL: [&str; 3] = ["org_slug", "source_headers", "subject"];
    let (text, time) = (json!({"type": "string"}), json!({"type": "string", "format": "date-time"}));
    let constant = |value: &str| json!({"type": "string", "const": value});
    let mut members = match payload {
        Payload::Data => return data,
        Payload::Cloudevents => json!({"specversion": constant("1.0"), "time": time, "source": text, "subject": text}),
        Payload::Full | Payload::Thin => json!({
            "created_at": time,
            "org_id": {"type": "integer", "format": "int64"},
            "org_slug": text,
            "api_version": text,
            "sequence": {"type": "integer", "format": "int64", "description": "Its place among the webhook's events."},
            "object": {"type": ["object", "null"], "required": ["type", "id"], "properties": {"type": text, "id": text}},
            "source_headers": {"type": "object", "additionalProperties": text},
            "payload": constant(&payload.to_string()),
            "test": {"type": "boolean"},
        }),
    };
    members["id"] = json!({"type": "string", "description": "The same in every attempt."});
    members["type"] = constant(r#type.as_str());
    if payload != Payload::Thin {
        members["data"] = data;
    }
    let names = members.as_object().into_iter().flat_map(Map::keys);
    let required = Vec::from_iter(names.filter(|name| !OPTIONAL.contains(&name.as_str())));
    json!({"type": "object", "required": required, "properties": members})
}

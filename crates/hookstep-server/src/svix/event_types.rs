//! Event types, which are entries of the catalog. Their schemas are kept as notes, and so are not enforced.

use super::access::Call;
use super::page::{Page, Paging};
use super::params::{Input, NoQuery, Query, Reply};
use super::refusal::Refusal;
use super::{Result, Routes};
use crate::api::shapes::optional::present;
use axum::{http::StatusCode, routing::get};
use hookstep_core::event::{Data, EventType};
use hookstep_core::text::{Description, Text};
use hookstep_core::time::Timestamp;
use hookstep_store::{CatalogEntry, Error as StoreError, Notes};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

const NOT_FOUND: StoreError = StoreError::NotFound("event type");

type Label = Text<1, 256>;

pub(super) fn routes() -> Routes {
    vec![
        ("/event-type", get(list).post(create)),
        ("/event-type/{type}", get(read).put(replace).patch(change).delete(delete)),
    ]
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
struct Members {
    name: Option<EventType>,
    description: Option<Description>,
    archived: Option<bool>,
    deprecated: Option<bool>,
    #[serde(deserialize_with = "present")]
    schemas: Option<Option<BTreeMap<String, Data>>>,
    #[serde(deserialize_with = "present")]
    group_name: Option<Option<Label>>,
    #[serde(deserialize_with = "present")]
    feature_flags: Option<Option<Vec<Label>>>,
    #[serde(deserialize_with = "present")]
    feature_flag: Option<Option<Label>>,
}

impl Members {
    /// For a new entry or a replacement, in which what is left out is removed.
    fn completed(mut self) -> Result<Self> {
        self.description.as_ref().ok_or_else(|| Refusal::invalid("description", "is missing"))?;
        self.archived.get_or_insert_default();
        self.deprecated.get_or_insert_default();
        self.schemas.get_or_insert_default();
        self.group_name.get_or_insert_default();
        self.feature_flags.get_or_insert_default();
        Ok(self)
    }

    fn of(self, name: &str) -> Result<Self> {
        match &self.name {
            Some(other) if other.as_str() != name => Err(Refusal::invalid("name", "cannot be changed")),
            _ => Ok(self),
        }
    }

    /// Gives the entry as it is to be.
    fn apply(self, mut entry: CatalogEntry) -> CatalogEntry {
        let (was_withheld, notes) = (entry.notes.is_withheld(), &mut entry.notes);
        notes.archived = self.archived.unwrap_or(notes.archived);
        notes.deprecated = self.deprecated.unwrap_or(notes.deprecated);
        notes.group = self.group_name.map_or(notes.group.take(), |name| name.map(Into::into));
        if self.feature_flags.is_some() || self.feature_flag.is_some() {
            let flags = self.feature_flags.flatten().or(self.feature_flag.flatten().map(|flag| vec![flag]));
            notes.feature_flags = flags.into_iter().flatten().map(Into::into).collect();
        }
        if let Some(schemas) = self.schemas {
            notes.schema_versions = schemas;
            (entry.schema, entry.example) = (None, notes.example(0));
        }
        if notes.is_withheld() != was_withheld {
            entry.hidden = !was_withheld;
        }
        if let Some(description) = self.description {
            entry.description = Some(String::from(description)).filter(|text| !text.is_empty());
        }
        entry
    }
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Shown {
    name: EventType,
    description: String,
    archived: bool,
    deprecated: bool,
    schemas: Option<BTreeMap<String, Data>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    group_name: Option<String>,
    feature_flag: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    feature_flags: Vec<String>,
    created_at: Timestamp,
    updated_at: Timestamp,
}

impl From<CatalogEntry> for Shown {
    fn from(
        CatalogEntry { r#type: name, description, schema, notes, created_at, updated_at, .. }: CatalogEntry,
    ) -> Self {
        let Notes { archived, deprecated, group: group_name, feature_flags, schema_versions } = notes;
        let schemas = schema_versions.or(schema.map(|schema| [("1".into(), schema)].into()));
        let (description, feature_flag) = (description.unwrap_or_default(), feature_flags.first().cloned());
        Self {
            name,
            description,
            archived,
            deprecated,
            schemas,
            group_name,
            feature_flag,
            feature_flags,
            created_at,
            updated_at,
        }
    }
}

fn named(call: &Call) -> Result<EventType> {
    Ok(call.name("type").parse().map_err(|_| NOT_FOUND)?)
}

async fn list(call: Call, mut query: Query) -> Page {
    let paging = Paging::ascending(&mut query)?.ordered(&mut query)?;
    let (with_archived, with_content) =
        (query.switch("include_archived", false)?, query.switch("with_content", false)?);
    query.finish()?;
    let show = |entry| {
        let shown = Some(Shown::from(entry)).filter(|shown| with_archived || !shown.archived)?;
        Some(Shown { schemas: shown.schemas.filter(|_| with_content), ..shown })
    };
    paging.fill(|seek| call.caller.seek_event_types(seek), show).await
}

async fn read(call: Call, _: NoQuery) -> Result<Reply<Shown>> {
    Ok(Reply::ok(call.caller.event_type(named(&call)?).await?))
}

/// It also brings back a type that was archived.
async fn create(call: Call, _: NoQuery, input: Input) -> Result<Reply<Shown>> {
    let (catalog, members) = (call.caller.catalog_editor().await?, input.json::<Members>()?.completed()?);
    let name = members.name.clone().ok_or_else(|| Refusal::invalid("name", "is missing"))?;
    let edit = move |entry: CatalogEntry, is_new: bool| match is_new || entry.notes.archived {
        true => Ok(members.apply(entry)),
        false => Err(StoreError::Conflict(format!("the event type `{}` exists already", entry.r#type))),
    };
    input.answer(StatusCode::CREATED, |once| catalog.annotate(name.as_str(), once, edit)).await
}

async fn replace(call: Call, _: NoQuery, input: Input) -> Result<Reply<Shown>> {
    let (catalog, name) = (call.caller.clone().catalog_editor().await?, call.name("type"));
    let members = input.json::<Members>()?.of(name)?.completed()?;
    let entry = catalog.annotate(name, None, |entry, _| Ok(members.apply(entry))).await?;
    Ok(Reply(if entry.updated_at == entry.created_at { StatusCode::CREATED } else { StatusCode::OK }, entry.into()))
}

async fn change(call: Call, _: NoQuery, input: Input) -> Result<Reply<Shown>> {
    Ok(Reply::ok(amend(&call, input.json::<Members>()?.of(call.name("type"))?).await?))
}

async fn delete(call: Call, mut query: Query) -> Result<StatusCode> {
    let expunges = query.switch("expunge", false)?;
    query.finish()?;
    if expunges {
        call.caller.clone().catalog_editor().await?.delete(named(&call)?).await?;
    } else {
        amend(&call, Members { archived: Some(true), ..Members::default() }).await?;
    }
    Ok(StatusCode::NO_CONTENT)
}

async fn amend(call: &Call, members: Members) -> Result<CatalogEntry> {
    let edit = |entry: CatalogEntry, is_new| if is_new { Err(NOT_FOUND) } else { Ok(members.apply(entry)) };
    Ok(call.caller.clone().catalog_editor().await?.annotate(named(call)?.as_str(), None, edit).await?)
}

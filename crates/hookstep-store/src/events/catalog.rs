//! The catalog of event types, one for the whole server.

use crate::engine::sql::{Row, SqlExt, params};
use crate::error::{Error, Result};
use crate::tx::audit::changed;
use crate::tx::change::Change;
use crate::tx::idempotency::IdempotencyKey;
use crate::tx::page::{List, Page, Paging, listed};
use crate::tx::seek::{Seek, Step};
use crate::tx::store::Store;
use crate::tx::{NO_ORG, to_json};
use hookstep_core::event::{Data, EventType};
use hookstep_core::time::Timestamp;
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, HashMap};

pub const MAX_EVENT_TYPES: usize = 1000;
const SELECT: &str =
    "SELECT key, type, description, hidden, notes, created_at, updated_at, schema, example FROM event_types";
/// Each may have 256 KiB of schemas.
const STEP_ENTRIES: usize = 32;

#[derive(Clone)]
pub struct CatalogEntry {
    pub r#type: EventType,
    pub description: Option<String>,
    /// A JSON Schema that `data` must satisfy.
    pub schema: Option<Data>,
    /// An example of `data`.
    pub example: Option<Data>,
    /// From all but keys for all organisations.
    pub hidden: bool,
    pub notes: Notes,
    pub created_at: Timestamp,
    /// Later than `created_at` once it has been stored a second time.
    pub updated_at: Timestamp,
}

/// What is shown with an entry, and changes nothing.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Notes {
    pub archived: bool,
    pub deprecated: bool,
    pub group: Option<String>,
    pub feature_flags: Vec<String>,
    /// Schemas that are not enforced, by version.
    pub schema_versions: Option<BTreeMap<String, Data>>,
}

impl Notes {
    /// That of the highest version. A longer number is a higher one.
    pub fn latest_schema(&self) -> Option<&Data> {
        let versions = self.schema_versions.iter().flatten();
        versions.max_by_key(|(version, _)| (version.len(), *version)).map(|(_, schema)| schema)
    }

    /// One of the `examples` of the latest schema. They are written without spaces, as a publisher would.
    pub fn example(&self, index: usize) -> Option<Data> {
        let schema: serde_json::Value = serde_json::from_str(self.latest_schema()?.as_str()).ok()?;
        schema.get("examples")?.get(index)?.as_object().map(Data::of)
    }

    /// Whether Svix keeps such a type from customers.
    pub fn is_withheld(&self) -> bool {
        self.archived || !self.feature_flags.is_empty()
    }
}

impl CatalogEntry {
    fn empty(r#type: EventType, now: Timestamp) -> Self {
        let (description, schema, example, notes) = Default::default();
        Self { r#type, description, schema, example, hidden: false, notes, created_at: now, updated_at: now }
    }

    fn json(&self) -> [Option<&str>; 2] {
        [&self.schema, &self.example].map(|json| json.as_ref().map(Data::as_str))
    }
}

fn read(row: &mut Row<'_>) -> Result<(i64, CatalogEntry)> {
    let (key, r#type, description, hidden) = (row.get()?, row.parse()?, row.get_optional()?, row.get()?);
    let (notes, created_at, updated_at) = (row.json()?, row.get()?, row.get()?);
    let mut json = || Ok::<_, Error>(row.get_optional::<String>()?.and_then(|text| Data::stored(text.into())));
    Ok((
        key,
        CatalogEntry { r#type, description, schema: json()?, example: json()?, hidden, notes, created_at, updated_at },
    ))
}

impl Store {
    /// Stores what `edit` makes of a type's entry, or of an empty one if it is told that the type is new. `version` tells
    /// this text of the schema from any other.
    pub async fn edit_event_type(
        &self,
        name: EventType,
        version: i64,
        once: Option<IdempotencyKey<CatalogEntry>>,
        edit: impl FnOnce(CatalogEntry, bool) -> Result<CatalogEntry> + Send + 'static,
    ) -> Result<CatalogEntry> {
        self.change(NO_ORG, once, move |tx| {
            let old = tx.sql.one(&format!("{SELECT} WHERE type = ?1"), &params![name.as_str()], read)?;
            let (is_new, old) = (old.is_none(), old.map_or_else(|| CatalogEntry::empty(name, tx.now), |(_, old)| old));
            let entry = edit(old.clone(), is_new)?;
            let entry = CatalogEntry { updated_at: if is_new { tx.now } else { tx.now.max(old.created_at.next()) }, ..entry };
            let ([schema, example], notes) = (entry.json(), to_json(&entry.notes)?);
            if is_new {
                if tx.count::<usize>("SELECT count(*) FROM event_types", &[])? >= MAX_EVENT_TYPES {
                    return Err(Error::Conflict(format!("the catalog has its {MAX_EVENT_TYPES} types; delete one first")));
                }
                tx.audit(NO_ORG, "event_type.created", &entry.r#type)?;
            } else {
                let changed = changed([
                    ("description", old.description != entry.description),
                    ("schema", old.json()[0] != schema),
                    ("example", old.json()[1] != example),
                    ("hidden", old.hidden != entry.hidden),
                    ("notes", to_json(&old.notes)? != notes),
                ]);
                tx.audit_members(NO_ORG, "event_type.updated", &entry.r#type, changed)?;
            }
            let (name, description) = (entry.r#type.as_str(), entry.description.as_deref());
            tx.sql.execute(
                "INSERT INTO event_types (type, description, schema, example, version, hidden, notes, created_at, updated_at)
                 VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?8) ON CONFLICT (type) DO UPDATE
                 SET description = ?2, schema = ?3, example = ?4, version = ?5, hidden = ?6, notes = ?7, updated_at = ?8",
                &params![name, description, schema, example, version, entry.hidden, &notes, entry.updated_at],
            )?;
            tx.changes.push(Change::Catalog);
            Ok(entry)
        })
        .await
    }

    /// Those of these types that have an entry, each with whether that is archived.
    pub async fn listed_types(&self, names: Vec<EventType>) -> Result<HashMap<EventType, bool>> {
        self.read_for(NO_ORG, move |tx| {
            let (select, asked) = (
                "SELECT type, notes FROM event_types WHERE type = ?1",
                names.iter().map(|name| params![name.as_str()]),
            );
            Ok(tx
                .sql
                .query_each(select, asked, |row| Ok((row.parse()?, row.json::<Notes>()?.archived)))?
                .into_iter()
                .collect())
        })
        .await
    }

    /// By name.
    pub async fn seek_event_types(&self, seek: Seek<EventType>) -> Result<Step<CatalogEntry, EventType>> {
        let seek = seek.at_most(STEP_ENTRIES);
        // With no place to go on from, the comparison does not count.
        let select = format!("{SELECT} WHERE ?1 = '' OR {}", seek.clause("type"));
        self.read_for(NO_ORG, move |tx| {
            let past = seek.past.as_ref().map_or("", EventType::as_str);
            let entries = tx.sql.all(&select, &params![past, seek.limit], read)?;
            let items = Vec::from_iter(entries.into_iter().map(|(_, entry)| (entry.r#type.clone(), entry)));
            Ok(Step { next: items.get(seek.limit - 1).map(|(name, _)| name.clone()), items })
        })
        .await
    }

    pub async fn event_type(&self, name: EventType) -> Result<CatalogEntry> {
        let select = format!("{SELECT} WHERE type = ?1");
        let found = self.read(move |tx| tx.sql.one(&select, &params![name.as_str()], read)).await?;
        found.map(|(_, entry)| entry).ok_or(Error::NotFound("event type"))
    }

    /// In the order in which they were first added.
    pub async fn event_types(&self, with_hidden: bool, paging: Paging) -> Result<Page<CatalogEntry>> {
        let params = params![paging.after(List::EventTypes)?.unwrap_or(0), paging.fetch(), with_hidden];
        let select = format!("{SELECT} WHERE key > ?1 AND hidden <= ?3 ORDER BY key LIMIT ?2");
        let entries = self.read(move |tx| tx.sql.all(&select, &params, |row| listed("event_types", row, read))).await?;
        Ok(paging.page(List::EventTypes, entries).map(|(_, entry)| entry))
    }

    /// Every type that has a schema, with its text unless that version is `known`.
    pub async fn schemas(&self, known: HashMap<EventType, i64>) -> Result<Vec<(EventType, i64, Option<Data>)>> {
        self.read(move |tx| {
            let select = "SELECT type, version FROM event_types WHERE schema IS NOT NULL";
            let all: Vec<(EventType, _)> = tx.sql.all(select, &[], |row| Ok((row.parse()?, row.get()?)))?;
            let (same, new): (Vec<_>, _) =
                all.into_iter().partition(|(name, version)| known.get(name) == Some(version));
            let select = "SELECT type, version, schema FROM event_types WHERE type = ?1";
            let mut schemas = tx.sql.query_each(select, new.iter().map(|(name, _)| params![name.as_str()]), |row| {
                Ok((row.parse()?, row.get()?, Data::stored(row.get::<String>()?.into())))
            })?;
            schemas.extend(same.into_iter().map(|(name, version)| (name, version, None)));
            Ok(schemas)
        })
        .await
    }

    pub async fn delete_event_type(&self, name: EventType) -> Result<()> {
        self.change(NO_ORG, None, move |tx| {
            tx.changes.push(Change::Catalog);
            match tx.sql.execute("DELETE FROM event_types WHERE type = ?1", &params![name.as_str()])? {
                0 => Err(Error::NotFound("event type")),
                _ => tx.audit(NO_ORG, "event_type.deleted", name),
            }
        })
        .await
    }
}

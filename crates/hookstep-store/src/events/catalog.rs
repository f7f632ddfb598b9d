//! The catalog of event types, one for the whole server.

use crate::engine::sql::{Row, SqlExt, params};
use crate::error::{Error, Result};
use crate::tx::NO_ORG;
use crate::tx::audit::changed;
use crate::tx::change::Change;
use crate::tx::page::{List, Page, Paging, listed};
use crate::tx::store::Store;
use hookstep_core::event::{Data, EventType};
use std::collections::HashMap;

pub const MAX_EVENT_TYPES: usize = 1000;
const SELECT: &str = "SELECT key, type, description, hidden, schema, example FROM event_types";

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
}

impl CatalogEntry {
    fn json(&self) -> [Option<&str>; 2] {
        [&self.schema, &self.example].map(|json| json.as_ref().map(Data::as_str))
    }
}

fn read(row: &mut Row<'_>) -> Result<(i64, CatalogEntry)> {
    let (key, r#type, description, hidden) = (row.get()?, row.parse()?, row.get_optional()?, row.get()?);
    let mut json = || Ok::<_, Error>(row.get_optional::<String>()?.and_then(|text| Data::stored(text.into())));
    Ok((key, CatalogEntry { r#type, description, schema: json()?, example: json()?, hidden }))
}

impl Store {
    /// `version` tells this text of the schema from any other.
    pub async fn put_event_type(&self, entry: CatalogEntry, version: i64) -> Result<CatalogEntry> {
        self.change(NO_ORG, None, move |tx| {
            let others = "SELECT count(*) FROM event_types WHERE type != ?1";
            if tx.sql.one(others, &params![entry.r#type.as_str()], |row| row.get())? >= Some(MAX_EVENT_TYPES) {
                return Err(Error::Conflict(format!("the catalog has its {MAX_EVENT_TYPES} types; delete one first")));
            }
            let old = tx.sql.one(&format!("{SELECT} WHERE type = ?1"), &params![entry.r#type.as_str()], read)?;
            let [schema, example] = entry.json();
            if let Some((_, old)) = old {
                let changed = changed([
                    ("description", old.description != entry.description),
                    ("schema", old.json()[0] != schema),
                    ("example", old.json()[1] != example),
                    ("hidden", old.hidden != entry.hidden),
                ]);
                tx.audit_members(NO_ORG, "event_type.updated", &entry.r#type, changed)?;
            } else {
                tx.audit(NO_ORG, "event_type.created", &entry.r#type)?;
            }
            tx.sql.execute(
                "INSERT INTO event_types (type, description, schema, example, version, hidden) VALUES (?1, ?2, ?3, ?4, ?5, ?6)
                 ON CONFLICT (type) DO UPDATE SET description = ?2, schema = ?3, example = ?4, version = ?5, hidden = ?6",
                &params![entry.r#type.as_str(), entry.description.as_deref(), schema, example, version, entry.hidden],
            )?;
            tx.changes.push(Change::Catalog);
            Ok(entry)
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

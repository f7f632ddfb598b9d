//! Looking into an inbox and unblocking it, from beside the process that runs it.

use super::{DbError, Result, Status, file};
use hookstep_core::time::Timestamp;
use rusqlite::{Connection, OptionalExtension, Row, params};
use serde::Serialize;
use std::path::Path;

const SELECT: &str =
    "SELECT id, type, status, stale, source, received_at, attempts, next_attempt_at, error FROM events";

#[derive(Debug, Serialize)]
pub struct Entry {
    pub id: String,
    pub r#type: String,
    pub status: String,
    pub stale: bool,
    pub source: String,
    pub received_at: Timestamp,
    pub attempts: u32,
    pub next_attempt_at: Option<Timestamp>,
    pub error: Option<String>,
}

impl Entry {
    fn read(row: &Row<'_>) -> rusqlite::Result<Self> {
        Ok(Self {
            id: row.get(0)?,
            r#type: row.get(1)?,
            status: row.get(2)?,
            stale: row.get(3)?,
            source: row.get(4)?,
            received_at: Timestamp::from_micros(row.get(5)?),
            attempts: row.get(6)?,
            next_attempt_at: row.get::<_, Option<i64>>(7)?.map(Timestamp::from_micros),
            error: row.get(8)?,
        })
    }
}

pub struct Admin(Connection);

impl Admin {
    pub fn open(folder: &Path) -> Result<Self> {
        file::open_as_guest(folder).map(Self)
    }

    /// How many events wait for the application.
    pub fn backlog(&self) -> Result<u32> {
        Ok(self.0.query_row("SELECT backlog FROM inbox", [], |row| row.get(0))?)
    }

    /// Pending events in the order in which they will be handed on, then finished ones, newest first.
    pub fn list(&self, status: Option<Status>, limit: u32) -> Result<Vec<Entry>> {
        let snapshot = self.0.unchecked_transaction()?;
        let mut entries = Vec::new();
        for (clause, order) in [("status = 'pending'", "ASC"), ("status != 'pending'", "DESC")] {
            let select =
                format!("{SELECT} WHERE {clause} AND coalesce(status = ?1, 1) ORDER BY position {order} LIMIT ?2");
            let params = params![status.map(Status::as_str), limit - entries.len() as u32];
            for entry in snapshot.prepare(&select)?.query_map(params, Entry::read)? {
                entries.push(entry?);
            }
        }
        Ok(entries)
    }

    /// Makes a pending event due at once, or puts a finished one back in its place.
    pub fn retry(&mut self, id: &str) -> Result<Entry> {
        self.change(id, Status::Pending, |_, has_body| (!has_body).then(|| "its body has been pruned".into()))
    }

    pub fn skip(&mut self, id: &str) -> Result<Entry> {
        let is_pending = |status: &str| status == Status::Pending.as_str();
        self.change(id, Status::Skipped, |status, _| {
            (!is_pending(status)).then(|| format!("it is {status}, not pending"))
        })
    }

    fn change(&mut self, id: &str, to: Status, objection: impl FnOnce(&str, bool) -> Option<String>) -> Result<Entry> {
        file::transact_synced(&mut self.0, |tx| {
            let select = "SELECT status, position IN (SELECT position FROM bodies) FROM events WHERE id = ?1";
            let found = tx.query_row(select, [id], |row| Ok((row.get(0)?, row.get(1)?))).optional()?;
            let (status, has_body): (String, bool) =
                found.ok_or_else(|| DbError::Refused(format!("the inbox has no event {id}")))?;
            if let Some(cause) = objection(&status, has_body) {
                return Err(DbError::Refused(format!("{id} cannot be made {}: {cause}", to.as_str())));
            }
            tx.execute("UPDATE events SET status = ?2, next_attempt_at = NULL WHERE id = ?1", [id, to.as_str()])?;
            Ok(tx.query_row(&format!("{SELECT} WHERE id = ?1"), [id], Entry::read)?)
        })
    }
}

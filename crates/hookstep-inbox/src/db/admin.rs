//! Looking into an inbox and unblocking it, from beside the process that runs it.

use super::listing::{Entry, Listing};
use super::{DbError, Result, Status, file, owner::Owner, queue, staleness};
use crate::arrival::Envelope;
use rusqlite::{Connection, OptionalExtension, params};
use std::path::Path;

pub struct Admin(Connection);

impl Admin {
    /// Migrates an inbox of an older format, unless its `receive` is running.
    pub fn open(folder: &Path) -> Result<Self> {
        connect(folder).map(Self).map_err(|error| file::locate(folder, error))
    }

    /// How many events wait for the application.
    pub fn backlog(&self) -> Result<u32> {
        Ok(self.0.query_row("SELECT max(backlog, 0) FROM inbox", [], |row| row.get(0))?)
    }

    /// Pending events in the order in which they will be handed on, then finished ones, newest first.
    pub fn list(&self, status: Option<Status>, limit: u32) -> impl Iterator<Item = Result<Entry>> {
        Listing::new(&self.0, status, limit).take(limit as usize)
    }

    /// Makes a pending event due at once, or puts a finished one back in its place.
    pub fn retry(&mut self, id: &str) -> Result<Entry> {
        self.change(id, Status::Pending, |tx, position, status| {
            if status == Status::Pending.as_str() {
                return Ok(());
            }
            let body = queue::body(tx, position)?;
            let body = body.ok_or_else(|| refusal(id, Status::Pending, "its body has been pruned"))?;
            let version = Envelope::of(&body).and_then(|envelope| envelope.version);
            version.iter().try_for_each(|version| staleness::forecast(tx, position, version))
        })
    }

    pub fn skip(&mut self, id: &str) -> Result<Entry> {
        self.change(id, Status::Skipped, |tx, position, status| {
            if status != Status::Pending.as_str() {
                return Err(refusal(id, Status::Skipped, &format!("it is {status}, not pending")));
            }
            queue::note_finished(tx, position)
        })
    }

    /// `prepare` is given the event's position and its present status.
    fn change(
        &mut self,
        id: &str,
        to: Status,
        prepare: impl FnOnce(&Connection, i64, &str) -> Result<()>,
    ) -> Result<Entry> {
        let commit = file::transact_synced(&mut self.0, |tx| {
            let position = find(tx, id)?.ok_or_else(|| DbError::Refused(format!("the inbox has no event {id}")))?;
            prepare(tx, position, &Entry::at(tx, position)?.status)?;
            let update = "UPDATE events SET status = ?2, next_attempt_at = NULL WHERE position = ?1";
            tx.execute(update, params![position, to.as_str()])?;
            Entry::at(tx, position)
        });
        Ok(commit??)
    }
}

fn connect(folder: &Path) -> Result<Connection> {
    loop {
        if let Some(connection) = file::connect_as_guest(folder)? {
            return Ok(connection);
        }
        match Owner::open(folder) {
            Err(DbError::InUse(folder)) => return Err(DbError::OlderOwner(folder)),
            migrated => migrated?.close(),
        }
    }
}

/// The position of the event that is listed under this name.
fn find(tx: &Connection, name: &str) -> Result<Option<i64>> {
    let select = "SELECT position FROM events WHERE id = ?1 OR position = ?2 ORDER BY id = ?1 DESC";
    let position = name.strip_prefix('#').and_then(|digits| digits.parse::<i64>().ok());
    Ok(tx.query_row(select, params![name, position], |row| row.get(0)).optional()?)
}

fn refusal(id: &str, to: Status, cause: &str) -> DbError {
    DbError::Refused(format!("{id} cannot be made {}: {cause}", to.as_str()))
}

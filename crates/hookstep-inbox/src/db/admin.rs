//! Looking into an inbox and unblocking it, from beside the process that runs it.

use super::listing::{Entry, Listing, Selection};
use super::{DbError, Result, Status, events, file, line, owner::Owner, staleness, unless_damaged};
use hookstep_core::{line::Line, time::Timestamp};
use rusqlite::{Connection, OptionalExtension, params};
use serde::Serialize;
use serde_json::value::RawValue;
use std::path::Path;

pub struct Admin(pub(super) Connection);

/// All that is known of one event.
#[derive(Serialize)]
pub struct Details {
    #[serde(flatten)]
    pub entry: Entry,
    /// The last 100, oldest first. They are pruned with the body.
    pub attempt_log: Vec<Attempt>,
    pub body: Option<Box<RawValue>>,
}

#[derive(Serialize)]
pub struct Attempt {
    pub number: u32,
    pub started_at: Timestamp,
    pub duration_ms: u32,
    /// `None` if the application took the event.
    pub error: Option<String>,
    /// The start of its answer, or the end of a command's standard error.
    pub output: Option<String>,
}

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
    pub fn list(&self, selection: Selection, limit: u32) -> impl Iterator<Item = Result<Entry>> {
        Listing::new(&self.0, selection, limit).take(limit as usize)
    }

    pub fn show(&self, id: &str) -> Result<Details> {
        let snapshot = self.0.unchecked_transaction()?;
        let position = find(&snapshot, id)?;
        let mut select = snapshot.prepare("SELECT * FROM attempts WHERE position = ?1 ORDER BY number")?;
        let attempts = select.query_map([position], |row| {
            let (_, number, started_at, duration_ms, error, output): (i64, _, _, _, _, _) = row.try_into()?;
            Ok(Attempt { number, started_at: Timestamp::from_micros(started_at), duration_ms, error, output })
        })?;
        let attempt_log = attempts.collect::<Result<_, _>>()?;
        let body = unless_damaged(events::body(&snapshot, position))?.flatten();
        let body = body.and_then(|body| serde_json::from_slice(&body).ok());
        Ok(Details { entry: Entry::at(&snapshot, position)?, attempt_log, body })
    }

    /// Makes a pending event due at once, or puts a finished one back in its place.
    pub fn retry(&mut self, id: &str) -> Result<Entry> {
        self.change(id, |tx, line, position, status| {
            if status == Status::Pending.as_str() {
                tx.execute("UPDATE events SET next_attempt_at = NULL WHERE position = ?1", [position])?;
                return line::hasten(tx, line, position);
            }
            let pruned = || {
                refusal(
                    id,
                    Status::Pending,
                    "its body has been pruned; `hookstep inbox replay` can read it from the feed",
                )
            };
            let version = events::opened(tx, position)?.ok_or_else(pruned)?.1.and_then(|it| it.version);
            super::replay::queue_again(tx, line, &[position])?;
            version.iter().try_for_each(|version| staleness::forecast(tx, position, version))
        })
    }

    pub fn skip(&mut self, id: &str) -> Result<Entry> {
        self.change(id, |tx, line, position, status| {
            if ![Status::Pending, Status::Failed].map(Status::as_str).contains(&status) {
                return Err(refusal(id, Status::Skipped, &format!("it is {status}, not pending or failed")));
            }
            tx.execute("UPDATE events SET status = 'skipped', next_attempt_at = NULL WHERE position = ?1", [position])?;
            if status == Status::Pending.as_str() {
                line::leave(tx, line, position)?;
            }
            events::note_finished(tx, position)
        })
    }

    /// `change` is given the event's position and its present status.
    fn change(
        &mut self,
        id: &str,
        change: impl FnOnce(&Connection, &mut Line, i64, &str) -> Result<()>,
    ) -> Result<Entry> {
        let commit = file::transact_synced(&mut self.0, |tx| {
            let position = find(tx, id)?;
            line::change(tx, |line| change(tx, line, position, &Entry::at(tx, position)?.status))?;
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
fn find(tx: &Connection, name: &str) -> Result<i64> {
    let select = "SELECT position FROM events WHERE id = ?1 OR position = ?2 ORDER BY id = ?1 DESC";
    let position = name.strip_prefix('#').and_then(|digits| digits.parse::<i64>().ok());
    let found = tx.query_row(select, params![name, position], |row| row.get(0)).optional()?;
    found.ok_or_else(|| DbError::Refused(format!("the inbox has no event {name}")))
}

fn refusal(id: &str, to: Status, cause: &str) -> DbError {
    DbError::Refused(format!("{id} cannot be made {}: {cause}", to.as_str()))
}

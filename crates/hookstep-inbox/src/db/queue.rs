//! The events that wait for the application, oldest first.

use super::migrations::backfill;
use super::{Db, Result, name, owner::Owner, staleness, unless_damaged};
use crate::arrival::{Envelope, Version};
use bytes::Bytes;
use hookstep_core::time::Timestamp;
use rusqlite::{Connection, OptionalExtension, Row, params};
use std::time::Duration;

/// The error of a pending event that cannot be read. A repeat of such an event replaces it.
pub(crate) const DAMAGED: &str =
    "it is damaged in inbox.db; have it redelivered, or give it up with `hookstep inbox skip`";
const MAX_NAMED_LOSSES: usize = 100;

/// An event's place in the queue, and how far its attempts have come.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Turn {
    pub position: i64,
    /// Attempts so far.
    pub attempts: u32,
}

/// The event that is due.
pub(crate) struct Head {
    pub turn: Turn,
    pub id: String,
    pub r#type: String,
    pub stale: bool,
    pub body: Bytes,
    version: Option<Version>,
}

pub(crate) enum Next {
    Due(Head),
    Damaged {
        turn: Turn,
        id: String,
    },
    /// Its next attempt is `at`, which was `wait` away when it was set.
    Waiting {
        turn: Turn,
        at: Timestamp,
        wait: Duration,
    },
    Nothing,
}

impl Db {
    pub(crate) async fn next(&self) -> Result<Next> {
        self.run(next).await
    }

    /// Marks an event handled, even one that was skipped meanwhile.
    pub(crate) async fn handled(&self, event: &Head) -> Result<Option<Next>> {
        let (Turn { position, attempts }, stale, version) = (event.turn, event.stale, event.version.clone());
        self.advance(move |tx| {
            let update = "UPDATE events SET status = 'handled', stale = ?2, attempts = ?3, next_attempt_at = NULL,
                error = NULL WHERE position = ?1";
            tx.prepare_cached(update)?.execute(params![position, stale, attempts.saturating_add(1)])?;
            version.iter().try_for_each(|version| staleness::record(tx, position, version, true))?;
            note_finished(tx, position)
        })
        .await
    }

    /// Leaves a stale event out.
    pub(crate) async fn dropped(&self, Turn { position, .. }: Turn) -> Result<Option<Next>> {
        self.advance(move |tx| {
            let update = "UPDATE events SET status = 'dropped', stale = 1, next_attempt_at = NULL
                WHERE position = ?1 AND status = 'pending'";
            tx.prepare_cached(update)?.execute([position])?;
            note_finished(tx, position)
        })
        .await
    }

    /// Schedules an event's next attempt.
    pub(crate) async fn failed(&self, turn: Turn, stale: bool, error: String, wait: Duration) -> Result<Option<Next>> {
        self.advance(move |tx| {
            let update = "UPDATE events SET stale = ?2, attempts = ?3, error = ?4, wait = ?6 - ?5,
                next_attempt_at = CASE WHEN status = 'pending' THEN ?6 END WHERE position = ?1";
            let (attempts, now) = (turn.attempts.saturating_add(1), crate::now());
            let values = params![turn.position, stale, attempts, error, now.micros(), (now + wait).micros()];
            Ok(tx.prepare_cached(update)?.execute(values).map(drop)?)
        })
        .await
    }

    /// Brings an event's next attempt forward to `at`.
    pub(crate) async fn due_by(&self, Turn { position, .. }: Turn, at: Timestamp) -> Result<Option<Next>> {
        self.advance(move |tx| {
            let update = "UPDATE events SET next_attempt_at = ?2 WHERE position = ?1 AND next_attempt_at > ?2";
            Ok(tx.execute(update, [position, at.micros()]).map(drop)?)
        })
        .await
    }

    /// Commits a change, and saves the caller a second trip for what comes next. An error is always the change's.
    async fn advance(&self, change: impl FnOnce(&Connection) -> Result<()> + Send + 'static) -> Result<Option<Next>> {
        self.run(|owner| {
            owner.require_room()?;
            owner.transact(change)?;
            Ok(next(owner).ok())
        })
        .await
    }
}

/// Starts the week for which nothing of an event is pruned.
pub(super) fn note_finished(tx: &Connection, position: i64) -> Result<()> {
    tx.prepare_cached("REPLACE INTO finished VALUES (?1, ?2)")?.execute([position, crate::now().micros()])?;
    Ok(())
}

pub(super) fn body(connection: &Connection, position: i64) -> Result<Option<Vec<u8>>> {
    let mut select = connection.prepare_cached("SELECT body FROM bodies WHERE position = ?1")?;
    Ok(select.query_row([position], |row| row.get(0)).optional()?)
}

/// Reads outside any transaction, since SQLite will not commit one that has met a damaged page.
fn next(owner: &mut Owner) -> Result<Next> {
    let connection = &owner.connection;
    let select = "SELECT position, id, type, attempts, next_attempt_at, wait FROM events WHERE status = 'pending'
        ORDER BY position LIMIT 1";
    let first = connection.prepare_cached(select)?.query_row([], |row| Ok(read(connection, row))).optional()?;
    first.unwrap_or_else(|| report_losses(owner).map(|()| Next::Nothing))
}

fn read(connection: &Connection, row: &Row<'_>) -> Result<Next> {
    let turn = Turn { position: row.get(0)?, attempts: row.get(3).unwrap_or_default() };
    if let Some(at) = row.get(4).ok().map(Timestamp::from_micros).filter(|&at| at > crate::now()) {
        let wait = Duration::from_micros(row.get(5).map(i64::unsigned_abs).unwrap_or_default());
        return Ok(Next::Waiting { turn, at, wait });
    }
    let body = unless_damaged(body(connection, turn.position))?.flatten().unwrap_or_default();
    let (Ok(id), Ok(r#type), Some(Envelope { version, .. })) = (row.get(1), row.get(2), Envelope::of(&body)) else {
        return Ok(Next::Damaged { turn, id: name(turn.position, row.get(1)) });
    };
    let stale = match &version {
        Some(version) if backfill::leaves_in_doubt(connection, turn.position, version)? => return Ok(Next::Nothing),
        Some(version) => staleness::is_overtaken(connection, version)?,
        None => false,
    };
    Ok(Next::Due(Head { turn, id, r#type, stale, body: body.into(), version }))
}

/// Events that are counted as pending while none is have lost their rows. Their bodies may still name them.
fn report_losses(owner: &mut Owner) -> Result<()> {
    let select =
        "SELECT backlog FROM inbox WHERE backlog != 0 AND NOT EXISTS (SELECT 1 FROM events WHERE status = 'pending')";
    let lost: Option<i64> = owner.connection.prepare_cached(select)?.query_row([], |row| row.get(0)).optional()?;
    let Some(lost) = lost else { return Ok(()) };
    let ids = unless_damaged(ids_without_rows(&owner.connection))?.unwrap_or_default().join(", ");
    owner.transact(|tx| Ok(tx.execute("UPDATE inbox SET backlog = backlog - ?1", [lost])?))?;
    tracing::error!(lost, ids, "pending events are missing from inbox.db, which is damaged; have them redelivered");
    Ok(())
}

fn ids_without_rows(connection: &Connection) -> Result<Vec<String>> {
    let mut select =
        connection.prepare("SELECT body FROM bodies WHERE position NOT IN (SELECT position FROM events)")?;
    let ids = select.query_map([], |row| Ok(Envelope::of(row.get_ref(0)?.as_bytes()?).and_then(|event| event.id)))?;
    Ok(ids.take(MAX_NAMED_LOSSES).filter_map(Result::transpose).collect::<Result<_, _>>()?)
}

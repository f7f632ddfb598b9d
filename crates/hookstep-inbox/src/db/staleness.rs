//! Whether the application has, or will have by then, a newer event about the same object.
//!
//! `created_at` decides, since it means the same for a delivery, a replay and the feed. `sequence` only parts the
//! events of a sender that gives several the same time.

use super::Result;
use crate::arrival::Version;
use rusqlite::{Connection, params};

/// Notes where an event stands. Once it is taken, it stays so.
pub(super) fn record(tx: &Connection, position: i64, version: &Version, is_taken: bool) -> Result<()> {
    let Version { subject, created_at, sequence } = version;
    tx.prepare_cached(
        "INSERT INTO versions VALUES (?1, ?2, ?3, ?4, ?5, EXISTS (SELECT 1 FROM backfill) OR EXISTS (
            SELECT 1 FROM versions WHERE subject = ?2 AND is_taken IN (0, 1, 2) AND (created_at, sequence) > (?3, ?4)
        )) ON CONFLICT DO UPDATE SET is_taken = 1 WHERE ?5 > is_taken",
    )?
    .execute(params![position, subject, created_at.micros(), sequence, is_taken])?;
    Ok(())
}

/// Whether a newer one is pending ahead of an event, or was handed on and is not queued again. Those that wait for a gap
/// to be filled are ahead of none yet.
///
/// Only for one that came late are the queued ones looked through, since a backlog may hold thousands about its object.
pub(super) fn is_overtaken(connection: &Connection, position: i64, version: &Version) -> Result<bool> {
    let select = "SELECT 1 FROM versions newer CROSS JOIN events other USING (position)
        WHERE subject = ?1 AND is_taken IN (1, 1 - ?5, 1 + ?5) AND (newer.created_at, sequence) > (?2, ?3) AND iif(other.status = 'pending',
            newer.position < ?4 AND newer.position < coalesce((SELECT held_from FROM line), ?4), is_taken)";
    let is_late =
        !connection.prepare_cached("SELECT 1 FROM versions WHERE position = ?1 AND NOT is_late")?.exists([position])?;
    let Version { subject, created_at, sequence } = version;
    Ok(connection.prepare_cached(select)?.exists(params![subject, created_at.micros(), sequence, position, is_late])?)
}

/// Marks an event that joins the queue with the verdict that it will get, unless the queue is changed before its turn.
pub(super) fn forecast(tx: &Connection, position: i64, version: &Version) -> Result<()> {
    let update = "UPDATE events SET stale = ?2 WHERE position = ?1 AND stale != ?2";
    tx.prepare_cached(update)?.execute(params![position, is_overtaken(tx, position, version)?])?;
    record(tx, position, version, false)
}

/// Whether an event about the same object is pending ahead of this position.
pub(super) fn has_passed_one(connection: &Connection, position: i64, version: &Version) -> Result<bool> {
    let select = "SELECT 1 FROM versions CROSS JOIN events USING (position)
        WHERE subject = ?1 AND is_taken IN (0, 2) AND versions.position < ?2 AND status = 'pending'";
    Ok(connection.prepare_cached(select)?.exists(params![version.subject, position])?)
}

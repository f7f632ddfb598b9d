//! Fills `versions`, `finished` and the new columns for the events of format 1, a small step at a time.
//!
//! Format 1 knew only the newest event about each object, so the rest is read from the bodies, newest first.

use crate::arrival::{Envelope, Version};
use crate::db::{Db, DbError, Result, Status, events, owner::Owner, staleness, unless_damaged};
use hookstep_core::time::Timestamp;
use rusqlite::{Connection, OptionalExtension, params};

const STEP_EVENTS: u32 = 512;
const STEP_BYTES: usize = 4 << 20;

impl Db {
    /// Takes one step. Returns whether there was one to take.
    pub(crate) async fn backfill(&self) -> Result<bool> {
        self.run(|owner| {
            match owner.connection.query_row("SELECT unread_through FROM backfill", [], |row| row.get(0)).optional()? {
                None => return Ok(false),
                Some(through @ 1..) => read_bodies(owner, through)?,
                Some(_) => match owner.transact(move_subjects) {
                    Err(DbError::Damaged(_)) => owner.transact(finish)?,
                    moved => moved?,
                },
            }
            Ok(true)
        })
        .await
    }
}

pub(in crate::db) fn is_under_way(connection: &Connection) -> Result<bool> {
    Ok(connection.prepare_cached("SELECT 1 FROM backfill")?.exists([])?)
}

/// Whether an event's staleness cannot be judged yet, since a newer one that was handled may still be unread.
///
/// An event that format 1 found fresh, and that no handled event comes after, is not in doubt.
pub(in crate::db) fn leaves_in_doubt(connection: &Connection, position: i64, version: &Version) -> Result<bool> {
    let select = "SELECT 1 FROM backfill CROSS JOIN backfill_subjects newest CROSS JOIN events
        WHERE subject = ?1 AND (newest.created_at, sequence) > (?2, ?3) AND events.position = ?4
        AND (stale OR ?4 <= last_handled OR ?4 > last_stored)";
    let Version { subject, created_at, sequence } = version;
    Ok(connection.prepare_cached(select)?.exists(params![subject, created_at.micros(), sequence, position])?)
}

fn read_bodies(owner: &mut Owner, through: i64) -> Result<()> {
    owner.require_room()?;
    let positions = unless_damaged(with_bodies(&owner.connection, through))?.unwrap_or_else(|| vec![through]);
    let (mut found, mut bytes, mut unread_through) = (Vec::new(), 0, 0);
    for position in positions {
        unread_through = position - 1;
        if let Some((status, body)) = unless_damaged(read(&owner.connection, position))? {
            found.push((position, status, Envelope::of(&body).unwrap_or_default()));
            bytes += body.len();
        }
        if bytes >= STEP_BYTES {
            break;
        }
    }
    owner.transact(|tx| {
        for (position, status, Envelope { version, object, created_at, .. }) in found {
            let (r#type, id) = object.map(|object| (object.r#type, object.id)).unzip();
            tx.prepare_cached(
                "UPDATE events SET created_at = ?2, object_type = ?3, object_id = ?4 WHERE position = ?1",
            )?
            .execute(params![position, created_at.map(Timestamp::micros), r#type, id])?;
            if let Some(version) = version {
                staleness::record(tx, position, &version, status == Status::Handled)?;
            }
            // When it was handled is not known, so its week starts now.
            if status == Status::Handled {
                events::note_finished(tx, position)?;
            }
        }
        Ok(tx.execute("UPDATE backfill SET unread_through = ?1", [unread_through]).map(drop)?)
    })
}

fn with_bodies(connection: &Connection, through: i64) -> Result<Vec<i64>> {
    let mut select = connection.prepare("SELECT position FROM bodies WHERE position <= ?1 ORDER BY 1 DESC LIMIT ?2")?;
    Ok(select.query_map(params![through, STEP_EVENTS], |row| row.get(0))?.collect::<Result<_, _>>()?)
}

fn read(connection: &Connection, position: i64) -> Result<(Status, Vec<u8>)> {
    let select = "SELECT status, body FROM events JOIN bodies USING (position) WHERE position = ?1";
    Ok(connection.prepare_cached(select)?.query_row([position], |row| Ok((row.get(0)?, row.get(1)?)))?)
}

/// These are all that is left of the events whose bodies were pruned.
fn move_subjects(tx: &Connection) -> Result<()> {
    let insert = "INSERT OR IGNORE INTO versions
        SELECT position, subject, newest.created_at, sequence, status = 'handled', 1
        FROM (SELECT * FROM backfill_subjects ORDER BY subject LIMIT ?1) newest CROSS JOIN events USING (position)";
    let delete = "DELETE FROM backfill_subjects
        WHERE subject IN (SELECT subject FROM backfill_subjects ORDER BY subject LIMIT ?1)";
    tx.execute(insert, [STEP_EVENTS])?;
    if tx.execute(delete, [STEP_EVENTS])? < STEP_EVENTS as usize { finish(tx) } else { Ok(()) }
}

fn finish(tx: &Connection) -> Result<()> {
    Ok(tx.execute_batch("DELETE FROM backfill")?)
}

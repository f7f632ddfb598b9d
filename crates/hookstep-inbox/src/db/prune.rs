//! Forgetting finished events: first the bodies and attempts of those that were handled, and much later all of each.
//!
//! Each step is small, and passes over what is damaged.

use super::{Db, DbError, Result, owner::Owner, unless_damaged};
use hookstep_core::time::Timestamp;
use rusqlite::{Connection, params};
use std::time::Duration;

const DAY: Duration = Duration::from_secs(24 * 60 * 60);
/// From an event's handling.
const BODIES_KEPT: Duration = DAY.saturating_mul(7);
/// From its arrival. A sender may hold a delivery for 90 days, and offer it for redelivery for 30 more.
const IDS_KEPT: Duration = DAY.saturating_mul(125);
const STEP_EVENTS: i64 = 256;

/// A position, and the time by which it is judged.
type Stamp = (i64, i64);

impl Db {
    pub(crate) async fn prune(&self, now: Timestamp) -> Result<()> {
        let mut after = Some((0, i64::MIN));
        while let Some(last) = after {
            after = self.run(move |owner| prune_bodies(owner, last, now)).await?;
        }
        let mut after = Some(0);
        while let Some(last) = after {
            after = self.run(move |owner| prune_ids(owner, last, now)).await?;
        }
        while self.run(|owner| owner.transact(shrink_file)).await? {}
        Ok(())
    }
}

/// Returns where to go on.
fn prune_bodies(owner: &mut Owner, (position, at): Stamp, now: Timestamp) -> Result<Option<Stamp>> {
    let select = "SELECT position, at FROM finished WHERE (at, position) > (?1, ?2) AND at < ?3
        ORDER BY at, position LIMIT ?4";
    let cutoff = (now - BODIES_KEPT).micros();
    let expired = stamps(&owner.connection, select, [at, position, cutoff, STEP_EVENTS])?;
    forget_each(owner, &expired, |tx, (position, at)| {
        // `hookstep inbox` may have finished it again since it was read.
        if tx.prepare_cached("DELETE FROM finished WHERE position = ?1 AND at = ?2")?.execute([position, at])? > 0 {
            let delete = "DELETE FROM bodies WHERE position = ?1
                AND (SELECT status FROM events WHERE position = ?1) = 'handled'";
            if tx.prepare_cached(delete)?.execute([position])? > 0 {
                tx.prepare_cached("DELETE FROM attempts WHERE position = ?1")?.execute([position])?;
            }
        }
        Ok(())
    })?;
    Ok(expired.last().copied())
}

/// Returns where to go on. Positions rise with time, so the walk ends among the events that are too young.
fn prune_ids(owner: &mut Owner, after: i64, now: Timestamp) -> Result<Option<i64>> {
    let select = "SELECT position, received_at FROM events WHERE position > ?1 ORDER BY position LIMIT ?2";
    let Some(mut events) = unless_damaged(stamps(&owner.connection, select, [after, STEP_EVENTS]))? else {
        let last: i64 = owner.connection.query_row("SELECT max(position) FROM events", [], |row| row.get(0))?;
        return Ok(Some(after + STEP_EVENTS).filter(|&next| next < last));
    };
    // A stamp in the future is from a clock that was wrong, and says nothing about those after it.
    let young = (now - IDS_KEPT).micros()..=now.micros();
    let next = events.last().filter(|(_, received_at)| !young.contains(received_at)).map(|&(position, _)| position);
    events.retain(|(_, received_at)| received_at < young.start());
    forget_each(owner, &events, |tx, (position, received_at)| {
        let delete = "DELETE FROM events WHERE position = ?1 AND status != 'pending'
            AND NOT EXISTS (SELECT 1 FROM finished WHERE position = ?1)";
        if tx.prepare_cached(delete)?.execute([position])? > 0 {
            tx.prepare_cached("DELETE FROM bodies WHERE position = ?1")?.execute([position])?;
            tx.prepare_cached("DELETE FROM attempts WHERE position = ?1")?.execute([position])?;
            tx.prepare_cached("DELETE FROM versions WHERE position = ?1")?.execute([position])?;
            tx.prepare_cached("UPDATE inbox SET forgotten_through = max(?1, coalesce(forgotten_through, ?1))")?
                .execute(params![received_at])?;
        }
        Ok(())
    })?;
    Ok(next)
}

fn stamps(connection: &Connection, select: &str, values: impl rusqlite::Params) -> Result<Vec<Stamp>> {
    Ok(connection.prepare_cached(select)?.query_map(values, |row| row.try_into())?.collect::<Result<_, _>>()?)
}

fn forget_each(owner: &mut Owner, events: &[Stamp], forget: fn(&Connection, Stamp) -> Result<()>) -> Result<()> {
    match (owner.transact(|tx| events.iter().try_for_each(|&event| forget(tx, event))), events) {
        (Err(error @ DbError::Damaged(_)), [(position, _)]) => {
            tracing::warn!(position, %error, "cannot prune an event");
            Ok(())
        }
        (Err(DbError::Damaged(_)), _) => events.chunks(1).try_for_each(|alone| forget_each(owner, alone, forget)),
        (result, _) => result,
    }
}

/// Returns whether there was anything to give back to the volume.
fn shrink_file(tx: &Connection) -> Result<bool> {
    let mut vacuum = tx.prepare("PRAGMA incremental_vacuum(128)")?;
    Ok(!vacuum.query_map([], |_| Ok(()))?.collect::<Result<Vec<()>, _>>()?.is_empty())
}

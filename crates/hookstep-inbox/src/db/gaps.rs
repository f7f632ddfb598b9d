//! Sequences that were passed over. With a feed, the events from the one that showed a gap on are held back until the
//! missed ones are stored, and then all are put in the order of their creation.

use super::{Db, Result, line};
use hookstep_core::time::Timestamp;
use rusqlite::{Connection, OptionalExtension, params};
use serde::Serialize;

/// Without a feed a gap may never close, and the oldest are then forgotten.
const MAX_OPEN: i64 = 1000;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Tracking {
    /// Several webhooks deliver here, each with sequences of its own.
    Off,
    Counting,
    Healing,
}

#[derive(Clone, Copy, Debug, Serialize)]
pub struct Gap {
    pub first: i64,
    pub last: i64,
    pub since: Timestamp,
}

/// The sequences of one commit's deliveries.
pub(super) struct Watch {
    tracking: Tracking,
    highest: Option<i64>,
    pub opened: Vec<Gap>,
    /// Whether events are now held back.
    pub holds: bool,
}

impl Watch {
    pub(super) fn begin(tx: &Connection, tracking: Tracking) -> Result<Self> {
        let select = "SELECT highest_sequence, EXISTS (SELECT 1 FROM cursors WHERE is_followed AND ordering != 'strict') FROM inbox";
        let (highest, may_jump) = tx.prepare_cached(select)?.query_row([], |row| row.try_into())?;
        Ok(Self {
            tracking: if may_jump { Tracking::Off } else { tracking },
            highest,
            opened: Vec::new(),
            holds: false,
        })
    }

    /// Call before the event is stored.
    pub(super) fn see(&mut self, tx: &Connection, sequence: i64) -> Result<()> {
        let highest = self.highest.replace(self.highest.unwrap_or(0).max(sequence));
        let expected = highest.unwrap_or(0).saturating_add(1);
        if self.tracking == Tracking::Off || sequence == expected {
            return Ok(());
        }
        if sequence < expected {
            return fill(tx, sequence);
        }
        // Before the first delivery there is no gap, though the feed may have earlier events.
        if highest.is_some() {
            let gap = Gap { first: expected, last: sequence - 1, since: crate::now() };
            tx.prepare_cached("REPLACE INTO gaps VALUES (?1, ?2, ?3)")?.execute([
                gap.first,
                gap.last,
                gap.since.micros(),
            ])?;
            self.opened.push(gap);
        }
        if self.tracking == Tracking::Healing {
            tx.prepare_cached("UPDATE line SET held_from = coalesce(held_from, ?1)")?.execute([line::end(tx)?])?;
            self.holds = true;
        }
        Ok(())
    }

    pub(super) fn end(&self, tx: &Connection) -> Result<()> {
        let update = "UPDATE inbox SET highest_sequence = ?1, gaps_seen = gaps_seen + ?2";
        tx.prepare_cached(update)?.execute(params![self.highest, self.opened.len() as i64])?;
        if !self.opened.is_empty() {
            let forget =
                "DELETE FROM gaps WHERE first <= (SELECT first FROM gaps ORDER BY first DESC LIMIT 1 OFFSET ?1)";
            tx.prepare_cached(forget)?.execute([MAX_OPEN])?;
        }
        Ok(())
    }
}

fn fill(tx: &Connection, sequence: i64) -> Result<()> {
    let delete =
        "DELETE FROM gaps WHERE first = (SELECT max(first) FROM gaps WHERE first <= ?1) AND last >= ?1 RETURNING *";
    let around: Option<(i64, i64, i64)> =
        tx.prepare_cached(delete)?.query_row([sequence], |row| row.try_into()).optional()?;
    let Some((first, last, since)) = around else { return Ok(()) };
    let mut insert = tx.prepare_cached("INSERT INTO gaps SELECT ?1, ?2, ?3 WHERE ?1 <= ?2")?;
    insert.execute([first, sequence - 1, since])?;
    Ok(insert.execute([sequence + 1, last, since]).map(drop)?)
}

/// Sequences mean nothing beside those of another webhook.
pub(super) fn track(tx: &Connection, webhooks: &str, tracking: Tracking) -> Result<()> {
    let forget = "UPDATE inbox SET highest_sequence = NULL WHERE ?1 != '' AND sequences_of != ?1";
    if tx.execute(forget, [webhooks])? > 0 || tracking == Tracking::Off {
        tx.execute("DELETE FROM gaps", [])?;
    }
    tx.execute("UPDATE inbox SET sequences_of = ?1 WHERE ?1 != ''", [webhooks])?;
    if tracking == Tracking::Healing { Ok(()) } else { release(tx) }
}

impl Db {
    /// The highest sequence so far, and whether events are held back.
    pub(crate) async fn sequences(&self) -> Result<(i64, bool)> {
        let select = "SELECT coalesce(highest_sequence, 0), held_from IS NOT NULL FROM inbox, line";
        self.run(move |owner| Ok(owner.connection.query_row(select, [], |row| row.try_into())?)).await
    }

    /// Call once the feed is read to its end, with the highest sequence from before its last page was asked for. Returns
    /// whether a later gap still holds events back.
    pub(crate) async fn close_gaps(&self, highest: i64) -> Result<bool> {
        let close = move |tx: &Connection| {
            tx.execute("DELETE FROM gaps WHERE last < ?1", [highest])?;
            let select =
                "SELECT held_from IS NOT NULL AND (?1 = 0 AND highest_sequence > 1 OR EXISTS (SELECT 1 FROM gaps))
                FROM line, inbox";
            let is_held = tx.query_row(select, [highest], |row| row.get::<_, Option<bool>>(0))? == Some(true);
            if is_held { Ok(true) } else { release(tx).map(|()| false) }
        };
        self.run(move |owner| owner.transact(close)).await.inspect(|_| self.arrived.notify_one())
    }

    /// Lets the events that were held back go, with the gaps still open.
    pub(crate) async fn release(&self) -> Result<()> {
        self.run(|owner| owner.transact(release)).await.inspect(|()| self.arrived.notify_one())
    }
}

/// Those that were delivered, and all that were created after the first of them, move to the end in that order.
fn release(tx: &Connection) -> Result<()> {
    const TO_MOVE: &str = "WITH held AS NOT MATERIALIZED (
            SELECT position, source, coalesce(created_at, received_at) at FROM events WHERE status = 'pending' AND position >= ?1
        )
        SELECT position FROM held WHERE at >= (SELECT min(at) FROM held WHERE source = 'delivery')
            AND EXISTS (SELECT 1 FROM held WHERE source = 'feed') ORDER BY at, position";
    let Some(held_from) = tx.query_row("SELECT held_from FROM line", [], |row| row.get::<_, Option<i64>>(0))? else {
        return Ok(());
    };
    let positions: Vec<i64> =
        tx.prepare(TO_MOVE)?.query_map([held_from], |row| row.get(0))?.collect::<Result<_, _>>()?;
    for (old, new) in positions.into_iter().zip(line::end(tx)?..) {
        for table in ["events", "bodies", "versions", "finished", "attempts"] {
            let update = format!("UPDATE OR REPLACE {table} SET position = ?2 WHERE position = ?1");
            tx.prepare_cached(&update)?.execute([old, new])?;
        }
    }
    Ok(tx.execute("UPDATE line SET held_from = NULL", []).map(drop)?)
}

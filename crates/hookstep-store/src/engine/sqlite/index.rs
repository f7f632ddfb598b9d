//! The end of the event and delivery tables, and the indexes that trail behind it.
//!
//! An index keyed by organisation or webhook would dirty a page for each of them in every commit, and SQLite writes
//! pages whole. So those indexes are plain tables, filled in sorted bulk once enough rows have gathered.

use hookstep_core::{id::DeliveryId, time::Timestamp};
use rusqlite::{Connection, Result};
use std::{collections::BTreeSet, time::Duration};

/// Also the most rows that a reader must look through one by one. Tiny in tests, so that they cross the watermark often.
const INDEX_EVERY_ROWS: usize = if cfg!(test) { 16 } else { 8192 };
/// How far one organisation's stamp may be pushed on to follow another's.
const LONGEST_PUSH: Duration = Duration::from_secs(1);

const CATCH_UP: &str = "
    INSERT INTO events_by_org SELECT org, created_at FROM events
        WHERE created_at > (SELECT indexed_event FROM tip) ORDER BY 1, 2;
    INSERT INTO events_by_type SELECT org, type, created_at FROM events
        WHERE created_at > (SELECT indexed_event FROM tip) ORDER BY 1, 2, 3;
    INSERT INTO events_by_object SELECT object_id, org, created_at FROM events
        WHERE created_at > (SELECT indexed_event FROM tip) AND object_id IS NOT NULL ORDER BY 1, 2, 3;
    INSERT INTO line_index SELECT webhook, sequence, id FROM deliveries
        WHERE id > (SELECT indexed_delivery FROM tip) ORDER BY 1, 2;
    UPDATE tip SET indexed_event = last_event, indexed_delivery = last_delivery";

const INDEX_ONE: [&str; 3] = [
    "INSERT INTO events_by_object SELECT object_id, org, created_at FROM events
        WHERE created_at = ?1 AND ?1 <= (SELECT indexed_event FROM tip) AND object_id IS NOT NULL",
    "INSERT INTO events_by_org SELECT org, created_at FROM events
        WHERE created_at = ?1 AND ?1 <= (SELECT indexed_event FROM tip)",
    "INSERT INTO events_by_type SELECT org, type, created_at FROM events
        WHERE created_at = ?1 AND ?1 <= (SELECT indexed_event FROM tip)",
];

/// Hands out the keys of new rows. They rise, even after the rows that held them are purged, unless the clock has been
/// ahead.
#[derive(Default)]
pub(super) struct Keys {
    last_event: Timestamp,
    last_delivery: i64,
    unsaved_rows: usize,
    unindexed_rows: usize,
    /// The table holds every event up to here, but for those in `behind`.
    saved_event: Timestamp,
    /// This transaction's stamps that are earlier than the last event's.
    behind: BTreeSet<Timestamp>,
}

impl Keys {
    pub(super) fn load(connection: &Connection) -> Result<Self> {
        // The count only says when to index next, so damage among those events need not prevent a start.
        let count = "SELECT count(*) FROM events WHERE created_at > (SELECT indexed_event FROM tip)";
        let events: i64 = connection.query_row(count, [], |row| row.get(0)).unwrap_or(0);
        connection.query_row("SELECT last_event, last_delivery, last_delivery - indexed_delivery FROM tip", [], |row| {
            let last_event = Timestamp::from_micros(row.get(0)?);
            let (last_delivery, unindexed_rows) = (row.get(1)?, (events + row.get::<_, i64>(2)?) as usize);
            Ok(Self { last_event, saved_event: last_event, last_delivery, unindexed_rows, ..Self::default() })
        })
    }

    /// `created_at` is the key of the one table of events, so no two organisations share one. Following the last is the
    /// quick way to that, but would pass on to all the stamps of one that published while the clock was ahead.
    pub(super) fn stamp_event(&mut self, connection: &Connection, earliest: Timestamp) -> Timestamp {
        self.unsaved_rows += 1;
        if self.last_event.since(earliest) > LONGEST_PUSH
            && let Ok(Some(stamp)) = self.unused_stamp(connection, earliest)
        {
            self.behind.insert(stamp);
            return stamp;
        }
        self.last_event = earliest.max(self.last_event.next());
        self.last_event
    }

    /// Its steps double, since a burst of events leaves a long run of stamps with no gap.
    fn unused_stamp(&self, connection: &Connection, earliest: Timestamp) -> Result<Option<Timestamp>> {
        let mut is_stored = connection.prepare_cached("SELECT 1 FROM events WHERE created_at = ?1")?;
        let (mut stamp, mut step) = (earliest, Duration::from_micros(1));
        while stamp <= self.saved_event {
            if !self.behind.contains(&stamp) && !is_stored.exists([stamp.micros()])? {
                return Ok(Some(stamp));
            }
            (stamp, step) = (stamp + step, step * 2);
        }
        Ok(None)
    }

    pub(super) fn next_delivery_id(&mut self) -> DeliveryId {
        self.unsaved_rows += 1;
        self.last_delivery += 1;
        DeliveryId(self.last_delivery)
    }

    /// Runs as the last step of a transaction.
    pub(super) fn save(&mut self, connection: &Connection) -> Result<()> {
        if self.unsaved_rows == 0 {
            return Ok(());
        }
        let mut update = connection.prepare_cached("UPDATE tip SET last_event = ?1, last_delivery = ?2")?;
        update.execute([self.last_event.micros(), self.last_delivery])?;
        self.saved_event = self.last_event;
        for stamp in std::mem::take(&mut self.behind) {
            for insert in INDEX_ONE {
                connection.prepare_cached(insert)?.execute([stamp.micros()])?;
            }
        }
        self.unindexed_rows += std::mem::take(&mut self.unsaved_rows);
        if self.unindexed_rows >= INDEX_EVERY_ROWS {
            // First, so that a damaged page fails this commit and not every one after it.
            self.unindexed_rows = 0;
            connection.execute_batch(CATCH_UP)?;
        }
        Ok(())
    }
}

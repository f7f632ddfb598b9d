//! The end of the event and delivery tables, and the indexes that trail behind it.
//!
//! An index keyed by organisation or webhook would dirty a page for each of them in every commit, and SQLite writes
//! pages whole. So those indexes are plain tables, filled in sorted bulk once enough rows have gathered.

use hookstep_core::{id::DeliveryId, time::Timestamp};
use rusqlite::{Connection, Result};

/// Also the most rows that a reader must look through one by one. Tiny in tests, so that they cross the watermark often.
const INDEX_EVERY_ROWS: usize = if cfg!(test) { 16 } else { 8192 };

const CATCH_UP: &str = "
    INSERT INTO events_by_org SELECT org, created_at FROM events
        WHERE created_at > (SELECT indexed_event FROM tip) ORDER BY 1, 2;
    INSERT INTO events_by_type SELECT org, type, created_at FROM events
        WHERE created_at > (SELECT indexed_event FROM tip) ORDER BY 1, 2, 3;
    INSERT INTO line_index SELECT webhook, sequence, id FROM deliveries
        WHERE id > (SELECT indexed_delivery FROM tip) ORDER BY 1, 2;
    UPDATE tip SET indexed_event = last_event, indexed_delivery = last_delivery";

/// Hands out the keys of new rows. They only rise, even after the rows that held them are purged.
#[derive(Default)]
pub(super) struct Tip {
    last_event: Timestamp,
    last_delivery: i64,
    unsaved_rows: usize,
    unindexed_rows: usize,
}

impl Tip {
    pub(super) fn load(connection: &Connection) -> Result<Self> {
        let select = "SELECT last_event, last_delivery, last_delivery - indexed_delivery
            + (SELECT count(*) FROM events WHERE created_at > indexed_event) FROM tip";
        connection.query_row(select, [], |row| {
            let (last_event, unindexed_rows) = (Timestamp::from_micros(row.get(0)?), row.get::<_, i64>(2)? as usize);
            Ok(Self { last_event, last_delivery: row.get(1)?, unsaved_rows: 0, unindexed_rows })
        })
    }

    /// `created_at` is the key of the one table of events, so it rises across organisations too.
    pub(super) fn stamp_event(&mut self, earliest: Timestamp) -> Timestamp {
        self.unsaved_rows += 1;
        self.last_event = earliest.max(self.last_event.next());
        self.last_event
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
        self.unindexed_rows += std::mem::take(&mut self.unsaved_rows);
        if self.unindexed_rows >= INDEX_EVERY_ROWS {
            connection.execute_batch(CATCH_UP)?;
            self.unindexed_rows = 0;
        }
        Ok(())
    }
}

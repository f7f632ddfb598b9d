//! Moving the watermark past a damaged page.
//!
//! Every reader scans all rows that are in no index yet, so a bad page among them would stop every organisation.

use rusqlite::{Connection, ErrorCode, Result, types::Value};

/// A row's key, and the two other columns that its index entries hold.
pub(crate) type Entry = (i64, Value, Value);

pub(crate) const INDEX_OBJECT: &str = "INSERT OR IGNORE INTO events_by_object SELECT ?3, ?2, ?1 WHERE ?3 NOTNULL";

/// The unindexed rows that can be read.
pub(super) struct Salvage {
    events: Vec<Entry>,
    objects: Vec<Entry>,
    deliveries: Vec<Entry>,
}

impl Salvage {
    /// `None` if all of them can. Call it outside a transaction, since SQLite commits none that has met damage.
    pub(super) fn gather(connection: &Connection) -> Result<Option<Self>> {
        let select = "SELECT indexed_event, last_event, indexed_delivery, last_delivery FROM tip";
        let tip: (i64, i64, i64, i64) = connection.query_row(select, [], |row| row.try_into())?;
        let mut events = Table::new(connection, "created_at", "org, type FROM events");
        let mut deliveries = Table::new(connection, "id", "webhook, sequence FROM deliveries");
        let objects = objects(connection, tip.0, tip.1)?;
        let salvage = Self { events: events.read(tip.0, tip.1)?, objects, deliveries: deliveries.read(tip.2, tip.3)? };
        Ok((events.is_damaged || deliveries.is_damaged).then_some(salvage))
    }

    pub(super) fn index(&self, connection: &Connection) -> Result<()> {
        for (statement, entries) in [
            ("INSERT INTO events_by_org SELECT ?2, ?1 WHERE ?3 NOTNULL", &self.events),
            ("INSERT INTO events_by_type VALUES (?2, ?3, ?1)", &self.events),
            (INDEX_OBJECT, &self.objects),
            ("INSERT INTO line_index VALUES (?2, ?3, ?1)", &self.deliveries),
        ] {
            insert(connection, statement, entries)?;
        }
        connection.execute_batch("UPDATE tip SET indexed_event = last_event, indexed_delivery = last_delivery")
    }
}

/// For [`INDEX_OBJECT`], of the events in this range that can be read.
pub(crate) fn objects(connection: &Connection, after: i64, through: i64) -> Result<Vec<Entry>> {
    Table::new(connection, "created_at", "org, object_id FROM events").read(after, through)
}

pub(crate) fn insert(connection: &Connection, statement: &str, entries: &[Entry]) -> Result<()> {
    let mut insert = connection.prepare(statement)?;
    entries.iter().try_for_each(|(key, first, second)| insert.execute((key, first, second)).map(drop))
}

struct Table<'a> {
    connection: &'a Connection,
    select: String,
    is_damaged: bool,
}

impl<'a> Table<'a> {
    fn new(connection: &'a Connection, key: &str, rest: &str) -> Self {
        let select = format!("SELECT {key}, {rest} WHERE {key} > ?1 AND {key} <= ?2 ORDER BY {key}");
        Self { connection, select, is_damaged: false }
    }

    /// At damage it leaps ever further until it finds rows again, and reads back from the first of those.
    fn read(&mut self, mut after: i64, last: i64) -> Result<Vec<Entry>> {
        let (mut entries, mut leap) = (Vec::new(), 0_i64);
        loop {
            let from = after.saturating_add(leap).min(last);
            let (some, is_whole) = self.scan("ASC", from, last)?;
            if some.is_empty() && !is_whole && from < last {
                leap = leap.saturating_mul(2).max(1);
                continue;
            }
            if leap > 0 {
                entries.extend(self.scan("DESC", after, from)?.0);
            }
            (after, leap) = (some.last().map_or(last, |entry| entry.0), 0);
            entries.extend(some);
            if is_whole || after == last {
                return Ok(entries);
            }
        }
    }

    /// The rows before any damage, and whether there was none.
    fn scan(&mut self, direction: &str, after: i64, through: i64) -> Result<(Vec<Entry>, bool)> {
        let mut select = self.connection.prepare_cached(&format!("{} {direction}", self.select))?;
        let mut entries = Vec::new();
        for entry in select.query_map([after, through], |row| row.try_into())? {
            match entry {
                Err(error) if error.sqlite_error_code() == Some(ErrorCode::DatabaseCorrupt) => {
                    self.is_damaged = true;
                    return Ok((entries, false));
                }
                entry => entries.push(entry?),
            }
        }
        Ok((entries, true))
    }
}

//! How an inbox is doing. Reading that takes no longer for a million events than for one.

use super::{Admin, Db, Entry, Gap, Result, Status, line};
use hookstep_core::time::Timestamp;
use rusqlite::{Connection, Row};
use serde::Serialize;
use std::collections::BTreeMap;

#[derive(Serialize)]
pub struct Health {
    /// By status.
    pub counts: BTreeMap<String, i64>,
    pub oldest_pending: Option<Entry>,
    pub oldest_failed: Option<Entry>,
    /// Whether the application gets one event at a time until it takes one.
    pub probing: bool,
    /// Whether events wait for the feed to fill a gap before them.
    pub held_for_a_gap: bool,
    pub last_delivery_at: Option<Timestamp>,
    pub open_gaps: Vec<Gap>,
    /// Those that have closed too.
    pub gaps_seen: i64,
    /// One for each webhook whose feed is read.
    pub feeds: Vec<FeedHealth>,
}

#[derive(Serialize)]
pub struct FeedHealth {
    pub webhook: String,
    /// At the sender, and since when this inbox has known that.
    pub status: Option<String>,
    pub status_since: Option<Timestamp>,
    /// Of the last reconciliation that was finished, and the events that it found.
    pub reconciled_at: Option<Timestamp>,
    pub found: Option<i64>,
    /// Why reconciling has failed since.
    pub error: Option<String>,
    pub failing_since: Option<Timestamp>,
}

impl Health {
    pub fn count(&self, status: Status) -> i64 {
        self.counts.get(status.as_str()).copied().unwrap_or(0)
    }

    fn read(connection: &Connection) -> Result<Self> {
        let snapshot = connection.unchecked_transaction()?;
        let counts = "SELECT status, count FROM counts UNION ALL SELECT 'pending', max(backlog, 0) FROM inbox";
        let feeds = "SELECT webhook, status, status_since, reconciled_at, found, error, failing_since FROM cursors
            WHERE is_followed ORDER BY webhook";
        let select = "SELECT last_delivery_at, gaps_seen FROM inbox";
        let (last_delivery_at, gaps_seen) = snapshot.query_row(select, [], |row| Ok((time(row, 0)?, row.get(1)?)))?;
        Ok(Self {
            counts: all(&snapshot, counts, |row| row.try_into())?,
            oldest_pending: Entry::first(&snapshot, Status::Pending)?,
            oldest_failed: Entry::first(&snapshot, Status::Failed)?,
            probing: line::load(&snapshot)?.is_probing(),
            held_for_a_gap: snapshot.query_row("SELECT held_from IS NOT NULL FROM line", [], |row| row.get(0))?,
            last_delivery_at,
            open_gaps: all(&snapshot, "SELECT first, last, since FROM gaps ORDER BY first", |row| {
                Ok(Gap { first: row.get(0)?, last: row.get(1)?, since: Timestamp::from_micros(row.get(2)?) })
            })?,
            gaps_seen,
            feeds: all(&snapshot, feeds, FeedHealth::read)?,
        })
    }
}

impl FeedHealth {
    /// False only if the sender has said so.
    pub fn is_active(&self) -> bool {
        self.status.as_deref().is_none_or(|status| status == "active")
    }

    fn read(row: &Row<'_>) -> rusqlite::Result<Self> {
        Ok(Self {
            webhook: row.get(0)?,
            status: row.get(1)?,
            status_since: time(row, 2)?,
            reconciled_at: time(row, 3)?,
            found: row.get(4)?,
            error: row.get(5)?,
            failing_since: time(row, 6)?,
        })
    }
}

fn time(row: &Row<'_>, column: usize) -> rusqlite::Result<Option<Timestamp>> {
    Ok(row.get::<_, Option<i64>>(column)?.map(Timestamp::from_micros))
}

fn all<T, All: FromIterator<T>>(
    connection: &Connection,
    select: &str,
    read: fn(&Row<'_>) -> rusqlite::Result<T>,
) -> Result<All> {
    Ok(connection.prepare(select)?.query_map([], read)?.collect::<Result<_, _>>()?)
}

impl Admin {
    pub fn health(&self) -> Result<Health> {
        Health::read(&self.0)
    }
}

impl Db {
    pub(crate) async fn health(&self) -> Result<Health> {
        self.run(|owner| Health::read(&owner.connection)).await
    }
}

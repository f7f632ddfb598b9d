//! The small layer between the queries and a database engine.
//!
//! Statements number their parameters `?1`, `?2` …, and every column is an integer, text or bytes. A column that is
//! written `org + 0` is kept from every index: with stale statistics, PostgreSQL may otherwise take one that it leads
//! and read all of an organisation's rows to find one.

mod row;
mod value;

pub(crate) use row::{Columns, Row};
pub(crate) use value::{Value, params};

use crate::{Change, Flight, LineState, Reclaimed, Record, Result};
use hookstep_core::{
    id::{DeliveryId, OrgKey, WebhookKey},
    time::Timestamp,
};
use hookstep_disk::Room;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Durability {
    /// On disk when the commit returns.
    Synced,
    /// Survives the process, but perhaps not a power cut.
    Written,
    /// Synced, and what it deletes is overwritten, if the engine can do that.
    Shredded,
}

/// The last event and delivery that `events_by_org`, `events_by_type` and `deliveries_by_line` hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Watermark {
    pub event: Timestamp,
    pub delivery: DeliveryId,
}

impl Watermark {
    /// For an engine whose indexes hold every row.
    pub(crate) const COMPLETE: Self = Self { event: Timestamp::MAX, delivery: DeliveryId(i64::MAX) };
}

pub(crate) type OnRow<'a> = &'a mut dyn FnMut(&mut Row<'_>) -> Result<()>;

/// One connection.
pub(crate) trait Sql: Send {
    /// Starts a transaction that sees one snapshot.
    fn begin_read(&mut self) -> Result<()>;
    fn begin_write(&mut self, durability: Durability) -> Result<()>;
    fn commit(&mut self) -> Result<()>;
    fn rollback(&mut self);

    /// Returns the number of rows changed.
    fn execute(&mut self, statement: &str, params: &[Value<'_>]) -> Result<u64>;
    fn query(&mut self, statement: &str, params: &[Value<'_>], on_row: OnRow<'_>) -> Result<()>;
    /// Runs a statement for each run of `width` values in `rows`.
    fn repeat(&mut self, statement: &str, width: usize, rows: &[Value<'_>], on_row: OnRow<'_>) -> Result<()>;

    /// Keeps other servers from writing to these organisations until the commit. A transaction calls it once, first.
    fn lock(&mut self, orgs: &[OrgKey]) -> Result<()>;
    /// The webhooks of those flights whose outcomes this server may no longer record.
    fn fence(&mut self, flights: &[Flight]) -> Result<Vec<WebhookKey>>;
    /// A short cut that an engine may have for [first successes](Record::is_first_success), outside any transaction.
    /// Returns the lines whose records it has committed.
    fn record_successes(&mut self, _records: &[&Record]) -> Result<Vec<LineState>> {
        Ok(Vec::new())
    }
    /// Lets other servers hear of these changes once they are committed.
    fn announce(&mut self, changes: &[Change]) -> Result<()>;

    /// The `created_at` of a new event: `earliest`, or the next instant that this engine can store.
    fn stamp_event(&mut self, earliest: Timestamp) -> Timestamp;
    fn next_delivery_id(&mut self) -> Result<DeliveryId>;
    /// Rows past the watermark are in no index yet, and a reader must look at them one by one.
    fn watermark(&mut self) -> Result<Watermark>;
    /// Outside any transaction, moves the watermark on if a page past it is damaged.
    fn index_past_damage(&mut self) -> Result<()> {
        Ok(())
    }
    /// Gives a little unused space back to the disk, outside any transaction.
    fn reclaim(&mut self) -> Result<Reclaimed>;
    /// Like [`Self::reclaim`], but for however little is unused. Returns whether there was any.
    fn shrink(&mut self) -> Result<bool> {
        Ok(false)
    }
    /// What is left on the database's volume.
    fn room(&mut self) -> Result<Room> {
        Ok(Room::UNKNOWN)
    }
}

fn collect<T>(
    run: impl FnOnce(OnRow<'_>) -> Result<()>,
    mut read: impl FnMut(&mut Row<'_>) -> Result<T>,
) -> Result<Vec<T>> {
    let mut items = Vec::new();
    run(&mut |row| read(row).map(|item| items.push(item)))?;
    Ok(items)
}

impl dyn Sql + '_ {
    pub(crate) fn all<T>(
        &mut self,
        statement: &str,
        params: &[Value<'_>],
        read: impl FnMut(&mut Row<'_>) -> Result<T>,
    ) -> Result<Vec<T>> {
        collect(|on_row| self.query(statement, params, on_row), read)
    }

    pub(crate) fn one<T>(
        &mut self,
        statement: &str,
        params: &[Value<'_>],
        read: impl FnMut(&mut Row<'_>) -> Result<T>,
    ) -> Result<Option<T>> {
        Ok(self.all(statement, params, read)?.pop())
    }

    /// Runs a query for each row of parameters, and returns all that they found, in the order asked.
    pub(crate) fn query_each<'a, T, const WIDTH: usize>(
        &mut self,
        statement: &str,
        rows: impl IntoIterator<Item = [Value<'a>; WIDTH]>,
        read: impl FnMut(&mut Row<'_>) -> Result<T>,
    ) -> Result<Vec<T>> {
        let rows: Vec<_> = rows.into_iter().collect();
        if rows.is_empty() {
            return Ok(Vec::new());
        }
        collect(|on_row| self.repeat(statement, WIDTH, rows.as_flattened(), on_row), read)
    }

    pub(crate) fn execute_each<'a, const WIDTH: usize>(
        &mut self,
        statement: &str,
        rows: impl IntoIterator<Item = [Value<'a>; WIDTH]>,
    ) -> Result<()> {
        self.query_each(statement, rows, |_| Ok(())).map(drop)
    }
}

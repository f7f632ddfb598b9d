//! The two databases: their connections, files and formats, and what each does in its own way.

pub(crate) mod cipher;
pub(crate) mod folder;
pub(crate) mod key_hash;
pub(crate) mod migrations;
pub(crate) mod postgres;
pub(crate) mod settings;
pub(crate) mod sql;
pub(crate) mod sqlite;
pub(crate) mod staging;

use crate::engine::postgres::DatabaseUrl;
use crate::engine::sql::{Column, OnRow, Sql};
use crate::error::Result;
use hookstep_core::id::{DeliveryId, OrgKey};
use hookstep_core::time::Timestamp;
use hookstep_disk::Room;
use std::collections::BTreeSet;
use std::path::PathBuf;
use std::time::SystemTime;

pub enum Location {
    Folder(PathBuf),
    Postgres(DatabaseUrl),
}

/// The wall clock.
pub fn now() -> Timestamp {
    SystemTime::now().into()
}

/// The last event and delivery that the `events_by_…` and `deliveries_by_line` hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Watermark {
    pub event: Timestamp,
    pub delivery: DeliveryId,
    /// After an upgrade, `events_by_object` has yet to get the events up to this one.
    pub objects_missing_through: Timestamp,
}

impl Watermark {
    /// For an engine whose indexes hold every row.
    pub(crate) const COMPLETE: Self = Self {
        event: Timestamp::MAX,
        delivery: DeliveryId(i64::MAX),
        objects_missing_through: Timestamp::from_micros(0),
    };
}

/// How much of the freed space the disk has back.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reclaimed {
    Part,
    /// A reader is still using the write-ahead log.
    AllButTheLog,
    All,
}

/// A connection, with its engine's policies.
pub(crate) trait Engine: Sql {
    /// Keeps other connections from writing to the organisation until the commit.
    fn lock(&mut self, _org: OrgKey) -> Result<()> {
        Ok(())
    }

    /// As [`Self::lock`], but hardly waits. Returns those that it did not get.
    fn lock_unless_busy(&mut self, _orgs: &BTreeSet<OrgKey>) -> Result<Vec<OrgKey>> {
        Ok(Vec::new())
    }

    /// Keeps out only those who [`Self::lock`], so publishes and successes go on. Returns those that it did not get.
    fn share_unless_busy(&mut self, _orgs: &BTreeSet<OrgKey>) -> Result<Vec<OrgKey>> {
        Ok(Vec::new())
    }

    /// `None` if no other server can use the database.
    fn shared(&mut self) -> Option<&mut dyn Shared>;

    /// The `created_at` of a new event: `earliest`, or the next instant that this engine can store.
    fn stamp_event(&mut self, earliest: Timestamp) -> Timestamp;

    fn next_delivery_id(&mut self) -> Result<DeliveryId>;

    /// Rows past the watermark are in no index yet, and a reader must look at them one by one.
    fn watermark(&mut self) -> Result<Watermark>;

    /// Outside any transaction, moves the watermark on if a page past it is damaged.
    fn index_past_damage(&mut self) -> Result<()> {
        Ok(())
    }

    /// Outside any transaction, moves [`Watermark::objects_missing_through`] a step back.
    fn backfill(&mut self) -> Result<()> {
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

/// A connection to a database that other servers may use too.
pub(crate) trait Shared {
    /// Names this process among them.
    fn server(&self) -> i64;

    /// Whether it is known to lead through no pooler.
    fn is_direct(&self) -> bool;

    /// Ids for the deliveries of the next [`Self::call`].
    fn delivery_ids(&mut self, count: usize) -> Result<Vec<DeliveryId>>;

    /// Runs a query as a transaction of its own, in one round trip.
    fn call(&mut self, select: &str, arrays: Vec<Column<'_>>, on_row: OnRow<'_>) -> Result<()>;
}

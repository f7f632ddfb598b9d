//! The embedded engine: one file in WAL mode, with one connection that writes.

mod index;
pub(super) mod salvage;
mod snapshot;

use crate::engine::migrations::backfill;
use crate::engine::sql::{Columns, Durability, Each, OnRow, Row, Sql, SqlExt, Value};
use crate::engine::{Engine, Reclaimed, Shared, Watermark, migrations};
use crate::error::{Error, OpenError, Result};
use hookstep_core::id::DeliveryId;
use hookstep_core::time::Timestamp;
use hookstep_disk::{Guard, Room};
use rusqlite::{Connection, ErrorCode, config::DbConfig, params_from_iter, types::Assign};
use std::{path::Path, time::Duration};

/// Pages given back to the disk in one step. Moving them takes room in the log, so it is fewer when that is short.
const RECLAIM_PAGES: i64 = 512;
const SHORT_RECLAIM_PAGES: i64 = 64;
/// Outlasts the server's own reads. A backup reads for much longer, and publishing must not wait for that.
const READER_PATIENCE: Duration = Duration::from_millis(50);

pub(crate) struct Sqlite {
    connection: Connection,
    durability: Durability,
    keys: index::Keys,
    last_commit_failed: bool,
    /// The store's writer has one. It is dropped after the connection.
    guard: Option<Guard>,
}

impl Sqlite {
    fn write_directly(
        &mut self,
        durability: Durability,
        work: impl FnOnce(&Connection) -> rusqlite::Result<()>,
    ) -> Result<()> {
        self.begin_write(durability)?;
        work(&self.connection).map_err(Error::from).and_then(|()| self.commit()).inspect_err(|_| self.rollback())
    }

    fn on(connection: Connection) -> Self {
        let (durability, keys) = (Durability::Synced, index::Keys::default());
        Self { connection, durability, keys, last_commit_failed: false, guard: None }
    }

    fn connect(path: &Path) -> Result<Self> {
        let connection = Connection::open(path)?;
        // Otherwise SQLite compiles a statement again whenever a bound or limit gets a new value.
        connection.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_QPSG, true)?;
        connection.set_prepared_statement_cache_capacity(128);
        connection.execute_batch("PRAGMA temp_store = MEMORY")?;
        Ok(Self::on(connection))
    }

    pub(crate) fn reader(path: &Path) -> Result<Self> {
        let reader = Self::connect(path)?;
        reader.connection.execute_batch("PRAGMA query_only = ON; PRAGMA cache_size = -1024")?;
        Ok(reader)
    }

    pub(crate) fn writer(path: &Path) -> Result<Self, OpenError> {
        let mut writer = Self::connect(path)?;
        migrations::sqlite::format_of(&writer.connection)?;
        writer.prepare_to_write(path)?;
        migrations::sqlite::upgrade(&mut writer.connection)?;
        writer.keys = index::Keys::load(&writer.connection).map_err(Error::from)?;
        Ok(writer)
    }

    fn prepare_to_write(&mut self, path: &Path) -> Result<()> {
        self.connection.execute_batch(
            "PRAGMA wal_autocheckpoint = 0; PRAGMA auto_vacuum = INCREMENTAL; PRAGMA journal_mode = WAL;
             PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; PRAGMA secure_delete = FAST; PRAGMA cache_size = -8192;
             PRAGMA journal_size_limit = 33554432",
        )?;
        self.guard = Some(Guard::new(&self.connection, path)?);
        Ok(())
    }

    fn pragma(&self, name: &str) -> Result<i64> {
        Ok(self.connection.pragma_query_value(None, name, |row| row.get(0))?)
    }

    fn run(&mut self, statement: &str) -> Result<()> {
        self.query(statement, &[], &mut |_| Ok(()))
    }
}

impl Sql for Sqlite {
    fn begin_read(&mut self) -> Result<()> {
        self.run("BEGIN")
    }

    fn begin_write(&mut self, durability: Durability) -> Result<()> {
        if let Some(guard) = &mut self.guard {
            guard.before_write(&self.connection)?;
        }
        if durability != self.durability {
            self.connection.execute_batch(match durability {
                Durability::Synced => "PRAGMA synchronous = FULL",
                Durability::Written => "PRAGMA synchronous = NORMAL",
                Durability::Shredded => "PRAGMA synchronous = FULL; PRAGMA secure_delete = ON",
            })?;
            if self.durability == Durability::Shredded {
                self.connection.execute_batch("PRAGMA secure_delete = FAST")?;
            }
            self.durability = durability;
        }
        self.run("BEGIN IMMEDIATE")
    }

    fn commit(&mut self) -> Result<()> {
        self.keys.save(&self.connection)?;
        if self.last_commit_failed {
            // Makes even a commit that changes nothing write a page, so that it tells whether the disk takes any.
            self.connection.pragma_update(None, "user_version", migrations::FORMAT)?;
        }
        let result = self.connection.prepare_cached("COMMIT")?.execute([]).map(drop);
        let Some(guard) = &mut self.guard else { return Ok(result?) };
        self.last_commit_failed = result.is_err();
        Ok(guard.after_commit(&self.connection, result)?)
    }

    fn rollback(&mut self) {
        // Fails only if an error has ended the transaction already.
        let _ = self.run("ROLLBACK");
    }

    fn execute(&mut self, statement: &str, params: &[Value<'_>]) -> Result<u64> {
        Ok(self.connection.prepare_cached(statement)?.execute(params_from_iter(params))? as u64)
    }

    fn query(&mut self, statement: &str, params: &[Value<'_>], on_row: OnRow<'_>) -> Result<()> {
        step(&mut *self.connection.prepare_cached(statement)?, params, on_row)
    }

    fn defer(&mut self, statement: &str, params: &[Value<'_>]) -> Result<()> {
        self.execute(statement, params).map(drop)
    }

    fn repeat(&mut self, statement: Each<'_>, width: usize, rows: &[Value<'_>], on_row: OnRow<'_>) -> Result<()> {
        let mut statement = self.connection.prepare_cached(&statement.for_one_row(width))?;
        rows.chunks(width).try_for_each(|params| step(&mut statement, params, on_row))
    }
}

impl Engine for Sqlite {
    /// The folder's lock rules out other servers, and one connection does all the writing.
    fn shared(&mut self) -> Option<&mut dyn Shared> {
        None
    }

    fn stamp_event(&mut self, earliest: Timestamp) -> Timestamp {
        self.keys.stamp_event(&self.connection, earliest)
    }

    fn next_delivery_id(&mut self) -> Result<DeliveryId> {
        Ok(self.keys.next_delivery_id())
    }

    fn watermark(&mut self) -> Result<Watermark> {
        let read = |row: &mut Row<'_>| {
            Ok(Watermark { event: row.get()?, delivery: row.get()?, objects_missing_through: row.get()? })
        };
        let watermark =
            self.one("SELECT indexed_event, indexed_delivery, objects_missing_through FROM tip", &[], read)?;
        watermark.ok_or_else(|| Error::damaged("watermark"))
    }

    fn reclaim(&mut self) -> Result<Reclaimed> {
        // New rows reuse free pages, so under a steady load there is nothing to gain from moving them.
        let is_worth_it = self.pragma("freelist_count")? > self.pragma("page_count")? / 20 || self.room()?.is_short();
        if is_worth_it && self.shrink()? {
            return Ok(Reclaimed::Part);
        }
        let usual = Duration::from_millis(self.pragma("busy_timeout")?.unsigned_abs());
        let Some(guard) = &mut self.guard else { return Ok(Reclaimed::All) };
        self.connection.busy_timeout(READER_PATIENCE)?;
        let is_empty = guard.empty_log(&self.connection);
        self.connection.busy_timeout(usual)?;
        Ok(if is_empty? { Reclaimed::All } else { Reclaimed::AllButTheLog })
    }

    fn index_past_damage(&mut self) -> Result<()> {
        let Some(salvage) = salvage::Salvage::gather(&self.connection)? else { return Ok(()) };
        tracing::error!("a page among the newest events or deliveries is damaged, and its rows are left out");
        self.write_directly(Durability::Synced, |connection| salvage.index(connection))
    }

    fn backfill(&mut self) -> Result<()> {
        let step = backfill::Step::gather(&self.connection)?;
        self.write_directly(Durability::Written, |connection| step.index(connection))
    }

    fn shrink(&mut self) -> Result<bool> {
        if self.pragma("freelist_count")? == 0 {
            return Ok(false);
        }
        let pages = if self.room()?.is_short() { SHORT_RECLAIM_PAGES } else { RECLAIM_PAGES };
        self.begin_write(Durability::Written)?;
        let shrunk = self.run(&format!("PRAGMA incremental_vacuum({pages})")).and_then(|()| self.commit());
        shrunk.inspect_err(|_| self.rollback()).map(|()| true)
    }

    fn room(&mut self) -> Result<Room> {
        Ok(self.guard.as_mut().map_or(Ok(Room::UNKNOWN), |guard| guard.room(&self.connection))?)
    }
}

fn step(statement: &mut rusqlite::Statement<'_>, params: &[Value<'_>], on_row: OnRow<'_>) -> Result<()> {
    let mut rows = statement.query(params_from_iter(params))?;
    while let Some(row) = rows.next()? {
        on_row(&mut Row::new(row))?;
    }
    Ok(())
}

impl rusqlite::ToSql for Value<'_> {
    fn to_sql(&self, assign: Assign) -> rusqlite::Result<()> {
        match self {
            Self::Int(int) => int.to_sql(assign),
            Self::Text(text) => text.to_sql(assign),
            Self::Bytes(bytes) => bytes.to_sql(assign),
        }
    }
}

impl Columns for rusqlite::Row<'_> {
    fn int(&self, at: usize) -> Result<Option<i64>> {
        self.get_ref(at)?.as_i64_or_null().map_err(|_| Error::damaged("value"))
    }

    fn text(&self, at: usize) -> Result<Option<&str>> {
        self.get_ref(at)?.as_str_or_null().map_err(|_| Error::damaged("value"))
    }

    fn bytes(&self, at: usize) -> Result<Option<&[u8]>> {
        self.get_ref(at)?.as_blob_or_null().map_err(|_| Error::damaged("value"))
    }
}

impl From<rusqlite::Error> for Error {
    fn from(error: rusqlite::Error) -> Self {
        match error.sqlite_error_code() {
            Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase) => Self::damaged("page"),
            _ => Self::unavailable(error),
        }
    }
}

impl From<hookstep_disk::Error> for Error {
    fn from(error: hookstep_disk::Error) -> Self {
        match error {
            hookstep_disk::Error::Sqlite(error) => error.into(),
            error => Self::unavailable(error),
        }
    }
}

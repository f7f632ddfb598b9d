//! The embedded engine: one file in WAL mode, with one connection that writes.

mod index;
mod snapshot;

use crate::sql::{Columns, Durability, OnRow, Row, Sql, Value, Watermark};
use crate::{Change, Error, Flight, OpenError, Reclaimed, Result, migrations};
use hookstep_core::{
    id::{DeliveryId, OrgKey, WebhookKey},
    time::Timestamp,
};
use rusqlite::{Connection, ErrorCode, config::DbConfig, params_from_iter, types::Assign};
use std::{path::Path, time::Duration};

/// Pages given back to the disk in one step.
const RECLAIM_PAGES: i64 = 512;
/// Outlasts the server's own reads. A backup reads for much longer, and publishing must not wait for that.
const READER_PATIENCE: Duration = Duration::from_millis(50);

pub(crate) struct Sqlite {
    connection: Connection,
    durability: Durability,
    tip: index::Tip,
}

impl Sqlite {
    fn connect(path: &Path) -> Result<Self> {
        let connection = Connection::open(path)?;
        // Otherwise SQLite compiles a statement again whenever a bound or limit gets a new value.
        connection.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_QPSG, true)?;
        connection.set_prepared_statement_cache_capacity(128);
        connection.execute_batch("PRAGMA temp_store = MEMORY")?;
        Ok(Self { connection, durability: Durability::Synced, tip: index::Tip::default() })
    }

    pub(crate) fn reader(path: &Path) -> Result<Self> {
        let reader = Self::connect(path)?;
        reader.connection.execute_batch("PRAGMA query_only = ON; PRAGMA cache_size = -1024")?;
        Ok(reader)
    }

    pub(crate) fn writer(path: &Path) -> Result<Self, OpenError> {
        let mut writer = Self::connect(path)?;
        migrations::sqlite::format_of(&writer.connection)?;
        writer.prepare_to_write()?;
        migrations::sqlite::upgrade(&mut writer.connection)?;
        writer.tip = index::Tip::load(&writer.connection).map_err(Error::from)?;
        Ok(writer)
    }

    fn prepare_to_write(&mut self) -> Result<()> {
        // Setting `auto_vacuum` is a synced commit even where it changes nothing. That puts on disk whatever a killed
        // process left unsynced, before anything is acknowledged or sent on the strength of it.
        self.connection.execute_batch(
            "PRAGMA auto_vacuum = INCREMENTAL; PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;
             PRAGMA fullfsync = ON; PRAGMA secure_delete = FAST; PRAGMA cache_size = -8192;
             PRAGMA wal_autocheckpoint = 4096; PRAGMA journal_size_limit = 33554432",
        )?;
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
        self.tip.save(&self.connection)?;
        self.run("COMMIT")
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

    fn repeat(&mut self, statement: &str, width: usize, rows: &[Value<'_>], on_row: OnRow<'_>) -> Result<()> {
        let mut statement = self.connection.prepare_cached(statement)?;
        rows.chunks(width).try_for_each(|params| step(&mut statement, params, on_row))
    }

    // The folder's lock rules out other servers, so the next three have nothing to do.

    fn lock(&mut self, _: &[OrgKey]) -> Result<()> {
        Ok(())
    }

    fn fence(&mut self, _: &[Flight]) -> Result<Vec<WebhookKey>> {
        Ok(Vec::new())
    }

    fn announce(&mut self, _: &[Change]) -> Result<()> {
        Ok(())
    }

    fn stamp_event(&mut self, earliest: Timestamp) -> Timestamp {
        self.tip.stamp_event(earliest)
    }

    fn next_delivery_id(&mut self) -> Result<DeliveryId> {
        Ok(self.tip.next_delivery_id())
    }

    fn watermark(&mut self) -> Result<Watermark> {
        let read = |row: &mut Row<'_>| Ok(Watermark { event: row.get()?, delivery: row.get()? });
        let watermark = <dyn Sql>::one(self, "SELECT indexed_event, indexed_delivery FROM tip", &[], read)?;
        watermark.ok_or_else(|| Error::damaged("watermark"))
    }

    fn reclaim(&mut self) -> Result<Reclaimed> {
        // New rows reuse free pages, so under a steady load there is nothing to gain from moving them.
        if self.pragma("freelist_count")? > self.pragma("page_count")? / 20 {
            self.run(&format!("PRAGMA incremental_vacuum({RECLAIM_PAGES})"))?;
            return Ok(Reclaimed::Part);
        }
        let usual = Duration::from_millis(self.pragma("busy_timeout")?.unsigned_abs());
        self.connection.busy_timeout(READER_PATIENCE)?;
        let is_busy = self.connection.query_row("PRAGMA wal_checkpoint(TRUNCATE)", [], |row| row.get(0));
        self.connection.busy_timeout(usual)?;
        Ok(if is_busy? { Reclaimed::AllButTheLog } else { Reclaimed::All })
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

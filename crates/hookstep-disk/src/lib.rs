//! Keeps a SQLite file in WAL mode safe on a disk that fails or fills. The store and the inbox each have one.
//!
//! This crate is internal to Hookstep, and its interface may change in any release.

mod log;
mod room;

pub use room::Room;

use log::Log;
use rusqlite::{Connection, config::DbConfig, ffi::SQLITE_IOERR_FSYNC};
use std::path::{Path, PathBuf};
use std::{fs::File, io, time::Instant};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Sqlite(#[from] rusqlite::Error),
    #[error("disk I/O error: {0}")]
    Io(#[from] io::Error),
    #[error("the disk lost part of the write-ahead log in a failed sync; check the disk, and restart Hookstep")]
    LogLost,
}

/// Stands between the connection that writes and its disk. Every commit and checkpoint must pass through it.
///
/// Drop it after the process's connections: closing its handle on the database releases their locks.
pub struct Guard {
    database: File,
    log_path: PathBuf,
    page_bytes: u64,
    /// Whether a sync may have failed since the log was last written out.
    is_in_doubt: bool,
    measured: (Instant, Room),
}

impl Guard {
    /// Takes over the connection's checkpoints, since SQLite does not tell when one of its own fails.
    pub fn new(connection: &Connection, path: &Path) -> Result<Self, Error> {
        connection.pragma_update(None, "wal_autocheckpoint", 0)?;
        let database = File::options().write(true).open(path)?;
        let mut log_path = path.canonicalize()?.into_os_string();
        log_path.push("-wal");
        let page_bytes = pragma(connection, "PRAGMA page_size")?;
        let measured = (Instant::now(), Room::measure(&database, 0, 0)?);
        // An earlier process may have been killed before a sync, or after one that failed.
        let mut guard = Self { database, log_path: log_path.into(), page_bytes, is_in_doubt: true, measured };
        guard.before_write(connection)?;
        Ok(guard)
    }

    /// Call before a transaction that writes, or that acknowledges what it finds.
    ///
    /// A failed sync may drop the pages that it was to write, and the next then succeeds without them. Recovery ends
    /// at the first hole in the log, so nothing more may be committed until all of the log has been written again.
    pub fn before_write(&mut self, connection: &Connection) -> Result<(), Error> {
        if self.is_in_doubt {
            let log = Log::of(connection)?;
            // Keeps another process's commits out meanwhile.
            connection.execute_batch("BEGIN IMMEDIATE")?;
            let rewritten = log.rewrite(&self.log_path, &self.database, self.page_bytes);
            connection.execute_batch("ROLLBACK")?;
            rewritten?;
            self.set_doubt(connection, false)?;
        }
        Ok(())
    }

    /// Call with the result of a commit, which it returns.
    pub fn after_commit<T>(&mut self, connection: &Connection, result: rusqlite::Result<T>) -> rusqlite::Result<T> {
        let value = self.watch(connection, result)?;
        let is_long = |log: Log| log.frames * self.page_bytes >= self.measured.1.log_bytes();
        if Log::of(connection).is_ok_and(is_long) {
            // The commit stands whatever becomes of this, and the next one tries again.
            let _ = self.watch(connection, pragma(connection, "PRAGMA wal_checkpoint(PASSIVE)"));
        }
        Ok(value)
    }

    /// Moves the log into the database, and cuts it to nothing. Returns false if a reader is still using it.
    pub fn empty_log(&mut self, connection: &Connection) -> Result<bool, Error> {
        self.before_write(connection)?;
        let is_busy = self.watch(connection, pragma(connection, "PRAGMA wal_checkpoint(TRUNCATE)"))?;
        Ok(is_busy == 0)
    }

    /// What is left on the volume, once the database has taken in its log.
    pub fn room(&mut self, connection: &Connection) -> Result<Room, Error> {
        let (at, room) = self.measured;
        if !room.holds_for(at.elapsed()) {
            let bytes = pragma(connection, "PRAGMA page_count")? * self.page_bytes;
            let growth = bytes.saturating_sub(self.database.metadata()?.len());
            let log_bytes = self.log_path.metadata().map_or(0, |log| log.len());
            self.measured = (Instant::now(), Room::measure(&self.database, growth, log_bytes)?);
        }
        Ok(self.measured.1)
    }

    fn watch<T>(&mut self, connection: &Connection, result: rusqlite::Result<T>) -> rusqlite::Result<T> {
        if let Err(rusqlite::Error::SqliteFailure(error, _)) = &result
            && error.extended_code.get() == SQLITE_IOERR_FSYNC
        {
            self.set_doubt(connection, true)?;
        }
        result
    }

    fn set_doubt(&mut self, connection: &Connection, is_in_doubt: bool) -> rusqlite::Result<()> {
        self.is_in_doubt = is_in_doubt;
        // A checkpoint does not check what it copies, and would carry a hole in the log into the database.
        connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, is_in_doubt).map(drop)
    }
}

fn pragma(connection: &Connection, statement: &str) -> rusqlite::Result<u64> {
    connection.prepare_cached(statement)?.query_row([], |row| row.get(0)).map(i64::unsigned_abs)
}

//! Opening the database, and transactions on it.

use super::migrations::FORMAT;
use super::{DbError, Result};
use rusqlite::{Connection, OpenFlags, TransactionBehavior};
use std::fs::{DirBuilder, File, TryLockError};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::{io, path::Path, time::Duration};

pub(super) const FILE_NAME: &str = "inbox.db";

/// Makes the folder if need be. No other process can own its inbox while the returned lock lives.
pub(super) fn lock(folder: &Path) -> Result<File> {
    claim(folder).map_err(|error| match error {
        TryLockError::WouldBlock => DbError::InUse(folder.to_owned()),
        TryLockError::Error(cause) => DbError::Folder { path: folder.to_owned(), cause: cause.into() },
    })
}

/// Whether a `receive` is running on this folder.
pub fn is_owned(folder: &Path) -> bool {
    File::open(folder).is_ok_and(|lock| matches!(lock.try_lock_shared(), Err(TryLockError::WouldBlock)))
}

/// Returns the database's format too.
pub(super) fn connect_as_owner(folder: &Path) -> Result<(Connection, u32)> {
    let (connection, format) = connect(folder)?;
    connection.execute_batch(
        "PRAGMA auto_vacuum = INCREMENTAL; PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA fullfsync = ON;
         PRAGMA cache_size = -8192; PRAGMA journal_size_limit = 33554432",
    )?;
    Ok((connection, format))
}

/// Connects to an inbox that exists, beside its owner. `None` if it has an older format.
pub(super) fn connect_as_guest(folder: &Path) -> Result<Option<Connection>> {
    match folder.join(FILE_NAME).exists().then(|| connect(folder)).transpose()? {
        None | Some((_, 0)) => Err(DbError::NoInbox(folder.to_owned())),
        Some((connection, format)) => Ok((format == FORMAT).then_some(connection)),
    }
}

/// Has an error from opening the inbox say which file it is about.
pub(super) fn locate(folder: &Path, error: DbError) -> DbError {
    match error {
        DbError::Damaged(_) | DbError::Failed(_) => {
            DbError::File { path: folder.join(FILE_NAME), cause: error.to_string() }
        }
        error => error,
    }
}

fn claim(folder: &Path) -> Result<File, TryLockError> {
    let make = || -> io::Result<File> {
        DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
        // Made here, because SQLite would let every user read it.
        File::options().create(true).append(true).mode(0o600).open(folder.join(FILE_NAME))?;
        File::open(folder).and_then(|folder| folder.sync_all().map(|()| folder))
    };
    let lock = make().map_err(TryLockError::Error)?;
    if lock.try_lock().is_err() {
        // It may be only `is_owned` that has it.
        std::thread::sleep(Duration::from_millis(100));
        lock.try_lock()?;
    }
    Ok(lock)
}

fn connect(folder: &Path) -> Result<(Connection, u32)> {
    let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
    let connection = Connection::open_with_flags(folder.join(FILE_NAME), flags)?;
    connection.set_prepared_statement_cache_capacity(80);
    // Checkpoints are for the owner's guard, which must learn of a sync that fails.
    connection.execute_batch("PRAGMA wal_autocheckpoint = 0")?;
    match connection.pragma_query_value(None, "user_version", |row| row.get(0))? {
        found if found > FORMAT => Err(DbError::NewerFormat { found, known: FORMAT }),
        found => Ok((connection, found)),
    }
}

/// The outer error is the work's, and the inner one the commit's.
pub(super) fn transact<T>(
    connection: &mut Connection,
    work: impl FnOnce(&Connection) -> Result<T>,
) -> Result<rusqlite::Result<T>> {
    let tx = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
    let value = work(&tx)?;
    Ok(tx.commit().map(|()| value))
}

pub(super) fn transact_synced<T>(
    connection: &mut Connection,
    work: impl FnOnce(&Connection) -> Result<T>,
) -> Result<rusqlite::Result<T>> {
    connection.execute_batch("PRAGMA synchronous = FULL")?;
    let result = transact(connection, work);
    connection.execute_batch("PRAGMA synchronous = NORMAL")?;
    result
}

//! Opening the database, and transactions on it.

use super::{DbError, Result};
use rusqlite::{Connection, OpenFlags, TransactionBehavior};
use std::fs::{DirBuilder, File, TryLockError};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::{io, path::Path};

const FORMAT: i64 = 1;
const FILE_NAME: &str = "inbox.db";

/// Makes the inbox if need be. No other process can own it while the returned lock lives.
pub(super) fn open_as_owner(folder: &Path) -> Result<(Connection, File)> {
    let lock = claim(folder).map_err(|error| match error {
        TryLockError::WouldBlock => DbError::InUse(folder.to_owned()),
        TryLockError::Error(cause) => DbError::Folder { path: folder.to_owned(), cause: cause.to_string() },
    })?;
    let (mut connection, format) = connect(folder)?;
    // Setting `auto_vacuum` is a synced commit even where it changes nothing. That puts on disk whatever a killed
    // process left unsynced, before anything is acknowledged or sent on the strength of it.
    connection.execute_batch(
        "PRAGMA auto_vacuum = INCREMENTAL; PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA fullfsync = ON;
         PRAGMA cache_size = -8192; PRAGMA wal_autocheckpoint = 4096; PRAGMA journal_size_limit = 33554432",
    )?;
    if format == 0 {
        transact_synced(&mut connection, |tx| {
            tx.execute_batch(include_str!("schema.sql"))?;
            tx.execute("INSERT INTO inbox VALUES (?1, 0)", [crate::now().micros()])?;
            Ok(tx.pragma_update(None, "user_version", FORMAT)?)
        })?;
    }
    Ok((connection, lock))
}

/// Opens an inbox that exists, beside its owner.
pub(super) fn open_as_guest(folder: &Path) -> Result<Connection> {
    match folder.join(FILE_NAME).exists().then(|| connect(folder)).transpose()? {
        Some((connection, FORMAT)) => Ok(connection),
        _ => Err(DbError::NoInbox(folder.to_owned())),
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
    lock.try_lock().map(|()| lock)
}

fn connect(folder: &Path) -> Result<(Connection, i64)> {
    let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
    let connection = Connection::open_with_flags(folder.join(FILE_NAME), flags)?;
    connection.set_prepared_statement_cache_capacity(32);
    match connection.pragma_query_value(None, "user_version", |row| row.get(0))? {
        found if found > FORMAT => Err(DbError::NewerFormat { found, known: FORMAT }),
        found => Ok((connection, found)),
    }
}

pub(super) fn transact<T>(connection: &mut Connection, work: impl FnOnce(&Connection) -> Result<T>) -> Result<T> {
    let tx = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
    let value = work(&tx)?;
    tx.commit()?;
    Ok(value)
}

pub(super) fn transact_synced<T>(
    connection: &mut Connection,
    work: impl FnOnce(&Connection) -> Result<T>,
) -> Result<T> {
    connection.execute_batch("PRAGMA synchronous = FULL")?;
    let result = transact(connection, work);
    connection.execute_batch("PRAGMA synchronous = NORMAL")?;
    result
}

//! The connection of the process that owns the inbox. Its writes pass the guard against a failing or full disk.

use super::migrations::{self, FORMAT};
use super::{DbError, Result, clock::Clock, file};
use hookstep_disk::{Guard, Room};
use rusqlite::Connection;
use std::{fs::File, path::Path};

pub(super) struct Owner {
    pub connection: Connection,
    /// After the connection, since it must be dropped later.
    guard: Guard,
    pub clock: Clock,
    /// Of the line.
    pub readings: i64,
    _folder_lock: File,
}

impl Owner {
    /// Makes the inbox, or migrates it, if need be. Every release takes the same lock, so no inbox is migrated under an
    /// older `receive`.
    pub(super) fn open(folder: &Path) -> Result<Self> {
        let _folder_lock = file::lock(folder)?;
        let (mut connection, format) = file::connect_as_owner(folder)?;
        let mut guard = Guard::new(&connection, &folder.join(file::FILE_NAME))?;
        if format < FORMAT {
            let commit = file::transact_synced(&mut connection, |tx| migrations::apply(tx, format))?;
            guard.after_commit(&connection, commit)?;
        }
        let mut owner = Self { clock: Clock::load(&connection)?, connection, guard, readings: 0, _folder_lock };
        owner.read_the_clock();
        Ok(owner)
    }

    pub(super) fn close(mut self) {
        self.read_the_clock();
    }

    /// Not synced. All that a power cut can then do is have some work repeated.
    pub(super) fn transact<T>(&mut self, work: impl FnOnce(&Connection) -> Result<T>) -> Result<T> {
        self.guard.before_write(&self.connection)?;
        let commit = file::transact(&mut self.connection, work)?;
        Ok(self.guard.after_commit(&self.connection, commit)?)
    }

    /// Returns once this commit and all before it are on disk.
    pub(super) fn transact_synced<T>(&mut self, work: impl FnOnce(&Connection) -> Result<T>) -> Result<T> {
        self.guard.before_write(&self.connection)?;
        let commit = file::transact_synced(&mut self.connection, work)?;
        Ok(self.guard.after_commit(&self.connection, commit)?)
    }

    /// What is left on the volume. If that is only the reserve, the log gives up its space first.
    pub(super) fn room(&mut self) -> Result<Room> {
        if self.guard.room(&self.connection)?.is_short() {
            self.guard.empty_log(&self.connection)?;
        }
        Ok(self.guard.room(&self.connection)?)
    }

    /// Call before work that grows the database, so that the last of the reserve is left to pruning.
    pub(super) fn require_room(&mut self) -> Result<()> {
        match self.guard.room(&self.connection)?.is_exhausted().then(|| self.room()).transpose()? {
            Some(room) if room.is_exhausted() => Err(DbError::VolumeFull(room)),
            _ => Ok(()),
        }
    }
}

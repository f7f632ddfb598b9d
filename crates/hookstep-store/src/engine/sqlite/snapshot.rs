//! Copying a database file, which another process may be writing to.

use super::Sqlite;
use crate::engine::migrations;
use crate::engine::migrations::FORMAT;
use crate::engine::settings;
use crate::error::{Error, OpenError, Result};
use rusqlite::{Connection, ErrorCode, OpenFlags};
use std::path::Path;

impl Sqlite {
    /// Opens what should be a store, and can neither make nor change one. The path is absolute, so it is no URI.
    pub(crate) fn source(path: &Path) -> Result<Self, OpenError> {
        let unfit = |cause: String| OpenError::NotAStore { path: path.to_owned(), cause };
        let connection = Connection::open_with_flags(path, OpenFlags::SQLITE_OPEN_READ_ONLY).map_err(Error::from)?;
        let select = "SELECT user_version, EXISTS (SELECT 1 FROM sqlite_schema WHERE name = 'webhooks')
            FROM pragma_user_version";
        let mut source = match connection.query_row(select, [], |row| Ok((row.get(0)?, row.get(1)?))) {
            Ok((found, _)) if found > FORMAT => return Err(OpenError::NewerFormat { found, known: FORMAT }),
            Ok((1.., true)) => Self::on(connection),
            Ok(_) => return Err(unfit("it has none of a store's tables".into())),
            Err(error) => {
                return Err(match error.sqlite_error_code() {
                    Some(ErrorCode::NotADatabase | ErrorCode::DatabaseCorrupt) => unfit(error.to_string()),
                    _ => Error::from(error).into(),
                });
            }
        };
        settings::key_check(&mut source).map_err(|error| unfit(error.to_string()))?;
        Ok(source)
    }

    /// For a copy, which is in the format that its source had.
    pub(crate) fn upgrade(&mut self) -> Result<(), OpenError> {
        migrations::sqlite::upgrade(&mut self.connection)
    }

    /// Reads every page, and tells of the first that is damaged.
    pub(crate) fn damage(&self) -> Option<String> {
        let verdict = self.connection.query_row("PRAGMA quick_check(1)", [], |row| row.get(0));
        Some(verdict.unwrap_or_else(|error| error.to_string())).filter(|verdict| verdict != "ok")
    }

    /// Writes one instant of the store to an empty file, without its free pages, and opens that.
    ///
    /// The copy has no write-ahead log, so whatever is committed to it is in that one file.
    pub(crate) fn copy_to(&self, path: &Path) -> Result<Self> {
        let name = path.to_str().ok_or_else(|| Error::Invalid(format!("{} is not UTF-8", path.display())))?;
        self.connection.execute("VACUUM INTO ?1", [name])?;
        let copy = Self::connect(path)?;
        copy.connection.execute_batch("PRAGMA journal_mode = DELETE")?;
        Ok(copy)
    }
}

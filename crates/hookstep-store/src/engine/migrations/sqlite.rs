//! Bringing a SQLite file to the present format. The folder's lock keeps every other server away from it.

use super::{FORMAT, Scripts, log_upgrade, missing};
use crate::error::{Error, OpenError, Result};
use rusqlite::Connection;

const SCRIPTS: Scripts = [include_str!("sqlite/1.sql"), include_str!("sqlite/2.sql")];

/// The file's format, unless it is one that this release must leave alone.
pub(crate) fn format_of(connection: &Connection) -> Result<i64, OpenError> {
    let found = connection.pragma_query_value(None, "user_version", |row| row.get(0)).map_err(Error::from)?;
    missing(&SCRIPTS, found).map(|_| found)
}

pub(crate) fn upgrade(connection: &mut Connection) -> Result<(), OpenError> {
    let found = format_of(connection)?;
    if found < FORMAT {
        run(connection, missing(&SCRIPTS, found)?)?;
        log_upgrade(found);
    }
    Ok(())
}

fn run(connection: &mut Connection, scripts: &[&str]) -> Result<()> {
    let transaction = connection.transaction()?;
    scripts.iter().try_for_each(|script| transaction.execute_batch(script))?;
    transaction.pragma_update(None, "user_version", FORMAT)?;
    Ok(transaction.commit()?)
}

//! The formats of the database, in order. A released one is never edited, and nothing else knows an old one.

pub(super) mod backfill;

use super::Result;
use rusqlite::Connection;

/// Each makes the next format from the one before, starting with an empty file.
const MIGRATIONS: [fn(&Connection) -> rusqlite::Result<()>; 2] = [format_1, format_2];

pub(super) const FORMAT: u32 = MIGRATIONS.len() as u32;

/// Call in one transaction, so that a kill leaves either the old format or the newest.
pub(super) fn apply(tx: &Connection, found: u32) -> Result<()> {
    MIGRATIONS.iter().skip(found as usize).try_for_each(|migration| migration(tx))?;
    Ok(tx.pragma_update(None, "user_version", FORMAT)?)
}

fn format_1(tx: &Connection) -> rusqlite::Result<()> {
    tx.execute_batch(include_str!("1.sql"))?;
    tx.execute("INSERT INTO inbox VALUES (?1, 0)", [crate::now().micros()]).map(drop)
}

fn format_2(tx: &Connection) -> rusqlite::Result<()> {
    tx.execute_batch(include_str!("2.sql"))
}

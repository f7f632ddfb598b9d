//! Moving a stopped SQLite store into an empty PostgreSQL database: all of it in one transaction, or nothing.

use crate::engine::cipher::{Cipher, EncryptionKey};
use crate::engine::folder::Folder;
use crate::engine::postgres::{DatabaseUrl, Postgres};
use crate::engine::sql::{Durability, Each, Row, Sql, SqlExt, Value, params};
use crate::engine::sqlite::Sqlite;
use crate::engine::{Engine, settings};
use crate::error::{Error, OpenError, Result};
use crate::tx::NO_ORG;
use crate::tx::session::Session;
use crate::write;
use std::path::Path;

/// What PostgreSQL has real indexes and a sequence for, or does at once. Every other table is copied, and must be there too.
const SQLITE_ONLY: [&str; 6] = ["events_by_object", "events_by_org", "events_by_type", "line_index", "tip", "fanouts"];
const BATCH_ROWS: usize = 2000;
const BATCH_BYTES: usize = 4 << 20;

/// Copies every row as it is, so secrets stay sealed with the same key, and marks the folder as moved. Blocks.
///
/// `progress` is told the rows copied and the rows in all. Returns the rows of each table, as counted on both sides.
pub fn migrate(
    data_dir: &Path,
    url: DatabaseUrl,
    mut progress: impl FnMut(usize, usize),
) -> Result<Vec<(String, usize)>, OpenError> {
    let folder = Folder::claim_to_move(data_dir)?;
    // Nothing is sealed or opened here, so any key will do.
    let (sql, cipher) = (Box::new(Sqlite::writer(&folder.database()?)?), Cipher::new(&EncryptionKey::generate(), &[]));
    let mut source = Session { sql, cipher, listener: Default::default() };
    write::recover(&mut source, &folder)?;
    let source: &mut dyn Sql = &mut *source.sql;
    let counts = count_tables(source)?;
    let mut target = Postgres::for_command(url);
    target.set_up()?;

    let target: &mut dyn Engine = &mut target;
    target.begin_write(Durability::Synced)?;
    target.execute("SET LOCAL idle_in_transaction_session_timeout = 0", &[])?;
    target.lock(NO_ORG)?;
    if settings::is_set_up(target)? {
        return Err(OpenError::NotEmpty);
    }

    let (mut done, total) = (0, counts.iter().map(|(_, rows)| rows).sum());
    for (table, rows) in &counts {
        // A new schema comes with a few rows.
        target.execute(&format!("DELETE FROM {table}"), &[])?;
        copy(source, target, table, |copied| {
            done += copied;
            progress(done, total);
        })?;
        let arrived = count(target, table)?;
        if arrived != *rows {
            return Err(Error::unavailable(format!("{arrived} of the {rows} rows of {table} arrived")).into());
        }
        target.execute(&format!("ANALYZE {table}"), &[])?;
    }
    continue_numbering(source, target)?;
    // First, so that no crash leaves two stores that both serve.
    folder.mark_as_moved()?;
    target.commit()?;
    Ok(counts)
}

/// In the order of their making.
fn count_tables(source: &mut dyn Sql) -> Result<Vec<(String, usize)>> {
    let select = "SELECT name FROM sqlite_schema WHERE type = 'table' AND name NOT GLOB 'sqlite_*' ORDER BY rowid";
    let tables = source.all(select, &[], |row| row.get::<String>())?;
    let shared = tables.into_iter().filter(|table| !SQLITE_ONLY.contains(&table.as_str()));
    shared.map(|table| count(source, &table).map(|rows| (table, rows))).collect()
}

fn count(sql: &mut dyn Sql, table: &str) -> Result<usize> {
    Ok(sql.one(&format!("SELECT count(*) FROM {table}"), &[], |row| row.get())?.unwrap_or_default())
}

enum Cell {
    Int(Option<i64>),
    Text(Option<String>),
    Bytes(Vec<u8>),
}

impl Cell {
    fn read(row: &mut Row<'_>, kind: &str) -> Result<Self> {
        match kind {
            "INTEGER" => row.get_optional().map(Self::Int),
            "TEXT" => row.get_optional().map(Self::Text),
            _ => row.get().map(Self::Bytes),
        }
    }

    fn value(&self) -> Value<'_> {
        match self {
            Self::Int(int) => Value::Int(*int),
            Self::Text(text) => Value::Text(text.as_deref()),
            Self::Bytes(bytes) => Value::Bytes(bytes),
        }
    }
}

fn copy(source: &mut dyn Sql, target: &mut dyn Sql, table: &str, mut copied: impl FnMut(usize)) -> Result<()> {
    let select = "SELECT name, type FROM pragma_table_info(?1)";
    let columns: Vec<(String, String)> = source.all(select, &params![table], |row| Ok((row.get()?, row.get()?)))?;
    let names = columns.iter().map(|(name, _)| name.as_str()).collect::<Vec<_>>().join(", ");
    let into = format!("{table} ({names})");
    let insert = Each::Insert { into: &into, on_conflict: "" };
    let mut flush = |cells: Vec<Cell>| -> Result<()> {
        target.repeat(insert, columns.len(), &Vec::from_iter(cells.iter().map(Cell::value)), &mut |_| Ok(()))?;
        // Waits for the insert, so that batches do not pile up in memory.
        target.execute("SELECT", &[])?;
        copied(cells.len() / columns.len());
        Ok(())
    };
    let (mut cells, mut bytes) = (Vec::new(), 0);
    source.query(&format!("SELECT {names} FROM {table}"), &[], &mut |row| {
        for (_, kind) in &columns {
            let cell = Cell::read(row, kind)?;
            bytes += if let Cell::Bytes(blob) = &cell { blob.len() } else { 0 };
            cells.push(cell);
        }
        if cells.len() >= BATCH_ROWS * columns.len() || bytes >= BATCH_BYTES {
            bytes = 0;
            flush(std::mem::take(&mut cells))?;
        }
        Ok(())
    })?;
    if cells.is_empty() { Ok(()) } else { flush(cells) }
}

/// New keys and ids must follow all that were ever given out, also to rows that are gone.
fn continue_numbering(source: &mut dyn Sql, target: &mut dyn Sql) -> Result<()> {
    const COUNTED: &str = "SELECT table_name::text, column_name::text FROM information_schema.columns
        WHERE table_schema = 'hookstep' AND is_identity = 'YES'";
    for (table, column) in target.all(COUNTED, &[], |row| Ok((row.get::<String>()?, row.get::<String>()?)))? {
        let ever = source.one("SELECT seq FROM sqlite_sequence WHERE name = ?1", &params![&table], |row| row.get())?;
        let set = format!(
            "SELECT setval(pg_get_serial_sequence('{table}', '{column}'), greatest(max({column}), ?1) + 1, false)
             FROM {table}"
        );
        target.execute(&set, &params![ever.unwrap_or(0_i64)])?;
    }
    let last = source.one("SELECT last_delivery FROM tip", &[], |row| row.get::<i64>())?;
    let next = last.ok_or_else(|| Error::damaged("watermark"))? + 1;
    target.execute("SELECT setval('delivery_ids', ?1, false)", &params![next]).map(drop)
}

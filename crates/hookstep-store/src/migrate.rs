//! Moving a stopped SQLite store into an empty PostgreSQL database: all of it in one transaction, or nothing.

use crate::sql::{Durability, Row, Sql, Value, params};
use crate::{DatabaseUrl, Error, OpenError, Result, folder::Folder, postgres::Postgres, sqlite::Sqlite, tx::NO_ORG};
use std::path::Path;

/// Every table that both engines have, with the same columns.
const TABLES: [&str; 19] = [
    "settings",
    "org_ids",
    "orgs",
    "deleted_orgs",
    "api_keys",
    "webhooks",
    "feeds",
    "lines",
    "events",
    "deliveries",
    "attempts",
    "redeliveries",
    "replays",
    "event_types",
    "replies",
    "tallies",
    "sign_ins",
    "mail",
    "borrowed_sequences",
];
const BATCH_ROWS: usize = 2000;
const BATCH_BYTES: usize = 4 << 20;

/// Copies every row as it is, so secrets stay sealed with the same key. Blocks.
///
/// `progress` is told the rows copied and the rows in all. Returns the rows of each table, as counted on both sides.
pub fn migrate(
    data_dir: &Path,
    url: DatabaseUrl,
    mut progress: impl FnMut(usize, usize),
) -> Result<Vec<(&'static str, usize)>, OpenError> {
    let folder = Folder::claim_existing(data_dir)?;
    let source: &mut dyn Sql = &mut Sqlite::writer(&folder.database()?)?;
    let counts = TABLES.into_iter().map(|table| Ok((table, count(source, table)?))).collect::<Result<Vec<_>>>()?;
    let mut target = Postgres::new(url, 0);
    target.set_up()?;

    let target: &mut dyn Sql = &mut target;
    target.begin_write(Durability::Synced)?;
    target.execute("SET LOCAL idle_in_transaction_session_timeout = 0", &[])?;
    target.lock(&[NO_ORG])?;
    if count(target, "settings")? > 0 {
        return Err(OpenError::NotEmpty);
    }
    target.execute("DELETE FROM org_ids", &[])?;

    let (mut done, total) = (0, counts.iter().map(|(_, rows)| rows).sum());
    for &(table, rows) in &counts {
        copy(source, target, table, |copied| {
            done += copied;
            progress(done, total);
        })?;
        let arrived = count(target, table)?;
        if arrived != rows {
            return Err(Error::unavailable(format!("{arrived} of the {rows} rows of {table} arrived")).into());
        }
        target.execute(&format!("ANALYZE {table}"), &[])?;
    }
    continue_numbering(source, target)?;
    target.commit()?;
    Ok(counts)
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
    let places = (1..=columns.len()).map(|at| format!("?{at}")).collect::<Vec<_>>().join(", ");
    let insert = format!("INSERT INTO {table} ({names}) VALUES ({places})");

    let mut flush = |cells: Vec<Cell>| -> Result<()> {
        target.repeat(&insert, columns.len(), &Vec::from_iter(cells.iter().map(Cell::value)), &mut |_| Ok(()))?;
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
    const LAST: &str = "SELECT name || '_key_seq', seq FROM sqlite_sequence
        UNION ALL SELECT 'redeliveries_key_seq', coalesce(max(key), 0) FROM redeliveries
        UNION ALL SELECT 'replies_key_seq', coalesce(max(key), 0) FROM replies
        UNION ALL SELECT 'delivery_ids', last_delivery FROM tip";
    for (sequence, last) in source.all(LAST, &[], |row| Ok((row.get::<String>()?, row.get::<i64>()?)))? {
        target.execute("SELECT setval(?1::regclass, ?2, false)", &params![&sequence, last + 1])?;
    }
    Ok(())
}

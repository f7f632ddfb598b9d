//! The small layer between the queries and a database engine.
//!
//! Statements number their parameters `?1`, `?2` …, and every column is an integer, text or bytes. A column that is
//! written `org + 0` is kept from every index: with stale statistics, PostgreSQL may otherwise take one that it leads
//! and read all of an organisation's rows to find one.

mod each;
mod row;
mod value;

pub(crate) use each::{Each, list};
pub(crate) use row::{Columns, Row};
pub(crate) use value::{Column, Integer, Value, numbered, params};

use crate::error::Result;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Durability {
    /// On disk when the commit returns.
    Synced,
    /// Survives the process, but perhaps not a power cut.
    Written,
    /// Synced, and what it deletes is overwritten, if the engine can do that.
    Shredded,
}

pub(crate) type OnRow<'a> = &'a mut dyn FnMut(&mut Row<'_>) -> Result<()>;

/// One connection.
pub(crate) trait Sql: Send {
    /// Starts a transaction that sees one snapshot.
    fn begin_read(&mut self) -> Result<()>;
    fn begin_write(&mut self, durability: Durability) -> Result<()>;
    fn commit(&mut self) -> Result<()>;
    fn rollback(&mut self);

    /// Returns the number of rows changed.
    fn execute(&mut self, statement: &str, params: &[Value<'_>]) -> Result<u64>;
    fn query(&mut self, statement: &str, params: &[Value<'_>], on_row: OnRow<'_>) -> Result<()>;
    /// Runs a statement whose result is not needed. It may travel with the next one, which then fails in its place.
    fn defer(&mut self, statement: &str, params: &[Value<'_>]) -> Result<()>;

    /// Runs a statement for each run of `width` values in `rows`. All but a query may be [deferred](Self::defer).
    fn repeat(&mut self, statement: Each<'_>, width: usize, rows: &[Value<'_>], on_row: OnRow<'_>) -> Result<()>;
}

/// What queries are written with.
pub(crate) trait SqlExt: Sql {
    fn all<T>(
        &mut self,
        statement: &str,
        params: &[Value<'_>],
        mut read: impl FnMut(&mut Row<'_>) -> Result<T>,
    ) -> Result<Vec<T>> {
        let mut items = Vec::new();
        self.query(statement, params, &mut |row| read(row).map(|item| items.push(item))).map(|()| items)
    }

    fn one<T>(
        &mut self,
        statement: &str,
        params: &[Value<'_>],
        read: impl FnMut(&mut Row<'_>) -> Result<T>,
    ) -> Result<Option<T>> {
        Ok(self.all(statement, params, read)?.pop())
    }

    /// Runs a query for each row of parameters, and returns all that they found, in the order asked.
    fn query_each<'a, T, const WIDTH: usize>(
        &mut self,
        select: &str,
        rows: impl IntoIterator<Item = [Value<'a>; WIDTH]>,
        mut read: impl FnMut(&mut Row<'_>) -> Result<T>,
    ) -> Result<Vec<T>> {
        let mut items = Vec::new();
        repeat(self, Each::Select(select), rows, &mut |row| read(row).map(|item| items.push(item))).map(|()| items)
    }

    /// `into` names a table and its columns, for which each row has the values.
    fn insert_each<'a, const WIDTH: usize>(
        &mut self,
        into: &str,
        rows: impl IntoIterator<Item = [Value<'a>; WIDTH]>,
    ) -> Result<()> {
        self.upsert_each(into, "", rows)
    }

    /// `on_conflict` is a whole clause.
    fn upsert_each<'a, const WIDTH: usize>(
        &mut self,
        into: &str,
        on_conflict: &str,
        rows: impl IntoIterator<Item = [Value<'a>; WIDTH]>,
    ) -> Result<()> {
        repeat(self, Each::Insert { into, on_conflict }, rows, &mut |_| Ok(()))
    }

    fn update_each<'a, const WIDTH: usize>(
        &mut self,
        table: &str,
        set: &str,
        condition: &str,
        rows: impl IntoIterator<Item = [Value<'a>; WIDTH]>,
    ) -> Result<()> {
        repeat(self, Each::Update { table, set, condition }, rows, &mut |_| Ok(()))
    }

    fn delete_each<'a, const WIDTH: usize>(
        &mut self,
        table: &str,
        condition: &str,
        rows: impl IntoIterator<Item = [Value<'a>; WIDTH]>,
    ) -> Result<()> {
        repeat(self, Each::Delete { table, condition }, rows, &mut |_| Ok(()))
    }
}

impl<S: Sql + ?Sized> SqlExt for S {}

fn repeat<'a, const WIDTH: usize>(
    sql: &mut (impl Sql + ?Sized),
    statement: Each<'_>,
    rows: impl IntoIterator<Item = [Value<'a>; WIDTH]>,
    on_row: OnRow<'_>,
) -> Result<()> {
    match Vec::from_iter(rows).as_flattened() {
        [] => Ok(()),
        values => sql.repeat(statement, WIDTH, values, on_row),
    }
}

//! A statement of the shared SQL layer, as PostgreSQL takes it.

use crate::engine::sql::list;
use crate::engine::sql::{Column, Each, Value};
use tokio_postgres::types::{ToSql, Type};

/// One that owns its parameters can wait to be sent with the statements after it.
pub(super) struct Statement<'a> {
    pub text: String,
    /// Whether it is worth preparing. It must then be one of a few texts, with one best plan for any values.
    pub is_frequent: bool,
    params: Vec<(Box<dyn ToSql + Send + Sync + 'a>, Type)>,
}

impl<'a> Statement<'a> {
    pub(super) fn with_arrays(text: &str, arrays: Vec<Column<'a>>) -> Self {
        let param = |column| -> (Box<dyn ToSql + Send + Sync>, _) {
            match column {
                Column::Ints(ints) => (Box::new(ints), Type::INT8_ARRAY),
                Column::Texts(texts) => (Box::new(texts), Type::TEXT_ARRAY),
                Column::Bytes(bytes) => (Box::new(bytes), Type::BYTEA_ARRAY),
            }
        };
        Self { text: text.replace('?', "$"), is_frequent: true, params: arrays.into_iter().map(param).collect() }
    }

    pub(super) fn once(text: &str, params: &[Value<'_>]) -> Self {
        let param = |value: &Value<'_>| -> (Box<dyn ToSql + Send + Sync>, _) {
            match value {
                Value::Int(int) => (Box::new(*int), Type::INT8),
                Value::Text(_) => (Box::new(value.text()), Type::TEXT),
                Value::Bytes(_) => (Box::new(value.bytes()), Type::BYTEA),
            }
        };
        Self { text: text.replace('?', "$"), is_frequent: false, params: params.iter().map(param).collect() }
    }

    /// One statement that serves for all of the rows, which travel as one array for each column.
    pub(super) fn repeated(statement: Each<'_>, width: usize, rows: &[Value<'_>]) -> Self {
        match rows.len() == width {
            true => Self::once(&statement.for_one_row(width), rows),
            false => Self::columns(&over_arrays(statement, width), width, rows),
        }
    }

    /// Each parameter is an array that holds one column of the rows.
    fn columns(text: &str, width: usize, rows: &[Value<'_>]) -> Self {
        let array = |(at, first): (usize, &Value<'_>)| -> (Box<dyn ToSql + Send + Sync>, _) {
            let column = rows.iter().skip(at).step_by(width);
            match first {
                Value::Int(_) => (Box::new(Vec::from_iter(column.map(Value::int))), Type::INT8_ARRAY),
                Value::Text(_) => (Box::new(Vec::from_iter(column.map(Value::text))), Type::TEXT_ARRAY),
                Value::Bytes(_) => (Box::new(Vec::from_iter(column.map(Value::bytes))), Type::BYTEA_ARRAY),
            }
        };
        let params = rows.iter().take(width).enumerate().map(array).collect();
        Self { text: text.replace('?', "$"), is_frequent: false, params }
    }

    pub(super) fn frequent(self) -> Self {
        Self { is_frequent: true, ..self }
    }

    pub(super) fn types(&self) -> Vec<Type> {
        self.params.iter().map(|(_, kind)| kind.clone()).collect()
    }

    pub(super) fn values(&self) -> Vec<&(dyn ToSql + Sync)> {
        self.params.iter().map(|(value, _)| &**value as _).collect()
    }

    pub(super) fn params(&self) -> Vec<(&(dyn ToSql + Sync), Type)> {
        self.params.iter().map(|(value, kind)| (&**value as _, kind.clone())).collect()
    }
}

impl Value<'_> {
    fn int(&self) -> Option<i64> {
        if let Self::Int(int) = self { *int } else { None }
    }

    fn text(&self) -> Option<String> {
        if let Self::Text(text) = self { text.map(str::to_owned) } else { None }
    }

    fn bytes(&self) -> Option<Vec<u8>> {
        if let Self::Bytes(bytes) = self { Some(bytes.to_vec()) } else { None }
    }
}

/// Each parameter of the statement becomes a column of the unnested arrays.
fn over_arrays(statement: Each<'_>, width: usize) -> String {
    let columns = list("c", width);
    let given = format!("unnest({}) WITH ORDINALITY given ({columns}, place)", list("$", width));
    let text = match statement {
        // `OFFSET 0` makes the planner look each row up in turn, which also keeps their order.
        Each::Select(select) => {
            format!("SELECT found.* FROM {given}, LATERAL ({select} OFFSET 0) found ORDER BY given.place")
        }
        Each::Insert { into, on_conflict } => format!("INSERT INTO {into} SELECT {columns} FROM {given} {on_conflict}"),
        Each::Update { table, set, condition } => format!("UPDATE {table} SET {set} FROM {given} WHERE {condition}"),
        Each::Delete { table, condition } => format!("DELETE FROM {table} USING {given} WHERE {condition}"),
    };
    text.replace('?', "given.c")
}

//! A statement that is run for many rows of parameters, in parts that each engine puts together in its own way.

use std::borrow::Cow;

#[derive(Clone, Copy)]
pub(crate) enum Each<'a> {
    Select(&'a str),
    Insert { into: &'a str, on_conflict: &'a str },
    Update { table: &'a str, set: &'a str, condition: &'a str },
    Delete { table: &'a str, condition: &'a str },
}

impl<'a> Each<'a> {
    pub(crate) fn for_one_row(self, width: usize) -> Cow<'a, str> {
        match self {
            Self::Select(select) => select.into(),
            Self::Insert { into, on_conflict } => {
                format!("INSERT INTO {into} VALUES ({}) {on_conflict}", list("?", width)).into()
            }
            Self::Update { table, set, condition } => format!("UPDATE {table} SET {set} WHERE {condition}").into(),
            Self::Delete { table, condition } => format!("DELETE FROM {table} WHERE {condition}").into(),
        }
    }
}

/// Such as `?1, ?2, ?3`.
pub(crate) fn list(prefix: &str, count: usize) -> String {
    Vec::from_iter((1..=count).map(|at| format!("{prefix}{at}"))).join(", ")
}

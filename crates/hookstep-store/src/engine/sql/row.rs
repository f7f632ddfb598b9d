//! Reading a row's columns, from left to right.

use super::value::Integer;
use crate::error::{Error, Result};
use serde::de::DeserializeOwned;
use std::str::FromStr;

/// An engine's row. `None` is NULL.
pub(crate) trait Columns {
    fn int(&self, at: usize) -> Result<Option<i64>>;
    fn text(&self, at: usize) -> Result<Option<&str>>;
    fn bytes(&self, at: usize) -> Result<Option<&[u8]>>;
}

pub(crate) trait Decode: Sized {
    fn decode(columns: &dyn Columns, at: usize) -> Result<Option<Self>>;
}

fn damaged() -> Error {
    Error::damaged("value")
}

impl<T: Integer> Decode for T {
    fn decode(columns: &dyn Columns, at: usize) -> Result<Option<Self>> {
        columns.int(at)?.map(|int| T::from_int(int).ok_or_else(damaged)).transpose()
    }
}

impl Decode for String {
    fn decode(columns: &dyn Columns, at: usize) -> Result<Option<Self>> {
        Ok(columns.text(at)?.map(str::to_owned))
    }
}

impl Decode for Vec<u8> {
    fn decode(columns: &dyn Columns, at: usize) -> Result<Option<Self>> {
        Ok(columns.bytes(at)?.map(<[u8]>::to_vec))
    }
}

pub(crate) struct Row<'a> {
    columns: &'a dyn Columns,
    taken: usize,
}

impl<'a> Row<'a> {
    pub(crate) fn new(columns: &'a dyn Columns) -> Self {
        Self { columns, taken: 0 }
    }

    fn advance(&mut self) -> usize {
        self.taken += 1;
        self.taken - 1
    }

    pub(crate) fn get_optional<T: Decode>(&mut self) -> Result<Option<T>> {
        T::decode(self.columns, self.advance())
    }

    pub(crate) fn get<T: Decode>(&mut self) -> Result<T> {
        self.get_optional()?.ok_or_else(damaged)
    }

    /// The next column, which stays the next.
    pub(crate) fn peek<T: Decode>(&self) -> Result<T> {
        T::decode(self.columns, self.taken)?.ok_or_else(damaged)
    }

    pub(crate) fn parse_optional<T: FromStr>(&mut self) -> Result<Option<T>> {
        self.columns.text(self.advance())?.map(|text| text.parse().map_err(|_| damaged())).transpose()
    }

    pub(crate) fn parse<T: FromStr>(&mut self) -> Result<T> {
        self.parse_optional()?.ok_or_else(damaged)
    }

    /// NULL reads as `null`.
    pub(crate) fn json<T: DeserializeOwned>(&mut self) -> Result<T> {
        serde_json::from_str(self.columns.text(self.advance())?.unwrap_or("null")).map_err(|_| damaged())
    }
}

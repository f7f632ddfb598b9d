//! Paging through a list by the position of the last item seen, so that new items shift nothing.

use crate::engine::sql::Row;
use crate::error::{Error, Result};
use crate::tx::damage::{Damaged, isolate, sift};
use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use hookstep_core::Invalid;
use std::{fmt, str::FromStr};

/// A page is cut short near this size.
pub(crate) const MAX_PAGE_BYTES: usize = 8 << 20;

#[derive(Clone, Copy)]
pub(crate) enum List {
    Orgs = 1,
    ApiKeys = 2,
    Webhooks = 3,
    Deliveries = 4,
    Feed = 5,
    RecentEvents = 6,
    EventTypes = 7,
    Audit = 8,
    Outcomes = 9,
    Sources = 10,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Order {
    OldestFirst,
    NewestFirst,
}

impl Order {
    pub(crate) fn sql(self) -> &'static str {
        match self {
            Self::OldestFirst => "ASC",
            Self::NewestFirst => "DESC",
        }
    }
}

/// An opaque place in a list.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cursor([u8; 9]);

impl Cursor {
    pub(crate) fn new(list: List, position: i64) -> Self {
        let mut bytes = [list as u8; 9];
        bytes[1..].copy_from_slice(&position.to_be_bytes());
        Self(bytes)
    }
}

impl fmt::Display for Cursor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&BASE64_URL_SAFE_NO_PAD.encode(self.0))
    }
}

impl FromStr for Cursor {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        let bytes = BASE64_URL_SAFE_NO_PAD.decode(text.trim()).ok().and_then(|bytes| bytes.try_into().ok());
        bytes.map(Self).ok_or_else(|| Invalid::new("is not a cursor; pass a page's `next_cursor` unchanged"))
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Paging {
    pub limit: usize,
    pub cursor: Option<Cursor>,
}

impl Paging {
    /// The position of the last item seen.
    pub(crate) fn after(&self, list: List) -> Result<Option<i64>> {
        match self.cursor {
            None => Ok(None),
            Some(Cursor([tag, position @ ..])) if tag == list as u8 => Ok(Some(i64::from_be_bytes(position))),
            Some(_) => Err(Error::Invalid("cursor: belongs to another list".into())),
        }
    }

    /// One more than a page holds, to learn whether there is another.
    pub(crate) fn fetch(&self) -> usize {
        self.limit + 1
    }

    /// From as many rows as [`Self::fetch`] says, or all that there are.
    pub(crate) fn page<T>(&self, list: List, mut rows: Vec<Listed<T>>) -> Page<T> {
        let has_more = rows.len() > self.limit;
        rows.truncate(self.limit);
        Page::new(list, rows, has_more)
    }
}

/// An item of a list, or the damage in its place, with its position.
pub(crate) type Listed<T> = (i64, Result<T, Damaged>);

/// Reads a row of `table` whose first column is its key and its position in the list.
pub(crate) fn listed<T>(
    table: &str,
    row: &mut Row<'_>,
    read: impl FnOnce(&mut Row<'_>) -> Result<T>,
) -> Result<Listed<T>> {
    let key = row.peek()?;
    Ok((key, isolate(read(row).map_err(|error| error.in_row(format_args!("row {key} of `{table}`"))))?))
}

#[derive(Clone, Debug)]
pub struct Page<T> {
    pub data: Vec<T>,
    pub has_more: bool,
    pub next_cursor: Option<Cursor>,
    /// Names each item that the page lacks because the store has damage there.
    pub damaged: Vec<String>,
}

impl<T> Page<T> {
    pub(crate) fn new(list: List, rows: Vec<Listed<T>>, has_more: bool) -> Self {
        let next_cursor = rows.last().filter(|_| has_more).map(|&(position, _)| Cursor::new(list, position));
        let (data, damaged) = sift(rows.into_iter().map(|(_, item)| item));
        Self { data, has_more, next_cursor, damaged }
    }

    pub fn map<U>(self, convert: impl FnMut(T) -> U) -> Page<U> {
        Page {
            data: self.data.into_iter().map(convert).collect(),
            has_more: self.has_more,
            next_cursor: self.next_cursor,
            damaged: self.damaged,
        }
    }
}

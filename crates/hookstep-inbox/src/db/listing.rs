//! An inbox's events as people see them, read a page at a time so that neither memory nor a snapshot is held.

use super::{Result, Status, name};
use hookstep_core::time::Timestamp;
use rusqlite::{Connection, Row, params};
use serde::Serialize;
use std::{collections::HashMap, vec};

const SELECT: &str =
    "SELECT position, id, type, status, stale, source, received_at, attempts, next_attempt_at, error FROM events";
const MAX_PAGE_EVENTS: u32 = 1000;

#[derive(Debug, Serialize)]
pub struct Entry {
    #[serde(skip)]
    position: i64,
    pub id: String,
    pub r#type: String,
    pub status: String,
    pub stale: bool,
    pub source: String,
    pub received_at: Timestamp,
    pub attempts: u32,
    pub next_attempt_at: Option<Timestamp>,
    pub error: Option<String>,
}

impl Entry {
    pub(super) fn at(connection: &Connection, position: i64) -> Result<Self> {
        Ok(connection.query_row(&format!("{SELECT} WHERE position = ?1"), [position], Self::read)?)
    }

    /// A damaged row shows as much of itself as can be read.
    fn read(row: &Row<'_>) -> rusqlite::Result<Self> {
        let position = row.get(0)?;
        let text = |column| row.get(column).unwrap_or_else(|_| "(damaged)".to_owned());
        Ok(Self {
            position,
            id: name(position, row.get(1)),
            r#type: text(2),
            status: text(3),
            stale: row.get(4).unwrap_or_default(),
            source: text(5),
            received_at: Timestamp::from_micros(row.get(6).unwrap_or_default()),
            attempts: row.get(7).unwrap_or_default(),
            next_attempt_at: row.get(8).ok().map(Timestamp::from_micros),
            error: row.get(9).ok(),
        })
    }
}

#[derive(Clone, Copy)]
enum Part {
    Pending { after: i64 },
    Finished { before: i64 },
}

/// Pending events in the order in which they will be handed on, then finished ones, newest first.
pub(super) struct Listing<'a> {
    connection: &'a Connection,
    status: Option<Status>,
    page_events: u32,
    page: vec::IntoIter<Entry>,
    unread: Option<Part>,
    /// An event that is handled during the listing would otherwise show in both parts.
    shown_as_pending: Positions,
}

impl<'a> Listing<'a> {
    pub(super) fn new(connection: &'a Connection, status: Option<Status>, limit: u32) -> Self {
        let unread = match status {
            None | Some(Status::Pending) => Some(Part::Pending { after: 0 }),
            Some(_) => Some(Part::Finished { before: i64::MAX }),
        };
        let (page, page_events) = (vec::IntoIter::default(), limit.clamp(1, MAX_PAGE_EVENTS));
        Self { connection, status, page_events, page, unread, shown_as_pending: Positions::default() }
    }

    fn read_page(&mut self, part: Part) -> Result<Vec<Entry>> {
        let (clause, order, bound) = match part {
            Part::Pending { after } => ("status = 'pending' AND position > ?1", "ASC", after),
            Part::Finished { before } => ("status != 'pending' AND position < ?1", "DESC", before),
        };
        let select = format!("{SELECT} WHERE {clause} AND coalesce(status = ?2, 1) ORDER BY position {order} LIMIT ?3");
        let values = params![bound, self.status.map(Status::as_str), self.page_events];
        let mut select = self.connection.prepare_cached(&select)?;
        let mut page: Vec<_> = select.query_map(values, Entry::read)?.collect::<Result<_, _>>()?;

        let last = page.get(self.page_events as usize - 1).map(|entry| entry.position);
        self.unread = match (part, last) {
            (Part::Pending { .. }, Some(after)) => Some(Part::Pending { after }),
            (Part::Pending { .. }, None) => self.status.is_none().then_some(Part::Finished { before: i64::MAX }),
            (Part::Finished { .. }, before) => before.map(|before| Part::Finished { before }),
        };
        match part {
            Part::Pending { .. } => page.iter().for_each(|entry| self.shown_as_pending.insert(entry.position)),
            Part::Finished { .. } => page.retain(|entry| !self.shown_as_pending.contains(entry.position)),
        }
        Ok(page)
    }
}

impl Iterator for Listing<'_> {
    type Item = Result<Entry>;

    fn next(&mut self) -> Option<Self::Item> {
        while self.page.as_slice().is_empty() {
            let part = self.unread.take()?;
            match self.read_page(part) {
                Ok(page) => self.page = page.into_iter(),
                Err(error) => return Some(Err(error)),
            }
        }
        self.page.next().map(Ok)
    }
}

/// A set that takes about one bit for each position, since they lie close together.
#[derive(Default)]
struct Positions(HashMap<i64, u64>);

impl Positions {
    fn insert(&mut self, position: i64) {
        *self.0.entry(position >> 6).or_default() |= 1 << (position & 63);
    }

    fn contains(&self, position: i64) -> bool {
        self.0.get(&(position >> 6)).is_some_and(|bits| bits & (1 << (position & 63)) != 0)
    }
}

//! An inbox's events as people see them, read a page at a time so that neither memory nor a snapshot is held.

use super::migrations::backfill;
use super::{DbError, Result, Status, name};
use hookstep_core::{event::Object, pattern::Patterns, time::Timestamp};
use rusqlite::{Connection, Row, params};
use serde::Serialize;
use std::{collections::HashMap, vec};

const SELECT: &str = "SELECT position, id, type, status, stale, source, received_at, attempts, next_attempt_at, error,
    created_at, object_type, object_id, coalesce(queued_at, received_at) FROM events";
const MAX_PAGE_EVENTS: u32 = 1000;

#[derive(Debug, Serialize)]
pub struct Entry {
    #[serde(skip)]
    pub(super) position: i64,
    pub id: String,
    pub r#type: String,
    pub object: Option<Object>,
    pub created_at: Option<Timestamp>,
    pub status: String,
    pub stale: bool,
    pub source: String,
    pub received_at: Timestamp,
    /// Later than `received_at` if it was queued again.
    pub queued_at: Timestamp,
    pub attempts: u32,
    pub next_attempt_at: Option<Timestamp>,
    pub error: Option<String>,
}

/// Which events a command is about. What is left out lets any pass.
#[derive(Clone, Default)]
pub struct Selection {
    pub statuses: Vec<Status>,
    /// By when the event was created, or else received. It includes its instant, and `until` does not.
    pub since: Option<Timestamp>,
    pub until: Option<Timestamp>,
    pub types: Option<Patterns>,
    /// An id, or `TYPE:ID`.
    pub object: Option<String>,
}

impl Selection {
    /// The next so many in one direction from a position, whatever their type.
    pub(super) fn page(&self, connection: &Connection, clause: &str, bound: i64, most: u32) -> Result<Vec<Entry>> {
        if (self.object.is_some() || self.since.or(self.until).is_some()) && backfill::is_under_way(connection)? {
            return Err(DbError::Refused(
                "the inbox's upgrade has yet to read each event's object and time; run `hookstep receive` on it, and try again"
                    .into(),
            ));
        }
        let statuses = Vec::from_iter(self.statuses.iter().map(|status| format!("status = '{}'", status.as_str())));
        let select = format!(
            "{SELECT} WHERE ({}) AND coalesce(created_at, received_at) BETWEEN ?2 AND ?3
             AND (?4 IS NULL OR ?4 IN (object_id, object_type || ':' || object_id)) AND {clause} LIMIT ?5",
            if statuses.is_empty() { "1".into() } else { statuses.join(" OR ") },
        );
        let (first, last) =
            (self.since.map_or(i64::MIN, Timestamp::micros), self.until.map_or(i64::MAX, |until| until.micros() - 1));
        let mut select = connection.prepare_cached(&select)?;
        Ok(select.query_map(params![bound, first, last, self.object, most], Entry::read)?.collect::<Result<_, _>>()?)
    }

    pub(super) fn has_the_type_of(&self, entry: &Entry) -> bool {
        self.types.as_ref().is_none_or(|types| types.matches_name(&entry.r#type))
    }

    fn allows(&self, is_it: impl Fn(&Status) -> bool) -> bool {
        self.statuses.is_empty() || self.statuses.iter().any(is_it)
    }
}

impl Entry {
    pub(super) fn first(connection: &Connection, status: Status) -> Result<Option<Self>> {
        let selection = Selection { statuses: vec![status], ..Selection::default() };
        Ok(selection.page(connection, "position > ?1 ORDER BY position", 0, 1)?.pop())
    }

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
            object: row.get(11).ok().zip(row.get(12).ok()).map(|(r#type, id)| Object { r#type, id }),
            created_at: row.get(10).ok().map(Timestamp::from_micros),
            queued_at: Timestamp::from_micros(row.get(13).unwrap_or_default()),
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
    selection: Selection,
    page_events: u32,
    page: vec::IntoIter<Entry>,
    unread: Option<Part>,
    /// An event that is handled during the listing would otherwise show in both parts.
    shown_as_pending: Positions,
}

impl<'a> Listing<'a> {
    pub(super) fn new(connection: &'a Connection, selection: Selection, limit: u32) -> Self {
        let has_pending = selection.allows(|&status| status == Status::Pending);
        let unread = Some(if has_pending { Part::Pending { after: 0 } } else { Part::Finished { before: i64::MAX } });
        let page_events = if selection.types.is_some() { MAX_PAGE_EVENTS } else { limit.clamp(1, MAX_PAGE_EVENTS) };
        let (page, shown_as_pending) = Default::default();
        Self { connection, selection, page_events, page, unread, shown_as_pending }
    }

    fn read_page(&mut self, part: Part) -> Result<Vec<Entry>> {
        let (clause, bound) = match part {
            Part::Pending { after } => ("status = 'pending' AND position > ?1 ORDER BY position", after),
            Part::Finished { before } => ("status != 'pending' AND position < ?1 ORDER BY position DESC", before),
        };
        let mut page = self.selection.page(self.connection, clause, bound, self.page_events)?;

        let last = page.get(self.page_events as usize - 1).map(|entry| entry.position);
        self.unread = match (part, last) {
            (Part::Pending { .. }, Some(after)) => Some(Part::Pending { after }),
            (Part::Pending { .. }, None) => self
                .selection
                .allows(|&status| status != Status::Pending)
                .then_some(Part::Finished { before: i64::MAX }),
            (Part::Finished { .. }, before) => before.map(|before| Part::Finished { before }),
        };
        page.retain(|entry| self.selection.has_the_type_of(entry));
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

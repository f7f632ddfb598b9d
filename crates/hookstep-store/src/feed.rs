//! Reading an organisation's events in order.

use crate::page::{List, MAX_PAGE_BYTES};
use crate::{Cursor, Error, Event, Page, Paging, Result, Store, sql::params, tx::Tx};
use hookstep_core::id::{EventId, OrgKey};
use hookstep_core::{event::EventType, pattern::Patterns, time::Timestamp};

#[derive(Clone, Debug)]
pub struct FeedQuery {
    pub types: Option<Patterns>,
    pub since: Option<Timestamp>,
    pub before: Option<Timestamp>,
    pub paging: Paging,
}

impl Store {
    /// A page of events, oldest first. Those before `horizon` have expired, even if they are still stored.
    pub async fn feed(&self, org: OrgKey, query: FeedQuery, horizon: Timestamp) -> Result<Page<Event>> {
        self.read(move |tx| tx.feed(org, &query, horizon)).await
    }

    pub async fn event(&self, org: OrgKey, id: EventId, horizon: Timestamp) -> Result<Event> {
        let event = self.read(move |tx| tx.events(org, &[id.created_at()], 0)).await?.pop();
        event.filter(|event| event.id == id && id.created_at() >= horizon).ok_or(Error::NotFound("event"))
    }
}

impl Tx<'_> {
    fn feed(&mut self, org: OrgKey, query: &FeedQuery, horizon: Timestamp) -> Result<Page<Event>> {
        let select = "SELECT last_event_at, purged_through FROM feeds WHERE org = ?1";
        let feed = self.sql.one(select, &params![org], |row| Ok((row.get()?, row.get()?)))?;
        let (last_event_at, purged_through): (Timestamp, Timestamp) = feed.ok_or(Error::NotFound("organisation"))?;

        let cursor = query.paging.after(List::Feed)?.map(Timestamp::from_micros);
        let after = cursor.max(query.since.map(Timestamp::previous)).unwrap_or_default();
        let expired = horizon.previous();
        if cursor.is_some() && (after < purged_through || !self.event_times(org, None, after, expired, 1)?.is_empty()) {
            return Err(Error::CursorExpired);
        }

        let through = query.before.map_or(last_event_at, |before| before.previous().min(last_event_at));
        let times = self.event_times(org, query.types.as_ref(), after.max(expired), through, query.paging.fetch())?;
        let data = self.events(org, &times[..times.len().min(query.paging.limit)], MAX_PAGE_BYTES)?;
        let has_more = data.len() < times.len();
        // With nothing more to show, the cursor moves to the end of the feed, past whatever the filters dropped.
        let position = match data.last() {
            Some(last) if has_more => last.id.created_at(),
            _ => last_event_at.max(cursor.unwrap_or_default()),
        };
        Ok(Page { data, has_more, next_cursor: Some(Cursor::new(List::Feed, position.micros())) })
    }

    /// The times of the first `limit` matching events that are later than `after` and not later than `through`.
    pub(crate) fn event_times(
        &mut self,
        org: OrgKey,
        types: Option<&Patterns>,
        after: Timestamp,
        through: Timestamp,
        limit: usize,
    ) -> Result<Vec<Timestamp>> {
        let indexed = self.sql.watermark()?.event;
        let mut times = match types {
            _ if after >= through.min(indexed) => Vec::new(),
            Some(types) => self.indexed_times_of_types(org, types, after, through, limit)?,
            None => self.sql.all(
                "SELECT created_at FROM events_by_org WHERE org = ?1 AND created_at > ?2 AND created_at <= ?3
                 ORDER BY created_at LIMIT ?4",
                &params![org, after, through, limit],
                |row| row.get(),
            )?,
        };
        if times.len() < limit && after.max(indexed) < through {
            self.sql.query(
                "SELECT created_at, type FROM events WHERE org = ?1 AND created_at > ?2 AND created_at <= ?3
                 ORDER BY created_at",
                &params![org, after.max(indexed), through],
                &mut |row| {
                    let (at, event_type) = (row.get::<Timestamp>()?, row.parse()?);
                    times.extend(types.is_none_or(|types| types.matches(&event_type)).then_some(at));
                    Ok(())
                },
            )?;
            times.truncate(limit);
        }
        Ok(times)
    }

    /// Merges the index of each matching type, so that a rare type costs no more than a common one.
    fn indexed_times_of_types(
        &mut self,
        org: OrgKey,
        types: &Patterns,
        after: Timestamp,
        mut through: Timestamp,
        limit: usize,
    ) -> Result<Vec<Timestamp>> {
        let mut times = Vec::new();
        for event_type in self.indexed_types(org)?.iter().filter(|event_type| types.matches(event_type)) {
            times.extend(self.sql.all(
                "SELECT created_at FROM events_by_type WHERE org = ?1 AND type = ?2 AND created_at > ?3
                 AND created_at <= ?4 ORDER BY created_at LIMIT ?5",
                &params![org, event_type.as_str(), after, through, limit],
                |row| row.get::<Timestamp>(),
            )?);
            times.sort();
            times.truncate(limit);
            through = times.get(limit - 1).copied().unwrap_or(through);
        }
        Ok(times)
    }

    /// Hops from each type to the next, where `DISTINCT` would read every event.
    fn indexed_types(&mut self, org: OrgKey) -> Result<Vec<EventType>> {
        const SELECT: &str = "WITH RECURSIVE types (name) AS (
                SELECT min(type) FROM events_by_type WHERE org = ?1
                UNION ALL
                SELECT (SELECT min(type) FROM events_by_type WHERE org = ?1 AND type > name) FROM types
                WHERE name IS NOT NULL
            ) SELECT name FROM types WHERE name IS NOT NULL";
        self.sql.all(SELECT, &params![org], |row| row.parse())
    }
}

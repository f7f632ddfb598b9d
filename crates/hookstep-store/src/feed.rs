//! Reading an organisation's events in order.

use crate::page::{List, MAX_PAGE_BYTES, Order};
use crate::search::Search;
use crate::{Cursor, Error, Event, Page, Paging, Result, Store, sql::params, tx::Tx};
use hookstep_core::id::{EventId, OrgKey};
use hookstep_core::{pattern::Patterns, time::Timestamp};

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

    /// A page of events, newest first.
    pub async fn recent_events(&self, org: OrgKey, query: FeedQuery, horizon: Timestamp) -> Result<Page<Event>> {
        let seen = query.paging.after(List::RecentEvents)?.map(Timestamp::from_micros);
        let through = seen.into_iter().chain(query.before).min().unwrap_or(Timestamp::MAX).previous();
        let after = horizon.max(query.since.unwrap_or_default()).previous();
        self.read(move |tx| {
            let search = Search::all(org, after, through, query.paging.fetch());
            let times = tx.event_times(Search { types: query.types.as_ref(), order: Order::NewestFirst, ..search })?;
            let data = tx.events(org, &times[..times.len().min(query.paging.limit)], MAX_PAGE_BYTES)?;
            let has_more = data.len() < times.len();
            Ok(Page::new(List::RecentEvents, data, has_more, |event| event.id.created_at().micros()))
        })
        .await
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
        if cursor.is_some()
            && (after < purged_through || !self.event_times(Search::all(org, after, expired, 1))?.is_empty())
        {
            return Err(Error::CursorExpired);
        }

        let through = query.before.map_or(last_event_at, |before| before.previous().min(last_event_at));
        let search = Search::all(org, after.max(expired), through, query.paging.fetch());
        let times = self.event_times(Search { types: query.types.as_ref(), ..search })?;
        let data = self.events(org, &times[..times.len().min(query.paging.limit)], MAX_PAGE_BYTES)?;
        let has_more = data.len() < times.len();
        // With nothing more to show, the cursor moves to the end of the feed, past whatever the filters dropped.
        let position = match data.last() {
            Some(last) if has_more => last.id.created_at(),
            _ => last_event_at.max(cursor.unwrap_or_default()),
        };
        Ok(Page { data, has_more, next_cursor: Some(Cursor::new(List::Feed, position.micros())) })
    }
}

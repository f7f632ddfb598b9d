//! Reading an organisation's events in order.

use crate::engine::sql::{SqlExt, params};
use crate::error::{Error, Result};
use crate::events::damaged_event;
use crate::events::search::Search;
use crate::tx::damage::sift;
use crate::tx::page::{Cursor, List, MAX_PAGE_BYTES, Order, Page, Paging};
use crate::tx::store::Store;
use crate::tx::{NO_ORG, Tx};
use hookstep_core::channels::Channels;
use hookstep_core::filter::{Filter, Subject};
use hookstep_core::id::{EventId, OrgId, OrgKey, WebhookId};
use hookstep_core::outgoing::Event;
use hookstep_core::pattern::Patterns;
use hookstep_core::time::Timestamp;
use hookstep_core::verdict::Verdict;

/// The most events that one read holds against what no index serves.
const MAX_FILTERED_EVENTS: usize = 1000;

#[derive(Clone, Debug)]
pub struct FeedQuery {
    pub types: Option<Patterns>,
    pub since: Option<Timestamp>,
    pub before: Option<Timestamp>,
    pub object_id: Option<String>,
    pub object_type: Option<String>,
    pub idempotency_key: Option<String>,
    pub paging: Paging,
}

impl FeedQuery {
    pub fn all(paging: Paging) -> Self {
        Self {
            types: None,
            since: None,
            before: None,
            object_id: None,
            object_type: None,
            idempotency_key: None,
            paging,
        }
    }

    /// Whether the events that an index gives have yet to be [sifted](Self::admits).
    fn is_narrow(&self) -> bool {
        self.object_id.is_some() || self.object_type.is_some() || self.idempotency_key.is_some()
    }

    fn admits(&self, event: &Event) -> bool {
        let (r#type, id) = event.object.as_ref().map(|object| (&object.r#type, &object.id)).unzip();
        self.types.as_ref().is_none_or(|types| types.matches(&event.r#type))
            && self.object_type.as_ref().is_none_or(|wanted| r#type == Some(wanted))
            && self.object_id.as_ref().is_none_or(|wanted| id == Some(wanted))
    }

    /// How many events a page is picked from.
    fn candidates(&self) -> usize {
        let is_sifted = self.object_type.is_some() || self.is_narrow() && self.types.is_some();
        if is_sifted { MAX_FILTERED_EVENTS } else { self.paging.limit }
    }
}

impl Store {
    /// A page of events, oldest first. Those before `horizon` have expired, even if they are still stored.
    pub async fn feed(&self, org: OrgKey, query: FeedQuery, horizon: Timestamp) -> Result<Page<Event>> {
        self.read_for(org, move |tx| tx.feed(org, &query, None, horizon)).await
    }

    /// A page of events, newest first.
    pub async fn recent_events(&self, org: OrgKey, query: FeedQuery, horizon: Timestamp) -> Result<Page<Event>> {
        let seen = query.paging.after(List::RecentEvents)?.map(Timestamp::from_micros);
        let through = seen.into_iter().chain(query.before).min().unwrap_or(Timestamp::MAX).previous();
        let after = horizon.max(query.since.unwrap_or_default()).previous();
        self.read_for(org, move |tx| {
            let search = Search::all(org, after, through, query.paging.fetch());
            let times =
                tx.candidates(&query, Search { types: query.types.as_ref(), order: Order::NewestFirst, ..search })?;
            let events = tx.events_at(org, &times[..times.len().min(query.paging.limit)], MAX_PAGE_BYTES)?;
            let has_more = events.len() < times.len();
            let mut page =
                Page::new(List::RecentEvents, times.iter().map(|at| at.micros()).zip(events).collect(), has_more);
            page.data.retain(|event| query.admits(event));
            Ok(page)
        })
        .await
    }

    /// A page of every organisation's events about objects with one id. It may be empty though there are more.
    pub async fn feeds_about(
        &self,
        object_id: String,
        query: FeedQuery,
        newest_first: bool,
        horizon: Timestamp,
    ) -> Result<Page<(OrgId, Event)>> {
        /// On PostgreSQL organisations may share an instant, and a page takes in all of its last.
        const TIES: usize = 32;
        let (list, order) =
            if newest_first { (List::RecentEvents, Order::NewestFirst) } else { (List::Feed, Order::OldestFirst) };
        let seen = query.paging.after(list)?.map(Timestamp::from_micros);
        let after = horizon.max(query.since.unwrap_or_default()).previous();
        let after = seen.filter(|_| !newest_first).map_or(after, |seen| seen.max(after));
        let before = seen.filter(|_| newest_first).into_iter().chain(query.before).min().unwrap_or(Timestamp::MAX);
        let search = Search { order, ..Search::all(NO_ORG, after, before.previous(), query.paging.limit + TIES) };
        self.read_for(NO_ORG, move |tx| {
            let mut keys = tx.events_about(&object_id, search)?.into_iter().peekable();
            let (mut rows, mut bytes, mut last) = (Vec::new(), 0, None);
            while let Some((org, at)) =
                keys.next_if(|&(_, at)| last == Some(at) || rows.len() < query.paging.limit && bytes < MAX_PAGE_BYTES)
            {
                let org_id = tx.count::<i64>("SELECT id FROM orgs WHERE key = ?1", &params![org]).map(OrgId)?;
                for event in tx.events_at(org, &[at], 0)? {
                    bytes += event.as_ref().map_or(0, Event::size_bytes);
                    rows.push((at.micros(), event.map(|event| (org_id, event))));
                }
                last = Some(at);
            }
            let mut page = Page::new(list, rows, keys.peek().is_some());
            page.data.retain(|(_, event)| query.admits(event));
            Ok(page)
        })
        .await
    }

    /// Whether an event with this idempotency key of its own is kept.
    pub async fn has_event_key(&self, org: OrgKey, key: Option<String>) -> Result<bool> {
        let Some(key) = key else { return Ok(false) };
        self.read_for(org, move |tx| {
            tx.exists("SELECT org FROM events WHERE org = ?1 AND idempotency_key = ?2", &params![org, &key])
        })
        .await
    }

    pub async fn event(&self, org: OrgKey, id: EventId, horizon: Timestamp) -> Result<Event> {
        let event = self.read_for(org, move |tx| tx.events(org, &[id.created_at()], 0)).await;
        let event = event.map_err(|error| error.in_row(damaged_event(id.created_at()).0))?.pop();
        event.filter(|event| event.id == id && id.created_at() >= horizon).ok_or(Error::NotFound("event"))
    }
}

/// Which events a webhook gets.
#[derive(Clone, Copy)]
pub(crate) struct Subscription<'a> {
    pub webhook: WebhookId,
    pub events: &'a Patterns,
    pub filter: Option<&'a Filter>,
    pub channels: &'a Channels,
}

impl Subscription<'_> {
    /// Hookstep's own events never go to the webhook that they are about, and one whose data was erased goes to none.
    pub(crate) fn wants(&self, event: &Event) -> bool {
        !event.is_erased() && self.objection(event, &mut event.subject()).is_none()
    }

    /// Why it does not want an event, if it does not.
    pub(crate) fn objection(&self, event: &Event, subject: &mut Subject<'_>) -> Option<Verdict> {
        let is_about_it =
            event.r#type.is_own() && event.object.as_ref().is_some_and(|it| it.id == self.webhook.to_string());
        if is_about_it || !self.events.matches(&event.r#type) {
            return Some(Verdict::NotSubscribed);
        }
        let passes = self.channels.admit(event.channels()) && self.filter.is_none_or(|filter| filter.passes(subject));
        (!passes).then_some(Verdict::Filtered)
    }
}

impl Tx<'_> {
    /// From the index that narrows the query most.
    fn candidates(&mut self, query: &FeedQuery, search: Search<'_>) -> Result<Vec<Timestamp>> {
        if let Some(key) = &query.idempotency_key {
            let select = "SELECT created_at FROM events WHERE org = ?1 AND idempotency_key = ?2";
            let found = self.sql.one(select, &params![search.org, key], |row| row.get())?;
            return Ok(Vec::from_iter(found.filter(|&at| search.after < at && at <= search.through)));
        }
        match &query.object_id {
            Some(id) => Ok(self.events_about(id, search)?.into_iter().map(|(_, at)| at).collect()),
            None => self.event_times(search),
        }
    }

    pub(crate) fn feed(
        &mut self,
        org: OrgKey,
        query: &FeedQuery,
        webhook: Option<Subscription<'_>>,
        horizon: Timestamp,
    ) -> Result<Page<Event>> {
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
        let is_filtered = webhook.is_some_and(|webhook| {
            webhook.filter.is_some() || !webhook.channels.is_empty() || query.types.is_some() || query.is_narrow()
        });
        let candidates = if is_filtered { MAX_FILTERED_EVENTS } else { query.candidates() };
        let search = Search::all(org, after.max(expired), through, candidates + 1);
        let types = query.types.as_ref().or(webhook.map(|webhook| webhook.events));
        let times = self.candidates(query, Search { types, ..search })?;
        let events = self.events_at(org, &times[..times.len().min(candidates)], MAX_PAGE_BYTES)?;
        let mut rows = Vec::from_iter(times.iter().copied().zip(events));

        let mut stopped_at = rows.last().filter(|_| rows.len() < times.len()).map(|&(at, _)| at);
        let is_wanted = |event: &Event| query.admits(event) && webhook.is_none_or(|webhook| webhook.wants(event));
        rows.retain(|(_, event)| event.as_ref().ok().is_none_or(is_wanted));
        if rows.len() > query.paging.limit {
            rows.truncate(query.paging.limit);
            stopped_at = rows.last().map(|&(at, _)| at);
        }
        let (data, damaged) = sift(rows.into_iter().map(|(_, event)| event));
        // With nothing more to show, the cursor moves to the end of the feed, past whatever the filters dropped.
        let (has_more, position) =
            (stopped_at.is_some(), stopped_at.unwrap_or(last_event_at.max(cursor.unwrap_or_default())));
        Ok(Page { data, has_more, next_cursor: Some(Cursor::new(List::Feed, position.micros())), damaged })
    }
}

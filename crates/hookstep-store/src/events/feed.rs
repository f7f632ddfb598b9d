//! Reading an organisation's events in order.

use crate::engine::sql::{SqlExt, params};
use crate::error::{Error, Result};
use crate::events::damaged_event;
use crate::events::search::Search;
use crate::tx::Tx;
use crate::tx::damage::sift;
use crate::tx::page::{Cursor, List, MAX_PAGE_BYTES, Order, Page, Paging};
use crate::tx::store::Store;
use hookstep_core::filter::Filter;
use hookstep_core::id::{EventId, OrgKey, WebhookId};
use hookstep_core::outgoing::Event;
use hookstep_core::pattern::Patterns;
use hookstep_core::time::Timestamp;

/// The most events that one read holds against a webhook's filter.
const MAX_FILTERED_EVENTS: usize = 1000;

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
        self.read_for(org, move |tx| tx.feed(org, &query, None, horizon)).await
    }

    /// A page of events, newest first.
    pub async fn recent_events(&self, org: OrgKey, query: FeedQuery, horizon: Timestamp) -> Result<Page<Event>> {
        let seen = query.paging.after(List::RecentEvents)?.map(Timestamp::from_micros);
        let through = seen.into_iter().chain(query.before).min().unwrap_or(Timestamp::MAX).previous();
        let after = horizon.max(query.since.unwrap_or_default()).previous();
        self.read_for(org, move |tx| {
            let search = Search::all(org, after, through, query.paging.fetch());
            let times = tx.event_times(Search { types: query.types.as_ref(), order: Order::NewestFirst, ..search })?;
            let events = tx.events_at(org, &times[..times.len().min(query.paging.limit)], MAX_PAGE_BYTES)?;
            let has_more = events.len() < times.len();
            Ok(Page::new(List::RecentEvents, times.iter().map(|at| at.micros()).zip(events).collect(), has_more))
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
}

impl Subscription<'_> {
    /// Hookstep's own events never go to the webhook that they are about.
    pub(crate) fn wants(&self, event: &Event) -> bool {
        let is_about_it =
            event.r#type.is_own() && event.object.as_ref().is_some_and(|it| it.id == self.webhook.to_string());
        let passes = || self.filter.is_none_or(|filter| filter.passes(&mut event.subject()));
        self.events.matches(&event.r#type) && !is_about_it && passes()
    }
}

impl Tx<'_> {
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
        let is_filtered = webhook.is_some_and(|webhook| webhook.filter.is_some() || query.types.is_some());
        let candidates = if is_filtered { MAX_FILTERED_EVENTS } else { query.paging.limit };
        let search = Search::all(org, after.max(expired), through, candidates + 1);
        let types = query.types.as_ref().or(webhook.map(|webhook| webhook.events));
        let times = self.event_times(Search { types, ..search })?;
        let events = self.events_at(org, &times[..times.len().min(candidates)], MAX_PAGE_BYTES)?;
        let mut rows = Vec::from_iter(times.iter().copied().zip(events));

        let mut stopped_at = rows.last().filter(|_| rows.len() < times.len()).map(|&(at, _)| at);
        rows.retain(|(_, event)| webhook.zip(event.as_ref().ok()).is_none_or(|(webhook, event)| webhook.wants(event)));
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

//! Reading the feed, and waiting on it.

use super::{Caller, Error, OrgChoice, Result, Right};
use crate::limits::quota::OrgQuota;
use hookstep_core::access::Permission;
use hookstep_core::id::{EventId, OrgKey, OrgRef, WebhookId};
use hookstep_core::outgoing::Event;
use hookstep_core::pattern::Patterns;
use hookstep_core::time::Timestamp;
use hookstep_store::{FeedQuery, KeyedEvent, Org, Page, Seek, Step, Webhook, Window};
use parking_lot::Mutex;
use std::{collections::HashMap, sync::Arc, time::Duration};
use tokio::sync::watch;
use tokio::time::{Instant, sleep_until};

const WAITING_OF_ONE_ORG: usize = 2048;
const WAITING_IN_ALL: usize = 4096;
/// How long a request reads on past events that a webhook's filter drops, before it returns an empty page.
const SEARCH_TIME: Duration = Duration::from_secs(1);

/// Tells waiting readers that their organisation has new events.
pub(crate) struct Arrivals {
    /// Dropping a sender wakes its receivers.
    awaited: Mutex<HashMap<OrgKey, watch::Sender<()>>>,
    waiting: OrgQuota,
}

impl Default for Arrivals {
    fn default() -> Self {
        Self { awaited: Mutex::default(), waiting: OrgQuota::new(WAITING_OF_ONE_ORG, WAITING_IN_ALL) }
    }
}

impl Arrivals {
    pub(crate) fn announce(&self, org: OrgKey) {
        self.awaited.lock().remove(&org);
    }

    pub(crate) fn announce_all(&self) {
        self.awaited.lock().clear();
    }

    fn subscribe(&self, org: OrgKey) -> watch::Receiver<()> {
        self.awaited.lock().entry(org).or_default().subscribe()
    }
}

pub(crate) struct Feed {
    caller: Caller,
    pub org: Arc<Org>,
}

impl Caller {
    pub(crate) async fn feed(self) -> Result<Feed> {
        Ok(Feed { org: self.org_for(Permission::ReadFeed).await?, caller: self })
    }

    /// Every organisation's events about one object, for a caller that has chosen them all.
    pub(crate) async fn feeds_about(&self, query: FeedQuery, newest_first: bool) -> Result<Page<(Arc<Org>, Event)>> {
        self.clone().choose(OrgChoice::All)?.require(Permission::ReadFeed)?;
        let id = query.object_id.clone().filter(|_| query.idempotency_key.is_none());
        let id =
            id.ok_or_else(|| Error::invalid("X-Org-Id", "`*` needs `object_id`, and takes no `idempotency_key`"))?;
        let Page { data, has_more, next_cursor, damaged } =
            self.app.store.feeds_about(id, query, newest_first, self.app.rules.retention.horizon()).await?;
        let mut found = Vec::new();
        for (org, event) in data {
            found.extend(self.app.directory.org(&Some(OrgRef::Id(org))).await?.map(|org| (org, event)));
        }
        Ok(Page { data: found, has_more, next_cursor, damaged })
    }
}

impl Right for Feed {
    const PERMISSION: Permission = Permission::ReadFeed;
}

impl Feed {
    /// Holds an empty page back for up to `wait`, until a matching event arrives or a damaged row is met.
    ///
    /// Naming a `webhook` needs no further right: it only takes away from what the caller may read.
    pub(crate) async fn page(
        &self,
        mut query: FeedQuery,
        webhook: Option<WebhookId>,
        wait: Duration,
    ) -> Result<(Page<Event>, Option<Webhook>)> {
        let (app, org, deadline) = (&self.caller.app, self.org.key, Instant::now() + wait);
        let search_deadline = deadline.max(Instant::now() + SEARCH_TIME);
        loop {
            // Subscribing before reading leaves no moment in which an event could pass unnoticed.
            let mut arrival = app.arrivals.subscribe(org);
            let (page, found) = match webhook {
                Some(id) => {
                    let read = app.store.feed_of_webhook(org, id, query.clone(), app.rules.retention.horizon());
                    read.await.map(|(page, found)| (page, Some(found)))?
                }
                None => (app.store.feed(org, query.clone(), app.rules.retention.horizon()).await?, None),
            };
            let deadline = if page.has_more { search_deadline } else { deadline };
            let has_news = !page.data.is_empty() || !page.damaged.is_empty();
            if has_news || Instant::now() >= deadline || app.stopping.is_cancelled() {
                return Ok((page, found));
            }
            query.paging.cursor = page.next_cursor;
            if page.has_more {
                continue;
            }

            let _permit = app.arrivals.waiting.take(org).ok_or(Error::Busy("waiting feed readers"))?;
            tokio::select! {
                _ = arrival.changed() => {}
                () = sleep_until(deadline) => {}
                () = app.stopping.cancelled() => {}
            }
            // The key may have been revoked during the wait.
            app.directory.key(self.caller.key.hash).await?;
        }
    }

    /// Newest first, for people to look through.
    pub(crate) async fn recent(&self, query: FeedQuery) -> Result<Page<Event>> {
        let app = &self.caller.app;
        Ok(app.store.recent_events(self.org.key, query, app.rules.retention.horizon()).await?)
    }

    /// Also one that has left the feed, for as long as a webhook holds it.
    pub(crate) async fn event(&self, id: EventId) -> Result<Event> {
        let horizon = if self.keeps(id).await? { id.created_at() } else { Timestamp::MAX };
        Ok(self.caller.app.store.event(self.org.key, id, horizon).await?)
    }

    pub(crate) async fn keyed_event(&self, id: EventId) -> Result<KeyedEvent> {
        let event = self.event(id).await?;
        Ok(KeyedEvent { event, idempotency_key: self.caller.app.store.key_of_event(self.org.key, id).await? })
    }

    pub(crate) async fn event_with_key(&self, key: String) -> Result<EventId> {
        Ok(self.caller.app.store.event_with_key(self.org.key, key).await?)
    }

    pub(crate) async fn seek(&self, types: Option<Patterns>, created: Window, seek: Seek) -> Result<Step<KeyedEvent>> {
        let app = &self.caller.app;
        let created = created.start.max(app.rules.retention.horizon())..created.end;
        Ok(app.store.seek_events(self.org.key, types, created, seek).await?)
    }

    /// Whether an event can still be read, if it is stored.
    pub(crate) async fn keeps(&self, id: EventId) -> Result<bool> {
        let app = &self.caller.app;
        Ok(id.created_at() >= app.rules.retention.horizon() || app.store.is_held(self.org.key, id).await?)
    }
}

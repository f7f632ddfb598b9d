//! Adds events to their feeds, and their deliveries to the lines that want them.

use crate::engine::sql::{SqlExt, params};
use crate::error::{Error, Result};
use crate::events::{Draft, extras_json};
use crate::lines::Lines;
use crate::lines::deliveries::NEW_DELIVERIES;
use crate::lines::undelivered::Miss;
use crate::tx::Tx;
use crate::tx::change::Change;
use crate::write::request::Offer;
use crate::write::routes::{self, RouteCache};
use hookstep_core::id::{DeliveryId, EventId, OrgKey, WebhookKey};
use hookstep_core::outgoing::{Event, Outgoing};
use hookstep_core::{routes::Routes, time::Timestamp};
use std::collections::{BTreeMap, BTreeSet};
use std::{sync::Arc, time::Duration};

struct Feed {
    last_event_at: Timestamp,
    grew: bool,
    routes_version: i64,
    routes: Option<Arc<Routes>>,
}

struct EventRow {
    org: OrgKey,
    key: Option<String>,
    /// As JSON.
    extras: Option<String>,
    event: Arc<Event>,
}

/// Gathers a transaction's new rows, to write each table in one go.
pub(super) struct Appender<'a> {
    cache: Option<&'a RouteCache>,
    stamps: u64,
    feeds: BTreeMap<OrgKey, Feed>,
    events: Vec<EventRow>,
    deliveries: Vec<(DeliveryId, OrgKey, WebhookKey, i64, Timestamp)>,
    /// By webhooks that a 410 has disabled.
    missed: Vec<Miss>,
}

impl<'a> Appender<'a> {
    pub(super) fn new(cache: Option<&'a RouteCache>) -> Self {
        Self {
            cache,
            stamps: 0,
            feeds: BTreeMap::new(),
            events: Vec::new(),
            deliveries: Vec::new(),
            missed: Vec::new(),
        }
    }

    /// Opens these organisations' feeds, leaving out any that was deleted.
    pub(super) fn open(&mut self, tx: &mut Tx<'_>, orgs: impl IntoIterator<Item = OrgKey>) -> Result<()> {
        let orgs: BTreeSet<_> = orgs.into_iter().filter(|org| !self.feeds.contains_key(org)).collect();
        let feeds = tx.sql.query_each(
            "SELECT org, last_event_at, routes_version FROM feeds WHERE org = ?1",
            orgs.into_iter().map(|org| params![org]),
            |row| Ok((row.get()?, row.get()?, row.get()?)),
        )?;
        for (org, last_event_at, routes_version) in feeds {
            self.feeds.insert(org, Feed { last_event_at, grew: false, routes_version, routes: None });
        }
        Ok(())
    }

    /// `None` unless the feed is open.
    pub(super) fn routes_version(&self, org: OrgKey) -> Option<i64> {
        self.feeds.get(&org).map(|feed| feed.routes_version)
    }

    /// Publishes an event that arises within the transaction, to each webhook that wants it but `except`.
    pub(super) fn publish_own(
        &mut self,
        tx: &mut Tx<'_>,
        lines: &mut Lines,
        org: OrgKey,
        draft: Draft,
        except: Option<WebhookKey>,
    ) -> Result<()> {
        self.open(tx, [org])?;
        let mut webhooks = self.matching(tx, org, &draft)?;
        webhooks.retain(|&webhook| Some(webhook) != except);
        lines.load(tx, webhooks.iter().copied())?;
        let created_at = self.stamp(tx, org)?;
        self.append(tx, lines, org, created_at, Offer { draft, nonce: rand::random(), webhooks })
    }

    fn matching(&mut self, tx: &mut Tx<'_>, org: OrgKey, draft: &Draft) -> Result<Vec<WebhookKey>> {
        let feed = self.feeds.get_mut(&org).ok_or(Error::NotFound("organisation"))?;
        let routes = match feed.routes.take().or_else(|| self.cache?.at(org, feed.routes_version)) {
            Some(routes) => routes,
            None => {
                let read = routes::read_all(tx, org)?;
                self.cache.inspect(|cache| cache.keep(org, read.clone()));
                read.1
            }
        };
        Ok(feed.routes.insert(routes).wanting(draft.subject(), draft.channels()))
    }

    /// The time of the next event in an open feed.
    pub(super) fn stamp(&mut self, tx: &mut Tx<'_>, org: OrgKey) -> Result<Timestamp> {
        let feed = self.feeds.get_mut(&org).ok_or(Error::NotFound("organisation"))?;
        // Apart also across organisations, so that looking an event or its deliveries up by time finds few others.
        let now = tx.now + Duration::from_micros(self.stamps);
        self.stamps += 1;
        (feed.last_event_at, feed.grew) = (tx.sql.stamp_event(now.max(feed.last_event_at.next())), true);
        Ok(feed.last_event_at)
    }

    /// The webhooks' lines must be loaded.
    pub(super) fn append(
        &mut self,
        tx: &mut Tx<'_>,
        lines: &mut Lines,
        org: OrgKey,
        created_at: Timestamp,
        Offer { mut draft, nonce, webhooks }: Offer,
    ) -> Result<()> {
        let idempotency_key = draft.idempotency_key.take();
        let event = Arc::new(draft.into_event(EventId::new(created_at, nonce)));
        for webhook in webhooks {
            let Some(open) = lines.get_mut(webhook) else { continue };
            if open.line.collects() {
                let (id, position) = (tx.sql.next_delivery_id()?, open.line.enqueue());
                open.joined.push(Outgoing { id, position, sequence: position, attempts: 0, event: event.clone() });
                self.deliveries.push((id, org, webhook, position, created_at));
            } else if open.line.misses() {
                self.missed.push((webhook, created_at, org));
            }
        }
        self.events.push(EventRow { org, key: idempotency_key, extras: extras_json(&event.extras)?, event });
        Ok(())
    }

    pub(super) fn save(self, tx: &mut Tx<'_>) -> Result<()> {
        tx.sql.insert_each(
            "events (created_at, org, nonce, type, api_version, object_type, object_id, idempotency_key, data, extras)",
            self.events.iter().map(|EventRow { org, key, extras, event }| {
                params![
                    event.id.created_at(),
                    *org,
                    event.id.nonce(),
                    event.r#type.as_str(),
                    &event.api_version,
                    event.object.as_ref().map(|object| object.r#type.as_str()),
                    event.object.as_ref().map(|object| object.id.as_str()),
                    key.as_deref(),
                    event.data.as_str().as_bytes(),
                    extras.as_deref(),
                ]
            }),
        )?;
        tx.sql.insert_each(
            NEW_DELIVERIES,
            self.deliveries.iter().map(|&(id, org, webhook, position, at)| params![id, org, webhook, position, at, at]),
        )?;
        tx.mark_undelivered(self.missed)?;
        let grown = self.feeds.iter().filter(|(_, feed)| feed.grew);
        tx.changes.extend(grown.clone().map(|(&org, _)| Change::Published(org)));
        tx.sql.update_each(
            "feeds",
            "last_event_at = ?2",
            "org = ?1",
            grown.map(|(&org, feed)| params![org, feed.last_event_at]),
        )
    }
}

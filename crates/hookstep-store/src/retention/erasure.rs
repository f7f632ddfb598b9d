//! Erasing events before their time, with their deliveries and the answers that were logged for those.

use crate::engine::Reclaimed;
use crate::engine::sql::{Durability, SqlExt, params};
use crate::error::{Error, Result};
use crate::events::search::Search;
use crate::lines::Lines;
use crate::lines::deliveries::DeliveryRow;
use crate::retention::purge::DeliveryRef;
use crate::tx::Tx;
use crate::tx::idempotency::IdempotencyKey;
use crate::tx::store::Store;
use hookstep_core::event::{EventType, Object};
use hookstep_core::id::{EventId, OrgKey};
use hookstep_core::line::parking::Touched;
use hookstep_core::{line::DeliveryStatus, time::Timestamp};
use std::{collections::BTreeSet, time::Duration};

/// The writer serves others between two tries at emptying the log.
const LOG_RETRY: Duration = Duration::from_millis(250);
const LOG_TRIES: usize = 16;
const SEARCH_EVENTS: usize = 8192;
/// Each may have a thousand deliveries.
const STEP_EVENTS: usize = 16;

#[derive(Clone)]
pub enum Erasure {
    Event(EventId),
    About(Object),
}

#[derive(Clone)]
pub struct Erased {
    /// How many events there were.
    pub erased: usize,
}

/// What an erasure would remove.
#[derive(Default)]
pub struct Erasable {
    pub events: usize,
    pub deliveries: usize,
    /// Those of the deliveries that have yet to be sent.
    pub pending: usize,
    /// Of one of the events.
    pub event_type: Option<EventType>,
}

impl Store {
    /// Works in small commits. If it is cut short, asking again erases the rest.
    pub async fn erase(&self, org: OrgKey, what: Erasure, once: Option<IdempotencyKey<Erased>>) -> Result<Erased> {
        self.check_first(org, once).await?;
        let (mut after, mut erased) = (Some(Timestamp::default()), 0);
        while let Some(from) = after {
            let found;
            (found, after) = self.find_erasable(org, what.clone(), from).await?;
            for some in found.chunks(STEP_EVENTS).map(<[_]>::to_vec) {
                let untold = (erased == 0).then(|| what.clone());
                let step = move |tx: &mut Tx<'_>| {
                    match untold {
                        Some(Erasure::Event(id)) => tx.audit(org, "event.erased", id)?,
                        // An object's id may be the very data to be erased.
                        Some(Erasure::About(_)) => tx.audit(org, "object.erased", "")?,
                        None => {}
                    }
                    tx.erase(org, &some)
                };
                erased += self.write_for(org, Durability::Shredded, step).await?;
            }
        }
        self.empty_log().await?;
        self.conclude(org, once, move |_| Ok(Erased { erased })).await
    }

    pub async fn erasable(&self, org: OrgKey, what: Erasure) -> Result<Erasable> {
        let (mut after, mut all) = (Some(Timestamp::default()), Erasable::default());
        while let Some(from) = after {
            let found;
            (found, after) = self.find_erasable(org, what.clone(), from).await?;
            for some in found.chunks(STEP_EVENTS) {
                let events = Vec::from_iter(some.iter().map(|&at| (org, at)));
                let read = self.read_for(org, move |tx| {
                    Ok((tx.deliveries_of(&events)?, tx.event_headers(org, events.first().map(|&(_, at)| at))?.pop()))
                });
                let (deliveries, first) = read.await?;
                all.events += some.len();
                all.deliveries += deliveries.len();
                all.pending +=
                    deliveries.iter().filter(|stored| stored.progress.status == DeliveryStatus::Pending).count();
                all.event_type = first.map(|first| first.r#type);
            }
        }
        Ok(all)
    }

    /// The write-ahead log would otherwise keep a copy, also of what a call that was cut short erased.
    async fn empty_log(&self) -> Result<()> {
        let mut tries = 0;
        while tries < LOG_TRIES {
            match self.reclaim().await? {
                Reclaimed::Part => {}
                Reclaimed::AllButTheLog => {
                    tries += 1;
                    tokio::time::sleep(LOG_RETRY).await;
                }
                Reclaimed::All => return Ok(()),
            }
        }
        let cause = "the events are deleted, but a copy stays on disk while a backup reads the store; \
                     repeat this call after it";
        Err(Error::Conflict(cause.into()))
    }

    /// One step of the search, and where the next begins.
    async fn find_erasable(
        &self,
        org: OrgKey,
        what: Erasure,
        after: Timestamp,
    ) -> Result<(Vec<Timestamp>, Option<Timestamp>)> {
        const SELECT: &str = "SELECT created_at FROM events
            WHERE org + 0 = ?1 AND created_at = ?2 AND object_type = ?3";
        self.read_for(org, move |tx| match what {
            Erasure::Event(id) => {
                let found = tx.event_headers(org, [id.created_at()])?;
                Ok((found.iter().filter(|event| event.id == id).map(|_| id.created_at()).collect(), None))
            }
            Erasure::About(Object { r#type, id }) => {
                let found = tx.events_about(&id, Search::all(org, after, Timestamp::MAX, SEARCH_EVENTS))?;
                let keys = found.iter().map(|&(_, at)| params![org, at, &r#type]);
                Ok((tx.sql.query_each(SELECT, keys, |row| row.get())?, found.get(SEARCH_EVENTS - 1).map(|&(_, at)| at)))
            }
        })
        .await
    }
}

impl Tx<'_> {
    fn erase(&mut self, org: OrgKey, times: &[Timestamp]) -> Result<usize> {
        let events =
            Vec::from_iter(self.event_headers(org, times.iter().copied())?.iter().map(|e| (org, e.id.created_at())));
        let (mut deliveries, mut lines) = (self.deliveries_of(&events)?, Lines::default());
        lines.load(self, deliveries.iter().map(|stored| stored.webhook))?;
        let mut touched = Vec::new();
        for stored in &mut deliveries {
            let Some(open) = lines.get_mut(stored.webhook) else { continue };
            open.line.expire(&mut stored.progress);
            let (webhook, progress) = (stored.webhook, stored.progress);
            touched.extend(open.line.parks().then_some(Touched { webhook, progress, own_retry: None }));
            self.take_back_redeliveries(stored.webhook, &mut open.line, [stored.id])?;
        }
        lines.settle(self, &touched)?;
        // A letter to the admins quotes an answer, and does not say to which event.
        let answered = deliveries.iter().filter(|stored| stored.progress.attempts > 0).map(|stored| stored.webhook);
        self.sql.update_each(
            "mail",
            "last_answer = ?2",
            "webhook = ?1",
            BTreeSet::from_iter(answered).into_iter().map(|webhook| params![webhook, &b"(erased)"[..]]),
        )?;
        let delivery =
            |&DeliveryRow { id, webhook, event_at, created_at, .. }| DeliveryRef { id, webhook, event_at, created_at };
        self.delete_events(&events, &Vec::from_iter(deliveries.iter().map(delivery)))?;
        lines.save(self)?;
        Ok(events.len())
    }
}

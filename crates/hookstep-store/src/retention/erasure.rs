//! Erasing events before their time, with their deliveries and the answers that were logged for those, or only
//! their data, or one answer.

use crate::engine::Reclaimed;
use crate::engine::sql::{Durability, SqlExt, params};
use crate::error::{Error, Result};
use crate::events::search::Search;
use crate::lines::Lines;
use crate::lines::deliveries::DeliveryRow;
use crate::retention::purge::DeliveryRef;
use crate::tx::idempotency::IdempotencyKey;
use crate::tx::store::Store;
use crate::tx::{Tx, to_json};
use hookstep_core::event::{EventType, Object};
use hookstep_core::extras::Extras;
use hookstep_core::id::{DeliveryId, EventId, OrgKey};
use hookstep_core::line::parking::Touched;
use hookstep_core::{line::DeliveryStatus, line::Progress, time::Timestamp};
use std::{collections::BTreeSet, time::Duration};

/// The writer serves others between two tries at emptying the log.
const LOG_RETRY: Duration = Duration::from_millis(250);
const LOG_TRIES: usize = 16;
const SEARCH_EVENTS: usize = 8192;
/// Each may have a thousand deliveries.
const STEP_EVENTS: usize = 16;

/// What stands in place of an answer that was erased.
pub const ERASED_ANSWER: &str = "(erased)";

/// How much of an event goes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Extent {
    Whole,
    /// The event and its log stay, and it is sent no more.
    Data,
}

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
    pub async fn erase(
        &self,
        org: OrgKey,
        what: Erasure,
        extent: Extent,
        once: Option<IdempotencyKey<Erased>>,
    ) -> Result<Erased> {
        self.check_first(org, once).await?;
        let (mut after, mut erased) = (Some(Timestamp::default()), 0);
        while let Some(from) = after {
            let found;
            (found, after) = self.find_erasable(org, what.clone(), from).await?;
            for some in found.chunks(STEP_EVENTS).map(<[_]>::to_vec) {
                let untold = (erased == 0).then(|| what.clone());
                let step = move |tx: &mut Tx<'_>| {
                    let deed = if extent == Extent::Whole { "erased" } else { "data_erased" };
                    match untold {
                        Some(Erasure::Event(id)) => tx.audit(org, &format!("event.{deed}"), id)?,
                        // An object's id may be the very data to be erased.
                        Some(Erasure::About(_)) => tx.audit(org, &format!("object.{deed}"), "")?,
                        None => {}
                    }
                    tx.erase(org, &some, extent)
                };
                erased += self.write_for(org, Durability::Shredded, step).await?;
            }
        }
        self.empty_log().await?;
        self.conclude(org, once, move |_| Ok(Erased { erased })).await
    }

    /// Erases what was logged of the answer to one attempt.
    pub async fn erase_answer(&self, org: OrgKey, event: EventId, delivery: DeliveryId, number: u32) -> Result<()> {
        let _place = self.admit(org)?;
        self.write_for(org, Durability::Shredded, move |tx| {
            let is_of_event = tx.has_event(org, event)?;
            let deliveries = tx.deliveries_of(&[(org, event.created_at())])?;
            let stored =
                deliveries.iter().find(|row| is_of_event && row.id == delivery).ok_or(Error::NotFound("attempt"))?;
            let update = "UPDATE attempts SET detail = ?3 WHERE delivery = ?1 AND number = ?2";
            if tx.sql.execute(update, &params![delivery, number, ERASED_ANSWER.as_bytes()])? == 0 {
                return Err(Error::NotFound("attempt"));
            }
            tx.erase_mailed_answers(std::slice::from_ref(stored))?;
            tx.audit(org, "delivery.answer_erased", delivery.0)
        })
        .await?;
        self.empty_log().await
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
        let cause = "it is erased, but a copy stays on disk while a backup reads the store; \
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
            Erasure::Event(id) => Ok((Vec::from_iter(tx.has_event(org, id)?.then_some(id.created_at())), None)),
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
    fn erase(&mut self, org: OrgKey, times: &[Timestamp], extent: Extent) -> Result<usize> {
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
        if extent == Extent::Data {
            self.erase_data(org, times, &deliveries)?;
        }
        lines.settle(self, &touched)?;
        if extent == Extent::Whole {
            self.erase_mailed_answers(&deliveries)?;
            let delivery = |&DeliveryRow { id, webhook, event_at, created_at, .. }| DeliveryRef {
                id,
                webhook,
                event_at,
                created_at,
            };
            self.delete_events(&events, &Vec::from_iter(deliveries.iter().map(delivery)))?;
        }
        lines.save(self)?;
        Ok(events.len())
    }

    /// An exhausted delivery expires too, so that no resume or recovery brings it back.
    fn erase_data(&mut self, org: OrgKey, times: &[Timestamp], deliveries: &[DeliveryRow]) -> Result<()> {
        let unsent = deliveries
            .iter()
            .filter(|row| matches!(row.progress.status, DeliveryStatus::Exhausted | DeliveryStatus::Expired));
        self.save_progress(unsent.map(|row| (row.id, Progress { status: DeliveryStatus::Expired, ..row.progress })))?;
        self.sql.delete_each("undelivered", "org = ?1 AND event_at = ?2", times.iter().map(|&at| params![org, at]))?;
        let erased = |(at, Extras { channels, .. })| {
            Ok((at, to_json(&Extras { channels, is_erased: true, ..Extras::default() })?))
        };
        let events = self.extras_of(org, times)?.into_iter().map(erased).collect::<Result<Vec<_>>>()?;
        let rows = events.iter().map(|(at, extras)| params![org, *at, &b"null"[..], extras]);
        self.sql.update_each("events", "data = ?3, extras = ?4", "org + 0 = ?1 AND created_at = ?2", rows)
    }

    /// A letter to the admins quotes an answer, and does not say to which event.
    fn erase_mailed_answers(&mut self, deliveries: &[DeliveryRow]) -> Result<()> {
        let answered = deliveries.iter().filter(|stored| stored.progress.attempts > 0).map(|stored| stored.webhook);
        let rows = BTreeSet::from_iter(answered).into_iter().map(|webhook| params![webhook, ERASED_ANSWER.as_bytes()]);
        self.sql.update_each("mail", "last_answer = ?2", "webhook = ?1", rows)
    }
}

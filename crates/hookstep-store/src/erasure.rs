//! Erasing events before their time, with their deliveries and the answers that were logged for those.

use crate::sql::{Durability, params};
use crate::{Claim, Error, Reclaimed, Result, Store, lines::Lines, search::Search, tx::Tx};
use crate::{deliveries::Kept, retention::Doomed};
use hookstep_core::id::{EventId, OrgKey};
use hookstep_core::{event::Object, time::Timestamp};
use serde::Serialize;
use std::{collections::BTreeSet, time::Duration};
use utoipa::ToSchema;

/// The writer serves others between two tries at emptying the log.
const LOG_RETRY: Duration = Duration::from_millis(250);
const LOG_TRIES: usize = 16;
const SEARCH_EVENTS: usize = 8192;
/// Each may have a thousand deliveries.
const STEP_EVENTS: usize = 16;

pub enum Erasure {
    Event(EventId),
    About(Object),
}

#[derive(Serialize, ToSchema)]
pub struct Erased {
    /// How many events there were.
    pub erased: usize,
}

impl Store {
    /// Works in small commits. If it is cut short, asking again erases the rest.
    pub async fn erase(&self, org: OrgKey, what: Erasure, claim: Option<Claim>) -> Result<Erased> {
        self.check_claim(org, claim.as_ref()).await?;
        let erased = match what {
            Erasure::Event(id) => {
                let found = self.read(move |tx| tx.headings(org, [id.created_at()])).await?;
                self.erase_events(org, found.iter().filter(|event| event.id == id).map(|_| id.created_at()).collect())
                    .await?
            }
            Erasure::About(object) => self.erase_about(org, object).await?,
        };
        self.empty_log().await?;
        self.conclude(org, claim, Erased { erased }).await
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

    /// Looks through the whole feed, since an index of objects would slow every publish for the sake of a rare call.
    async fn erase_about(&self, org: OrgKey, object: Object) -> Result<usize> {
        const SELECT: &str = "SELECT created_at FROM events
            WHERE org + 0 = ?1 AND created_at = ?2 AND object_type = ?3 AND object_id = ?4";
        let (mut after, mut erased) = (Some(Timestamp::default()), 0);
        while let Some(from) = after {
            let Object { r#type, id } = object.clone();
            let search = self.read(move |tx| {
                let times = tx.event_times(Search::all(org, from, Timestamp::MAX, SEARCH_EVENTS))?;
                let found =
                    tx.sql
                        .query_each(SELECT, times.iter().map(|&at| params![org, at, &r#type, &id]), |row| row.get())?;
                Ok((found, times.get(SEARCH_EVENTS - 1).copied()))
            });
            let found;
            (found, after) = search.await?;
            erased += self.erase_events(org, found).await?;
        }
        Ok(erased)
    }

    async fn erase_events(&self, org: OrgKey, times: Vec<Timestamp>) -> Result<usize> {
        let mut erased = 0;
        for some in times.chunks(STEP_EVENTS).map(<[_]>::to_vec) {
            erased +=
                self.write(Durability::Shredded, move |tx| tx.enter(org).and_then(|()| tx.erase(org, &some))).await?;
        }
        Ok(erased)
    }
}

impl Tx<'_> {
    fn erase(&mut self, org: OrgKey, times: &[Timestamp]) -> Result<usize> {
        let events =
            Vec::from_iter(self.headings(org, times.iter().copied())?.iter().map(|e| (org, e.id.created_at())));
        let (mut deliveries, mut lines) = (self.deliveries_of(&events)?, Lines::default());
        lines.load(self, deliveries.iter().map(|kept| kept.webhook))?;
        for kept in &mut deliveries {
            let Some(open) = lines.get_mut(kept.webhook) else { continue };
            open.line.expire(&mut kept.progress);
            if open.line.redeliveries > 0 {
                let delete = "DELETE FROM redeliveries WHERE webhook = ?1 AND delivery = ?2";
                open.line.cancel_redeliveries(self.sql.execute(delete, &params![kept.webhook, kept.id])?);
            }
        }
        // A letter to the admins quotes an answer, and does not say to which event.
        let answered = deliveries.iter().filter(|kept| kept.progress.attempts > 0).map(|kept| kept.webhook);
        self.sql.execute_each(
            "UPDATE mail SET last_answer = ?2 WHERE webhook = ?1",
            BTreeSet::from_iter(answered).into_iter().map(|webhook| params![webhook, &b"(erased)"[..]]),
        )?;
        let doomed = |&Kept { id, webhook, event_at, created_at, .. }| Doomed { id, webhook, event_at, created_at };
        self.delete_events(&events, &Vec::from_iter(deliveries.iter().map(doomed)))?;
        lines.save(self)?;
        Ok(events.len())
    }
}

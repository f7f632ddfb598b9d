//! Events with their idempotency keys, for a caller that knows them by those.

use crate::engine::sql::{SqlExt, params};
use crate::error::{Error, Result};
use crate::events::search::Search;
use crate::tx::Tx;
use crate::tx::damage::Damaged;
use crate::tx::page::MAX_PAGE_BYTES;
use crate::tx::seek::{Seek, Step};
use crate::tx::store::Store;
use hookstep_core::id::{EventId, OrgKey};
use hookstep_core::{outgoing::Event, pattern::Patterns, time::Timestamp};
use std::{collections::BTreeMap, ops::Range};

#[derive(Clone)]
pub struct KeyedEvent {
    pub event: Event,
    pub idempotency_key: Option<String>,
}

impl Store {
    pub async fn event_with_key(&self, org: OrgKey, key: String) -> Result<EventId> {
        let select = "SELECT created_at, nonce FROM events WHERE org = ?1 AND idempotency_key = ?2";
        let found = self.read_for(org, move |tx| {
            tx.sql.one(select, &params![org, &key], |row| Ok(EventId::new(row.get()?, row.get()?)))
        });
        found.await?.ok_or(Error::NotFound("event"))
    }

    pub async fn key_of_event(&self, org: OrgKey, id: EventId) -> Result<Option<String>> {
        self.read_for(org, move |tx| Ok(tx.event_keys(org, &[id.created_at()])?.into_values().next())).await
    }

    /// An event's place is its `created_at`.
    pub async fn seek_events(
        &self,
        org: OrgKey,
        types: Option<Patterns>,
        created: Range<Timestamp>,
        seek: Seek,
    ) -> Result<Step<KeyedEvent>> {
        let (after, through, past) =
            (created.start.previous(), created.end.previous(), Timestamp::from_micros(seek.start()));
        let (after, through) =
            if seek.descending { (after, through.min(past.previous())) } else { (after.max(past), through) };
        self.read_for(org, move |tx| {
            let search = Search { org, types: types.as_ref(), after, through, order: seek.order(), limit: seek.limit };
            let times = tx.event_times(search)?;
            let rows = times.iter().map(|at| at.micros()).zip(tx.keyed_events(org, &times)?);
            Ok(seek.step(rows.collect(), times.len()))
        })
        .await
    }
}

impl Tx<'_> {
    /// One entry for each of these times, as far as the size of a page allows.
    pub(crate) fn keyed_events(
        &mut self,
        org: OrgKey,
        times: &[Timestamp],
    ) -> Result<Vec<Result<KeyedEvent, Damaged>>> {
        let events = self.events_at(org, times, MAX_PAGE_BYTES)?;
        let keys = self.event_keys(org, &times[..events.len()])?;
        let keyed = |event: Event| KeyedEvent { idempotency_key: keys.get(&event.id.created_at()).cloned(), event };
        Ok(events.into_iter().map(|event| event.map(keyed)).collect())
    }

    fn event_keys(&mut self, org: OrgKey, times: &[Timestamp]) -> Result<BTreeMap<Timestamp, String>> {
        let select = "SELECT created_at, idempotency_key FROM events WHERE org + 0 = ?1 AND created_at = ?2";
        let asked = times.iter().map(|&at| params![org, at]);
        let keys = self.sql.query_each(select, asked, |row| Ok(Some(row.get()?).zip(row.get_optional()?)))?;
        Ok(keys.into_iter().flatten().collect())
    }
}

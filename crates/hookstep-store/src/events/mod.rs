//! Events: as a publisher offers them, as they are kept, and as publishing acknowledges them.

pub(crate) mod catalog;
pub(crate) mod feed;
pub(crate) mod keyed;
pub(crate) mod search;
pub(crate) mod shared;

use crate::engine::sql::{Row, SqlExt, params};
use crate::error::{Error, Result};
use crate::tx::damage::{Damaged, isolate};
use crate::tx::{Tx, to_json};
use hookstep_core::channels::Channels;
use hookstep_core::event::{Data, EventType, Object};
use hookstep_core::extras::Extras;
use hookstep_core::id::{EventId, OrgId, OrgKey};
use hookstep_core::outgoing::Event;
use hookstep_core::{filter::Subject, time::Timestamp};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug)]
pub struct Draft {
    pub r#type: EventType,
    pub object: Option<Object>,
    pub api_version: String,
    pub data: Data,
    pub idempotency_key: Option<String>,
    pub extras: Option<Box<Extras>>,
}

impl Draft {
    pub(crate) fn channels(&self) -> &Channels {
        Extras::channels(self.extras.as_deref())
    }

    pub(crate) fn subject(&self) -> Subject<'_> {
        Subject::new(&self.r#type, self.object.as_ref(), &self.api_version, &self.data)
    }

    pub(crate) fn header(&self, id: EventId) -> EventHeader {
        EventHeader {
            id,
            r#type: self.r#type.clone(),
            api_version: self.api_version.clone(),
            object: self.object.clone(),
        }
    }

    pub(crate) fn into_event(self, id: EventId) -> Event {
        let Self { r#type, object, api_version, data, extras, .. } = self;
        Event { id, r#type, api_version, object, data, extras }
    }
}

/// An event without its data.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct EventHeader {
    pub id: EventId,
    pub r#type: EventType,
    api_version: String,
    pub object: Option<Object>,
}

impl EventHeader {
    pub(crate) fn read(row: &mut Row<'_>) -> Result<Self> {
        Ok(Self {
            id: EventId::new(row.get()?, row.get()?),
            r#type: row.parse()?,
            api_version: row.get()?,
            object: row.get_optional()?.zip(row.get_optional()?).map(|(r#type, id)| Object { r#type, id }),
        })
    }

    pub(crate) fn with_data(self, data: Vec<u8>, extras: Option<Box<Extras>>) -> Result<Event> {
        let Self { id, r#type, api_version, object } = self;
        let data = Data::stored(data).ok_or_else(|| Error::damaged("event"))?;
        let data = if r#type.is_own() { data.with_url_cut_to_origin() } else { data };
        Ok(Event { id, r#type, api_version, object, data, extras })
    }
}

fn read_event(row: &mut Row<'_>) -> Result<Event> {
    EventHeader::read(row)?.with_data(row.get()?, row.json()?)
}

pub(crate) fn extras_json(extras: &Option<Box<Extras>>) -> Result<Option<String>> {
    extras.as_ref().map(to_json).transpose()
}

/// An event that is safely stored.
#[derive(Clone, Debug)]
pub struct Receipt {
    pub id: EventId,
    pub r#type: EventType,
    pub created_at: Timestamp,
    pub org_id: OrgId,
    pub api_version: String,
    pub object: Option<Object>,
}

impl Receipt {
    fn new(org_id: OrgId, EventHeader { id, r#type, api_version, object }: EventHeader) -> Self {
        Self { id, r#type, created_at: id.created_at(), org_id, api_version, object }
    }
}

#[derive(Clone, Debug)]
pub enum Published {
    One(Receipt),
    Batch { data: Vec<Receipt> },
}

impl Published {
    pub fn receipts(&self) -> &[Receipt] {
        match self {
            Self::One(receipt) => std::slice::from_ref(receipt),
            Self::Batch { data } => data,
        }
    }

    pub(crate) fn new(org_id: OrgId, events: impl Iterator<Item = EventHeader>, is_batch: bool) -> Self {
        let mut receipts = Vec::from_iter(events.map(|header| Receipt::new(org_id, header)));
        match receipts.pop_if(|_| !is_batch) {
            Some(receipt) => Self::One(receipt),
            None => Self::Batch { data: receipts },
        }
    }
}

impl Tx<'_> {
    /// Whether the event is stored, even if it has expired.
    pub(crate) fn has_event(&mut self, org: OrgKey, id: EventId) -> Result<bool> {
        Ok(self.event_headers(org, [id.created_at()])?.iter().any(|header| header.id == id))
    }

    pub(crate) fn event_headers(
        &mut self,
        org: OrgKey,
        times: impl IntoIterator<Item = Timestamp>,
    ) -> Result<Vec<EventHeader>> {
        const SELECT: &str = "SELECT created_at, nonce, type, api_version, object_type, object_id
            FROM events WHERE org + 0 = ?1 AND created_at = ?2";
        self.sql.query_each(SELECT, times.into_iter().map(|at| params![org, at]), EventHeader::read)
    }

    /// For those of the events at these times that exist.
    pub(crate) fn extras_of(&mut self, org: OrgKey, times: &[Timestamp]) -> Result<Vec<(Timestamp, Extras)>> {
        let select = "SELECT created_at, extras FROM events WHERE org + 0 = ?1 AND created_at = ?2";
        let asked = times.iter().map(|&at| params![org, at]);
        self.sql.query_each(select, asked, |row| Ok((row.get()?, row.json::<Option<_>>()?.unwrap_or_default())))
    }

    /// One entry for each of these times, up to and including the event that takes their size past `max_bytes`.
    /// An event that is missing counts as damaged.
    pub(crate) fn events_at(
        &mut self,
        org: OrgKey,
        times: &[Timestamp],
        max_bytes: usize,
    ) -> Result<Vec<Result<Event, Damaged>>> {
        let is_whole = |events: &[Event]| {
            let is_full =
                events.len() == times.len() || events.iter().map(Event::size_bytes).sum::<usize>() >= max_bytes.max(1);
            is_full && events.iter().zip(times).all(|(event, &at)| event.id.created_at() == at)
        };
        match (isolate(self.events(org, times, max_bytes))?, times) {
            (Ok(events), _) if is_whole(&events) => Ok(events.into_iter().map(Ok).collect()),
            (_, &[at]) => Ok(vec![Err(damaged_event(at))]),
            (Ok(_), _) => self.events_one_by_one(org, times, max_bytes),
            // PostgreSQL ends a transaction that meets a damaged page.
            (Err(damage), _) => self.events_one_by_one(org, times, max_bytes).map_err(|_| damage.into()),
        }
    }

    fn events_one_by_one(
        &mut self,
        org: OrgKey,
        times: &[Timestamp],
        max_bytes: usize,
    ) -> Result<Vec<Result<Event, Damaged>>> {
        let (mut events, mut bytes) = (Vec::new(), 0);
        for &at in times {
            events.extend(self.events_at(org, &[at], 0)?);
            bytes += events.last().and_then(|event| event.as_ref().ok()).map_or(0, Event::size_bytes);
            if bytes >= max_bytes {
                break;
            }
        }
        Ok(events)
    }

    /// Those of the events at these times that exist, up to and including the one that takes their size past `max_bytes`.
    pub(crate) fn events(&mut self, org: OrgKey, times: &[Timestamp], max_bytes: usize) -> Result<Vec<Event>> {
        const SIZE: &str = "SELECT CAST(length(data) AS BIGINT) FROM events WHERE org + 0 = ?1 AND created_at = ?2";
        const SELECT: &str = "SELECT created_at, nonce, type, api_version, object_type, object_id, data, extras
            FROM events WHERE org + 0 = ?1 AND created_at = ?2";
        let keys = times.iter().map(|&at| params![org, at]);
        let sizes: Vec<usize> = self.sql.query_each(SIZE, keys.clone(), |row| row.get())?;
        let mut total = 0;
        let last = sizes.iter().position(|size| {
            total += Event::OVERHEAD_BYTES + size;
            total >= max_bytes
        });
        self.sql.query_each(SELECT, keys.take(last.map_or(times.len(), |last| last + 1)), read_event)
    }
}

pub(crate) fn damaged_event(created_at: Timestamp) -> Damaged {
    Damaged(format!("the event of {created_at} (`created_at` {} in `events`)", created_at.micros()))
}

//! Reading events for many lines, so that each is in memory once.

use crate::engine::sql::{SqlExt, params};
use crate::error::Result;
use crate::events::{EventHeader, read_event};
use crate::tx::Tx;
use hookstep_core::extras::Extras;
use hookstep_core::id::OrgKey;
use hookstep_core::outgoing::Event;
use hookstep_core::time::Timestamp;
use parking_lot::Mutex;
use std::collections::{BTreeSet, HashMap};
use std::sync::{Arc, Weak};

/// Data up to this size comes with the event's other columns. For more, the reader must find room first.
pub(crate) const INLINE_BYTES: usize = 2048;

pub(crate) type EventKey = (OrgKey, Timestamp);

pub(crate) enum Found {
    Whole(Arc<Event>),
    Unread { bytes: usize, envelope_bytes: usize },
}

impl Found {
    pub(crate) fn size_bytes(&self) -> usize {
        match self {
            Self::Whole(event) => event.size_bytes(),
            Self::Unread { bytes, .. } => Event::OVERHEAD_BYTES + bytes,
        }
    }

    /// See [`Event::envelope_bytes`]. This includes the data.
    pub(crate) fn item_bytes(&self) -> usize {
        match self {
            Self::Whole(event) => {
                Event::envelope_bytes(&event.r#type, &event.api_version, event.object.as_ref(), event.extras.as_deref())
                    + event.data.as_str().len()
            }
            Self::Unread { bytes, envelope_bytes } => bytes + envelope_bytes,
        }
    }
}

/// The events that were read, for as long as some line holds them.
#[derive(Default)]
pub(crate) struct HeldEvents(Mutex<HashMap<EventKey, Weak<Event>>>);

impl HeldEvents {
    /// Leaves out any that is missing.
    pub(crate) fn look_up(&self, tx: &mut Tx<'_>, keys: &BTreeSet<EventKey>) -> Result<HashMap<EventKey, Found>> {
        const SELECT: &str = "SELECT org, created_at, nonce, type, api_version, object_type, object_id,
            CAST(length(data) AS BIGINT), CASE WHEN length(data) <= ?3 THEN data END, extras
            FROM events WHERE org + 0 = ?1 AND created_at = ?2";
        let held = self.0.lock();
        let mut found: HashMap<_, _> =
            keys.iter().filter_map(|key| Some((*key, Found::Whole(held.get(key)?.upgrade()?)))).collect();
        drop(held);
        let others =
            keys.iter().filter(|key| !found.contains_key(key)).map(|&(org, at)| params![org, at, INLINE_BYTES]);
        let read = tx.sql.query_each(SELECT, others, |row| {
            let (org, header, bytes) = (row.get()?, EventHeader::read(row)?, row.get()?);
            let (data, extras): (_, Option<Box<Extras>>) = (row.get_optional()?, row.json()?);
            match data {
                Some(data) => Ok(self.hold(org, header.with_data(data, extras)?)),
                None => {
                    let envelope_bytes = Event::envelope_bytes(
                        &header.r#type,
                        &header.api_version,
                        header.object.as_ref(),
                        extras.as_deref(),
                    );
                    Ok(((org, header.id.created_at()), Found::Unread { bytes, envelope_bytes }))
                }
            }
        })?;
        found.extend(read);
        Ok(found)
    }

    pub(crate) fn read(&self, tx: &mut Tx<'_>, keys: &BTreeSet<EventKey>) -> Result<Vec<(EventKey, Found)>> {
        const SELECT: &str = "SELECT org, created_at, nonce, type, api_version, object_type, object_id, data, extras
            FROM events WHERE org + 0 = ?1 AND created_at = ?2";
        tx.sql.query_each(SELECT, keys.iter().map(|&(org, at)| params![org, at]), |row| {
            Ok(self.hold(row.get()?, read_event(row)?))
        })
    }

    fn hold(&self, org: OrgKey, event: Event) -> (EventKey, Found) {
        let (key, event, mut held) = ((org, event.id.created_at()), Arc::new(event), self.0.lock());
        if held.len() == held.capacity() {
            held.retain(|_, event| event.strong_count() > 0);
            // So that the next sweep is far off, however few this one has removed.
            let kept = held.len();
            held.reserve(kept);
        }
        held.insert(key, Arc::downgrade(&event));
        (key, Found::Whole(event))
    }
}

/// Events whose data is not wanted, and has a stand-in. They are shared with nobody.
pub(crate) fn without_data(tx: &mut Tx<'_>, keys: &BTreeSet<EventKey>) -> Result<HashMap<EventKey, Found>> {
    const SELECT: &str = "SELECT org, created_at, nonce, type, api_version, object_type, object_id, extras
        FROM events WHERE org + 0 = ?1 AND created_at = ?2";
    let events = tx.sql.query_each(SELECT, keys.iter().map(|&(org, at)| params![org, at]), |row| {
        let (org, event) = (row.get()?, EventHeader::read(row)?.with_data(b"{}".into(), row.json()?)?);
        Ok(((org, event.id.created_at()), Found::Whole(Arc::new(event))))
    })?;
    Ok(events.into_iter().collect())
}

//! Reading events for many lines, so that each is in memory once.

use crate::engine::sql::{SqlExt, params};
use crate::error::Result;
use crate::events::EventHeader;
use crate::tx::Tx;
use hookstep_core::id::{EventId, OrgKey};
use hookstep_core::outgoing::Event;
use hookstep_core::time::Timestamp;
use parking_lot::Mutex;
use std::collections::{BTreeSet, HashMap};
use std::sync::{Arc, Weak};

/// Data up to this size comes with the event's other columns. For more, the reader must find room first.
const INLINE_BYTES: usize = 2048;

pub(crate) type EventKey = (OrgKey, Timestamp);

pub(crate) enum Found {
    Whole(Arc<Event>),
    Unread { bytes: usize },
}

impl Found {
    pub(crate) fn size_bytes(&self) -> usize {
        match self {
            Self::Whole(event) => event.size_bytes(),
            Self::Unread { bytes } => Event::OVERHEAD_BYTES + bytes,
        }
    }
}

/// The large events that some line still holds.
#[derive(Default)]
pub(crate) struct HeldEvents(Mutex<HashMap<EventId, Weak<Event>>>);

impl HeldEvents {
    /// Leaves out any that is missing.
    pub(crate) fn look_up(&self, tx: &mut Tx<'_>, keys: &BTreeSet<EventKey>) -> Result<HashMap<EventKey, Found>> {
        const SELECT: &str = "SELECT org, created_at, nonce, type, api_version, object_type, object_id,
            CAST(length(data) AS BIGINT), CASE WHEN length(data) <= ?3 THEN data END
            FROM events WHERE org + 0 = ?1 AND created_at = ?2";
        let found = tx.sql.query_each(SELECT, keys.iter().map(|&(org, at)| params![org, at, INLINE_BYTES]), |row| {
            let (org, header, bytes) = (row.get()?, EventHeader::read(row)?, row.get()?);
            let key = (org, header.id.created_at());
            let event = match row.get_optional()? {
                Some(data) => Some(Arc::new(header.with_data(data)?)),
                None => self.0.lock().get(&header.id).and_then(Weak::upgrade),
            };
            Ok((key, event.map_or(Found::Unread { bytes }, Found::Whole)))
        })?;
        Ok(found.into_iter().collect())
    }

    pub(crate) fn read(&self, tx: &mut Tx<'_>, keys: &BTreeSet<EventKey>) -> Result<Vec<(EventKey, Found)>> {
        const SELECT: &str = "SELECT org, created_at, nonce, type, api_version, object_type, object_id, data
            FROM events WHERE org + 0 = ?1 AND created_at = ?2";
        tx.sql.query_each(SELECT, keys.iter().map(|&(org, at)| params![org, at]), |row| {
            let (org, event) = (row.get()?, EventHeader::read(row)?.with_data(row.get()?)?);
            Ok(((org, event.id.created_at()), Found::Whole(self.hold(event))))
        })
    }

    fn hold(&self, event: Event) -> Arc<Event> {
        let event = Arc::new(event);
        if event.is_large() {
            let mut held = self.0.lock();
            if held.len() == held.capacity() {
                held.retain(|_, event| event.strong_count() > 0);
            }
            held.insert(event.id, Arc::downgrade(&event));
        }
        event
    }
}

//! What is remembered of a publish with an `Idempotency-Key`.
//!
//! The database has the last word on its events' times, so the reply cannot be made beforehand. Its makings are stored
//! instead, and the database adds by how much it has moved those times.

use crate::engine::cipher::Cipher;
use crate::engine::sql::{SqlExt, params};
use crate::error::{Error, Result};
use crate::events::{EventHeader, Published};
use crate::tx::idempotency::IdempotencyKey;
use crate::tx::{Tx, to_json};
use crate::write::request::Request;
use hookstep_core::id::{EventId, OrgId, OrgKey};
use hookstep_core::time::Timestamp;
use serde::{Deserialize, Serialize};
use std::time::Duration;

#[derive(Serialize, Deserialize)]
struct Receipts {
    org_id: OrgId,
    is_batch: bool,
    /// Each with whether its time may have been moved.
    events: Vec<(EventHeader, bool)>,
}

pub(super) fn seal(request: &Request, stamps: impl Iterator<Item = Timestamp>, cipher: &Cipher) -> Result<Vec<u8>> {
    let receipts = Receipts { org_id: request.org_id, is_batch: request.is_batch, events: request.headers(stamps) };
    cipher.seal(to_json(&receipts)?.as_bytes())
}

/// As [`Tx::check_first`], with a reply made of any receipts that it finds.
pub(in crate::write) fn check_first(
    tx: &mut Tx<'_>,
    org: OrgKey,
    once: &IdempotencyKey<Published>,
) -> Result<Option<Timestamp>> {
    let stored = match tx.check_first(org, once) {
        Err(Error::Repeated(stored)) if tx.sql.shared().is_some() => stored,
        other => return other,
    };
    let select = "SELECT shift FROM replies WHERE org = ?1 AND claim = ?2 AND shift IS NOT NULL";
    let Some(shift) = tx.sql.one(select, &params![org, once.key.as_slice()], |row| row.get::<usize>())? else {
        return Err(Error::Repeated(stored));
    };
    let Receipts { org_id, is_batch, events } =
        serde_json::from_slice(&stored.body).map_err(|_| Error::damaged("reply"))?;
    let events = events.into_iter().map(|(mut event, is_new)| {
        let shift = Duration::from_micros(if is_new { shift as u64 } else { 0 });
        event.id = EventId::new(event.id.created_at() + shift, event.id.nonce());
        event
    });
    Err(Error::Repeated(once.reply(&Published::new(org_id, events, is_batch))?))
}

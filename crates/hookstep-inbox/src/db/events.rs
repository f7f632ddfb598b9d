//! Small things that several parts do to the rows of events.

use super::{Result, owner::Owner, unless_damaged};
use crate::arrival::{Envelope, is_json};
use hookstep_core::event::Object;
use rusqlite::{Connection, OptionalExtension};

/// The error of a pending event that cannot be read. A repeat of such an event replaces it.
pub(crate) const DAMAGED: &str =
    "it is damaged in inbox.db; have it redelivered, or give it up with `hookstep inbox skip`";
const MAX_NAMED_LOSSES: usize = 100;

/// Starts the week for which nothing of an event is pruned.
pub(super) fn note_finished(tx: &Connection, position: i64) -> Result<()> {
    tx.prepare_cached("REPLACE INTO finished VALUES (?1, ?2)")?.execute([position, crate::now().micros()])?;
    Ok(())
}

pub(super) fn body(connection: &Connection, position: i64) -> Result<Option<Vec<u8>>> {
    let mut select = connection.prepare_cached("SELECT body FROM bodies WHERE position = ?1")?;
    Ok(select.query_row([position], |row| row.get(0)).optional()?)
}

/// Its body, and what that says of it unless it is damaged.
pub(super) fn opened(connection: &Connection, position: i64) -> Result<Option<(Vec<u8>, Option<Envelope>)>> {
    let mut select = connection.prepare_cached("SELECT body, source_headers FROM bodies WHERE position = ?1")?;
    let stored: Option<(Vec<u8>, Option<String>)> = select.query_row([position], |row| row.try_into()).optional()?;
    let Some((body, headers)) = stored else { return Ok(None) };
    let envelope = match headers.map(|headers| serde_json::from_str(&headers)) {
        None => Envelope::of(&body),
        Some(Ok(headers)) if is_json(&body) => {
            Some(Envelope { source_headers: Some(headers), ..envelope_of_row(connection, position)? })
        }
        Some(_) => None,
    };
    Ok(Some((body, envelope)))
}

pub(super) fn envelope_of_row(connection: &Connection, position: i64) -> Result<Envelope> {
    let mut select = connection.prepare_cached("SELECT object_type, object_id FROM events WHERE position = ?1")?;
    let object = select.query_row([position], |row| Ok(row.get(0).ok().zip(row.get(1).ok())))?;
    Ok(Envelope { object: object.map(|(r#type, id)| Object { r#type, id }), ..Envelope::default() })
}

/// Events that are counted as pending while none is have lost their rows. Their bodies may still name them.
pub(super) fn report_losses(owner: &mut Owner) -> Result<()> {
    let select =
        "SELECT backlog FROM inbox WHERE backlog != 0 AND NOT EXISTS (SELECT 1 FROM events WHERE status = 'pending')";
    let lost: Option<i64> = owner.connection.prepare_cached(select)?.query_row([], |row| row.get(0)).optional()?;
    let Some(lost) = lost else { return Ok(()) };
    let ids = unless_damaged(ids_without_rows(&owner.connection))?.unwrap_or_default().join(", ");
    owner.transact(|tx| Ok(tx.execute("UPDATE inbox SET backlog = backlog - ?1", [lost])?))?;
    tracing::error!(lost, ids, "pending events are missing from inbox.db, which is damaged; have them redelivered");
    Ok(())
}

fn ids_without_rows(connection: &Connection) -> Result<Vec<String>> {
    let mut select =
        connection.prepare("SELECT body FROM bodies WHERE position NOT IN (SELECT position FROM events)")?;
    let ids = select.query_map([], |row| Ok(Envelope::of(row.get_ref(0)?.as_bytes()?).and_then(|event| event.id)))?;
    Ok(ids.take(MAX_NAMED_LOSSES).filter_map(Result::transpose).collect::<Result<_, _>>()?)
}

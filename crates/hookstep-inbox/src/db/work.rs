//! What the scheduler reads in order to hand events on, and the chores that it asks for.

use super::events::{self, report_losses};
use super::line::{self, LINE};
use super::migrations::backfill;
use super::spots::{Spots, limit};
use super::{Db, DbError, Result, name, owner::Owner, staleness, unless_damaged};
use crate::arrival::Envelope;
use bytes::Bytes;
use hookstep_core::event::Object;
use hookstep_core::line::parking::{self, ObjectKey, Table};
use hookstep_core::line::{Chore, Line, LineState};
use hookstep_core::options::{Options, Ordering};
use hookstep_core::outgoing::Event;
use hookstep_core::scheduler::{Errand, Query, Queued, Reach};
use hookstep_core::time::Timestamp;
use rusqlite::{Connection, OptionalExtension, params};
use std::sync::Arc;

const MAX_READ_AHEAD: usize = 256;
/// Events that one commit parks, ripens or reorders.
const STEP_EVENTS: usize = 2000;

/// An event that waits for the application.
pub(crate) struct Pending {
    pub position: i64,
    pub id: String,
    pub r#type: String,
    pub attempts: u32,
    /// Those of the attempts that count towards `--max-attempts`.
    pub failures: u32,
    pub stale: bool,
    /// Of the line, when this was read.
    pub revision: i64,
    pub is_damaged: bool,
    pub envelope: Envelope,
    pub body: Bytes,
}

/// Shares one between the scheduler's cache and an attempt.
#[derive(Clone)]
pub(crate) struct Shared(pub Arc<Pending>);

impl Queued for Shared {
    fn position(&self) -> i64 {
        self.0.position
    }

    fn object(&self) -> Option<&Object> {
        self.0.envelope.object.as_ref()
    }

    /// It serves only to tell large events apart.
    fn created_at(&self) -> Timestamp {
        Timestamp::from_micros(self.0.position)
    }

    fn size_bytes(&self) -> usize {
        Event::OVERHEAD_BYTES + self.0.body.len()
    }

    fn is_large(&self) -> bool {
        self.0.body.len() > Event::LARGE_BYTES
    }
}

pub(crate) struct Found {
    pub state: LineState,
    pub events: Vec<Shared>,
    pub reach: Reach,
}

impl Owner {
    /// Each reading is newer than the last, whichever process has changed the line.
    pub(super) fn state(&mut self) -> Result<LineState> {
        self.readings += 1;
        Ok(line::state(line::load(&self.connection)?, self.readings))
    }
}

impl Db {
    pub(crate) async fn configure(&self, options: Options) -> Result<()> {
        let configure = move |line: &mut Line| {
            line.configure(&options);
            Ok(())
        };
        self.run(move |owner| owner.transact(|tx| line::change(tx, &configure))).await
    }

    pub(crate) async fn state(&self) -> Result<LineState> {
        self.run(|owner| {
            let state = owner.state()?;
            if state.line.pending() == 0 {
                report_losses(owner)?;
            }
            Ok(state)
        })
        .await
    }

    /// `None` while the upgrade has yet to show whether the first event is stale.
    pub(crate) async fn work(&self, query: Query, max_in_flight: usize) -> Result<Option<Found>> {
        self.run(move |owner| work(owner, query, max_in_flight)).await
    }

    pub(crate) async fn tend(&self, Errand { chore, seen, .. }: Errand) -> Result<LineState> {
        let tend = move |tx: &Connection, line: &mut Line| match chore {
            Chore::Park(through) => parking::park(&mut Spots(tx), (LINE, line), through, STEP_EVENTS).map(drop),
            Chore::Ripen => parking::ripen(&mut Spots(tx), (LINE, line), (seen.due, crate::now()), STEP_EVENTS),
            Chore::Reorder => parking::reorder(&mut Spots(tx), (LINE, line), STEP_EVENTS),
            // An inbox never pauses, and comes here only after a century on a wrong clock.
            Chore::GiveUp => {
                line.resume();
                Ok(())
            }
            Chore::Pin(_) | Chore::Try | Chore::Resume => Ok(()),
        };
        self.run(move |owner| {
            owner.require_room()?;
            owner.transact(|tx| line::change(tx, |line| tend(tx, line)))?;
            owner.state()
        })
        .await
    }
}

/// Reads in a transaction that is never committed, since SQLite will not commit one that has met a damaged page.
fn work(owner: &mut Owner, query: Query, max_in_flight: usize) -> Result<Option<Found>> {
    owner.readings += 1;
    let snapshot = owner.connection.unchecked_transaction()?;
    let line = line::load(&snapshot)?;
    // Each ready one that is taken may free an older one than the rest, and so ends their use.
    let most = if line.ready() > 0 { MAX_READ_AHEAD.min(2 * max_in_flight) } else { MAX_READ_AHEAD };
    let positions = positions(&snapshot, &line, query, most)?;
    let through = positions.get(most - 1).copied().unwrap_or(line.next_position - 1);
    let (mut events, mut reach, mut bytes) = (Vec::new(), Reach { through, ..Reach::default() }, 0);
    let is_upgrading = backfill::is_under_way(&snapshot)?;
    for position in positions {
        let Some(event) = read(&snapshot, position, line.revision)? else {
            drop(snapshot);
            owner.transact(|tx| line::change(tx, |line| line::leave(tx, line, position)))?;
            return Ok(None);
        };
        let is_in_doubt = match event.envelope.version.as_ref().filter(|_| is_upgrading) {
            Some(version) => backfill::leaves_in_doubt(&snapshot, position, version)?,
            None => false,
        };
        if is_in_doubt && events.is_empty() {
            return Ok(None);
        }
        let event = Shared(Arc::new(event));
        bytes += event.size_bytes();
        if is_in_doubt || bytes > query.max_bytes && !events.is_empty() {
            reach.through = position - 1;
            break;
        }
        events.push(event);
    }
    if line.parked > 0 && line.ordering() == Ordering::Object {
        let about =
            |event: &Shared| Some((LINE, ObjectKey::from(event.object().filter(|_| event.position() >= line.head)?)));
        let (blocked, found) =
            (parking::blocked(&mut Spots(&snapshot), events.iter().filter_map(about))?, events.len());
        events.retain(|event| about(event).is_none_or(|about| !blocked.contains(&about)));
        reach.has_blocked = events.len() < found;
    }
    Ok(Some(Found { state: line::state(line, owner.readings), events, reach }))
}

fn positions(connection: &Connection, line: &Line, query: Query, most: usize) -> Result<Vec<i64>> {
    let mut spots = Spots(connection);
    let parked = match line.ordering() {
        _ if line.parked == 0 => Vec::new(),
        Ordering::Strict => spots.after(LINE, query.after, most)?,
        _ if query.is_probe => return Ok(Vec::from_iter(spots.probe()?.map(|spot| spot.position))),
        _ => spots.ready(query.after, most)?,
    };
    let select =
        "SELECT position FROM events WHERE status = 'pending' AND position >= ?1 AND position < ?2 ORDER BY 1 LIMIT ?3";
    let asked = params![line.head.max(query.after + 1), line.next_position, limit(most - parked.len())];
    let mut select = connection.prepare_cached(select)?;
    let queued = select.query_map(asked, |row| row.get(0))?;
    Ok(parked.iter().map(|spot| Ok(spot.position)).chain(queued).collect::<Result<_, _>>()?)
}

/// `None` if its row is lost.
fn read(connection: &Connection, position: i64, revision: i64) -> Result<Option<Pending>> {
    let select = "SELECT id, type, attempts, failures FROM events WHERE position = ?1 AND status = 'pending'";
    let row = connection.prepare_cached(select)?.query_row([position], |row| {
        Ok((
            row.get::<_, String>(0),
            row.get::<_, String>(1),
            row.get(2).unwrap_or_default(),
            row.get(3).unwrap_or_default(),
        ))
    });
    let Some((id, r#type, attempts, failures)) = row.optional().map_err(DbError::from)? else { return Ok(None) };
    let (body, envelope) = unless_damaged(events::opened(connection, position))?.flatten().unwrap_or_default();
    let is_damaged = id.is_err() || r#type.is_err() || envelope.is_none();
    // A damaged event must still hold up its object.
    let envelope = envelope.map_or_else(|| events::envelope_of_row(connection, position), Ok)?;
    let stale = match &envelope.version {
        Some(version) => staleness::is_overtaken(connection, position, version)?,
        None => false,
    };
    let (id, r#type) = (name(position, id), r#type.unwrap_or_default());
    Ok(Some(Pending {
        position,
        id,
        r#type,
        attempts,
        failures,
        stale,
        revision,
        is_damaged,
        envelope,
        body: body.into(),
    }))
}

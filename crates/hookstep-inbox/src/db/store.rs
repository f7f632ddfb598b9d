//! Storing events once, and judging which are wanted.

use super::{DbError, Result, Status, queue::DAMAGED, staleness};
use crate::arrival::Arrival;
use hookstep_core::{event::EventType, pattern::Patterns};
use hookstep_disk::Room;
use rusqlite::{Connection, OptionalExtension, params};
use std::collections::HashSet;

/// What an event takes beside its body, in rows and indexes.
const OVERHEAD_BYTES: usize = 1024;
/// Another sender's types may be any text, so the memory of them needs a bound.
const MAX_LOGGED_TYPES: usize = 1000;

pub(crate) struct Policy {
    pub events: Option<Patterns>,
    pub forward_tests: bool,
    pub max_backlog: u32,
}

pub(super) struct Storing {
    policy: Policy,
    logged_types: HashSet<String>,
}

/// What the events of one commit share.
struct Allowance {
    backlog: u32,
    room: Room,
    bytes: usize,
}

impl Storing {
    pub(super) fn new(policy: Policy) -> Self {
        Self { policy, logged_types: HashSet::new() }
    }

    /// Stores each list of arrivals up to the first that does not fit, and says of each whether all did.
    pub(super) fn store(&mut self, tx: &Connection, group: &[Vec<Arrival>], room: Room) -> Result<Vec<Result<()>>> {
        let backlog = tx.prepare_cached("SELECT max(backlog, 0) FROM inbox")?.query_row([], |row| row.get(0))?;
        let (mut allowance, mut results) = (Allowance { backlog, room, bytes: 0 }, Vec::with_capacity(group.len()));
        for arrivals in group {
            match arrivals.iter().try_for_each(|arrival| self.store_one(tx, arrival, &mut allowance)) {
                result @ (Ok(()) | Err(DbError::BacklogFull(_) | DbError::VolumeFull(_))) => results.push(result),
                Err(error) => return Err(error),
            }
        }
        tx.prepare_cached("UPDATE inbox SET backlog = ?1")?.execute([allowance.backlog])?;
        Ok(results)
    }

    fn store_one(&mut self, tx: &Connection, arrival: &Arrival, allowance: &mut Allowance) -> Result<()> {
        let select =
            "SELECT position, status = 'ignored', status = 'pending' AND error IS ?2 FROM events WHERE id = ?1";
        let known = tx.prepare_cached(select)?.query_row([&arrival.id, DAMAGED], |row| row.try_into()).optional()?;
        let is_wanted = self.is_of_a_wanted_type(arrival) && !self.is_an_unwanted_test(arrival);
        let position = match known {
            None => {
                allowance.take(arrival, is_wanted, &self.policy)?;
                insert(tx, arrival, if is_wanted { Status::Pending } else { Status::Ignored })?
            }
            Some((position, true, _)) if is_wanted => {
                allowance.take(arrival, true, &self.policy)?;
                queue_again(tx, position, arrival)?
            }
            Some((position, _, true)) => queue_again(tx, position, arrival)?,
            Some(_) => return Ok(()),
        };
        tx.prepare_cached("REPLACE INTO bodies VALUES (?1, ?2)")?.execute(params![position, &arrival.body[..]])?;
        if !is_wanted {
            self.log_ignored(arrival);
            return Ok(());
        }
        arrival.version.iter().try_for_each(|version| staleness::forecast(tx, position, version))
    }

    fn is_of_a_wanted_type(&self, arrival: &Arrival) -> bool {
        self.policy.events.as_ref().is_none_or(|wanted| wanted.matches_name(&arrival.r#type))
    }

    /// An application that does not look at `test` would act on one that has a real type.
    fn is_an_unwanted_test(&self, arrival: &Arrival) -> bool {
        arrival.is_test && !self.policy.forward_tests && arrival.r#type != EventType::test().as_str()
    }

    fn log_ignored(&mut self, arrival: &Arrival) {
        let Arrival { id, r#type, .. } = arrival;
        if self.is_of_a_wanted_type(arrival) {
            tracing::info!(id, r#type, "a test is stored and ignored; give --forward-tests to hand tests on");
        } else if self.logged_types.len() < MAX_LOGGED_TYPES && self.logged_types.insert(r#type.clone()) {
            tracing::info!(id, r#type, "events of this type are stored and ignored, since --events leaves it out");
        }
    }
}

impl Allowance {
    fn take(&mut self, arrival: &Arrival, is_queued: bool, policy: &Policy) -> Result<()> {
        if is_queued && self.backlog >= policy.max_backlog {
            return Err(DbError::BacklogFull(self.backlog));
        }
        let bytes = self.bytes + OVERHEAD_BYTES + arrival.body.len();
        if !self.room.admits(bytes) {
            return Err(DbError::VolumeFull(self.room));
        }
        self.bytes = bytes;
        self.backlog += u32::from(is_queued);
        Ok(())
    }
}

fn insert(tx: &Connection, arrival: &Arrival, status: Status) -> Result<i64> {
    let insert = "INSERT INTO events (id, type, source, stale, received_at, status) VALUES (?1, ?2, ?3, 0, ?4, ?5)";
    let values = params![arrival.id, arrival.r#type, arrival.source.as_str(), crate::now().micros(), status.as_str()];
    Ok(tx.prepare_cached(insert)?.insert(values)?)
}

/// It keeps its place, ahead of what arrived after it.
fn queue_again(tx: &Connection, position: i64, arrival: &Arrival) -> Result<i64> {
    let update = "UPDATE events SET status = 'pending', type = ?2, source = ?3, next_attempt_at = NULL, error = NULL
        WHERE position = ?1";
    tx.prepare_cached(update)?.execute(params![position, arrival.r#type, arrival.source.as_str()])?;
    Ok(position)
}

//! Storing events once, and judging which are wanted.

use super::gaps::{Gap, Tracking, Watch};
use super::{DbError, Result, Status, events::DAMAGED, line, staleness};
use crate::arrival::{Arrival, Envelope, Source};
use hookstep_core::{event::EventType, pattern::Patterns, time::Timestamp};
use hookstep_disk::Room;
use rusqlite::{Connection, OptionalExtension, params};
use std::collections::HashSet;
use std::time::{Duration, Instant};

/// A sender with several requests in flight may make thousands of gaps a second, which close at once.
const LOG_GAPS_EVERY: Duration = Duration::from_secs(1);
/// What an event takes beside its body, in rows and indexes.
const OVERHEAD_BYTES: usize = 1024;
/// Another sender's types may be any text, so the memory of them needs a bound.
const MAX_LOGGED_TYPES: usize = 1000;

pub(crate) struct Policy {
    pub events: Option<Patterns>,
    pub forward_tests: bool,
    pub max_backlog: u32,
    pub tracking: Tracking,
}

pub(super) struct Storing {
    policy: Policy,
    logged_types: HashSet<String>,
    logged_gap_at: Option<Instant>,
}

pub(super) struct Stored {
    /// For each list of arrivals, how many were new.
    pub results: Vec<Result<usize>>,
    /// Whether a gap now holds events back.
    pub holds: bool,
}

/// What the events of one commit share.
struct Allowance {
    backlog: u32,
    /// Whether events wait for a gap to be filled.
    is_held: bool,
    room: Room,
    bytes: usize,
    next_position: i64,
}

impl Storing {
    pub(super) fn new(policy: Policy) -> Self {
        Self { policy, logged_types: HashSet::new(), logged_gap_at: None }
    }

    /// Stores each list of arrivals up to the first that does not fit.
    pub(super) fn store(&mut self, tx: &Connection, group: &[Vec<Arrival>], room: Room) -> Result<Stored> {
        let select = "SELECT max(backlog, 0), held_from IS NOT NULL FROM inbox, line";
        let (backlog, is_held) = tx.prepare_cached(select)?.query_row([], |row| row.try_into())?;
        let mut allowance = Allowance { backlog, is_held, room, bytes: 0, next_position: line::end(tx)? };
        let (mut results, mut watch) = (Vec::with_capacity(group.len()), Watch::begin(tx, self.policy.tracking)?);
        for arrivals in group {
            match arrivals
                .iter()
                .map(|arrival| self.store_one(tx, arrival, &mut allowance, &mut watch).map(usize::from))
                .sum()
            {
                result @ (Ok(_) | Err(DbError::BacklogFull(_) | DbError::VolumeFull(_))) => results.push(result),
                Err(error) => return Err(error),
            }
        }
        let is_delivery = |(arrivals, result): (&Vec<Arrival>, &Result<_>)| {
            result.is_ok() && arrivals.iter().any(|arrival| arrival.source == Source::Delivery)
        };
        let delivered_at = group.iter().zip(&results).any(is_delivery).then(|| crate::now().micros());
        let update = "UPDATE inbox SET backlog = ?1, last_delivery_at = coalesce(?2, last_delivery_at)";
        tx.prepare_cached(update)?.execute(params![allowance.backlog, delivered_at])?;
        watch.end(tx)?;
        watch.opened.first().into_iter().for_each(|&gap| self.log_gap(gap));
        Ok(Stored { results, holds: watch.holds })
    }

    /// Returns whether it is new.
    fn store_one(
        &mut self,
        tx: &Connection,
        arrival: &Arrival,
        allowance: &mut Allowance,
        watch: &mut Watch,
    ) -> Result<bool> {
        let select =
            "SELECT position, status = 'ignored', status = 'pending' AND error IS ?2 FROM events WHERE id = ?1";
        let known: Option<(i64, bool, bool)> =
            tx.prepare_cached(select)?.query_row([&arrival.id, DAMAGED], |row| row.try_into()).optional()?;
        let is_wanted = self.is_of_a_wanted_type(arrival) && !self.is_an_unwanted_test(arrival);
        if known.is_none_or(|(_, is_ignored, _)| is_ignored && is_wanted) {
            allowance.take(arrival, is_wanted, &self.policy)?;
        }
        if let Some(sequence) = arrival.envelope.sequence.filter(|&sequence| sequence > 0 && !arrival.envelope.is_test)
        {
            watch.see(tx, sequence)?;
        }
        let position = match known {
            None => {
                insert(tx, arrival, allowance.position(), if is_wanted { Status::Pending } else { Status::Ignored })?
            }
            Some((position, true, _)) if is_wanted => line::change(tx, |line| {
                queue_again(tx, position, arrival)?;
                line::rejoin(tx, line, &[position]).map(|()| position)
            })?,
            Some((position, _, true)) => line::change(tx, |line| {
                queue_again(tx, position, arrival)?;
                line::hasten(tx, line, position).map(|()| position)
            })?,
            Some(_) => return Ok(false),
        };
        let headers = arrival.envelope.source_headers.as_ref().map(|headers| serde_json::json!(headers).to_string());
        tx.prepare_cached("REPLACE INTO bodies VALUES (?1, ?2, ?3)")?.execute(params![
            position,
            &arrival.body[..],
            headers
        ])?;
        if is_wanted {
            arrival.envelope.version.iter().try_for_each(|version| staleness::forecast(tx, position, version))?;
        } else {
            self.log_ignored(arrival);
        }
        Ok(true)
    }

    fn log_gap(&mut self, Gap { first, last, .. }: Gap) {
        if self.logged_gap_at.is_none_or(|at| at.elapsed() >= LOG_GAPS_EVERY) {
            self.logged_gap_at = Some(Instant::now());
            match self.policy.tracking {
                Tracking::Healing => {
                    tracing::info!(first, last, "there is a gap in the sequences, so the feed is read")
                }
                _ => {
                    tracing::warn!(first, last, "there is a gap in the sequences; give --feed-url to have gaps filled")
                }
            }
        }
    }

    fn is_of_a_wanted_type(&self, arrival: &Arrival) -> bool {
        self.policy.events.as_ref().is_none_or(|wanted| wanted.matches_name(&arrival.envelope.r#type))
    }

    /// An application that does not look at `test` would act on one that has a real type.
    fn is_an_unwanted_test(&self, arrival: &Arrival) -> bool {
        arrival.envelope.is_test && !self.policy.forward_tests && arrival.envelope.r#type != EventType::test().as_str()
    }

    fn log_ignored(&mut self, arrival: &Arrival) {
        let Arrival { id, envelope: Envelope { r#type, .. }, .. } = arrival;
        if self.is_of_a_wanted_type(arrival) {
            tracing::info!(id, r#type, "a test is stored and ignored; give --forward-tests to hand tests on");
        } else if self.logged_types.len() < MAX_LOGGED_TYPES && self.logged_types.insert(r#type.clone()) {
            tracing::info!(id, r#type, "events of this type are stored and ignored, since --events leaves it out");
        }
    }
}

impl Allowance {
    fn position(&mut self) -> i64 {
        self.next_position += 1;
        self.next_position - 1
    }

    fn take(&mut self, arrival: &Arrival, is_queued: bool, policy: &Policy) -> Result<()> {
        // A backlog that waits for these very events would never make room for them.
        let fills_a_gap = self.is_held && arrival.source == Source::Feed;
        if is_queued && self.backlog >= policy.max_backlog && !fills_a_gap {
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

fn insert(tx: &Connection, arrival: &Arrival, position: i64, status: Status) -> Result<i64> {
    let insert = "INSERT INTO events (position, id, type, source, stale, received_at, status, created_at, object_type, object_id)
        VALUES (?1, ?2, ?3, ?4, 0, ?5, ?6, ?7, ?8, ?9)";
    let Envelope { r#type, created_at, object, .. } = &arrival.envelope;
    Ok(tx.prepare_cached(insert)?.insert(params![
        position,
        arrival.id,
        r#type,
        arrival.source.as_str(),
        crate::now().micros(),
        status.as_str(),
        created_at.map(Timestamp::micros),
        object.as_ref().map(|object| &object.r#type),
        object.as_ref().map(|object| &object.id),
    ])?)
}

/// It keeps its place, ahead of what arrived after it.
fn queue_again(tx: &Connection, position: i64, arrival: &Arrival) -> Result<()> {
    let update = "UPDATE events SET status = 'pending', type = ?2, source = ?3, next_attempt_at = NULL, error = NULL,
        queued_at = ?4 WHERE position = ?1";
    let values = params![position, arrival.envelope.r#type, arrival.source.as_str(), crate::now().micros()];
    Ok(tx.prepare_cached(update)?.execute(values).map(drop)?)
}

//! The pending events as a [`Line`], so that the sender's own rules and scheduler put them in order.
//!
//! An event's position is its place in the line. What the index of pending events can tell is read from there, and the
//! table `line` keeps the rest. Both `receive` and `hookstep inbox` change it, each within a transaction.

use super::migrations::backfill;
use super::spots::Spots;
use super::{DbError, Result};
use hookstep_core::id::{OrgKey, WebhookKey};
use hookstep_core::line::parking::{self, Touched};
use hookstep_core::line::{DeliveryStatus, Line, LineState, Progress, Revival, Status, Wait};
use hookstep_core::options::Ordering;
use hookstep_core::time::Timestamp;
use rusqlite::{Connection, params};
use std::time::Duration;

/// An inbox has one line.
pub(crate) const LINE: WebhookKey = WebhookKey(0);
/// A replay that has shown no sign of life for this long has been killed.
const REPLAY_LAPSES: Duration = Duration::from_secs(10);

pub(super) fn state(line: Line, version: i64) -> LineState {
    LineState { webhook: LINE, org: OrgKey(0), version, line }
}

/// The position for the next event to be stored.
pub(super) fn end(connection: &Connection) -> Result<i64> {
    let select = "SELECT max(head, coalesce((SELECT max(position) + 1 FROM events), 1)) FROM line";
    Ok(connection.prepare_cached(select)?.query_row([], |row| row.get(0))?)
}

pub(super) fn load(connection: &Connection) -> Result<Line> {
    const SELECT: &str = "SELECT
        (SELECT position FROM events WHERE status = 'pending' AND position >= iif(parked > 0, head, 0) ORDER BY 1 LIMIT 1),
        held_from, replaying_at, parked, failures, retry_set_at, retry_at, revision, extras FROM line";
    type Row = (Option<i64>, Option<i64>, Option<i64>, i64, u32, Option<i64>, Option<i64>, i64, String);
    let (first, held_from, replaying_at, parked, failures, retry_set_at, retry_at, revision, extras): Row =
        connection.prepare_cached(SELECT)?.query_row([], |row| row.try_into())?;
    let next_position = held_from.map_or_else(|| end(connection), Ok)?;
    let head = first.unwrap_or(next_position).min(next_position);
    let time = Timestamp::from_micros;
    let mut line = Line {
        next_position,
        head,
        // At most so many, which is all that the rules need to know.
        queued: next_position - head,
        parked,
        failures,
        retry: retry_set_at.zip(retry_at).map(|(since, until)| Wait { since: time(since), until: time(until) }),
        revision,
        extras: serde_json::from_str(&extras).map_err(|error| DbError::Damaged(error.to_string()))?,
        ..Line::default()
    };
    let is_replaying = replaying_at.is_some_and(|at| !Wait::new(time(at), REPLAY_LAPSES).is_over(crate::now()));
    // The objects of a format 1's events are not known until then.
    if is_replaying || line.ordering() == Ordering::Object && backfill::is_under_way(connection)? {
        line.status = Status::PausedByHand;
    }
    Ok(line)
}

pub(super) fn change<T>(tx: &Connection, change: impl FnOnce(&mut Line) -> Result<T>) -> Result<T> {
    const UPDATE: &str = "UPDATE line SET head = ?1, parked = ?2, failures = ?3, retry_set_at = ?4, retry_at = ?5,
        revision = ?6, extras = ?7";
    let mut line = load(tx)?;
    let value = change(&mut line)?;
    let (since, until) = line.retry.map(|wait| (wait.since.micros(), wait.until.micros())).unzip();
    let extras = serde_json::to_string(&line.extras).map_err(|error| DbError::Failed(error.to_string()))?;
    tx.prepare_cached(UPDATE)?.execute(params![
        line.head,
        line.parked,
        line.failures,
        since,
        until,
        line.revision,
        extras
    ])?;
    Ok(value)
}

pub(super) fn progress(position: i64, status: DeliveryStatus) -> Progress {
    Progress { position, status, attempts: 0, failures: 0 }
}

pub(super) fn settle(tx: &Connection, line: &mut Line, touched: &[Touched]) -> Result<()> {
    parking::settle(&mut Spots(tx), &mut [(LINE, line)].into(), touched)
}

/// Call for a pending event that has been given up, or is lost.
pub(super) fn leave(tx: &Connection, line: &mut Line, position: i64) -> Result<()> {
    if position >= line.next_position {
        return Ok(());
    }
    let mut progress = progress(position, DeliveryStatus::Pending);
    line.expire(&mut progress);
    settle(tx, line, &[Touched { webhook: LINE, progress, own_retry: None }])
}

/// Call for finished events that have been made pending, in the order of their positions. Each keeps its place.
pub(super) fn rejoin(tx: &Connection, line: &mut Line, positions: &[i64]) -> Result<()> {
    let Some(&first) = positions.first().filter(|&&first| first < line.next_position) else { return Ok(()) };
    if line.parked == 0 {
        // The index of pending events makes it cheap for the head to go back, under any ordering.
        line.retry.take_if(|_| first < line.head);
        line.head = line.head.min(first);
        line.revise();
        return Ok(());
    }
    for &position in positions {
        line.revive(&mut progress(position, DeliveryStatus::Exhausted), Revival::All);
    }
    let arrivals = Spots(tx).arrivals(positions)?;
    parking::admit(&mut Spots(tx), line, &arrivals)
}

/// Ends the wait of a pending event.
pub(super) fn hasten(tx: &Connection, line: &mut Line, position: i64) -> Result<()> {
    if !line.ordering().is_strict() || position == line.first() {
        line.hasten();
        line.probe_within(Duration::ZERO);
    }
    line.revise();
    parking::hasten(&mut Spots(tx), (LINE, line), position)
}

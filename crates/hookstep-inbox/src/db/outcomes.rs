//! Recording what came of attempts. Those that end together share a commit.

use super::line::{self, LINE};
use super::work::Pending;
use super::{Db, Result, Status, events, staleness};
use crate::handler::{Blame, Failure};
use hookstep_core::line::parking::Touched;
use hookstep_core::line::{Attempted, DeliveryStatus, Kind, Line, LineState, Outcome, Progress, Wait};
use hookstep_core::retry::RetryPolicy;
use hookstep_core::time::Timestamp;
use rusqlite::{Connection, OptionalExtension, params};
use std::{sync::Arc, time::Duration};

/// Attempts kept in one event's log.
const MAX_LOGGED: u32 = 100;
/// Failures in a row that make an inbox without strict order probe.
const PROBE_AFTER: u32 = 10;
const FOR_EVER: Duration = Duration::from_hours(100 * 365 * 24);
/// Between tries while the application's port refuses connections.
pub(crate) const WHILE_REFUSED: Duration = Duration::from_secs(4);

/// An event's turn that has ended.
pub(crate) struct Report {
    pub event: Arc<Pending>,
    pub kind: Kind,
    pub started_at: Timestamp,
    pub duration: Duration,
    pub verdict: Verdict,
}

pub(crate) enum Verdict {
    Handled,
    /// It is stale, and was not handed on.
    Dropped,
    Failed {
        failure: Failure,
        /// Whether it counts towards `--max-attempts`.
        counts: bool,
        /// `None` if that was its last attempt.
        wait: Option<Duration>,
    },
}

impl Report {
    pub(crate) fn outcome(&self) -> Outcome {
        match &self.verdict {
            Verdict::Handled | Verdict::Dropped => Outcome::Succeeded,
            Verdict::Failed { failure, .. } => Outcome::Failed(failure.hold()),
        }
    }
}

impl Db {
    /// Recording a report again does nothing.
    pub(crate) async fn record(&self, reports: Vec<Arc<Report>>) -> Result<LineState> {
        self.run(move |owner| {
            owner.require_room()?;
            owner.transact(|tx| {
                line::change(tx, |line| {
                    let touched = reports.iter().filter_map(|report| record(tx, line, report).transpose());
                    let touched = touched.collect::<Result<Vec<_>>>()?;
                    line::settle(tx, line, &touched)
                })
            })?;
            owner.state()
        })
        .await
    }
}

/// A success makes an event handled even if it was skipped meanwhile.
fn record(tx: &Connection, line: &mut Line, report: &Report) -> Result<Option<Touched>> {
    let (event, position) = (&*report.event, report.event.position);
    let select = "SELECT status = 'pending' FROM events WHERE position = ?1 AND attempts <= ?2";
    let known = tx.prepare_cached(select)?.query_row(params![position, event.attempts], |row| row.get(0)).optional()?;
    let Some(is_pending) = known else { return Ok(None) };
    let (progress, own_retry) = move_line(line, report, is_pending);

    let (status, failure, counts) = match &report.verdict {
        Verdict::Handled => (Some(Status::Handled), None, false),
        Verdict::Dropped => (is_pending.then_some(Status::Dropped), None, false),
        Verdict::Failed { failure, counts, wait } => {
            ((is_pending && wait.is_none()).then_some(Status::Failed), Some(failure), *counts)
        }
    };
    let is_attempt = !matches!(report.verdict, Verdict::Dropped);
    let next_attempt = own_retry.or(line.wait_of(position)).filter(|_| is_pending && status.is_none());
    let update =
        "UPDATE events SET status = coalesce(?2, status), stale = ?3, attempts = ?4, failures = ?5, error = ?6,
        next_attempt_at = ?7 WHERE position = ?1";
    tx.prepare_cached(update)?.execute(params![
        position,
        status.map(Status::as_str),
        event.stale,
        event.attempts.saturating_add(is_attempt.into()),
        event.failures.saturating_add(counts.into()),
        failure.map(|failure| &failure.cause),
        next_attempt.map(|wait| wait.until.micros()),
    ])?;
    if is_attempt {
        log(tx, report, failure)?;
    }
    if let (Some(Status::Handled), Some(version)) = (status, &event.envelope.version) {
        staleness::record(tx, position, version, true)?;
        // Those that were queued again while this was in flight have been read ahead as fresh.
        if event.revision != line.revision && staleness::has_passed_one(tx, position, version)? {
            line.revise();
        }
    }
    if status.is_some() {
        events::note_finished(tx, position)?;
    }
    Ok(line.parks().then_some(Touched { webhook: LINE, progress, own_retry }))
}

/// The wait is settled already, so the line is given a schedule of just that, which never runs out and never pauses.
fn move_line(line: &mut Line, report: &Report, is_pending: bool) -> (Progress, Option<Wait>) {
    let wait = if let Verdict::Failed { wait, .. } = report.verdict { wait } else { None };
    let pause_after = if line.ordering().is_strict() { u32::MAX } else { PROBE_AFTER };
    let policy = RetryPolicy { schedule: [wait.unwrap_or_default(), FOR_EVER].into(), pause_after };
    let status = if is_pending { DeliveryStatus::Pending } else { DeliveryStatus::Skipped };
    let mut one =
        [Progress { failures: if wait.is_some() { 0 } else { 2 }, ..line::progress(report.event.position, status) }];
    let attempted = Attempted { outcome: report.outcome(), kind: report.kind, revision: line.revision };
    const NO_JITTER: f64 = 0.5;
    let own_retry = line.record(&mut one, attempted, &policy, crate::now(), NO_JITTER).own_retry;
    if let Verdict::Failed { failure, .. } = &report.verdict {
        if failure.blame == Blame::Refused {
            line.probe_within(WHILE_REFUSED);
        }
        if wait.is_none() && line.ordering().is_strict() && !failure.hold().is_zero() {
            line.retry = Some(Wait::new(crate::now(), failure.hold()));
        }
    }
    (one[0], own_retry)
}

fn log(tx: &Connection, report: &Report, failure: Option<&Failure>) -> Result<()> {
    let (position, number) = (report.event.position, report.event.attempts.saturating_add(1));
    tx.prepare_cached("REPLACE INTO attempts VALUES (?1, ?2, ?3, ?4, ?5, ?6)")?.execute(params![
        position,
        number,
        report.started_at.micros(),
        u32::try_from(report.duration.as_millis()).unwrap_or(u32::MAX),
        failure.map(|failure| &failure.cause),
        failure.map(|failure| &failure.output).filter(|output| !output.is_empty()),
    ])?;
    if let Some(too_old) = number.checked_sub(MAX_LOGGED) {
        tx.prepare_cached("DELETE FROM attempts WHERE position = ?1 AND number <= ?2")?
            .execute(params![position, too_old])?;
    }
    Ok(())
}

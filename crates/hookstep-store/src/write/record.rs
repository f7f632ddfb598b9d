//! Recording attempts: the log, the line's transition and the events that report it, all in one commit.

use super::append::Appender;
use crate::engine::sql::{SqlExt, params};
use crate::error::{Error, Result};
use crate::lines::attempts::Attempt;
use crate::lines::deliveries::DeliveryRow;
use crate::lines::{Lines, attempts};
use crate::tx::Tx;
use crate::tx::store::wait_while_busy;
use crate::write::Done;
use crate::write::GroupCommit;
use crate::write::group::Job;
use crate::write::notes::Note;
use crate::write::report::Report;
use hookstep_core::id::{DeliveryId, OrgKey, WebhookKey};
use hookstep_core::line::{Attempted, Kind, Line, Outcome, Status};
use hookstep_core::outgoing::Outgoing;
use hookstep_core::retry::RetryPolicy;
use std::collections::HashSet;
use std::sync::OnceLock;
use std::time::Instant;
use std::{collections::BTreeMap, sync::Arc};
use tokio::sync::oneshot;

/// Attempts kept in one delivery's log.
const MAX_LOGGED: u32 = 100;

/// That an outcome reads and writes.
const ROWS: usize = 6;

/// An attempt that has ended.
pub struct AttemptResult {
    pub org: OrgKey,
    pub webhook: WebhookKey,
    /// Of the lease under which the attempt began.
    pub epoch: i64,
    pub delivery: Outgoing,
    pub attempted: Attempted,
    pub attempt: Attempt,
    /// Whether the line had no failure to recover from when the attempt began, so that a success raises no event.
    pub was_healthy: bool,
    /// For any event that reports what the attempt did to the webhook.
    pub own_api_version: Arc<str>,
    /// Empty at first. See [`GroupCommit::note`].
    pub note: OnceLock<Note>,
}

impl AttemptResult {
    pub(super) fn is_plain_success(&self) -> bool {
        self.attempted.outcome == Outcome::Succeeded && self.was_healthy
    }

    /// Committing it first could let a power cut repeat the earlier delivery alone, and so out of order.
    fn has_overtaken_a_noted_one(&self, line: &Line) -> bool {
        let is_undisturbed = self.attempted.revision == line.revision && line.status != Status::PausedByDamage;
        self.attempted.kind == Kind::Alone && self.delivery.position > line.head && is_undisturbed
    }

    fn is_first_success(&self) -> bool {
        self.is_plain_success() && self.attempt.number == 1 && self.attempted.kind != Kind::Redelivery
    }
}

pub(super) struct Record {
    pub result: Arc<AttemptResult>,
    pub done: Done<Recorded>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Recorded {
    Done,
    /// Nothing was done, and the writer is to be asked.
    NotYet,
    Fenced,
}

impl GroupCommit {
    /// Makes a success safe from a crash ahead of its commit, if the store has a quick way to. Returns whether it has.
    pub fn note(&self, result: &AttemptResult) -> bool {
        let notes = self.notes.as_ref().filter(|_| result.is_first_success());
        notes.and_then(|notes| notes.write(result)).is_some_and(|note| result.note.set(note).is_ok())
    }

    /// The cheap way for an outcome that nothing waits for: no task waits for it either. `done` is told, on any thread,
    /// whether it is committed. If not, it takes a call of [`Self::record`].
    pub fn record_soon(&self, result: Arc<AttemptResult>, done: impl FnOnce(bool) + Send + 'static) {
        let org = result.org;
        let Some(together) = self.store.gate(org).try_read_owned().ok().filter(|_| result.is_first_success()) else {
            return done(false);
        };
        let done = Box::new(move |recorded| {
            drop(together);
            done(matches!(recorded, Ok(Recorded::Done)));
        });
        // A store that has closed takes it in no other way either.
        let _ = match &self.calls {
            Some(calls) => calls.successes.push_lazily(org, ROWS, Record { result, done }),
            None => self.group.push_lazily(org, ROWS, Job::Record(Record { result, done })),
        };
    }

    /// Commits an attempt. Recording the same one again does nothing, so a call that failed can be repeated.
    ///
    /// Two failures are for good: [`Error::Fenced`] if the webhook has passed to another server since the attempt began,
    /// and [`Error::Damaged`] if the line has been stopped at damage instead.
    pub async fn record(&self, record: Arc<AttemptResult>) -> Result<()> {
        let recorded = self.commit_result(&record).await;
        if let Err(Error::Damaged(row)) = &recorded {
            let AttemptResult { org, webhook, attempted, own_api_version, .. } = &*record;
            let row = format!("{row}, which recording an attempt needs,");
            let stop = self.store.stop_at_damage(*org, *webhook, attempted.revision, row, own_api_version.clone());
            Box::pin(stop).await.map_err(Error::unavailable)?;
        }
        recorded
    }

    async fn commit_result(&self, result: &Arc<AttemptResult>) -> Result<()> {
        let (org, began) = (result.org, Instant::now());
        let mut cost = ROWS;
        if !result.is_plain_success() {
            // It may raise events, whose deliveries count too.
            cost += Box::pin(self.routes.get(org)).await.map_or(0, |(_, routes)| routes.listeners());
        }
        let mut short_cut = self.calls.as_ref().filter(|_| result.is_first_success());
        loop {
            let together = self.store.gate(org).read_owned().await;
            let ((done, recorded), result) = (oneshot::channel(), result.clone());
            let done = Box::new(move |recorded| _ = done.send(recorded));
            match short_cut {
                Some(calls) => calls.successes.push(org, cost, Record { result, done })?,
                None => self.group.push(org, cost, Job::Record(Record { result, done }))?,
            }
            let recorded = recorded.await.map_err(Error::closed)?;
            drop(together);
            match (recorded, short_cut.take()) {
                (Ok(Recorded::Done), _) => return Ok(()),
                (Ok(Recorded::Fenced), _) => return Err(Error::Fenced),
                (Ok(Recorded::NotYet) | Err(Error::Damaged(_)), Some(_)) => {}
                (Ok(Recorded::NotYet), None) => Box::pin(wait_while_busy(began)).await?,
                (Err(error), _) => return Err(error),
            }
        }
    }
}

/// Returns the deliveries whose outcomes have come too early.
pub(super) fn apply(
    tx: &mut Tx<'_>,
    records: &[&AttemptResult],
    retry: &RetryPolicy,
    lines: &mut Lines,
    appender: &mut Appender<'_>,
) -> Result<HashSet<DeliveryId>> {
    lines.load(tx, records.iter().map(|record| record.webhook))?;
    let stored = tx.deliveries_by_id(records.iter().map(|record| record.delivery.id))?;
    let mut stored: BTreeMap<_, _> = stored.into_iter().map(|delivery| (delivery.id, delivery)).collect();

    let (mut logged, mut early, mut records) = (Vec::with_capacity(records.len()), HashSet::new(), records.to_vec());
    // Each line's outcomes keep their order, but for those in strict order, which may have been shuffled.
    records.sort_by_key(|record| (record.attempted.kind == Kind::Alone).then_some(record.delivery.position));
    for record in records {
        // The webhook may have been deleted, or the delivery purged, while the request was in flight.
        let (Some(open), Some(delivery)) = (lines.get_mut(record.webhook), stored.get_mut(&record.delivery.id)) else {
            continue;
        };
        if delivery.progress.attempts >= record.attempt.number {
            continue;
        }
        if record.has_overtaken_a_noted_one(&open.line) {
            early.insert(record.delivery.id);
            continue;
        }
        for notice in open.line.record(&mut delivery.progress, record.attempted, retry, tx.now, rand::random()) {
            if let Some(report) = Report::of_attempt(notice, record) {
                report.raise(tx, lines, appender)?;
            }
        }
        logged.push(record);
    }

    tx.save_progress(stored.values().map(|delivery: &DeliveryRow| (delivery.id, delivery.progress)))?;
    attempts::log(tx, logged.iter().map(|record| (record.delivery.id, &record.attempt)))?;
    tx.sql.delete_each(
        "attempts",
        "delivery = ?1 AND number <= ?2",
        logged
            .iter()
            .filter(|r| r.attempt.number > MAX_LOGGED)
            .map(|r| params![r.delivery.id, r.attempt.number - MAX_LOGGED]),
    )?;
    logged.into_iter().try_for_each(|record| match lines.get_mut(record.webhook) {
        Some(open) => tx.settle_redeliveries(record.webhook, &mut open.line, record.delivery.id, record.attempted.kind),
        None => Ok(()),
    })?;
    Ok(early)
}

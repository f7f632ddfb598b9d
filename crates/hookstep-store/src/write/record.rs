//! Recording attempts: the log, the line's transition and the events that report it, all in one commit.

use super::{Job, Report, append::Appender};
use crate::{Record, Result, Store, lines::Lines, sql::params, tx::Tx};
use crate::{attempts, deliveries::Kept};
use hookstep_core::{line::Kind, retry::RetryPolicy};
use std::{collections::BTreeMap, sync::Arc};

/// Attempts kept in one delivery's log.
const MAX_LOGGED: u32 = 100;

impl Store {
    /// Commits an attempt. Recording the same one again does nothing, so a call that failed can be repeated.
    ///
    /// Fails with [`Error::Fenced`], for good, if the webhook has passed to another server since the attempt began.
    pub async fn record(&self, record: Arc<Record>) -> Result<()> {
        self.0.writer.ask(|done| Job::Record(record, done)).await
    }
}

pub(super) fn apply(
    tx: &mut Tx<'_>,
    records: &[&Record],
    retry: &RetryPolicy,
    lines: &mut Lines,
    appender: &mut Appender<'_>,
) -> Result<()> {
    lines.load(tx, records.iter().map(|record| record.webhook))?;
    let kept = tx.deliveries_by_id(records.iter().map(|record| record.parcel.id))?;
    let mut kept: BTreeMap<_, _> = kept.into_iter().map(|delivery| (delivery.id, delivery)).collect();

    let mut logged = Vec::with_capacity(records.len());
    for &record in records {
        // The webhook may have been deleted, or the delivery purged, while the request was in flight.
        let (Some(open), Some(delivery)) = (lines.get_mut(record.webhook), kept.get_mut(&record.parcel.id)) else {
            continue;
        };
        if delivery.progress.attempts >= record.attempt.number {
            continue;
        }
        for notice in open.line.record(&mut delivery.progress, record.attempted, retry, tx.now, rand::random()) {
            if let Some(report) = Report::of_attempt(notice, record) {
                report.raise(tx, lines, appender)?;
            }
        }
        logged.push(record);
    }

    tx.save_progress(kept.values().map(|delivery: &Kept| (delivery.id, delivery.progress)))?;
    attempts::log(tx, logged.iter().map(|record| (record.parcel.id, &record.attempt)))?;
    tx.sql.execute_each(
        "DELETE FROM attempts WHERE delivery = ?1 AND number <= ?2",
        logged
            .iter()
            .filter(|r| r.attempt.number > MAX_LOGGED)
            .map(|r| params![r.parcel.id, r.attempt.number - MAX_LOGGED]),
    )?;
    logged.into_iter().try_for_each(|record| settle_redeliveries(tx, record, lines))
}

/// Removes the redelivery that this attempt was, or the retry that was asked for while it was in flight.
fn settle_redeliveries(tx: &mut Tx<'_>, record: &Record, lines: &mut Lines) -> Result<()> {
    let Some(line) = lines.get_mut(record.webhook).map(|open| &mut open.line) else { return Ok(()) };
    let delete = match record.attempted.kind {
        Kind::Redelivery => {
            "DELETE FROM redeliveries WHERE key = (SELECT min(key) FROM redeliveries WHERE webhook = ?1 AND delivery = ?2)"
        }
        _ if line.redeliveries > 0 => "DELETE FROM redeliveries WHERE webhook = ?1 AND delivery = ?2 AND is_retry = 1",
        _ => return Ok(()),
    };
    tx.sql.execute_each(delete, [params![record.webhook, record.parcel.id]])?;
    // The line has counted one off even if a skip had taken it back in flight.
    let left = tx.count_redeliveries(record.webhook)?;
    if left != line.redeliveries {
        line.redeliveries = left;
        line.revise();
    }
    Ok(())
}

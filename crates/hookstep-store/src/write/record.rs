//! Recording attempts: the log, the line's transition and the events that report it, all in one commit.

use super::append::Appender;
use crate::error::{Error, Result};
use crate::lines::attempts::Attempt;
use crate::lines::deliveries::DeliveryRow;
use crate::lines::{Lines, attempts};
use crate::tx::Tx;
use crate::tx::page::Order;
use crate::tx::store::wait_while_busy;
use crate::write::Done;
use crate::write::GroupCommit;
use crate::write::group::Job;
use crate::write::notes::Note;
use crate::write::report::Report;
use hookstep_core::id::{DeliveryId, OrgKey, WebhookKey};
use hookstep_core::line::parking::Touched;
use hookstep_core::line::{Attempted, DeliveryStatus, Kind, Line, Notice, Outcome, Status};
use hookstep_core::options::RetrySchedule;
use hookstep_core::outgoing::Outgoing;
use hookstep_core::retry::RetryPolicy;
use std::collections::HashSet;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Instant;
use std::{collections::BTreeMap, sync::Arc};
use tokio::sync::oneshot;

/// That an outcome reads and writes.
const ROWS: usize = 6;

/// An attempt that has ended.
pub struct AttemptResult {
    pub org: OrgKey,
    pub webhook: WebhookKey,
    /// Of the lease under which the attempt began.
    pub epoch: i64,
    pub delivery: Outgoing,
    /// The others of a batch, each with the number that this attempt has for it.
    pub rest: Vec<(DeliveryId, u32)>,
    /// The webhook's own, if it has one.
    pub retry_schedule: Option<RetrySchedule>,
    pub attempted: Attempted,
    pub attempt: Attempt,
    /// Whether the line had no failure to recover from when the attempt began, so that a success raises no event.
    /// It is cleared if failures beside the attempt turn out to have changed that.
    pub was_healthy: AtomicBool,
    /// For any event that reports what the attempt did to the webhook.
    pub own_api_version: Arc<str>,
    /// Empty at first. See [`GroupCommit::note`].
    pub note: OnceLock<Note>,
}

impl AttemptResult {
    pub(super) fn is_plain_success(&self) -> bool {
        self.attempted.outcome == Outcome::Succeeded && self.was_healthy.load(Relaxed)
    }

    /// Committing it first could let a power cut repeat the earlier delivery alone, and so out of order.
    fn has_overtaken_a_noted_one(&self, line: &Line) -> bool {
        let is_undisturbed = self.attempted.revision == line.revision && line.status != Status::PausedByDamage;
        self.attempted.kind == Kind::Alone && self.delivery.position > line.head && is_undisturbed
    }

    fn is_first_success(&self) -> bool {
        self.is_plain_success()
            && self.attempt.number == 1
            && matches!(self.attempted.kind, Kind::Alone | Kind::Overlapping)
    }

    fn members(&self) -> impl Iterator<Item = (DeliveryId, u32)> {
        std::iter::once((self.delivery.id, self.attempt.number)).chain(self.rest.iter().copied())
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
        let mut cost = ROWS + result.rest.len() * ROWS / 2;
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
    let stored = tx.deliveries_by_id(records.iter().flat_map(|record| record.members()).map(|(id, _)| id))?;
    let mut stored: BTreeMap<_, _> = stored.into_iter().map(|delivery| (delivery.id, delivery)).collect();

    let (mut logged, mut early, mut records) = (Vec::with_capacity(records.len()), HashSet::new(), records.to_vec());
    let (mut members, mut touched, mut turned) = (Vec::new(), Vec::new(), Vec::new());
    // Each line's outcomes keep their order, but for those in strict order, which may have been shuffled.
    records.sort_by_key(|record| (record.attempted.kind == Kind::Alone).then_some(record.delivery.position));
    for &record in &records {
        // The webhook may have been deleted, or a delivery purged, while the request was in flight.
        let (webhook, kept) = (record.webhook, || record.members().filter_map(|(id, n)| Some((stored.get(&id)?, n))));
        let is_news = kept().next().is_some_and(|(row, number)| row.progress.attempts < number);
        let Some(line) = lines.get_mut(webhook).map(|open| &mut open.line).filter(|_| is_news) else { continue };
        // Its recovery is an event, which takes a commit that is synced and announced.
        let needs_more = tx.is_private && line.failing && record.was_healthy.swap(false, Relaxed);
        if needs_more || record.has_overtaken_a_noted_one(line) {
            early.insert(record.delivery.id);
            continue;
        }

        members.clear();
        members.extend(kept().map(|(row, _)| row.progress));
        let (policy, is_first_loss) =
            (retry.with_schedule(record.retry_schedule.as_ref()), line.exhausted_from.is_none());
        let then = line.record(&mut members, record.attempted, &policy, tx.now, rand::random());
        if is_first_loss && then.notices.contains(&Notice::DeliveryExhausted) {
            line.bound_revival(tx.last_exhausted(webhook, stored.values())?);
        }
        let (mut progresses, parks) = (members.iter().copied(), line.parks());
        for (id, number) in record.members() {
            let Some((row, progress)) = stored.get_mut(&id).and_then(|row| Some((row, progresses.next()?))) else {
                continue;
            };
            let was = std::mem::replace(&mut row.progress, progress).status;
            if was != progress.status && (was, progress.status) != (DeliveryStatus::Pending, DeliveryStatus::Succeeded)
            {
                turned.push(*row);
            }
            touched.extend(parks.then_some(Touched { webhook, progress, own_retry: then.own_retry }));
            logged.push((id, number, record));
        }
        for report in then.notices.into_iter().filter_map(|notice| Report::of_attempt(notice, record)) {
            report.raise(tx, lines, appender)?;
        }
    }

    tx.save_progress(stored.values().map(|delivery| (delivery.id, delivery.progress)))?;
    tx.reassess(&turned)?;
    lines.settle(tx, &touched)?;
    let batches = records.iter().filter(|record| !record.rest.is_empty());
    let short = BTreeMap::from_iter(batches.map(|record| (record.delivery.id, record.attempt.shortened())));
    let entries = logged.iter().map(|&(id, number, record)| {
        (id, number, short.get(&record.delivery.id).filter(|_| id != record.delivery.id).unwrap_or(&record.attempt))
    });
    attempts::log(tx, entries)?;
    let redeliveries = logged.iter().filter(|(.., record)| record.attempted.kind == Kind::Redelivery);
    attempts::mark_as_redeliveries(tx, redeliveries.map(|&(id, number, _)| (id, number)))?;
    // Only the first of a batch can have had a retry asked for.
    for (id, _, record) in logged.into_iter().filter(|(id, _, record)| *id == record.delivery.id) {
        if let Some(open) = lines.get_mut(record.webhook) {
            tx.settle_redeliveries(record.webhook, &mut open.line, id, record.attempted.kind)?;
        }
    }
    Ok(early)
}

impl Tx<'_> {
    /// The highest position of a line that is exhausted, in the store or among rows that are yet to be saved.
    fn last_exhausted<'r>(
        &mut self,
        webhook: WebhookKey,
        unsaved: impl Iterator<Item = &'r DeliveryRow>,
    ) -> Result<i64> {
        let status = DeliveryStatus::Exhausted;
        let saved = self.walk(webhook, 0..=i64::MAX, Some(status), Order::NewestFirst, 1)?.pop();
        let all = unsaved.copied().chain(saved).filter(|row| row.webhook == webhook && row.progress.status == status);
        Ok(all.map(|row| row.progress.position).max().unwrap_or(0))
    }
}

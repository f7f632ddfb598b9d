//! The delivery log with its events and webhooks beside it, by webhook or by event, and the counts of its attempts.

use crate::engine::sql::{SqlExt, params};
use crate::error::{Error, Result};
use crate::events::keyed::KeyedEvent;
use crate::lines::attempts::Attempt;
use crate::lines::deliveries::DeliveryRow;
use crate::tx::Tx;
use crate::tx::damage::Damaged;
use crate::tx::page::Order;
use crate::tx::seek::{Seek, Step};
use crate::tx::store::Store;
use crate::webhooks::Webhook;
use hookstep_core::id::{DeliveryId, EventId, OrgKey, WebhookId, WebhookKey};
use hookstep_core::line::parking::{Table, Turn};
use hookstep_core::line::{DeliveryStatus, LineState, Status};
use hookstep_core::time::Timestamp;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::{Range, RangeInclusive};
use std::sync::Arc;

/// Each may have an answer of 4 KiB.
const STEP_ATTEMPTS: u32 = 2000;
/// Each may have 128 KiB of patterns and filter.
const STEP_WEBHOOKS: usize = 64;
const STEP_COUNTED: usize = 5000;

/// When deliveries were queued.
pub type Window = Range<Timestamp>;

pub struct Logged {
    pub id: DeliveryId,
    pub status: DeliveryStatus,
    /// Whether a replay or a recovery queued it.
    pub is_replayed: bool,
    /// Whether a replay or a recovery has queued its event for its webhook since.
    pub is_superseded: bool,
    pub next_attempt_at: Option<Timestamp>,
    /// Oldest first, each with whether it was a redelivery.
    pub attempts: Vec<(Attempt, bool)>,
    pub event: Arc<KeyedEvent>,
    pub webhook: Arc<Webhook>,
}

#[derive(Clone, Copy, Default)]
pub struct AttemptCounts {
    pub succeeded: usize,
    pub failed: usize,
    /// Pending deliveries that have had no attempt.
    pub untried: usize,
    /// Deliveries that were skipped or have expired.
    pub dropped: usize,
}

impl Store {
    /// A delivery's place is its position.
    pub async fn log_of_webhook(&self, org: OrgKey, id: WebhookId, window: Window, seek: Seek) -> Result<Step<Logged>> {
        self.read_for(org, move |tx| {
            let state = tx.line_of(org, id)?;
            let (first, last) = tx.positions_within(&state, window)?.into_inner();
            let positions = match seek.descending {
                true => first..=last.min(seek.start().saturating_sub(1)),
                false => first.max(seek.start().saturating_add(1))..=last,
            };
            let rows = tx.walk(state.webhook, positions, None, seek.order(), seek.limit)?;
            let places = rows.iter().map(|row| row.progress.position);
            Ok(seek.step(places.zip(tx.logged(org, &rows)?).collect(), rows.len()))
        })
        .await
    }

    /// A delivery's place is its id. Those of deleted webhooks are left out.
    pub async fn log_of_event(
        &self,
        org: OrgKey,
        event: EventId,
        only: Option<WebhookId>,
        seek: Seek,
    ) -> Result<Step<Logged>> {
        let seek = seek.at_most(STEP_WEBHOOKS);
        self.read_for(org, move |tx| {
            if !tx.has_event(org, event)? {
                return Err(Error::NotFound("event"));
            }
            let only = only.map(|id| tx.webhook_key(org, id)).transpose()?;
            let mut rows = tx.deliveries_of(&[(org, event.created_at())])?;
            let is_past = |id: i64| if seek.descending { id < seek.start() } else { id > seek.start() };
            rows.retain(|row| is_past(row.id.0) && only.is_none_or(|webhook| webhook == row.webhook));
            rows.sort_unstable_by_key(|row| if seek.descending { -row.id.0 } else { row.id.0 });
            rows.truncate(seek.limit);
            Ok(seek.step(rows.iter().map(|row| row.id.0).zip(tx.logged(org, &rows)?).collect(), rows.len()))
        })
        .await
    }

    /// Of the deliveries that are still stored.
    pub async fn count_attempts(&self, org: OrgKey, id: WebhookId, window: Window) -> Result<AttemptCounts> {
        let find = move |tx: &mut Tx<'_>| {
            let state = tx.line_of(org, id)?;
            Ok((state.webhook, tx.positions_within(&state, window)?.into_inner()))
        };
        let (webhook, (first, last)) = self.read_for(org, find).await?;
        let (mut counts, mut from) = (AttemptCounts::default(), Some(first));
        while let Some(first) = from {
            (counts, from) = self.read_for(org, move |tx| tx.count_some(webhook, first..=last, counts)).await?;
        }
        Ok(counts)
    }
}

impl Tx<'_> {
    fn positions_within(&mut self, state: &LineState, window: Window) -> Result<RangeInclusive<i64>> {
        let (now, end) = (self.now, state.line.next_position);
        let mut first_from = |at| self.first_queued_from(state.webhook, at, end);
        let first = if window.start > Timestamp::default() { first_from(window.start)? } else { 1 };
        Ok(first..=if window.end <= now { first_from(window.end)? } else { end } - 1)
    }

    /// One entry for each of the first rows, as far as the size of a step allows.
    fn logged(&mut self, org: OrgKey, rows: &[DeliveryRow]) -> Result<Vec<Result<Logged, Damaged>>> {
        let mut total = 0;
        let last = rows.iter().position(|row| {
            total += row.progress.attempts;
            total >= STEP_ATTEMPTS
        });
        let rows = &rows[..last.map_or(rows.len(), |last| last + 1)];
        let mut times = Vec::from_iter(rows.iter().map(|row| row.event_at));
        times.dedup();
        let events = self.keyed_events(org, &times)?.into_iter().map(|event| event.map(Arc::new));
        let events = BTreeMap::from_iter(times.into_iter().zip(events));
        let rows = &rows[..rows.iter().take_while(|row| events.contains_key(&row.event_at)).count()];

        let (webhooks, mut attempts) = (self.webhooks_of(rows)?, self.attempts_of(rows)?);
        let superseded = self.superseded(rows)?;
        let pending = rows.iter().filter(|row| row.progress.status == DeliveryStatus::Pending);
        let spots = self.get(&Vec::from_iter(pending.map(|row| (row.webhook, row.progress.position))))?;
        let describe = |row: &DeliveryRow| {
            let event = events.get(&row.event_at).and_then(|event| event.as_ref().ok());
            let (event, webhook) =
                event.zip(webhooks.get(&row.webhook)).ok_or_else(|| Damaged(format!("delivery {}", row.id.0)))?;
            let (line, position) = (webhook.state.line, row.progress.position);
            let own_retry =
                spots.iter().find(|spot| spot.key() == (row.webhook, position) && spot.turn == Turn::Waiting);
            let retry = own_retry.and_then(|spot| spot.retry).or(line.wait_of(position));
            let waits = line.status == Status::Active && row.progress.status == DeliveryStatus::Pending;
            Ok(Logged {
                id: row.id,
                status: row.progress.status,
                is_replayed: row.is_replayed(),
                is_superseded: superseded.contains(&row.id),
                next_attempt_at: retry.filter(|_| waits).map(|wait| wait.ends_by(self.now)),
                attempts: attempts.remove(&row.id).unwrap_or_default(),
                event: event.clone(),
                webhook: webhook.clone(),
            })
        };
        Ok(rows.iter().map(describe).collect())
    }

    fn webhooks_of(&mut self, rows: &[DeliveryRow]) -> Result<BTreeMap<WebhookKey, Arc<Webhook>>> {
        let found = match &Vec::from_iter(BTreeSet::from_iter(rows.iter().map(|row| row.webhook)))[..] {
            [] => Vec::new(),
            &[key] => self.webhooks("w.key = ?1", &params![key])?,
            keys => {
                let keys = Vec::from_iter(keys.iter().map(|key| key.0.to_string())).join(", ");
                self.webhooks(&format!("w.key IN ({keys})"), &[])?
            }
        };
        Ok(found.into_iter().filter_map(|(key, webhook)| Some((WebhookKey(key), Arc::new(webhook.ok()?)))).collect())
    }

    fn superseded(&mut self, rows: &[DeliveryRow]) -> Result<Vec<DeliveryId>> {
        let select = "SELECT ?4 FROM deliveries WHERE event_at = ?1 AND webhook + 0 = ?2 AND sequence + 0 > ?3 LIMIT 1";
        let asked = rows.iter().map(|row| params![row.event_at, row.webhook, row.progress.position, row.id]);
        self.sql.query_each(select, asked, |row| row.get())
    }

    /// Adds to the counts, and returns where the next step begins.
    fn count_some(
        &mut self,
        webhook: WebhookKey,
        positions: RangeInclusive<i64>,
        mut counts: AttemptCounts,
    ) -> Result<(AttemptCounts, Option<i64>)> {
        let rows = self.walk(webhook, positions, None, Order::OldestFirst, STEP_COUNTED)?;
        let mut retried = Vec::new();
        for DeliveryRow { id, progress, .. } in &rows {
            counts.dropped += usize::from(matches!(progress.status, DeliveryStatus::Skipped | DeliveryStatus::Expired));
            match (progress.attempts, progress.status) {
                (0, status) => counts.untried += usize::from(status == DeliveryStatus::Pending),
                (1, DeliveryStatus::Succeeded) => counts.succeeded += 1,
                (1, _) => counts.failed += 1,
                _ => retried.push(params![*id]),
            }
        }
        let select = "SELECT status_code FROM attempts WHERE delivery = ?1";
        for status in self.sql.query_each(select, retried, |row| row.get_optional::<u16>())? {
            *(if matches!(status, Some(200..=299)) { &mut counts.succeeded } else { &mut counts.failed }) += 1;
        }
        Ok((counts, rows.get(STEP_COUNTED - 1).map(|last| last.progress.position + 1)))
    }
}

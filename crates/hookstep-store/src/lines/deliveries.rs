//! Deliveries, as rows and as callers see them.

use crate::engine::Watermark;
use crate::engine::sql::{Row, SqlExt, Value, params};
use crate::error::{Error, Result};
use crate::events::damaged_event;
use crate::lines::attempts::Attempt;
use crate::tx::Tx;
use crate::tx::damage::{Damaged, isolate};
use crate::tx::page::{List, MAX_PAGE_BYTES, Order, Page, Paging};
use crate::tx::store::Store;
use hookstep_core::event::{EventType, Object};
use hookstep_core::id::{DeliveryId, EventId, OrgKey, WebhookId, WebhookKey};
use hookstep_core::line::parking::{Spot, Table, Turn};
use hookstep_core::line::{DeliveryStatus, LineState, Progress, Status, Wait};
use hookstep_core::time::Timestamp;
use std::{
    collections::{BTreeMap, BTreeSet},
    ops::RangeInclusive,
    sync::LazyLock,
};

pub(super) const COLUMNS: &str = "id, webhook, event_at, created_at, sequence, status, attempts, failures";
pub(crate) const NEW_DELIVERIES: &str = "deliveries (id, org, webhook, sequence, event_at, created_at)";

/// One event on its way to one webhook.
#[derive(Clone)]
pub struct Delivery {
    pub id: DeliveryId,
    pub event_id: EventId,
    pub event_type: EventType,
    pub object: Option<Object>,
    /// Its place in the webhook's line.
    pub position: i64,
    /// What the receiver is told. It is the position, unless the event was replayed.
    pub sequence: i64,
    pub status: DeliveryStatus,
    pub created_at: Timestamp,
    /// Set while a retry is scheduled.
    pub next_attempt_at: Option<Timestamp>,
    /// The position of an earlier delivery that it is known to wait for.
    pub behind: Option<i64>,
    /// The last 100, oldest first.
    pub attempts: Vec<Attempt>,
}

impl Delivery {
    /// Roughly what its attempts take in a reply.
    pub(crate) fn attempts_bytes(&self) -> usize {
        self.attempts.iter().map(|attempt| 200 + attempt.detail().len()).sum()
    }
}

/// A delivery's row.
#[derive(Clone, Copy)]
pub(crate) struct DeliveryRow {
    pub id: DeliveryId,
    pub webhook: WebhookKey,
    pub event_at: Timestamp,
    pub created_at: Timestamp,
    pub progress: Progress,
}

impl DeliveryRow {
    pub(crate) fn is_replayed(&self) -> bool {
        self.created_at != self.event_at
    }

    pub(crate) fn read(row: &mut Row<'_>) -> Result<Self> {
        Ok(Self {
            id: row.get()?,
            webhook: row.get()?,
            event_at: row.get()?,
            created_at: row.get()?,
            progress: Progress { position: row.get()?, status: row.get()?, attempts: row.get()?, failures: row.get()? },
        })
    }
}

pub(crate) fn lost_delivery(webhook: WebhookKey, position: i64) -> Error {
    Error::Damaged(format!("the delivery at position {position} (`webhook` {} in `deliveries`)", webhook.0))
}

#[derive(Clone, Copy, Debug)]
pub struct DeliveryQuery {
    pub status: Option<DeliveryStatus>,
    pub event_id: Option<EventId>,
    /// By when they were queued. It includes its instant, and `before` does not.
    pub since: Option<Timestamp>,
    pub before: Option<Timestamp>,
    pub paging: Paging,
}

impl DeliveryQuery {
    pub fn all(paging: Paging) -> Self {
        Self { status: None, event_id: None, since: None, before: None, paging }
    }
}

impl Store {
    /// A page of one webhook's deliveries, newest first.
    pub async fn deliveries(&self, org: OrgKey, webhook: WebhookId, query: DeliveryQuery) -> Result<Page<Delivery>> {
        self.read_for(org, move |tx| {
            let state = tx.line_of(org, webhook)?;
            let stored = tx.matching_deliveries(&state, &query)?;
            let (found, mut data, mut bytes) = (stored.len(), Vec::new(), 0);
            // A few at a time, since each may come with a hundred answers of 4 KiB.
            for some in stored[..found.min(query.paging.limit)].chunks(8) {
                if bytes < MAX_PAGE_BYTES {
                    let described = tx.describe(&state, some)?;
                    bytes += described.iter().flatten().map(Delivery::attempts_bytes).sum::<usize>();
                    data.extend(some.iter().map(|stored| stored.progress.position).zip(described));
                }
            }
            let has_more = data.len() < found;
            Ok(Page::new(List::Deliveries, data, has_more))
        })
        .await
    }

    pub async fn delivery(&self, org: OrgKey, webhook: WebhookId, id: DeliveryId) -> Result<Delivery> {
        self.read_for(org, move |tx| tx.delivery(org, webhook, id)).await
    }
}

impl Tx<'_> {
    pub(crate) fn delivery(&mut self, org: OrgKey, webhook: WebhookId, id: DeliveryId) -> Result<Delivery> {
        let state = self.line_of(org, webhook)?;
        let stored = self.delivery_row(state.webhook, id)?;
        Ok(self.describe(&state, &[stored])?.pop().ok_or(Error::NotFound("delivery"))??)
    }

    pub(crate) fn delivery_row(&mut self, webhook: WebhookKey, id: DeliveryId) -> Result<DeliveryRow> {
        self.deliveries_by_id([id])?.pop().filter(|stored| stored.webhook == webhook).ok_or(Error::NotFound("delivery"))
    }

    pub(crate) fn deliveries_by_id(&mut self, ids: impl IntoIterator<Item = DeliveryId>) -> Result<Vec<DeliveryRow>> {
        static SELECT: LazyLock<String> = LazyLock::new(|| format!("SELECT {COLUMNS} FROM deliveries WHERE id = ?1"));
        self.sql.query_each(&SELECT, ids.into_iter().map(|id| params![id]), DeliveryRow::read)
    }

    pub(crate) fn deliveries_of(&mut self, events: &[(OrgKey, Timestamp)]) -> Result<Vec<DeliveryRow>> {
        let select = format!("SELECT {COLUMNS} FROM deliveries WHERE org = ?1 AND event_at = ?2");
        self.sql.query_each(&select, events.iter().map(|&(org, at)| params![org, at]), DeliveryRow::read)
    }

    pub(crate) fn save_progress(&mut self, deliveries: impl IntoIterator<Item = (DeliveryId, Progress)>) -> Result<()> {
        self.sql.update_each(
            "deliveries",
            "status = ?2, attempts = ?3, failures = ?4",
            "id = ?1",
            deliveries.into_iter().map(|(id, now)| params![id, now.status, now.attempts, now.failures]),
        )
    }

    /// A line's first pending deliveries from a position on.
    pub(crate) fn pending(&mut self, webhook: WebhookKey, from: i64, limit: usize) -> Result<Vec<DeliveryRow>> {
        self.walk(webhook, from..=i64::MAX, Some(DeliveryStatus::Pending), Order::OldestFirst, limit)
    }

    /// Up to `limit` of a line's deliveries, from one end of a range of positions.
    pub(crate) fn walk(
        &mut self,
        webhook: WebhookKey,
        positions: RangeInclusive<i64>,
        status: Option<DeliveryStatus>,
        order: Order,
        limit: usize,
    ) -> Result<Vec<DeliveryRow>> {
        use DeliveryStatus::{Exhausted, Expired, Pending, Skipped, Succeeded};
        let mut sources = match status {
            // These are rare, and have a partial index that is always complete.
            Some(Exhausted | Skipped | Expired) => vec![("deliveries_given_up WHERE", None)],
            Some(Pending | Succeeded) | None => vec![
                ("deliveries_by_line WHERE", None),
                ("deliveries WHERE id > ?7 AND", Some(self.sql.watermark()?.delivery)),
            ],
        };
        let direction = order.sql();
        if order == Order::NewestFirst {
            sources.reverse();
        }
        let of_status = if status.is_some() { "status = ?4" } else { "status BETWEEN ?4 AND ?5" };
        let (lowest, highest) = (status.unwrap_or(Pending), status.unwrap_or(Expired));

        let mut found = Vec::new();
        for (source, watermark) in sources {
            if found.len() < limit && watermark != Some(Watermark::COMPLETE.delivery) {
                let select = format!(
                    "SELECT {COLUMNS} FROM {source} webhook = ?1 AND sequence BETWEEN ?2 AND ?3 AND {of_status}
                     ORDER BY sequence {direction} LIMIT ?6"
                );
                let (first, last) = positions.clone().into_inner();
                let mut params = params![webhook, first, last, lowest, highest, limit - found.len()].to_vec();
                params.extend(watermark.map(Value::from));
                found.extend(self.sql.all(&select, &params, DeliveryRow::read)?);
            }
        }
        Ok(found)
    }

    fn matching_deliveries(&mut self, state: &LineState, query: &DeliveryQuery) -> Result<Vec<DeliveryRow>> {
        let last = query.paging.after(List::Deliveries)?.map_or(i64::MAX, |seen| seen.saturating_sub(1));
        let mut first_from = |at| self.first_queued_from(state.webhook, at, state.line.next_position);
        let first = query.since.map(&mut first_from).transpose()?.unwrap_or(0);
        let last = query.before.map(first_from).transpose()?.map_or(last, |end| last.min(end - 1));
        let mut found = self.deliveries_within(state, query, first, last)?;
        found.retain(|stored| stored.progress.position >= first);
        Ok(found)
    }

    /// It may go on past `first`.
    fn deliveries_within(
        &mut self,
        state: &LineState,
        query: &DeliveryQuery,
        first: i64,
        last: i64,
    ) -> Result<Vec<DeliveryRow>> {
        if let Some(event) = query.event_id {
            if !self.has_event(state.org, event)? {
                return Ok(Vec::new());
            }
            // `+ 0` keeps the planner from walking the whole line.
            let select = format!(
                "SELECT {COLUMNS} FROM deliveries WHERE event_at = ?1 AND webhook + 0 = ?2 AND sequence <= ?3
                 ORDER BY sequence DESC"
            );
            let mut found =
                self.sql.all(&select, &params![event.created_at(), state.webhook, last], DeliveryRow::read)?;
            found.retain(|stored| query.status.is_none_or(|status| status == stored.progress.status));
            return Ok(found);
        }
        // The head parts the pending from the succeeded, so that neither is sought among a million of the other.
        let positions = match query.status {
            Some(DeliveryStatus::Pending) => {
                return self.pending_within(
                    (state.webhook, &state.line),
                    last,
                    Order::NewestFirst,
                    query.paging.fetch(),
                );
            }
            Some(DeliveryStatus::Succeeded) if !state.line.has_gaps() => first..=last.min(state.line.head - 1),
            _ => first..=last,
        };
        self.walk(state.webhook, positions, query.status, Order::NewestFirst, query.paging.fetch())
    }

    /// One entry for each of the rows.
    pub(crate) fn describe(
        &mut self,
        state: &LineState,
        stored: &[DeliveryRow],
    ) -> Result<Vec<Result<Delivery, Damaged>>> {
        match (isolate(self.describe_all(state, stored))?, stored) {
            (Ok(described), _) => Ok(described.into_iter().map(Ok).collect()),
            (Err(Damaged(row)), [one]) => Ok(vec![Err(Damaged(format!("for delivery {}, {row}", one.id.0)))]),
            (Err(_), _) => {
                let each = stored.chunks(1).map(|one| self.describe(state, one)).collect::<Result<Vec<_>>>()?;
                Ok(each.into_iter().flatten().collect())
            }
        }
    }

    fn describe_all(&mut self, state: &LineState, stored: &[DeliveryRow]) -> Result<Vec<Delivery>> {
        let events = self.event_headers(state.org, stored.iter().map(|stored| stored.event_at))?;
        let events = BTreeMap::from_iter(events.into_iter().map(|event| (event.id.created_at(), event)));
        let sequences = self.sequences(stored.iter())?;
        let mut attempts = self.attempts_of(stored)?;
        let standings = self.standings(state, stored)?;
        let describe = |((stored, sequence), (retry, behind)): ((&DeliveryRow, i64), (Option<Wait>, _))| {
            let event = events.get(&stored.event_at).ok_or_else(|| damaged_event(stored.event_at))?;
            Ok(Delivery {
                id: stored.id,
                event_id: event.id,
                event_type: event.r#type.clone(),
                object: event.object.clone(),
                position: stored.progress.position,
                sequence,
                status: stored.progress.status,
                created_at: stored.created_at,
                next_attempt_at: retry.map(|wait| wait.ends_by(self.now)),
                behind,
                attempts: attempts.remove(&stored.id).into_iter().flatten().map(|(attempt, _)| attempt).collect(),
            })
        };
        stored.iter().zip(sequences).zip(standings).map(describe).collect()
    }

    /// Oldest first, each with whether it was a redelivery.
    pub(crate) fn attempts_of(&mut self, rows: &[DeliveryRow]) -> Result<BTreeMap<DeliveryId, Vec<(Attempt, bool)>>> {
        const SELECT: &str =
            "SELECT delivery, is_redelivery, number, started_at, duration_ms, status_code, error_code, detail
            FROM attempts WHERE delivery = ?1 ORDER BY number";
        let mut attempts = BTreeMap::<_, Vec<_>>::new();
        self.sql.query_each(SELECT, rows.iter().map(|row| params![row.id]), |row| {
            let (delivery, is_redelivery) = (row.get()?, row.get_optional()?.unwrap_or_default());
            attempts.entry(delivery).or_default().push((Attempt::read(row)?, is_redelivery));
            Ok(())
        })?;
        Ok(attempts)
    }

    /// For each, the retry that it waits out and the position that it waits behind.
    fn standings(&mut self, state: &LineState, stored: &[DeliveryRow]) -> Result<Vec<(Option<Wait>, Option<i64>)>> {
        let (webhook, line) = (state.webhook, &state.line);
        let is_pending = |row: &&DeliveryRow| row.progress.status == DeliveryStatus::Pending;
        let positions = stored.iter().filter(is_pending).map(|row| row.progress.position);
        let spots = self.get(&Vec::from_iter(
            positions.filter(|&at| at < line.head && !line.ordering().is_strict()).map(|at| (webhook, at)),
        ))?;
        let blocked = spots.iter().filter(|spot| spot.turn == Turn::Blocked).filter_map(Spot::about);
        let firsts = self.firsts(&Vec::from_iter(BTreeSet::from_iter(blocked)))?;
        let standing = |row: &DeliveryRow| {
            let position = row.progress.position;
            match spots.iter().find(|spot| spot.position == position) {
                _ if !is_pending(&row) => (None, None),
                Some(spot) if spot.turn == Turn::Blocked => {
                    (None, firsts.iter().find(|first| first.object == spot.object).map(|first| first.position))
                }
                Some(spot) => {
                    (spot.retry.filter(|_| spot.turn == Turn::Waiting && line.status == Status::Active), None)
                }
                None => (
                    line.wait_of(position),
                    (line.ordering().is_strict() && position > line.first()).then_some(line.first()),
                ),
            }
        };
        Ok(stored.iter().map(standing).collect())
    }
}

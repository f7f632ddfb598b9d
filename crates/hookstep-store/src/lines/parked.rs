//! The table of [parked](parking) deliveries. Those that are only blocked are in just two of its indexes.

use crate::engine::sql::{Row, SqlExt, numbered, params};
use crate::error::{Error, Result};
use crate::lines::deliveries::DeliveryRow;
use crate::lines::pending::Stretch;
use crate::tx::Tx;
use crate::tx::page::Order;
use hookstep_core::event::Object;
use hookstep_core::id::{DeliveryId, WebhookKey};
use hookstep_core::line::parking::{self, Arrival, End, ObjectKey, Spot, Table, Touched, Turn};
use hookstep_core::line::{DeliveryStatus, Line, Wait};
use hookstep_core::time::Timestamp;
use std::collections::{BTreeMap, HashMap};
use std::ops::RangeInclusive;

const SELECT: &str = "SELECT webhook, sequence, delivery, object, turn, retry_set_at, retry_at FROM parked";

/// Selects [`DeliveryRow`]s by their spots `p`. One that is lost reads as damage.
pub(crate) const DELIVERIES: &str = "SELECT d.id, d.webhook, d.event_at, d.created_at, d.sequence, d.status, \
    d.attempts, d.failures FROM parked p LEFT JOIN deliveries d ON d.id = p.delivery";

/// The position of the oldest pending delivery of a line `l` that has any.
pub(crate) const OLDEST: &str =
    "CASE l.parked WHEN 0 THEN l.head ELSE (SELECT min(sequence) FROM parked p WHERE p.webhook = l.webhook) END";

numbered!(Turn { Blocked = 0, Waiting = 1, Ready = 2 });

fn read_spot(row: &mut Row<'_>) -> Result<Spot> {
    Ok(Spot {
        webhook: row.get()?,
        position: row.get()?,
        delivery: row.get()?,
        object: row.get_optional()?.map(ObjectKey),
        turn: row.get()?,
        retry: Some(Wait { since: row.get()?, until: row.get()? }).filter(|retry| retry.until != Timestamp::default()),
    })
}

fn direction(from: End) -> &'static str {
    if from == End::First { Order::OldestFirst } else { Order::NewestFirst }.sql()
}

impl Table for Tx<'_> {
    type Error = Error;

    fn queued(&mut self, stretches: &[(WebhookKey, RangeInclusive<i64>)], most: usize) -> Result<Vec<Arrival>> {
        let most = most.min(i32::MAX as usize);
        let stretch = |(webhook, positions): &(WebhookKey, RangeInclusive<i64>)| {
            (*webhook, Stretch { positions: positions.clone(), most, found: Vec::new() })
        };
        let mut stretches = stretches.iter().map(stretch).collect();
        self.fill_pending(&mut stretches)?;
        self.arrivals(&Vec::from_iter(stretches.into_values().flat_map(|stretch| stretch.found)))
    }

    fn get(&mut self, positions: &[(WebhookKey, i64)]) -> Result<Vec<Spot>> {
        let keys = positions.iter().map(|&(webhook, position)| params![webhook, position]);
        self.sql.query_each(&format!("{SELECT} WHERE webhook = ?1 AND sequence = ?2"), keys, read_spot)
    }

    fn firsts(&mut self, objects: &[(WebhookKey, ObjectKey)]) -> Result<Vec<Spot>> {
        // A range, so that only the index of objects gives this order, and no planner walks the line instead.
        let select =
            format!("{SELECT} WHERE webhook = ?1 AND object >= ?2 AND object <= ?2 ORDER BY object, sequence LIMIT 1");
        self.sql.query_each(&select, objects.iter().map(|&(webhook, object)| params![webhook, object.0]), read_spot)
    }

    fn waiting(&mut self, webhooks: &[WebhookKey], from: End, most: usize) -> Result<Vec<Spot>> {
        let select = format!(
            "{SELECT} WHERE webhook = ?1 AND turn > 0 AND turn = 1 ORDER BY retry_at {0}, sequence {0} LIMIT ?2",
            direction(from)
        );
        self.sql.query_each(&select, webhooks.iter().map(|&webhook| params![webhook, most]), read_spot)
    }

    fn after(&mut self, webhook: WebhookKey, position: i64, most: usize) -> Result<Vec<Spot>> {
        let select = format!("{SELECT} WHERE webhook = ?1 AND sequence > ?2 ORDER BY sequence LIMIT ?3");
        self.sql.all(&select, &params![webhook, position, most], read_spot)
    }

    fn put(&mut self, spots: &[Spot]) -> Result<()> {
        self.sql.upsert_each(
            "parked (webhook, sequence, delivery, object, turn, retry_set_at, retry_at)",
            "ON CONFLICT (webhook, sequence) DO UPDATE
             SET turn = excluded.turn, retry_set_at = excluded.retry_set_at, retry_at = excluded.retry_at",
            spots.iter().map(|&Spot { webhook, position, delivery, object, turn, retry }| {
                let (since, until) = retry.map(|retry| (retry.since, retry.until)).unwrap_or_default();
                params![webhook, position, delivery, object.map(|object| object.0), turn, since, until]
            }),
        )
    }

    fn remove(&mut self, spots: &[Spot]) -> Result<()> {
        let keys = spots.iter().map(|spot| params![spot.webhook, spot.position]);
        self.sql.delete_each("parked", "webhook = ?1 AND sequence = ?2", keys)
    }
}

impl Tx<'_> {
    /// One whose event is lost counts as having no object. The line stops at it when it is read.
    pub(crate) fn arrivals(&mut self, rows: &[DeliveryRow]) -> Result<Vec<Arrival>> {
        const OBJECT: &str = "SELECT d.id, e.object_type, e.object_id FROM deliveries d
            CROSS JOIN events e WHERE d.id = ?1 AND e.created_at = d.event_at AND e.org + 0 = d.org";
        let objects = self.sql.query_each(OBJECT, rows.iter().map(|row| params![row.id]), |row| {
            let (id, object) = (row.get::<DeliveryId>()?, row.get_optional()?.zip(row.get_optional()?));
            Ok((id, object.map(|(r#type, id)| ObjectKey::from(&Object { r#type, id }))))
        })?;
        let objects = HashMap::<_, _>::from_iter(objects);
        let arrival = |row: &DeliveryRow| Arrival {
            webhook: row.webhook,
            position: row.progress.position,
            delivery: row.id,
            object: objects.get(&row.id).copied().flatten(),
            tried_since: (row.progress.attempts > 0).then_some(self.now),
        };
        Ok(rows.iter().map(arrival).collect())
    }

    /// Saves deliveries of one line that may have left it without an attempt.
    pub(crate) fn save_departures(&mut self, line: &mut Line, rows: &[DeliveryRow]) -> Result<()> {
        self.save_progress(rows.iter().map(|row| (row.id, row.progress)))?;
        self.reassess(rows)?;
        let Some(webhook) = rows.first().map(|row| row.webhook).filter(|_| line.parks()) else { return Ok(()) };
        let touched =
            Vec::from_iter(rows.iter().map(|row| Touched { webhook, progress: row.progress, own_retry: None }));
        parking::settle(self, &mut BTreeMap::from([(webhook, line)]), &touched)
    }

    /// Up to `limit` of a line's pending deliveries within a range, whether parked or queued, from one end. It passes
    /// over none of those that have left the line before its head.
    pub(crate) fn pending_within(
        &mut self,
        (webhook, line): (WebhookKey, &Line),
        through: i64,
        order: Order,
        limit: usize,
    ) -> Result<Vec<DeliveryRow>> {
        let mut found = Vec::new();
        for is_parked in if order == Order::OldestFirst { [true, false] } else { [false, true] } {
            let most = limit - found.len();
            if is_parked && line.parked > 0 && most > 0 {
                let select = format!(
                    "{DELIVERIES} WHERE p.webhook = ?1 AND p.sequence <= ?2 ORDER BY p.sequence {} LIMIT ?3",
                    order.sql()
                );
                found.extend(self.sql.all(&select, &params![webhook, through, most], DeliveryRow::read)?);
            } else if !is_parked && line.queued > 0 {
                found.extend(self.walk(webhook, line.head..=through, Some(DeliveryStatus::Pending), order, most)?);
            }
        }
        Ok(found)
    }

    pub(crate) fn oldest_pending(
        &mut self,
        webhook: WebhookKey,
        line: &Line,
        limit: usize,
    ) -> Result<Vec<DeliveryRow>> {
        self.pending_within((webhook, line), i64::MAX, Order::OldestFirst, limit)
    }

    /// The position of the oldest pending delivery, even if that cannot be read.
    pub(crate) fn oldest_position(&mut self, webhook: WebhookKey, line: &Line) -> Result<i64> {
        let first = if line.parked > 0 { self.after(webhook, 0, 1)?.pop() } else { None };
        Ok(first.map_or(line.head, |first| first.position))
    }
}

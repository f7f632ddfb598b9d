//! The table of [parked](hookstep_core::line::parking) events.

use super::line::LINE;
use super::{DbError, Result};
use hookstep_core::event::Object;
use hookstep_core::id::{DeliveryId, WebhookKey};
use hookstep_core::line::Wait;
use hookstep_core::line::parking::{Arrival, End, ObjectKey, Spot, Table, Turn};
use hookstep_core::time::Timestamp;
use rusqlite::{Connection, Params, Row, params};
use std::ops::RangeInclusive;

const TURNS: [Turn; 3] = [Turn::Blocked, Turn::Waiting, Turn::Ready];

pub(super) struct Spots<'a>(pub &'a Connection);

impl Spots<'_> {
    /// The first so many that are free to go, after a position.
    pub(super) fn ready(&self, after: i64, most: usize) -> Result<Vec<Spot>> {
        self.select("turn = 2 AND position > ?1 ORDER BY position LIMIT ?2", params![after, limit(most)])
    }

    /// See [`Query::is_probe`](hookstep_core::scheduler::Query::is_probe).
    pub(super) fn probe(&self) -> Result<Option<Spot>> {
        let untried = self.select("turn > 0 AND turn = 2 AND retry_at = 0 ORDER BY position DESC LIMIT 1", [])?.pop();
        Ok(untried.or(self.select("turn > 0 AND turn = 2 ORDER BY retry_at LIMIT 1", [])?.pop()))
    }

    pub(super) fn arrivals(&mut self, positions: &[i64]) -> Result<Vec<Arrival>> {
        self.queued(&Vec::from_iter(positions.iter().map(|&position| (LINE, position..=position))), 1)
    }

    fn select(&self, clause: &str, values: impl Params) -> Result<Vec<Spot>> {
        let select = format!("SELECT position, object, turn, retry_set_at, retry_at FROM parked WHERE {clause}");
        Ok(self.0.prepare_cached(&select)?.query_map(values, read_spot)?.collect::<Result<_, _>>()?)
    }

    fn each<K>(&self, keys: &[K], find: impl Fn(&K) -> Result<Vec<Spot>>) -> Result<Vec<Spot>> {
        Ok(keys.iter().map(find).collect::<Result<Vec<_>>>()?.concat())
    }
}

pub(super) fn limit(most: usize) -> i64 {
    most.try_into().unwrap_or(i64::MAX)
}

fn read_spot(row: &Row<'_>) -> rusqlite::Result<Spot> {
    let (position, object, turn, since, until): (i64, Option<i64>, u8, i64, i64) = row.try_into()?;
    let turn = *TURNS.get(usize::from(turn)).ok_or(rusqlite::Error::IntegralValueOutOfRange(2, turn.into()))?;
    let retry =
        (until != 0).then(|| Wait { since: Timestamp::from_micros(since), until: Timestamp::from_micros(until) });
    Ok(Spot { webhook: LINE, position, delivery: DeliveryId(position), object: object.map(ObjectKey), turn, retry })
}

fn read_arrival(row: &Row<'_>) -> rusqlite::Result<Arrival> {
    let object = row.get(1).ok().zip(row.get(2).ok()).map(|(r#type, id)| ObjectKey::from(&Object { r#type, id }));
    let (position, tried_since) = (row.get(0)?, row.get::<_, bool>(3)?.then(crate::now));
    Ok(Arrival { webhook: LINE, position, delivery: DeliveryId(position), object, tried_since })
}

impl Table for Spots<'_> {
    type Error = DbError;

    fn queued(&mut self, stretches: &[(WebhookKey, RangeInclusive<i64>)], most: usize) -> Result<Vec<Arrival>> {
        // Those that wait for a gap to be filled are not in the line yet.
        const SELECT: &str = "SELECT position, object_type, object_id, error IS NOT NULL FROM events
            WHERE status = 'pending' AND position BETWEEN ?1 AND min(?2, coalesce((SELECT held_from - 1 FROM line), ?2))
            ORDER BY position LIMIT ?3";
        let (mut select, mut found) = (self.0.prepare_cached(SELECT)?, Vec::new());
        for (_, range) in stretches {
            for arrival in select.query_map([*range.start(), *range.end(), limit(most)], read_arrival)? {
                found.push(arrival?);
            }
        }
        Ok(found)
    }

    fn get(&mut self, positions: &[(WebhookKey, i64)]) -> Result<Vec<Spot>> {
        self.each(positions, |(_, position)| self.select("position = ?1", [position]))
    }

    fn firsts(&mut self, objects: &[(WebhookKey, ObjectKey)]) -> Result<Vec<Spot>> {
        self.each(objects, |(_, object)| self.select("object = ?1 ORDER BY position LIMIT 1", [object.0]))
    }

    fn waiting(&mut self, webhooks: &[WebhookKey], from: End, most: usize) -> Result<Vec<Spot>> {
        let direction = if from == End::First { "ASC" } else { "DESC" };
        let clause = format!("turn > 0 AND turn = 1 ORDER BY retry_at {direction} LIMIT ?1");
        self.each(webhooks, |_| self.select(&clause, [limit(most)]))
    }

    fn after(&mut self, _: WebhookKey, position: i64, most: usize) -> Result<Vec<Spot>> {
        self.select("position > ?1 ORDER BY position LIMIT ?2", [position, limit(most)])
    }

    fn put(&mut self, spots: &[Spot]) -> Result<()> {
        let mut replace = self.0.prepare_cached("REPLACE INTO parked VALUES (?1, ?2, ?3, ?4, ?5)")?;
        for Spot { position, object, turn, retry, .. } in spots {
            let (since, until) = retry.map(|wait| (wait.since.micros(), wait.until.micros())).unwrap_or_default();
            let turn = TURNS.iter().position(|each| each == turn).map(limit);
            replace.execute(params![position, object.map(|object| object.0), turn, since, until])?;
        }
        Ok(())
    }

    fn remove(&mut self, spots: &[Spot]) -> Result<()> {
        let mut delete = self.0.prepare_cached("DELETE FROM parked WHERE position = ?1")?;
        Ok(spots.iter().try_for_each(|spot| delete.execute([spot.position]).map(drop))?)
    }
}

//! The rows of the simulated store: deliveries, and the spots of those that are parked.

use crate::store::WEBHOOK;
use hookstep_core::id::{DeliveryId, WebhookKey};
use hookstep_core::line::parking::{Arrival, End, ObjectKey, Spot, Table, Turn};
use hookstep_core::line::{DeliveryStatus, Progress};
use hookstep_core::time::Timestamp;
use std::{collections::BTreeMap, convert::Infallible, ops::RangeInclusive};

#[derive(Clone, Copy)]
pub(crate) struct Row {
    pub progress: Progress,
    pub created_at: Timestamp,
    pub object: Option<u8>,
    /// `None` also in a run that hides objects from the line.
    pub key: Option<ObjectKey>,
}

#[derive(Default)]
pub(crate) struct Rows {
    pub deliveries: Vec<Row>,
    pub spots: BTreeMap<i64, Spot>,
    /// Of the transaction.
    pub clock: Timestamp,
}

impl Rows {
    pub(crate) fn row(&mut self, position: i64) -> &mut Row {
        &mut self.deliveries[position as usize - 1]
    }

    pub(crate) fn with(&self, status: DeliveryStatus, from: i64) -> impl Iterator<Item = i64> {
        let rest = self.deliveries.iter().skip(from.max(1) as usize - 1).map(|row| row.progress);
        rest.filter(move |delivery| delivery.status == status).map(|delivery| delivery.position)
    }

    pub(crate) fn arrival(&self, position: i64) -> Arrival {
        let Row { progress, key, .. } = self.deliveries[position as usize - 1];
        let tried_since = (progress.attempts > 0).then_some(self.clock);
        Arrival { webhook: WEBHOOK, position, delivery: DeliveryId(position), object: key, tried_since }
    }

    pub(crate) fn in_turn(&self, turn: Turn) -> impl DoubleEndedIterator<Item = Spot> {
        self.spots.values().copied().filter(move |spot| spot.turn == turn)
    }
}

fn take(mut spots: Vec<Spot>, from: End, most: usize) -> Vec<Spot> {
    if from == End::Last {
        spots.reverse();
    }
    spots.truncate(most);
    spots
}

type Found<T> = Result<Vec<T>, Infallible>;

impl Table for Rows {
    type Error = Infallible;

    fn queued(&mut self, stretches: &[(WebhookKey, RangeInclusive<i64>)], most: usize) -> Found<Arrival> {
        let within = |(_, range): &(_, RangeInclusive<i64>)| {
            let last = *range.end();
            self.with(DeliveryStatus::Pending, *range.start()).take_while(move |&at| at <= last).take(most)
        };
        Ok(stretches.iter().flat_map(within).map(|position| self.arrival(position)).collect())
    }

    fn get(&mut self, positions: &[(WebhookKey, i64)]) -> Found<Spot> {
        Ok(positions.iter().filter_map(|(_, position)| self.spots.get(position)).copied().collect())
    }

    fn firsts(&mut self, objects: &[(WebhookKey, ObjectKey)]) -> Found<Spot> {
        let first = |&(_, object): &(_, ObjectKey)| self.spots.values().find(|spot| spot.object == Some(object));
        Ok(objects.iter().filter_map(first).copied().collect())
    }

    fn waiting(&mut self, webhooks: &[WebhookKey], from: End, most: usize) -> Found<Spot> {
        let mut waiting = Vec::from_iter(webhooks.iter().flat_map(|_| self.in_turn(Turn::Waiting)));
        waiting.sort_by_key(|spot| spot.retry.map(|retry| retry.until));
        Ok(take(waiting, from, most))
    }

    fn after(&mut self, _: WebhookKey, position: i64, most: usize) -> Found<Spot> {
        Ok(self.spots.range(position + 1..).map(|(_, spot)| *spot).take(most).collect())
    }

    fn put(&mut self, spots: &[Spot]) -> Result<(), Infallible> {
        let is_once = |(index, spot): (usize, &Spot)| spots[..index].iter().all(|other| other.key() != spot.key());
        assert!(spots.iter().enumerate().all(is_once), "PostgreSQL cannot write one row twice in a statement");
        self.spots.extend(spots.iter().map(|spot| (spot.position, *spot)));
        Ok(())
    }

    fn remove(&mut self, spots: &[Spot]) -> Result<(), Infallible> {
        spots.iter().for_each(|spot| _ = self.spots.remove(&spot.position).unwrap());
        Ok(())
    }
}

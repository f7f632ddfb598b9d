//! The store's part, after `lines.rs`, `work.rs`, `repair.rs` and `write/record.rs` in `hookstep-store`.

use crate::history::{Action, Entry};
use hookstep_core::line::{Attempted, DeliveryStatus, Kind, Line, Progress, Refusal};
use hookstep_core::{pace::MaxInFlight, retry::RetryPolicy, time::Timestamp};
use rand::{Rng, RngExt};
use std::collections::VecDeque;

#[derive(Clone, Copy)]
pub(crate) struct State {
    pub version: i64,
    pub line: Line,
}

#[derive(Clone, Copy)]
pub(crate) struct Parcel {
    pub position: i64,
    pub attempts: u32,
    pub object: Option<u8>,
}

#[derive(Clone, Copy)]
pub(crate) struct Target {
    pub url: u32,
    pub max_in_flight: MaxInFlight,
}

pub(crate) struct Work {
    pub state: State,
    pub target: Target,
    pub redelivery: Option<Parcel>,
    pub parcels: Vec<Parcel>,
}

#[derive(Clone, Copy)]
pub(crate) struct Record {
    pub request: usize,
    pub epoch: i64,
    pub parcel: Parcel,
    pub attempted: Attempted,
    pub was_healthy: bool,
    pub is_first_try: bool,
}

pub(crate) struct Store {
    pub line: Line,
    /// The last version of which other servers can hear.
    pub announced: i64,
    version: i64,
    target: Target,
    deliveries: Vec<(Progress, Option<u8>)>,
    redeliveries: VecDeque<i64>,
}

impl Store {
    pub(crate) fn new(max_in_flight: usize) -> Self {
        let target = Target { url: 0, max_in_flight: limit(max_in_flight) };
        Self { line: Line::NEW, announced: 0, version: 0, target, deliveries: Vec::new(), redeliveries: [].into() }
    }

    pub(crate) fn state(&self) -> State {
        State { version: self.version, line: self.line }
    }

    /// The head moves past finished deliveries only at the end, so the changes within see it unmoved.
    pub(crate) fn transact<T>(&mut self, is_private: bool, change: impl FnOnce(&mut Self) -> T) -> T {
        let loaded = self.line;
        let value = change(self);
        if self.line.head != loaded.head && self.line.has_gaps() {
            let first = self.pending(self.line.head).next().expect("the line is damaged");
            self.line.head = first.position;
        }
        if self.line != loaded {
            self.version += 1;
            self.announced = if is_private { self.announced } else { self.version };
        }
        value
    }

    pub(crate) fn publish(&mut self, object: Option<u8>) -> Option<Parcel> {
        let position = self.line.collects().then(|| self.line.enqueue())?;
        self.deliveries
            .push((Progress { position, status: DeliveryStatus::Pending, attempts: 0, failures: 0 }, object));
        Some(self.parcel(position))
    }

    pub(crate) fn administer(&mut self, action: Action) -> Result<(), Refusal> {
        let Self { line, deliveries, target, .. } = self;
        let mut all = deliveries.iter_mut().map(|(progress, _)| progress);
        match action {
            Action::Pause => line.pause()?,
            Action::Resume(revival) => {
                let from = line.revives_from(revival).unwrap_or(i64::MAX);
                all.filter(|delivery| delivery.position >= from).for_each(|delivery| line.revive(delivery, revival));
                line.resume();
            }
            Action::Skip(position) => line.skip(all.nth(index(position)).unwrap())?,
            Action::SkipThrough(last) => all
                .filter(|delivery| delivery.position <= last && delivery.status == DeliveryStatus::Pending)
                .try_for_each(|delivery| line.skip(delivery))?,
            Action::ExpireThrough(last) => all.take(index(last) + 1).for_each(|delivery| line.expire(delivery)),
            Action::Redeliver(position) => {
                line.ask_redelivery(all.nth(index(position)).unwrap())?;
                self.redeliveries.push_back(position);
            }
            Action::ChangeUrl => {
                target.url += 1;
                line.change_url();
            }
            Action::SetMaxInFlight(count) => {
                target.max_in_flight = limit(count);
                line.revise();
            }
        }
        Ok(())
    }

    pub(crate) fn work(&self, after: i64, most: usize) -> Work {
        let redelivery = self.redeliveries.front().map(|&position| self.parcel(position));
        assert_eq!(self.line.redeliveries as usize, self.redeliveries.len(), "the line is damaged");
        let most = if redelivery.is_some() { 0 } else { most };
        let parcels = self.pending(self.line.head.max(after + 1)).take(most).collect();
        Work { state: self.state(), target: self.target, redelivery, parcels }
    }

    /// `None` if an attempt with this number is recorded already.
    pub(crate) fn record(
        &mut self,
        record: &Record,
        policy: &RetryPolicy,
        clock: Timestamp,
        rng: &mut impl Rng,
    ) -> Option<Entry> {
        let (delivery, _) = &mut self.deliveries[index(record.parcel.position)];
        if delivery.attempts > record.parcel.attempts {
            return None;
        }
        let notices = self.line.record(delivery, record.attempted, policy, clock, rng.random());
        if record.attempted.kind == Kind::Redelivery {
            let oldest = self.redeliveries.iter().position(|&asked| asked == record.parcel.position);
            oldest.map(|oldest| self.redeliveries.remove(oldest));
        }
        Some(Entry::Recorded { request: record.request, clock, failures: self.line.failures, notices })
    }

    fn parcel(&self, position: i64) -> Parcel {
        let (progress, object) = self.deliveries[index(position)];
        Parcel { position, attempts: progress.attempts, object }
    }

    fn pending(&self, from: i64) -> impl Iterator<Item = Parcel> {
        let rest = self.deliveries.iter().skip(index(from)).map(|(progress, _)| progress);
        rest.filter(|delivery| delivery.status == DeliveryStatus::Pending).map(|pending| self.parcel(pending.position))
    }
}

fn index(position: i64) -> usize {
    position as usize - 1
}

fn limit(count: usize) -> MaxInFlight {
    MaxInFlight::new(count as i64).unwrap()
}

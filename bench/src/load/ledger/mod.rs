//! What was published and what arrived: the source of every timing, and the check of every run.
//!
//! A reader is whatever should see each event of an organisation once and in order: a webhook, or a feed follower.

#[cfg(test)]
mod tests;

use anyhow::{Context, Result, bail, ensure};
use std::time::{Duration, Instant};
use std::{cell::RefCell, collections::BTreeSet, ops::Range};
use tokio::time::sleep;

const POLL: Duration = Duration::from_millis(20);
/// With no arrival for this long, what is outstanding is lost. It outlasts a first retry.
const STALL: Duration = Duration::from_secs(90);
/// How long repeats get to show up after the last delivery.
const SETTLE: Duration = Duration::from_millis(200);

struct Event {
    org: usize,
    sent: Instant,
    accepted: Option<Instant>,
    /// It comes after the previous event in one batch.
    follows: bool,
}

#[derive(Default)]
struct Org {
    events: usize,
    readers: usize,
}

struct Reader {
    org: usize,
    arrivals: Vec<(usize, Instant)>,
}

/// Events, organisations and readers are each numbered from 0.
#[derive(Default)]
pub(crate) struct Ledger {
    events: Vec<Event>,
    orgs: Vec<Org>,
    readers: Vec<Reader>,
    expected: usize,
    arrived: usize,
    strays: usize,
}

pub(crate) struct Timing {
    /// From the first publish to the last arrival.
    pub deliveries_per_second: f64,
    /// From publish to arrival.
    pub median: Duration,
    pub p99: Duration,
    /// From one arrival to the next, on average.
    pub interval: Duration,
}

impl Ledger {
    pub(crate) fn add_org(&mut self) -> usize {
        self.orgs.push(Org::default());
        self.orgs.len() - 1
    }

    /// Call it before the organisation's first event.
    pub(crate) fn add_reader(&mut self, org: usize) -> usize {
        self.orgs[org].readers += 1;
        self.readers.push(Reader { org, arrivals: Vec::new() });
        self.readers.len() - 1
    }

    pub(crate) fn event_count(&self) -> usize {
        self.events.len()
    }

    /// Numbers the events of one request.
    pub(crate) fn send(&mut self, org: usize, count: usize, sent: Instant) -> Range<usize> {
        let first = self.events.len();
        self.events.extend((0..count).map(|place| Event { org, sent, accepted: None, follows: place > 0 }));
        self.orgs[org].events += count;
        self.expected += count * self.orgs[org].readers;
        first..first + count
    }

    pub(crate) fn accept(&mut self, events: Range<usize>, now: Instant) {
        self.events[events].iter_mut().for_each(|event| event.accepted = Some(now));
    }

    pub(crate) fn arrive(&mut self, reader: usize, event: Option<usize>, now: Instant) {
        let org = event.and_then(|event| self.events.get(event)).map(|event| event.org);
        match (self.readers.get_mut(reader), event) {
            (Some(reader), Some(event)) if org == Some(reader.org) => {
                reader.arrivals.push((event, now));
                self.arrived += 1;
            }
            _ => self.strays += 1,
        }
    }

    /// Of what these readers got, from `first_event` on.
    pub(crate) fn timing(&self, readers: &BTreeSet<usize>, first_event: usize) -> Result<Timing> {
        let arrivals = readers.iter().flat_map(|&reader| &self.readers[reader].arrivals);
        let arrivals = arrivals.filter(|(event, _)| *event >= first_event);
        let last = arrivals.clone().map(|&(_, at)| at).max().context("nothing was delivered")?;
        let first = arrivals.clone().map(|&(_, at)| at).min().unwrap_or(last);
        let mut latencies: Vec<_> = arrivals.map(|&(event, at)| at - self.events[event].sent).collect();
        latencies.sort_unstable();
        Ok(Timing {
            deliveries_per_second: latencies.len() as f64 / (last - self.events[first_event].sent).as_secs_f64(),
            median: latencies[latencies.len() / 2],
            p99: latencies[latencies.len() * 99 / 100],
            interval: (last - first) / (latencies.len() as u32 - 1).max(1),
        })
    }

    fn check(&self, check_order: bool) -> Result<()> {
        ensure!(self.strays == 0, "{} deliveries held no event of their organisation", self.strays);
        for (number, reader) in self.readers.iter().enumerate() {
            let mut seen: Vec<_> = reader.arrivals.iter().map(|&(event, _)| event).collect();
            let misplaced = self.first_out_of_order(&seen).filter(|_| check_order);
            seen.sort_unstable();
            seen.dedup();
            let (lost, repeated) = (self.orgs[reader.org].events - seen.len(), reader.arrivals.len() - seen.len());
            ensure!(lost == 0, "{lost} events were lost on the way to reader {number}");
            ensure!(repeated == 0, "{repeated} events were repeated to reader {number}");
            if let Some(event) = misplaced {
                bail!("event {event} reached reader {number} out of order");
            }
        }
        Ok(())
    }

    /// Requests that overlap may be taken in either order. So an event is late only if it was accepted before one that
    /// arrived ahead of it was even sent, or if it comes before that one in the same batch.
    fn first_out_of_order(&self, arrivals: &[usize]) -> Option<usize> {
        let mut latest_sent = None;
        let mut awaited_by_batches = BTreeSet::new();
        arrivals.iter().copied().find(|&number| {
            let event = &self.events[number];
            let is_late = event.accepted.is_some() && event.accepted < latest_sent;
            let is_early = event.follows && !awaited_by_batches.remove(&number);
            latest_sent = latest_sent.max(Some(event.sent));
            if self.events.get(number + 1).is_some_and(|next| next.follows) {
                awaited_by_batches.insert(number + 1);
            }
            is_late || is_early
        })
    }
}

/// Waits until there have been as many arrivals as the events sent so far call for.
pub(crate) async fn drained(ledger: &RefCell<Ledger>) -> Result<()> {
    let outstanding = || ledger.borrow().expected.saturating_sub(ledger.borrow().arrived);
    let (mut left, mut since) = (outstanding(), Instant::now());
    while left > 0 {
        ensure!(since.elapsed() < STALL, "{left} deliveries were lost: none has arrived for {STALL:?}");
        sleep(POLL).await;
        if outstanding() != left {
            (left, since) = (outstanding(), Instant::now());
        }
    }
    Ok(())
}

/// Waits for the last arrivals, and fails if anything was lost, repeated or out of order.
pub(crate) async fn settled(ledger: &RefCell<Ledger>, check_order: bool) -> Result<()> {
    drained(ledger).await?;
    sleep(SETTLE).await;
    ledger.borrow().check(check_order)
}

//! A store of one line in memory. It keeps the rows, and the real [`Line`] makes every change to them.

use crate::history::{Action, Entry};
use crate::world::{Safeguard, Setup};
use hookstep_core::event::Object;
use hookstep_core::id::{OrgKey, WebhookKey};
use hookstep_core::line::{Attempted, DeliveryStatus, Kind, Line, LineState, Progress, Refusal};
use hookstep_core::options::{MaxInFlight, Options};
use hookstep_core::scheduler::{Large, Query, Queued, Work};
use hookstep_core::{retry::RetryPolicy, time::Timestamp};
use rand::{Rng, RngExt};
use std::{collections::VecDeque, rc::Rc};

pub(crate) const WEBHOOK: WebhookKey = WebhookKey(1);

#[derive(Clone)]
pub(crate) struct Delivery {
    pub position: i64,
    pub attempts: u32,
    pub object: Option<u8>,
    /// What the scheduler is told of the object.
    about: Option<Rc<Object>>,
}

impl Queued for Delivery {
    fn position(&self) -> i64 {
        self.position
    }

    fn object(&self) -> Option<&Object> {
        self.about.as_deref()
    }

    /// So that the limits on caches count deliveries.
    fn size_bytes(&self) -> usize {
        1
    }

    fn large(&self) -> Option<Large> {
        (self.position % 3 == 0).then(|| Large { created_at: Timestamp::from_micros(self.position), bytes: 1 })
    }
}

#[derive(Clone)]
pub(crate) struct Target {
    pub url: u32,
    options: Options,
}

impl AsRef<Options> for Target {
    fn as_ref(&self) -> &Options {
        &self.options
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Report {
    pub request: usize,
    pub epoch: i64,
    pub position: i64,
    pub attempt: u32,
    pub attempted: Attempted,
    pub was_healthy: bool,
}

pub(crate) struct Store {
    pub line: Line,
    /// The last version of which other servers can hear.
    pub announced: i64,
    /// Successes that were noted. A start commits those that it finds.
    pub notes: Vec<Report>,
    version: i64,
    target: Target,
    deliveries: Vec<(Progress, Option<u8>)>,
    redeliveries: VecDeque<i64>,
    objects: Vec<Rc<Object>>,
}

impl Store {
    pub(crate) fn new(setup: &Setup) -> Self {
        let rate_limit = setup.rate_limit.map(|rate| rate.to_string().parse().unwrap());
        let options = Options { max_in_flight: limit(setup.max_in_flight), rate_limit, ..Options::default() };
        let objects = if setup.without == Some(Safeguard::OrderPerObject) { 0 } else { setup.objects };
        Self {
            line: Line::NEW,
            announced: 0,
            notes: Vec::new(),
            version: 0,
            target: Target { url: 0, options },
            deliveries: Vec::new(),
            redeliveries: VecDeque::new(),
            objects: (0..objects).map(|id| Rc::new(Object { r#type: String::new(), id: id.to_string() })).collect(),
        }
    }

    pub(crate) fn state(&self) -> LineState {
        LineState { webhook: WEBHOOK, org: OrgKey(1), version: self.version, line: self.line }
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

    pub(crate) fn publish(&mut self, object: Option<u8>) -> Option<Delivery> {
        let position = self.line.collects().then(|| self.line.enqueue())?;
        self.deliveries
            .push((Progress { position, status: DeliveryStatus::Pending, attempts: 0, failures: 0 }, object));
        Some(self.delivery(position))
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
                target.options.max_in_flight = limit(count);
                line.revise();
            }
        }
        Ok(())
    }

    pub(crate) fn work(&self, Query { after, cached_at, .. }: Query, most: usize) -> Work<Delivery, Target> {
        let redelivery = self.redeliveries.front().map(|&position| self.delivery(position));
        assert_eq!(self.line.redeliveries as usize, self.redeliveries.len(), "the line is damaged");
        let most = if redelivery.is_some() || cached_at == Some(self.version) { 0 } else { most };
        let deliveries = self.pending(self.line.head.max(after + 1)).take(most).collect();
        Work { state: self.state(), target: self.target.clone(), redelivery, deliveries }
    }

    /// `None` if an attempt with this number is recorded already.
    pub(crate) fn record(
        &mut self,
        report: &Report,
        policy: &RetryPolicy,
        clock: Timestamp,
        rng: &mut impl Rng,
    ) -> Option<Entry> {
        let (delivery, _) = &mut self.deliveries[index(report.position)];
        if delivery.attempts >= report.attempt {
            return None;
        }
        let notices = self.line.record(delivery, report.attempted, policy, clock, rng.random());
        if report.attempted.kind == Kind::Redelivery {
            let oldest = self.redeliveries.iter().position(|&asked| asked == report.position);
            oldest.map(|oldest| self.redeliveries.remove(oldest));
        }
        Some(Entry::Recorded { request: report.request, clock, failures: self.line.failures, notices })
    }

    fn delivery(&self, position: i64) -> Delivery {
        let (progress, object) = self.deliveries[index(position)];
        let about = object.and_then(|id| self.objects.get(usize::from(id))).cloned();
        Delivery { position, attempts: progress.attempts, object, about }
    }

    fn pending(&self, from: i64) -> impl Iterator<Item = Delivery> {
        let rest = self.deliveries.iter().skip(index(from)).map(|(progress, _)| progress);
        rest.filter(|delivery| delivery.status == DeliveryStatus::Pending)
            .map(|pending| self.delivery(pending.position))
    }
}

fn index(position: i64) -> usize {
    position as usize - 1
}

fn limit(count: usize) -> MaxInFlight {
    MaxInFlight::new(count as i64).unwrap()
}

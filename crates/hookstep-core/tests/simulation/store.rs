//! A store of one line in memory. It keeps the rows, and the real [`Line`] makes every change to them.

use crate::history::{Action, Entry, Settings};
use crate::table::{Row, Rows};
use crate::world::{Safeguard, Setup};
use hookstep_core::event::Object;
use hookstep_core::id::{OrgKey, WebhookKey};
use hookstep_core::line::DeliveryStatus::{Exhausted, Pending};
use hookstep_core::line::parking::{self, Touched, Turn};
use hookstep_core::line::{Attempted, Chore, Kind, Line, LineState, Notice, Progress, Refusal, Revival, Wait};
use hookstep_core::options::{Batch, MaxEvents, MaxInFlight, MaxWaitMs, Options, Ordering};
use hookstep_core::scheduler::{Errand, Query, Queued, Reach, Work};
use hookstep_core::{retry::RetryPolicy, time::Timestamp};
use rand::{Rng, RngExt};
use std::{collections::VecDeque, mem, rc::Rc};

pub(crate) const WEBHOOK: WebhookKey = WebhookKey(1);

#[derive(Clone)]
pub(crate) struct Delivery {
    pub position: i64,
    pub attempts: u32,
    pub object: Option<u8>,
    created_at: Timestamp,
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

    fn created_at(&self) -> Timestamp {
        self.created_at
    }

    fn is_large(&self) -> bool {
        self.position % 3 == 0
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

#[derive(Clone)]
pub(crate) struct Report {
    pub request: usize,
    pub epoch: i64,
    pub positions: Vec<i64>,
    /// Its number for the first of them.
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
    rows: Rows,
    /// In this transaction.
    touched: Vec<Touched>,
    redeliveries: VecDeque<i64>,
    objects: Vec<Rc<Object>>,
}

impl Store {
    pub(crate) fn new(setup: &Setup) -> Self {
        let rate_limit = setup.rate_limit.map(|rate| rate.to_string().parse().unwrap());
        let objects = if setup.without == Some(Safeguard::OrderPerObject) { 0 } else { setup.objects };
        let mut store = Self {
            line: Line::default(),
            announced: 0,
            notes: Vec::new(),
            version: 0,
            target: Target { url: 0, options: Options { rate_limit, ..Options::default() } },
            rows: Rows::default(),
            touched: Vec::new(),
            redeliveries: VecDeque::new(),
            objects: (0..objects).map(|id| Rc::new(Object { r#type: String::new(), id: id.to_string() })).collect(),
        };
        store.configure(setup.settings);
        store
    }

    pub(crate) fn state(&self) -> LineState {
        LineState { webhook: WEBHOOK, org: OrgKey(1), version: self.version, line: self.line }
    }

    pub(crate) fn oldest_position(&self) -> i64 {
        self.rows.spots.keys().next().copied().unwrap_or(self.line.head)
    }

    /// The head moves past finished deliveries only at the end, so the changes within see it unmoved.
    pub(crate) fn transact<T>(&mut self, is_private: bool, clock: Timestamp, change: impl FnOnce(&mut Self) -> T) -> T {
        let loaded = self.line;
        self.rows.clock = clock;
        let value = change(self);
        let Ok(()) =
            parking::settle(&mut self.rows, &mut [(WEBHOOK, &mut self.line)].into(), &mem::take(&mut self.touched));
        if self.line.head != loaded.head && self.line.has_gaps() {
            self.line.head = self.rows.with(Pending, self.line.head).next().expect("the line is damaged");
        }
        if self.line != loaded {
            self.version += 1;
            self.announced = if is_private { self.announced } else { self.version };
        }
        let counted = (self.rows.spots.len() as i64, self.rows.in_turn(Turn::Ready).count() as i64);
        assert_eq!((self.line.parked, self.line.ready()), counted, "the line counts its spots wrongly");
        value
    }

    pub(crate) fn publish(&mut self, object: Option<u8>) -> Option<Delivery> {
        let position = self.line.collects().then(|| self.line.enqueue())?;
        let progress = Progress { position, status: Pending, attempts: 0, failures: 0 };
        let key = object.and_then(|id| self.objects.get(usize::from(id))).map(|object| (&**object).into());
        let last = self.rows.deliveries.last().map(|last| last.created_at.next()).unwrap_or_default();
        self.rows.deliveries.push(Row { progress, created_at: self.rows.clock.max(last), object, key });
        Some(self.delivery(position))
    }

    /// Returns the deliveries that it has revived.
    pub(crate) fn administer(&mut self, action: Action) -> Result<Vec<i64>, Refusal> {
        let pending_through = |last| Vec::from_iter(self.rows.with(Pending, 1).take_while(|&at| at <= last));
        match action {
            Action::Pause => self.line.pause()?,
            Action::Resume(revival) => return Ok(self.resume(revival)),
            Action::Skip(position) => self.touch(position, Line::skip)?,
            Action::SkipThrough(last) => {
                pending_through(last).into_iter().try_for_each(|at| self.touch(at, Line::skip))?
            }
            Action::ExpireThrough(last) => {
                pending_through(last).into_iter().for_each(|at| self.touch(at, Line::expire))
            }
            Action::Redeliver(position) => self.ask_redelivery(position)?,
            Action::ChangeUrl => {
                self.target.url += 1;
                self.line.change_url();
            }
            Action::Configure(settings) => self.configure(settings),
        }
        Ok(Vec::new())
    }

    fn touch<T>(&mut self, position: i64, change: impl FnOnce(&mut Line, &mut Progress) -> T) -> T {
        let progress = &mut self.rows.row(position).progress;
        let value = change(&mut self.line, progress);
        self.touched.push(Touched { webhook: WEBHOOK, progress: *progress, own_retry: None });
        value
    }

    fn configure(&mut self, Settings { ordering, max_in_flight, batch, auto_resume }: Settings) {
        let batch = batch.map(|(events, wait)| Batch {
            max_events: MaxEvents::new(events as i64).unwrap(),
            max_wait_ms: MaxWaitMs::new(wait.as_millis() as i64).unwrap(),
        });
        let max_in_flight = MaxInFlight::new(max_in_flight as i64).unwrap();
        self.target.options = Options { ordering, max_in_flight, batch, auto_resume, ..self.target.options.clone() };
        self.line.configure(&self.target.options);
    }

    fn revivable(&self, revival: Revival) -> Vec<i64> {
        self.line.revives_from(revival).into_iter().flat_map(|from| self.rows.with(Exhausted, from)).collect()
    }

    fn resume(&mut self, revival: Revival) -> Vec<i64> {
        let revived = self.revivable(revival);
        revived.iter().for_each(|&position| self.line.revive(&mut self.rows.row(position).progress, revival));
        let arrivals = Vec::from_iter(revived.iter().map(|&position| self.rows.arrival(position)));
        let Ok(()) = parking::admit(&mut self.rows, &mut self.line, &arrivals);
        self.line.resume();
        revived
    }

    fn ask_redelivery(&mut self, position: i64) -> Result<(), Refusal> {
        let arrival = self.rows.arrival(position);
        let Ok(is_free) = parking::is_free(&mut self.rows, &self.line, arrival);
        self.line.ask_redelivery(&self.rows.row(position).progress, is_free)?;
        self.redeliveries.push_back(position);
        Ok(())
    }

    /// Returns what can be seen of it from outside.
    pub(crate) fn tend(&mut self, Errand { chore, seen, .. }: Errand, setup: &Setup) -> Option<Entry> {
        let (clock, line) = (self.rows.clock, (WEBHOOK, &mut self.line));
        match chore {
            Chore::Park(through) => assert_eq!(parking::park(&mut self.rows, line, through, setup.step), Ok(true)),
            Chore::Ripen => parking::ripen(&mut self.rows, line, (seen.due, clock), setup.step).unwrap(),
            Chore::Reorder => parking::reorder(&mut self.rows, line, setup.step).unwrap(),
            Chore::Pin(through) => self.line.set_pin(through),
            Chore::GiveUp => return self.line.give_up(seen).map(|_| Entry::GaveUp),
            Chore::Try => {
                let is_due = self.line.plan_try(seen, &setup.policy, clock);
                let all = self.revivable(Revival::SinceLastSuccess).into_iter().chain(self.rows.with(Pending, 1));
                let position = all.min().filter(|_| is_due)?;
                self.ask_redelivery(position).unwrap();
                return Some(Entry::TryAsked { position });
            }
            Chore::Resume => {
                let revived = self.line.has_earned_a_resume().then(|| self.resume(Revival::SinceLastSuccess))?;
                return Some(Entry::Resumed { revived });
            }
        }
        None
    }

    pub(crate) fn work(&mut self, query: Query, most: usize) -> Work<Delivery, Target> {
        let redelivery = self.redeliveries.front().map(|&position| self.delivery(position));
        assert_eq!(self.line.redeliveries as usize, self.redeliveries.len(), "the line is damaged");
        let mut reach = Reach { through: self.line.next_position - 1, ..Reach::default() };
        let queued = self.rows.with(Pending, self.line.head.max(query.after + 1));
        let positions = match self.target.options.batch {
            _ if redelivery.is_some() => Vec::new(),
            Some(Batch { max_events, .. }) => {
                let pin = self.line.pin().unwrap_or(i64::MAX);
                reach.full_at = max_events.get();
                self.rows
                    .with(Pending, self.oldest_position())
                    .take_while(|&at| at <= pin)
                    .take(max_events.get())
                    .collect()
            }
            None if self.line.ordering().is_strict() => {
                let pending = self.rows.with(Pending, self.oldest_position().max(query.after + 1));
                pending.take(if query.cached_at == Some(self.version) { 0 } else { most }).collect()
            }
            None if query.is_probe => {
                let untried = self.rows.in_turn(Turn::Ready).rfind(|spot| spot.retry.is_none());
                let longest = self.rows.in_turn(Turn::Ready).min_by_key(|spot| spot.retry.map(|wait: Wait| wait.until));
                untried.or(longest).map(|spot| spot.position).into_iter().collect()
            }
            None => {
                let ready = self.rows.in_turn(Turn::Ready).map(|spot| spot.position).filter(|&at| at > query.after);
                let found = Vec::from_iter(ready.chain(queued).take(most));
                reach.through = found.get(most - 1).copied().unwrap_or(reach.through);
                self.leave_out_blocked(found, &mut reach)
            }
        };
        let deliveries = positions.into_iter().map(|position| self.delivery(position)).collect();
        Work { state: self.state(), target: self.target.clone(), redelivery, deliveries, reach }
    }

    fn leave_out_blocked(&mut self, mut positions: Vec<i64>, reach: &mut Reach) -> Vec<i64> {
        let head = if self.line.ordering() == Ordering::Object { self.line.head } else { i64::MAX };
        let about = |rows: &Rows, at: i64| rows.arrival(at).object.filter(|_| at >= head).map(|key| (WEBHOOK, key));
        let objects = Vec::from_iter(positions.iter().filter_map(|&at| about(&self.rows, at)));
        let (Ok(blocked), found) = (parking::blocked(&mut self.rows, objects), positions.len());
        positions.retain(|&at| about(&self.rows, at).is_none_or(|about| !blocked.contains(&about)));
        reach.has_blocked = positions.len() < found;
        positions
    }

    /// `None` if an attempt with this number is recorded already.
    pub(crate) fn record(&mut self, report: &Report, policy: &RetryPolicy, rng: &mut impl Rng) -> Option<Entry> {
        let mut members = Vec::from_iter(report.positions.iter().map(|&position| self.rows.row(position).progress));
        if members[0].attempts >= report.attempt {
            return None;
        }
        let (clock, is_first_loss) = (self.rows.clock, self.line.exhausted_from.is_none());
        let then = self.line.record(&mut members, report.attempted, policy, clock, rng.random());
        if is_first_loss && then.notices.contains(&Notice::DeliveryExhausted) {
            self.line.bound_revival(self.rows.with(Exhausted, 1).last().unwrap_or(0));
        }
        for progress in members {
            self.rows.row(progress.position).progress = progress;
            self.touched.push(Touched { webhook: WEBHOOK, progress, own_retry: then.own_retry });
        }
        if report.attempted.kind == Kind::Redelivery {
            let oldest = self.redeliveries.iter().position(|&asked| asked == report.positions[0]);
            oldest.map(|oldest| self.redeliveries.remove(oldest));
        }
        Some(Entry::Recorded { request: report.request, clock, failures: self.line.failures, notices: then.notices })
    }

    fn delivery(&self, position: i64) -> Delivery {
        let Row { progress, created_at, object, .. } = self.rows.deliveries[position as usize - 1];
        let about = object.and_then(|id| self.objects.get(usize::from(id))).cloned();
        Delivery { position, attempts: progress.attempts, object, created_at, about }
    }
}

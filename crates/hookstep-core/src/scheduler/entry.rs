//! One line that is sending, waiting or warm: its latest committed state, and what is under way for it.
//!
//! The state alone says what to send. A request makes room in the [`Window`] only once a crash could not repeat it.

use super::cache::Cache;
use super::messages::{Commit, Driver, Effect, Haste, Now, Query, Queued, Read, Request, Ticket, Work};
use super::shared::Shared;
use crate::lease::Unrecorded;
use crate::line::{Line, LineState, Next, Outcome, Wait, Wanted, Window};
use crate::options::Options;
use crate::time::Timestamp;
use std::{mem::take, sync::Arc, time::Duration};

const AFTER_A_FAULT: Duration = Duration::from_secs(1);
/// How long a line at rest stays warm, in case another event comes.
const LINGER: Duration = Duration::from_secs(15);

/// As a line's version, these let any state replace the one that is known, and none.
const UNKNOWN: i64 = -1;
const DELETED: i64 = i64::MAX;

/// What the next request is held up by. Nothing else starts meanwhile, and the entry stays.
#[derive(Clone, Copy)]
enum Awaited {
    Permit,
    /// `is_stale` if the line has changed hands since it was asked for.
    Read {
        wanted: Wanted,
        revision: i64,
        is_stale: bool,
    },
    Pause,
}

pub(super) struct Entry<D: Driver> {
    /// Its retry is on the steady clock.
    state: LineState,
    stored_retry: Option<Wait>,
    /// With the line's revision when it was read.
    target: Option<(i64, Arc<D::Target>)>,
    /// The line's version when it was last read.
    read_at: i64,
    cache: Cache<D::Delivery>,
    redelivery: Option<D::Delivery>,
    window: Window,
    /// Failures that must not be committed before the noted successes that they came after.
    held_back: Vec<(Ticket, D::Report)>,
    /// Of the requests in the window.
    epoch: Option<i64>,
    awaited: Option<Awaited>,
    /// For the next request. It is taken before the read, so that a crowd of due lines does not read all at once.
    has_permit: bool,
    /// Set by the rate limit, and by a fault.
    not_before: Timestamp,
    /// When its last request ended, if the driver may have kept something since.
    last_sent: Option<Timestamp>,
    has_warm_place: bool,
    timer: Option<Timestamp>,
}

/// Taking in what has happened.
impl<D: Driver> Entry<D> {
    pub(super) fn new(state: LineState) -> Self {
        Self {
            state: LineState { version: UNKNOWN, line: Line::NEW, ..state },
            stored_retry: None,
            target: None,
            read_at: UNKNOWN,
            cache: Cache::new(state.org),
            redelivery: None,
            window: Window::default(),
            held_back: Vec::new(),
            epoch: None,
            awaited: None,
            has_permit: false,
            not_before: Timestamp::default(),
            last_sent: None,
            has_warm_place: false,
            timer: None,
        }
    }

    pub(super) fn unrecorded(&self) -> Option<Unrecorded> {
        Some(Unrecorded { webhook: self.state.webhook, epoch: self.epoch? })
    }

    pub(super) fn committed(&mut self, state: LineState, joined: Vec<D::Delivery>, shared: &mut Shared<D>, now: Now) {
        self.adopt(state, shared, now);
        // News of a commit may come after a read that saw it, and its deliveries may have been tried since.
        if state.version > self.read_at {
            for delivery in joined {
                self.cache.offer(delivery, state.version, self.state.line.head, &mut shared.cache);
            }
        }
    }

    pub(super) fn deleted(&mut self, shared: &mut Shared<D>) {
        self.distrust(shared);
        (self.state.version, self.state.line) = (DELETED, Line::NEW);
    }

    /// Makes the line read its state again before it sends, and take whatever it then finds.
    pub(super) fn distrust(&mut self, shared: &mut Shared<D>) {
        (self.state.version, self.target, self.redelivery) = (UNKNOWN, None, None);
        self.cache.clear(&mut shared.cache);
        if let Some(Awaited::Read { is_stale, .. }) = &mut self.awaited {
            *is_stale = true;
        }
    }

    pub(super) fn timer_fired(&mut self) {
        self.timer = None;
    }

    pub(super) fn may_send(&mut self) {
        (self.awaited, self.has_permit) = (None, true);
    }

    pub(super) fn may_read(&self, shared: &mut Shared<D>) {
        let (LineState { org, webhook, .. }, Some(Awaited::Read { wanted, .. })) = (self.state, self.awaited) else {
            return;
        };
        let (after, cached_at) = match wanted {
            Wanted::Head(head) => (0, self.cache.has_head_at(head)),
            Wanted::After(position) => (position, None),
            Wanted::Redelivery => (0, None),
        };
        let max_bytes = shared.cache.room_bytes(org, shared.reads.taken());
        shared.effects.push(Effect::Read(Query { org, webhook, after, max_bytes, cached_at }));
    }

    pub(super) fn read(&mut self, query: Query, read: Read<D>, shared: &mut Shared<D>, now: Now) {
        let Some(Awaited::Read { revision, is_stale: false, .. }) = self.awaited.take() else { return };
        match read {
            Read::Found(work) => self.take_in(work, query, shared, now),
            Read::Postponed => {}
            Read::Deleted => self.deleted(shared),
            // It lies behind the requests in flight, and stops the line only once it is the head.
            Read::Damaged(_) if query.after > 0 => self.window.close(),
            Read::Damaged(row) => {
                let LineState { org, webhook, .. } = self.state;
                self.awaited = Some(Awaited::Pause);
                shared.effects.push(Effect::PauseAtDamage { org, webhook, revision, row });
            }
            Read::Failed => self.hold_off(now),
        }
    }

    /// Also if it succeeded, this server may not have heard yet of a change that made it needless.
    pub(super) fn paused(&mut self, is_deleted: bool, shared: &mut Shared<D>, now: Now) {
        self.awaited = None;
        if is_deleted { self.deleted(shared) } else { self.hold_off(now) }
    }

    pub(super) fn answered(&mut self, ticket: Ticket, outcome: Outcome, report: D::Report, shared: &mut Shared<D>) {
        // After anything but a success the delivery is still in the line, and must be read again.
        let ticket = Ticket { keeps_cache: outcome == Outcome::Succeeded, ..ticket };
        let haste = match outcome {
            Outcome::Succeeded if !self.window.has_more(&self.state.line) => Haste::Soon,
            Outcome::Succeeded if self.window.may_note(&self.state.line) && !shared.is_stopping => Haste::NowOrNote,
            Outcome::Succeeded => Haste::Now,
            Outcome::Failed(_) | Outcome::Gone => {
                self.window.close();
                if self.window.has_noted() {
                    return self.held_back.push((ticket, report));
                }
                Haste::Now
            }
        };
        shared.effects.push(Effect::Record { ticket, report, haste });
    }

    pub(super) fn noted(&mut self, ticket: Ticket) {
        self.window.note(ticket.position);
    }

    pub(super) fn not_sent(&mut self, ticket: Ticket, shared: &mut Shared<D>, now: Now) {
        self.window.close();
        self.hold_off(now);
        self.finish(Ticket { keeps_cache: false, ..ticket }, shared, now);
    }

    /// Insists while the store is failing: to go on without the outcome would repeat the delivery.
    pub(super) fn recorded(&mut self, ticket: Ticket, commit: Commit<D::Report>, shared: &mut Shared<D>, now: Now) {
        let ticket = Ticket { keeps_cache: ticket.keeps_cache && matches!(commit, Commit::Done), ..ticket };
        match commit {
            Commit::Failed(report) if !shared.is_stopping => {
                return shared.effects.push(Effect::Record { ticket, report, haste: Haste::After(AFTER_A_FAULT) });
            }
            Commit::Fenced => shared.ownership.lapse(),
            Commit::Done | Commit::Dropped | Commit::Failed(_) => {}
        }
        self.finish(ticket, shared, now);
        if !self.window.has_noted() {
            let records =
                self.held_back.drain(..).map(|(ticket, report)| Effect::Record { ticket, report, haste: Haste::Now });
            shared.effects.extend(records);
        }
    }

    /// States arrive from the writer and from reads, so an older one can come after a newer.
    fn adopt(&mut self, state: LineState, shared: &mut Shared<D>, now: Now) {
        if state.version > self.state.version {
            let retry = match std::mem::replace(&mut self.stored_retry, state.line.retry) {
                known if known == state.line.retry => self.state.line.retry,
                _ => state.line.retry.map(|stored| Wait::new(now.steady, stored.left(now.wall))),
            };
            self.state = LineState { line: Line { retry, ..state.line }, ..state };
        }
        self.cache.evict_below(self.state.line.head, &mut shared.cache);
    }

    fn take_in(&mut self, work: Work<D::Delivery, D::Target>, query: Query, shared: &mut Shared<D>, now: Now) {
        let (Work { state, target, redelivery, deliveries }, Query { after, cached_at, .. }) = (work, query);
        if after > 0 && deliveries.is_empty() && redelivery.is_none() {
            self.window.pass_over(state.line.next_position - 1);
        }
        (self.target, self.read_at) = (Some((state.line.revision, Arc::new(target))), state.version);
        // Read beside a request in flight, a redelivery may lack that attempt, and would take its number.
        self.redelivery = redelivery.filter(|_| after == 0);
        if cached_at != Some(state.version) {
            self.cache.replace(deliveries, &mut shared.cache);
        }
        self.adopt(state, shared, now);
    }

    fn finish(&mut self, ticket: Ticket, shared: &mut Shared<D>, now: Now) {
        self.window.finish(ticket.position);
        if let Some(event) = ticket.large {
            shared.in_flight.finish(ticket.org, event);
        }
        self.epoch.take_if(|_| self.window.is_empty());
        self.last_sent = Some(now.steady);
        if !ticket.keeps_cache {
            self.cache.clear(&mut shared.cache);
        }
    }

    fn hold_off(&mut self, now: Now) {
        self.not_before = self.not_before.max(now.steady + AFTER_A_FAULT);
    }
}

/// Deciding what is to happen.
impl<D: Driver> Entry<D> {
    /// Starts all that is due. Returns false if the line needs no entry any more.
    pub(super) fn advance(&mut self, shared: &mut Shared<D>, now: Now) -> bool {
        while self.awaited.is_none() && self.not_before <= now.steady && self.start_next(shared, now).is_some() {}
        if self.awaited.is_some() {
            return true;
        }
        self.redelivery = None;
        if take(&mut self.has_permit) {
            shared.requests.release(self.state.org);
        }
        if self.not_before > now.steady {
            self.wake_by(self.not_before, shared);
            return true;
        }
        !self.window.is_empty() || self.rest(shared, now.steady)
    }

    /// Starts a request, or else asks for what that needs first.
    fn start_next(&mut self, shared: &mut Shared<D>, now: Now) -> Option<()> {
        let LineState { org, webhook, line, .. } = self.state;
        let epoch =
            shared.epoch(webhook, now.steady).filter(|&epoch| self.epoch.is_none_or(|others| others == epoch))?;
        let limit = self.options().map(|options| options.max_in_flight).unwrap_or_default();
        let wanted = self.window.wanted(&line, limit, now.steady)?;

        if !self.has_permit {
            shared.requests.ask(org, webhook);
            self.awaited = Some(Awaited::Permit);
            return None;
        }
        let delivery = if wanted == Wanted::Redelivery { self.redelivery.as_ref() } else { self.cache.get(wanted) };
        let target = self.target.as_ref().filter(|(revision, _)| *revision == line.revision);
        let Some((delivery, (_, target))) = delivery.zip(target) else {
            shared.reads.ask(org, webhook);
            self.awaited = Some(Awaited::Read { wanted, revision: line.revision, is_stale: false });
            return None;
        };
        if self.window.is_busy_with(delivery.object()) {
            return None;
        }

        // Other lines have taken the room during the read.
        if delivery.large().is_some_and(|event| !shared.in_flight.admits(org, event)) {
            self.cache.clear(&mut shared.cache);
            (self.redelivery, self.has_permit) = (None, false);
            shared.requests.release(org);
            return Some(());
        }
        let (delivery, target, position) = (delivery.clone(), target.clone(), delivery.position());
        let kind = self.window.start(&line, limit, position, delivery.object());
        match wanted {
            Wanted::Redelivery => self.cache.clear(&mut shared.cache),
            Wanted::Head(_) | Wanted::After(_) => self.cache.evict_below(position + 1, &mut shared.cache),
        }
        self.redelivery = None;
        let interval = self.options().and_then(|options| Some(options.rate_limit.as_ref()?.interval()));
        (self.epoch, self.has_permit, self.not_before) =
            (Some(epoch), false, now.steady + interval.unwrap_or_default());
        let ticket = Ticket { org, webhook, position, large: delivery.large(), keeps_cache: true };
        if let Some(event) = ticket.large {
            shared.in_flight.start(org, event);
        }
        shared.effects.push(Effect::Send(Request {
            ticket,
            delivery,
            target,
            kind,
            state: self.state,
            epoch,
            at: now,
        }));
        Some(())
    }

    /// With nothing under way, a line waits for its retry, stays warm, or leaves.
    fn rest(&mut self, shared: &mut Shared<D>, now: Timestamp) -> bool {
        let next = shared.epoch(self.state.webhook, now).map(|_| self.state.line.next(now));
        let warm_until = self.last_sent.map(|at| at + LINGER).filter(|&until| until > now && self.target.is_some());
        match (next, warm_until) {
            (Some(Next::WaitUntil(at)), _) => {
                self.cool_down(shared);
                self.wake_by(at, shared);
            }
            (Some(Next::Rest), Some(until)) if self.has_warm_place || shared.warm_places > 0 => {
                shared.warm_places -= usize::from(!std::mem::replace(&mut self.has_warm_place, true));
                self.wake_by(until, shared);
            }
            _ => {
                self.cool_down(shared);
                self.cancel_timer(shared);
                return false;
            }
        }
        true
    }

    fn cool_down(&mut self, shared: &mut Shared<D>) {
        self.target = None;
        self.cache.clear(&mut shared.cache);
        shared.warm_places += usize::from(take(&mut self.has_warm_place));
        shared.effects.extend(self.last_sent.take().map(|_| Effect::Release(self.state.webhook)));
    }

    /// An earlier timer is left as it is, which spares a busy line moving its timer for each delivery.
    fn wake_by(&mut self, at: Timestamp, shared: &mut Shared<D>) {
        if self.timer.is_none_or(|timer| at < timer) {
            self.cancel_timer(shared);
            shared.timers.insert((*self.timer.insert(at), self.state.webhook));
        }
    }

    fn cancel_timer(&mut self, shared: &mut Shared<D>) {
        if let Some(at) = self.timer.take() {
            shared.timers.remove(&(at, self.state.webhook));
        }
    }

    fn options(&self) -> Option<&Options> {
        self.target.as_ref().map(|(_, target)| D::Target::as_ref(target))
    }
}

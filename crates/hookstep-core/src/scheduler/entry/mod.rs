//! One line that is sending, waiting or warm: its latest committed state, and what is under way for it.
//!
//! The state alone says what to send. A request makes room in the [`Window`] only once a crash could not repeat it.

mod advance;
mod choice;

use super::cache::Cache;
use super::messages::{Commit, Driver, Effect, Haste, Now, Query, Queued, Read, Tended, Ticket, Work};
use super::shared::Shared;
use super::window::Window;
use crate::lease::Unrecorded;
use crate::line::{Line, LineState, Outcome, Waits};
use crate::options::Options;
use crate::time::Timestamp;
use choice::{Filling, Held, Wanted};
use std::{sync::Arc, time::Duration};

const AFTER_A_FAULT: Duration = Duration::from_secs(1);

/// As a line's version, these let any state replace the one that is known, and none.
const UNKNOWN: i64 = -1;
const DELETED: i64 = i64::MAX;

/// What the next request is held up by. Nothing else starts meanwhile, and the entry stays.
enum Awaited {
    Permit,
    Read(Reading),
    Chore,
    Pause,
}

struct Reading {
    wanted: Wanted,
    revision: i64,
    /// When it was asked for. The read may show these as pending, though they have left the line by its end.
    in_flight: Vec<i64>,
    was_idle: bool,
    /// The line has changed hands since, or an outcome has made the read untrue.
    is_stale: bool,
}

pub(super) struct Entry<D: Driver> {
    /// Its waits are on the steady clock.
    state: LineState,
    stored_waits: Waits,
    /// With the line's revision when it was read.
    target: Option<(i64, Arc<D::Target>)>,
    /// The line's version when it was last read.
    read_at: i64,
    cache: Cache<D::Delivery>,
    /// What was just read for a request that goes alone.
    held: Option<Held<D::Delivery>>,
    filling: Option<Filling>,
    /// How far the line is to be parked before the next probe, so that the newest free delivery is known.
    parks_through: Option<i64>,
    /// Retries that keep coming due must leave time to send, so until then they wait while other deliveries can start.
    ripens_from: Timestamp,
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
            state: LineState { version: UNKNOWN, line: Line::default(), ..state },
            stored_waits: Waits::default(),
            target: None,
            read_at: UNKNOWN,
            cache: Cache::new(state.org),
            held: None,
            filling: None,
            parks_through: None,
            ripens_from: Timestamp::default(),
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
        if state.version > self.read_at && self.options().is_none_or(|options| options.batch.is_none()) {
            for delivery in joined {
                self.cache.offer(delivery, state.version, &self.state.line, &mut shared.cache);
            }
        }
    }

    pub(super) fn deleted(&mut self, shared: &mut Shared<D>) {
        self.distrust(shared);
        (self.state.version, self.state.line) = (DELETED, Line::default());
    }

    /// Makes the line read its state again before it sends, and take whatever it then finds.
    pub(super) fn distrust(&mut self, shared: &mut Shared<D>) {
        (self.state.version, self.target, self.held) = (UNKNOWN, None, None);
        self.forget_what_was_read(shared);
    }

    fn forget_what_was_read(&mut self, shared: &mut Shared<D>) {
        self.cache.clear(&mut shared.cache);
        if let Some(Awaited::Read(reading)) = &mut self.awaited {
            reading.is_stale = true;
        }
    }

    pub(super) fn timer_fired(&mut self) {
        self.timer = None;
    }

    pub(super) fn may_send(&mut self) {
        (self.awaited, self.has_permit) = (None, true);
    }

    pub(super) fn may_read(&self, shared: &mut Shared<D>) {
        let (LineState { org, webhook, .. }, Some(Awaited::Read(reading))) = (self.state, &self.awaited) else {
            return;
        };
        let (after, cached_at) = match reading.wanted {
            Wanted::Head(head) => (0, self.cache.has_head_at(head)),
            Wanted::After(position) | Wanted::Free(position) => (position, None),
            Wanted::Redelivery | Wanted::Probe => (0, None),
        };
        let (max_bytes, is_probe) =
            (shared.cache.room_bytes(org, shared.reads.taken()), reading.wanted == Wanted::Probe);
        shared.effects.push(Effect::Read(Query { org, webhook, after, max_bytes, cached_at, is_probe }));
    }

    pub(super) fn read(&mut self, query: Query, read: Read<D>, shared: &mut Shared<D>, now: Now) {
        let Some(Awaited::Read(reading @ Reading { is_stale: false, .. })) = self.awaited.take() else { return };
        match read {
            Read::Found(work) => self.take_in(work, query, &reading, shared, now),
            Read::Postponed => {}
            Read::Deleted => self.deleted(shared),
            // It lies behind the requests in flight, and stops the line only once it is the head.
            Read::Damaged(_) if matches!(reading.wanted, Wanted::After(_)) => self.window.close(),
            Read::Damaged(row) => self.pause_at(row, reading.revision, shared),
            Read::Failed => self.hold_off(now),
        }
    }

    pub(super) fn tended(&mut self, tended: Tended, shared: &mut Shared<D>, now: Now) {
        self.awaited = None;
        self.cache.clear(&mut shared.cache);
        match tended {
            Tended::Done(state) => self.adopt(*state, shared, now),
            Tended::Deleted => self.deleted(shared),
            Tended::Damaged(row) => self.pause_at(row, self.state.line.revision, shared),
            Tended::Failed => self.hold_off(now),
        }
    }

    fn pause_at(&mut self, row: String, revision: i64, shared: &mut Shared<D>) {
        let LineState { org, webhook, .. } = self.state;
        self.awaited = Some(Awaited::Pause);
        shared.effects.push(Effect::PauseAtDamage { org, webhook, revision, row });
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
            Outcome::Succeeded if !self.is_awaited() => Haste::Soon,
            Outcome::Succeeded if self.window.may_note(&self.state.line) && !shared.is_stopping => Haste::NowOrNote,
            Outcome::Succeeded => Haste::Now,
            Outcome::Failed(_) | Outcome::Refused | Outcome::Gone | Outcome::Skipped => {
                self.window.fail(ticket.position);
                if self.window.has_noted() {
                    return self.held_back.push((ticket, report));
                }
                Haste::Now
            }
        };
        shared.effects.push(Effect::Record { ticket, report, haste });
    }

    /// Whether any delivery may be waiting for the commit of a success.
    fn is_awaited(&self) -> bool {
        let line = &self.state.line;
        if line.ordering().is_strict() { self.window.has_more(line) } else { line.pending() > self.window.len() as i64 }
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
            let before = (std::mem::replace(&mut self.stored_waits, state.line.waits()), self.state.line.waits());
            let line = state.line.with_waits(self.stored_waits.moved(before, now.wall, now.steady));
            self.state = LineState { line, ..state };
        }
        if self.state.line.ordering().is_strict() {
            self.cache.evict_below(self.state.line.first(), &mut shared.cache);
        }
    }

    fn take_in(
        &mut self,
        work: Work<D::Delivery, D::Target>,
        query: Query,
        reading: &Reading,
        shared: &mut Shared<D>,
        now: Now,
    ) {
        let Work { state, target, redelivery, mut deliveries, reach } = work;
        let (line, is_batched) = (state.line, target.as_ref().batch.is_some());
        (self.target, self.read_at) = (Some((line.revision, Arc::new(target))), state.version);
        // The line may be another by now than the one that the read was meant for.
        let held = match (redelivery, reading.wanted) {
            (Some(delivery), _) => Some(Held::Redelivery(delivery)),
            (None, _) if is_batched => Some(Held::Batch { deliveries, pin: line.pin(), full_at: reach.full_at }),
            (None, Wanted::Head(_) | Wanted::After(_)) if line.ordering().is_strict() => {
                if query.after > 0 && deliveries.is_empty() {
                    self.window.pass_over(line.next_position - 1);
                }
                if query.cached_at != Some(state.version) {
                    self.cache.replace(deliveries, &mut shared.cache);
                }
                return self.adopt(state, shared, now);
            }
            (None, Wanted::Free(after)) if !line.ordering().is_strict() => {
                deliveries.retain(|delivery| !reading.in_flight.contains(&delivery.position()));
                self.cache.extend(after, deliveries, reach, &line, &mut shared.cache);
                return self.adopt(state, shared, now);
            }
            (None, Wanted::Probe) if !line.ordering().is_strict() => deliveries.pop().map(Held::Probe),
            (None, _) => None,
        };
        // Read beside a request in flight, a delivery may lack that attempt, and would take its number.
        self.held = held.filter(|_| reading.was_idle);
        self.cache.clear(&mut shared.cache);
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
            self.forget_what_was_read(shared);
        }
    }

    fn hold_off(&mut self, now: Now) {
        self.not_before = self.not_before.max(now.steady + AFTER_A_FAULT);
    }

    /// The target, unless the webhook has changed since it was read.
    fn target(&self) -> Option<&Arc<D::Target>> {
        self.target.as_ref().filter(|(revision, _)| *revision == self.state.line.revision).map(|(_, target)| target)
    }

    fn options(&self) -> Option<&Options> {
        self.target().map(|target| D::Target::as_ref(target))
    }
}

//! Carrying a line's choices out, and letting it rest when it has none.

use super::choice::{Choice, Held};
use super::{Awaited, Entry, Reading};
use crate::line::{Chore, Kind, LineState, Next};
use crate::scheduler::in_flight::Large;
use crate::scheduler::messages::{Driver, Effect, Errand, Now, Queued, Request, Ticket};
use crate::scheduler::shared::Shared;
use crate::time::Timestamp;
use std::{mem::take, time::Duration};

/// How long a line at rest stays warm, in case another event comes.
const LINGER: Duration = Duration::from_secs(15);
/// From the first request after retries were made ready.
const BETWEEN_RIPENINGS: Duration = Duration::from_millis(100);

impl<D: Driver> Entry<D> {
    /// Starts all that is due. Returns false if the line needs no entry any more.
    pub(in crate::scheduler) fn advance(&mut self, shared: &mut Shared<D>, now: Now) -> bool {
        while self.awaited.is_none() && self.not_before <= now.steady && self.start_next(shared, now).is_some() {}
        self.held = None;
        if self.awaited.is_some() {
            return true;
        }
        (self.parks_through, self.ripens_from) = (None, Timestamp::default());
        if take(&mut self.has_permit) {
            shared.requests.release(self.state.org);
        }
        if self.not_before > now.steady {
            self.wake_by(self.not_before, shared);
            return true;
        }
        if self.window.is_empty() {
            return self.rest(shared, now.steady);
        }
        self.state.line.alarm(now.steady).into_iter().for_each(|at| self.wake_by(at, shared));
        true
    }

    /// Starts a request, or else asks for what that needs first.
    fn start_next(&mut self, shared: &mut Shared<D>, now: Now) -> Option<()> {
        let LineState { org, webhook, .. } = self.state;
        let epoch =
            shared.epoch(webhook, now.steady).filter(|&epoch| self.epoch.is_none_or(|others| others == epoch))?;
        let (kind, delivery, rest) = match self.choose(&shared.cache, now)? {
            _ if !self.has_permit => {
                shared.requests.ask(org, webhook);
                return self.wait_for(Awaited::Permit);
            }
            Choice::Read(wanted) => {
                shared.reads.ask(org, webhook);
                let (revision, in_flight, was_idle) =
                    (self.state.line.revision, self.window.positions(), self.window.is_empty());
                return self.wait_for(Awaited::Read(Reading {
                    wanted,
                    revision,
                    in_flight,
                    was_idle,
                    is_stale: false,
                }));
            }
            Choice::Tend(chore) => {
                if chore == Chore::Ripen {
                    self.ripens_from = Timestamp::MAX;
                }
                shared.effects.push(Effect::Tend(Errand { org, webhook, chore, seen: self.stored_waits }));
                return self.wait_for(Awaited::Chore);
            }
            Choice::SendCached(kind, index) => (kind, self.cache.take(index, &mut shared.cache)?, Vec::new()),
            Choice::SendHeld(kind) => match self.held.take()? {
                Held::Redelivery(delivery) | Held::Probe(delivery) => (kind, delivery, Vec::new()),
                Held::Batch { deliveries, .. } => {
                    let mut all = deliveries.into_iter();
                    (kind, all.next()?, all.collect())
                }
            },
        };
        self.send((kind, epoch), delivery, rest, shared, now)
    }

    fn wait_for(&mut self, awaited: Awaited) -> Option<()> {
        self.awaited = Some(awaited);
        None
    }

    fn send(
        &mut self,
        (kind, epoch): (Kind, i64),
        delivery: D::Delivery,
        rest: Vec<D::Delivery>,
        shared: &mut Shared<D>,
        now: Now,
    ) -> Option<()> {
        let (LineState { org, webhook, .. }, target) = (self.state, self.target()?.clone());
        let (position, large) = (delivery.position(), Large::of(webhook, &delivery, &rest));
        self.has_permit = false;
        // Other lines have taken the room during the read.
        if large.is_some_and(|large| !shared.in_flight.admits(org, large)) {
            self.cache.clear(&mut shared.cache);
            shared.requests.release(org);
            return Some(());
        }
        if let Some(large) = large {
            shared.in_flight.start(org, large);
        }
        if !matches!(kind, Kind::Alone | Kind::Overlapping) {
            self.cache.clear(&mut shared.cache);
        }
        self.ripens_from = self.ripens_from.min(now.steady + BETWEEN_RIPENINGS);
        self.window.start(kind, position, delivery.object());
        let interval = self.options().and_then(|options| Some(options.rate_limit.as_ref()?.interval()));
        (self.epoch, self.not_before) = (Some(epoch), now.steady + interval.unwrap_or_default());
        let (ticket, state) = (Ticket { org, webhook, position, large, keeps_cache: true }, self.state);
        shared.effects.push(Effect::Send(Request { ticket, delivery, rest, target, kind, state, epoch, at: now }));
        Some(())
    }

    /// With nothing under way, a line waits for its time, stays warm, or leaves.
    fn rest(&mut self, shared: &mut Shared<D>, now: Timestamp) -> bool {
        let next = shared.epoch(self.state.webhook, now).map(|_| self.state.line.next(now));
        let warm_until = self.last_sent.map(|at| at + LINGER).filter(|&until| until > now && self.target.is_some());
        match (next, self.filling, warm_until) {
            (Some(Next::Head(_)), Some(filling), _) => self.wake_by(filling.until, shared),
            (Some(Next::WaitUntil(at)), _, Some(until))
                if !self.state.line.ordering().is_strict() && self.keep_warm(shared) =>
            {
                self.wake_by(at.min(until), shared);
            }
            (Some(Next::WaitUntil(at)), ..) => {
                self.cool_down(shared);
                self.wake_by(at, shared);
            }
            (Some(Next::Rest), _, Some(until)) if self.keep_warm(shared) => self.wake_by(until, shared),
            _ => {
                self.cool_down(shared);
                self.cancel_timer(shared);
                return false;
            }
        }
        true
    }

    /// Returns whether there is a place.
    fn keep_warm(&mut self, shared: &mut Shared<D>) -> bool {
        if !self.has_warm_place && shared.warm_places > 0 {
            (shared.warm_places, self.has_warm_place) = (shared.warm_places - 1, true);
        }
        self.has_warm_place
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
}

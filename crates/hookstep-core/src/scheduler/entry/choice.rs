//! What a line does next, under each ordering.

use super::Entry;
use crate::line::{Chore, Kind, Next};
use crate::options::{Batch, Options, Ordering};
use crate::scheduler::cache::{Beyond, CacheBudget};
use crate::scheduler::messages::{Driver, Now, Queued};
use crate::time::Timestamp;

pub(super) enum Choice {
    /// The delivery at this place in the cache.
    SendCached(Kind, usize),
    SendHeld(Kind),
    Read(Wanted),
    Tend(Chore),
}

/// What a read is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Wanted {
    Redelivery,
    /// The head, which has this position, or the batch that begins with it.
    Head(i64),
    /// The first pending delivery after this position.
    After(i64),
    /// The free deliveries after this position.
    Free(i64),
    Probe,
}

pub(super) enum Held<Delivery> {
    Redelivery(Delivery),
    Probe(Delivery),
    Batch { deliveries: Vec<Delivery>, pin: Option<i64>, full_at: usize },
}

/// A batch that waits to fill. Its deliveries are not kept meanwhile.
#[derive(Clone, Copy)]
pub(super) struct Filling {
    /// The line's first position and revision.
    of: (i64, i64),
    pub until: Timestamp,
    /// So many are worth another look.
    full_at: i64,
}

impl<D: Driver> Entry<D> {
    pub(super) fn choose(&mut self, budget: &CacheBudget, now: Now) -> Option<Choice> {
        let (line, is_idle) = (&self.state.line, self.window.is_empty());
        self.filling.take_if(|filling| filling.of != (line.first(), line.revision) || line.pin().is_some());
        match line.next(now.steady) {
            Next::Rest | Next::WaitUntil(_) => None,
            Next::Free => self.choose_a_free_one(budget, now.steady),
            Next::Head(_) if !is_idle => self.choose_ahead(),
            Next::Tend(Chore::Reorder) | Next::Redeliver | Next::Probe if !is_idle => None,
            Next::Tend(chore) => Some(Choice::Tend(chore)),
            Next::Redeliver => Some(match self.held {
                Some(Held::Redelivery(_)) if self.target().is_some() => Choice::SendHeld(Kind::Redelivery),
                _ => Choice::Read(Wanted::Redelivery),
            }),
            Next::Probe => Some(self.choose_a_probe(now.steady)),
            Next::Head(head) => match self.options().map(|options| options.batch) {
                Some(Some(limits)) => self.choose_a_batch(limits, now),
                Some(None) if self.cache.first_position() == Some(head) => Some(Choice::SendCached(Kind::Alone, 0)),
                _ => Some(Choice::Read(Wanted::Head(head))),
            },
        }
    }

    /// In strict order, behind successes that are noted and not yet committed.
    fn choose_ahead(&self) -> Option<Choice> {
        let started = self.window.runs_ahead(&self.state.line)?;
        match self.options().map(|options| options.batch) {
            Some(Some(_)) => None,
            Some(None) if self.cache.first_position() > Some(started) => Some(Choice::SendCached(Kind::Alone, 0)),
            _ => Some(Choice::Read(Wanted::After(started))),
        }
    }

    fn choose_a_free_one(&self, budget: &CacheBudget, now: Timestamp) -> Option<Choice> {
        let (line, options) = (&self.state.line, self.options());
        if !self.window.has_room(options.map_or(usize::MAX, |options: &Options| options.max_in_flight.get())) {
            return None;
        }
        let ripen = line.waits().due.is_some_and(|due| due.is_over(now)).then_some(Choice::Tend(Chore::Ripen));
        if ripen.is_some() && now >= self.ripens_from {
            return ripen;
        }
        if options.is_none() || !self.cache.is_fresh(line) {
            return Some(Choice::Read(Wanted::Free(0)));
        }
        // Whatever is passed over waits for a request in flight, and so do the later ones about its object.
        let is_free =
            |delivery: &D::Delivery| line.ordering() == Ordering::None || !self.window.is_busy_with(delivery.object());
        if let Some(index) = self.cache.iter().position(is_free) {
            return Some(Choice::SendCached(Kind::Overlapping, index));
        }
        match self.cache.beyond(line, budget) {
            Beyond::ReadAfter(position) => Some(Choice::Read(Wanted::Free(position))),
            Beyond::ParkThrough(position) => Some(Choice::Tend(Chore::Park(position))),
            Beyond::Nothing => ripen,
        }
    }

    fn choose_a_probe(&mut self, now: Timestamp) -> Choice {
        let line = &self.state.line;
        let goal = *self.parks_through.get_or_insert(line.next_position - 1);
        match self.held {
            Some(Held::Probe(_)) if self.target().is_some() => Choice::SendHeld(Kind::Probe),
            _ if line.queued > 0 && line.head <= goal => Choice::Tend(Chore::Park(goal)),
            _ if line.ready() > 0 => Choice::Read(Wanted::Probe),
            _ if line.waits().due.is_some_and(|due| due.is_over(now)) => Choice::Tend(Chore::Ripen),
            _ => Choice::Tend(Chore::Park(line.next_position - 1)),
        }
    }

    fn choose_a_batch(&mut self, limits: Batch, now: Now) -> Option<Choice> {
        let line = &self.state.line;
        let read = Some(Choice::Read(Wanted::Head(line.first())));
        let held = match &self.held {
            Some(Held::Batch { deliveries, pin, full_at }) if *pin == line.pin() => deliveries
                .first()
                .filter(|first| first.position() == line.first())
                .map(|first| (first, deliveries, *full_at)),
            _ => None,
        };
        if line.pin().is_some() {
            let Some(last) = held.and_then(|(_, deliveries, _)| deliveries.last()) else { return read };
            return Some(Choice::SendHeld(Kind::Batch { first: line.first(), last: last.position(), limits }));
        }

        let mut is_full = line.pending() >= limits.max_events.get() as i64;
        if let Some((oldest, deliveries, full_at)) = held {
            let left = (oldest.created_at() + limits.max_wait()).since(now.wall).min(limits.max_wait());
            let until = self.filling.map_or(now.steady + left, |filling| filling.until);
            self.filling = Some(Filling { of: (line.first(), line.revision), until, full_at: full_at as i64 });
            is_full |= deliveries.len() >= full_at;
        }
        match self.filling {
            _ if is_full || limits.max_wait().is_zero() => Some(Choice::Tend(Chore::Pin(line.next_position - 1))),
            Some(filling) if filling.until <= now.steady => Some(Choice::Tend(Chore::Pin(line.next_position - 1))),
            Some(filling) if line.pending() < filling.full_at => None,
            _ => {
                self.held = None;
                read
            }
        }
    }
}

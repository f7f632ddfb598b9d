//! What a webhook in a given state may be sent, and by when it must be sent something.

use crate::checker::{Checker, PATIENCE, Verdict, require};
use crate::history::Request;
use crate::ledger::Ledger;
use hookstep_core::line::{Outcome, Status};
use hookstep_core::options::Ordering;
use std::time::Duration;

pub(crate) const ONE_PER_OBJECT: &str = "requests about one object do not overlap";

/// From the commit of an outcome until its request has made room.
const MOMENT: Duration = Duration::from_millis(2);

impl Checker<'_> {
    pub(crate) fn allow(&self, ledger: &Ledger, request: &Request) -> Verdict {
        require(request.url == ledger.url, "a request goes to the present URL")?;
        require(ledger.status != Status::Disabled, "a disabled webhook is sent nothing")?;
        let asked = ledger.redeliveries.front().map(std::slice::from_ref);
        require(asked == request.is_redelivery.then_some(&request.positions), "redeliveries go first, as asked")?;
        if request.is_redelivery {
            return Ok(());
        }
        require(ledger.status == Status::Active, "a paused webhook is sent only redeliveries")?;
        require(self.open.len() < ledger.settings.max_in_flight, "no more than max_in_flight are in flight")?;
        require(
            request.is_probe == ledger.probing.is_some(),
            "a webhook probes after so many failures, until a success",
        )?;
        let most = ledger.settings.batch.map_or(1, |(events, _)| events);
        require(request.positions.len() <= most, "a request holds no more than max_events")?;
        if ledger.is_strict() { self.allow_in_strict_order(ledger, request) } else { self.allow_free(ledger, request) }
    }

    fn allow_in_strict_order(&self, ledger: &Ledger, Request { positions, attempt, .. }: &Request) -> Verdict {
        let next = ledger.pending.keys().filter(|position| !self.is_started(**position)).take(positions.len());
        require(next.eq(positions), "pending deliveries start in the order of the line")?;
        require(ledger.wait.is_none_or(|wait| self.now >= wait.earliest), "a retry waits for its time")?;
        let Some((most, wait)) = ledger.settings.batch else { return Ok(()) };
        let published_at = self.delivery(positions[0]).published_at;
        let is_excused = *attempt > 1 || self.has_clock_moved || self.settled_at >= published_at;
        require(
            positions.len() == most || self.now + MOMENT >= published_at + wait || is_excused,
            "a batch waits to fill",
        )
    }

    fn allow_free(&self, ledger: &Ledger, request: &Request) -> Verdict {
        let (position, has_come) = (request.positions[0], |at: Duration| self.now >= at || self.has_clock_moved);
        let is_busy = request.object.is_some() && self.open.values().any(|open| open.request.object == request.object);
        require(ledger.settings.ordering == Ordering::None || !is_busy, ONE_PER_OBJECT)?;
        require(ledger.is_free(position), "deliveries about one object go in the order of the line")?;
        require(ledger.wait.is_none_or(|wait| has_come(wait.earliest)), "Retry-After holds the whole webhook")?;
        require(
            ledger.own_waits.get(&position).is_none_or(|wait| has_come(wait.earliest)),
            "a retry waits for its time",
        )?;
        if self.now <= self.excused_until.max(self.settled_at) + PATIENCE {
            return require(ledger.probing.is_none_or(|probing| has_come(probing.next_at)), "probes wait ever longer");
        }

        let waiting = || ledger.free().filter(|&other| !self.is_started(other));
        if let Some(probing) = ledger.probing {
            require(
                self.open.is_empty() && has_come(probing.next_at),
                "probes go one at a time, and wait ever longer",
            )?;
            // One that came while the probe was being chosen cannot be expected.
            let is_known = |other: &i64| self.delivery(*other).published_at + PATIENCE < self.working_since;
            let newest = waiting().filter(is_known).rfind(|&other| self.delivery(other).attempts == 0);
            let is_newest = newest.is_none_or(|newest| position >= newest && !ledger.used.contains_key(&position));
            return require(is_newest, "a probe is the newest free delivery that has not been tried");
        }
        let is_overdue = |other: i64| {
            let (object, is_free) =
                (ledger.pending[&other], ledger.freed_at.get(&other).is_none_or(|&at| at + MOMENT < self.now));
            let is_busy = object.is_some() && self.open.values().any(|open| open.request.object == object);
            // Retries come due in steps, each in the order of their times.
            let is_due = |latest| latest + PATIENCE < self.now && self.setup.step > 100 && !self.has_clock_moved;
            is_free && !is_busy && ledger.own_waits.get(&other).is_none_or(|wait| is_due(wait.latest))
        };
        require(!waiting().take_while(|&other| other < position).any(is_overdue), "free deliveries start oldest first")
    }

    /// When the next request or change of status is due, if one is.
    pub(crate) fn next_due(&self) -> Option<Duration> {
        let (ledger, is_idle) = (&self.ledger, self.open.is_empty() && self.noted.is_empty());
        if ledger.status != Status::Disabled && !ledger.redeliveries.is_empty() {
            return is_idle.then_some(Duration::ZERO);
        }
        if ledger.resumes_by_itself() && is_idle {
            let try_at = self.tried_at.max(self.settled_at) + self.setup.policy.wait_while_paused() + self.skew();
            return if ledger.failures == 0 { Some(Duration::ZERO) } else { ledger.has_one_to_try().then_some(try_at) };
        }
        if ledger.status != Status::Active {
            return None;
        }
        if ledger.is_strict() {
            let first = self.delivery(ledger.oldest().filter(|_| is_idle)?);
            let filling = ledger.settings.batch.filter(|(most, _)| ledger.pending.len() < *most);
            let is_in_doubt = self.has_clock_moved || self.setup.is_cluster();
            // A server that reads the oldest one late, or by another clock, waits no more than the whole wait again.
            let filled_at = filling.map(|(_, wait)| {
                wait + if is_in_doubt {
                    self.wanted_since.unwrap_or(self.now).max(self.excused_until)
                } else {
                    first.published_at
                }
            });
            let retry_at = ledger.wait.map(|wait| wait.latest + self.lag);
            return Some(
                retry_at.unwrap_or_default()
                    + filled_at.map_or(Duration::ZERO, |at| {
                        at.saturating_sub(retry_at.filter(|_| !is_in_doubt).unwrap_or_default())
                    }),
            );
        }
        let give_up_at = ledger.probing.filter(|_| is_idle).map(|probing| probing.since + self.setup.policy.length());
        let due = self.free_one_due().into_iter().chain(give_up_at).min()?;
        Some(due + self.skew())
    }

    fn free_one_due(&self) -> Option<Duration> {
        let (ledger, limits) = (&self.ledger, self.setup.limits);
        let most = if ledger.probing.is_some() {
            1
        } else {
            ledger.settings.max_in_flight.min(limits.requests * 8 / 9).max(1)
        };
        let may_be_joined = |open: &crate::checker::OpenRequest| {
            open.overlaps && open.outcome.is_none_or(|outcome| outcome == Outcome::Succeeded)
        };
        let has_room = self.open.len() < most.min(limits.bytes_in_flight * 8 / 9).max(1) && self.noted.is_empty();
        if !has_room || !self.open.values().all(may_be_joined) {
            return None;
        }
        let is_startable = |position: &i64| {
            let object = ledger.pending[position].filter(|_| ledger.settings.ordering == Ordering::Object);
            !self.is_started(*position)
                && (object.is_none() || self.open.values().all(|open| open.request.object != object))
        };
        let mut soonest = None;
        for position in ledger.free().filter(is_startable) {
            let due = ledger.own_waits.get(&position).map_or(Duration::ZERO, |wait| wait.latest);
            soonest = Some(due.min(soonest.unwrap_or(due)));
            if due.is_zero() {
                break;
            }
        }
        let held_until = ledger.wait.map(|wait| wait.latest).max(ledger.probing.map(|probing| probing.next_at));
        Some(soonest?.max(held_until.unwrap_or_default()))
    }
}

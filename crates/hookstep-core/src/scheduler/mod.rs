//! Every decision of dispatch: what starts next, what is read, what waits, and what a lost lease means.
//!
//! A driver tells the [`Scheduler`] what has happened, carries out the [`Effect`]s that it then takes from it, and calls
//! [`tick`](Scheduler::tick) at [`next_wake`](Scheduler::next_wake). The server is one driver, and the simulation another.

mod cache;
mod entry;
mod fair_queue;
mod in_flight;
mod messages;
mod ownership;
mod shared;
#[cfg(test)]
mod tests;
mod window;

pub use messages::{
    Commit, Driver, Effect, Errand, Haste, Limits, Now, Query, Queued, Reach, Read, Request, Tended, Ticket, Work,
};
pub use ownership::{Gained, Leases, Ownership};

use crate::id::WebhookKey;
use crate::lease::{LeaseGrant, Unrecorded};
use crate::line::{LineState, Outcome};
use crate::time::Timestamp;
use entry::Entry;
use shared::Shared;
use std::collections::{BTreeSet, HashMap};

pub struct Scheduler<D: Driver> {
    /// Boxed, so that the table's spare room costs little beside a hundred thousand lines that wait.
    entries: HashMap<WebhookKey, Box<Entry<D>>>,
    shared: Shared<D>,
}

impl<D: Driver> Scheduler<D> {
    pub fn new(limits: Limits, ownership: Ownership) -> Self {
        Self { entries: HashMap::new(), shared: Shared::new(limits, ownership) }
    }

    /// What the inputs since the last call ask for, in the order in which it was decided.
    pub fn take_effects(&mut self) -> Vec<Effect<D>> {
        std::mem::take(&mut self.shared.effects)
    }

    /// On the steady clock.
    pub fn next_wake(&self) -> Option<Timestamp> {
        self.shared.timers.first().map(|&(at, _)| at)
    }

    pub fn tick(&mut self, now: Now) {
        while self.next_wake().is_some_and(|at| at <= now.steady)
            && let Some((_, webhook)) = self.shared.timers.pop_first()
        {
            self.update(webhook, now, |entry, _| entry.timer_fired());
        }
    }

    /// Takes in a line's committed state, and the deliveries that joined it in that commit.
    pub fn committed(&mut self, state: LineState, joined: Vec<D::Delivery>, now: Now) {
        self.entries.entry(state.webhook).or_insert_with(|| Box::new(Entry::new(state)));
        self.update(state.webhook, now, |entry, shared| entry.committed(state, joined, shared, now));
    }

    pub fn deleted(&mut self, webhook: WebhookKey, now: Now) {
        self.update(webhook, now, Entry::deleted);
    }

    pub fn read(&mut self, query: Query, read: Read<D>, now: Now) {
        self.shared.reads.release(query.org);
        self.update(query.webhook, now, |entry, shared| entry.read(query, read, shared, now));
    }

    pub fn answered(&mut self, ticket: Ticket, outcome: Outcome, report: D::Report, now: Now) {
        self.shared.requests.release(ticket.org);
        self.update(ticket.webhook, now, |entry, shared| entry.answered(ticket, outcome, report, shared));
    }

    /// A fault on this side kept the request from being made. It is no attempt.
    pub fn not_sent(&mut self, ticket: Ticket, now: Now) {
        self.shared.requests.release(ticket.org);
        self.update(ticket.webhook, now, |entry, shared| entry.not_sent(ticket, shared, now));
    }

    /// See [`Haste::NowOrNote`].
    pub fn noted(&mut self, ticket: Ticket, now: Now) {
        self.update(ticket.webhook, now, |entry, _| entry.noted(ticket));
    }

    pub fn recorded(&mut self, ticket: Ticket, commit: Commit<D::Report>, now: Now) {
        self.update(ticket.webhook, now, |entry, shared| entry.recorded(ticket, commit, shared, now));
    }

    pub fn tended(&mut self, webhook: WebhookKey, tended: Tended, now: Now) {
        self.update(webhook, now, |entry, shared| entry.tended(tended, shared, now));
    }

    pub fn paused(&mut self, webhook: WebhookKey, is_deleted: bool, now: Now) {
        self.update(webhook, now, |entry, shared| entry.paused(is_deleted, shared, now));
    }

    /// Starts nothing more. Each outcome still to come gets one try at a commit.
    pub fn stop(&mut self) {
        self.shared.is_stopping = true;
    }

    /// Requests may start up to `last_start`. The driver must then pass the busy lines among those that were gained to
    /// [`committed`](Self::committed), or else call [`lapse`](Self::lapse).
    pub fn renewed(&mut self, grant: LeaseGrant, last_start: Timestamp, now: Now) -> Gained {
        let gained = self.shared.ownership.renew(grant, last_start, now.steady);
        if !gained.is_empty() {
            let entries = self.entries.iter_mut().filter(|(webhook, _)| gained.contains(**webhook));
            entries.for_each(|(_, entry)| entry.distrust(&mut self.shared));
        }
        gained
    }

    /// Stops all sending until the next renewal, which then has every line read afresh.
    pub fn lapse(&mut self) {
        self.shared.ownership.lapse();
    }

    /// Gives up every shard.
    pub fn resign(&mut self) {
        self.shared.ownership = Ownership::none();
    }

    /// Those that this server sends for.
    pub fn shards(&self) -> BTreeSet<i64> {
        self.shared.ownership.shards()
    }

    /// The attempts that began under a lease which this server no longer has.
    pub fn stragglers(&self) -> Vec<Unrecorded> {
        let unrecorded = self.entries.values().filter_map(|entry| entry.unrecorded());
        unrecorded.filter(|attempt| !self.shared.ownership.covers(attempt)).collect()
    }

    /// Changes one line, and then gives any permit that is free to the lines that wait for one.
    fn update(&mut self, webhook: WebhookKey, now: Now, change: impl FnOnce(&mut Entry<D>, &mut Shared<D>)) {
        self.advance(webhook, now, change);
        loop {
            let Shared { requests, reads, in_flight, .. } = &mut self.shared;
            if let Some(webhook) = requests.grant(|org| in_flight.has_room(org)) {
                self.advance(webhook, now, |entry, _| entry.may_send());
            } else if let Some(webhook) = reads.grant(|org| in_flight.has_room(org)) {
                self.advance(webhook, now, |entry, shared| entry.may_read(shared));
            } else {
                return;
            }
        }
    }

    fn advance(&mut self, webhook: WebhookKey, now: Now, change: impl FnOnce(&mut Entry<D>, &mut Shared<D>)) {
        let Some(entry) = self.entries.get_mut(&webhook) else { return };
        change(entry, &mut self.shared);
        if !entry.advance(&mut self.shared, now) {
            self.entries.remove(&webhook);
        }
    }
}

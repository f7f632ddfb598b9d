//! The latest committed state of every line that is running or waiting, and who attends to it.
//!
//! The state alone says what to send. The deliveries held beside it, the first that have yet to start, are a cache.
//! It spares a line that keeps up any read from the store, and can be dropped at any time.

use super::{steady, tenure::Tenure};
use hookstep_core::id::{OrgKey, WebhookKey};
use hookstep_core::line::{Line, Next, Wait, Wanted};
use hookstep_core::time::Timestamp;
use hookstep_store::{Flight, LineState, Parcel};
use std::collections::{BTreeSet, HashMap, VecDeque};
use std::sync::Arc;
use tokio::sync::Notify;

const LINE_CACHE_BYTES: usize = 256 << 10;
const TOTAL_CACHE_BYTES: usize = 24 << 20;

/// A runner's place on the board.
pub(super) struct Post {
    pub webhook: WebhookKey,
    pub org: OrgKey,
    /// Rung when the line changes.
    pub bell: Arc<Notify>,
}

/// Who must be woken, once the board is unlocked.
#[must_use]
pub(super) enum Wake {
    Nobody,
    Timer,
    Runner(Arc<Notify>),
    NewRunner(Post),
}

enum Attendant {
    Nobody,
    Timer(Timestamp),
    Runner(Arc<Notify>),
}

struct Slot {
    /// Its retry is on the [`steady`] clock.
    state: LineState,
    /// The retry as it is stored.
    retry: Option<Wait>,
    attendant: Attendant,
    /// The epoch of the attempts that are in flight or being recorded.
    flight: Option<i64>,
    cache: VecDeque<Parcel>,
    cache_bytes: usize,
    /// The last position that was put in the cache, though it may have started since.
    cached_through: i64,
}

impl Slot {
    fn cache(&mut self, parcel: Parcel, total_bytes: &mut usize) {
        self.cache_bytes += parcel.event.size();
        *total_bytes += parcel.event.size();
        self.cached_through = parcel.position;
        self.cache.push_back(parcel);
    }

    fn evict_below(&mut self, position: i64, total_bytes: &mut usize) {
        while let Some(parcel) = self.cache.pop_front_if(|parcel| parcel.position < position) {
            self.cache_bytes -= parcel.event.size();
            *total_bytes -= parcel.event.size();
        }
    }

    fn clear(&mut self, total_bytes: &mut usize) {
        self.evict_below(i64::MAX, total_bytes);
        self.cached_through = 0;
    }

    /// States arrive from the writer and from reads, so an older one can come after a newer.
    fn adopt(&mut self, state: LineState, total_bytes: &mut usize) {
        if state.version > self.state.version {
            let is_same_wait = std::mem::replace(&mut self.retry, state.line.retry) == state.line.retry;
            let retry = if is_same_wait { self.state.line.retry } else { self.retry.map(steady::adopt) };
            self.state = LineState { line: Line { retry, ..state.line }, ..state };
        }
        self.evict_below(self.state.line.head, total_bytes);
    }
}

pub(super) struct Board {
    pub tenure: Tenure,
    slots: HashMap<WebhookKey, Slot>,
    timers: BTreeSet<(Timestamp, WebhookKey)>,
    cache_bytes: usize,
}

impl Board {
    pub(super) fn new(tenure: Tenure) -> Self {
        Self { tenure, slots: HashMap::new(), timers: BTreeSet::new(), cache_bytes: 0 }
    }

    pub(super) fn update(&mut self, state: LineState, joined: Vec<Parcel>) -> Wake {
        let new = || Slot {
            state: LineState { version: -1, line: Line::NEW, ..state },
            retry: None,
            attendant: Attendant::Nobody,
            flight: None,
            cache: VecDeque::new(),
            cache_bytes: 0,
            cached_through: 0,
        };
        let slot = self.slots.entry(state.webhook).or_insert_with(new);
        slot.adopt(state, &mut self.cache_bytes);
        for parcel in joined {
            let wanted = slot.state.line.head.max(slot.cached_through + 1);
            if parcel.position == wanted && slot.cache_bytes < LINE_CACHE_BYTES && self.cache_bytes < TOTAL_CACHE_BYTES
            {
                slot.cache(parcel, &mut self.cache_bytes);
            }
        }
        match &slot.attendant {
            Attendant::Runner(bell) => Wake::Runner(bell.clone()),
            _ => self.assign(state.webhook, steady::now()),
        }
    }

    pub(super) fn remove(&mut self, webhook: WebhookKey) -> Wake {
        self.forget(webhook);
        match self.slots.remove(&webhook).map(|slot| slot.attendant) {
            Some(Attendant::Runner(bell)) => return Wake::Runner(bell),
            Some(Attendant::Timer(at)) => _ = self.timers.remove(&(at, webhook)),
            Some(Attendant::Nobody) | None => {}
        }
        Wake::Nobody
    }

    /// Gives a line that has no runner, or whose runner is leaving, the attendant that it needs.
    pub(super) fn assign(&mut self, webhook: WebhookKey, now: Timestamp) -> Wake {
        let Some(slot) = self.slots.get_mut(&webhook) else { return Wake::Nobody };
        if let Attendant::Timer(at) = std::mem::replace(&mut slot.attendant, Attendant::Nobody) {
            self.timers.remove(&(at, webhook));
        }
        match self.tenure.epoch(webhook).map_or(Next::Rest, |_| slot.state.line.next(now)) {
            Next::Send(_) | Next::Redeliver => {
                let bell = Arc::new(Notify::new());
                slot.attendant = Attendant::Runner(bell.clone());
                Wake::NewRunner(Post { webhook, org: slot.state.org, bell })
            }
            Next::WaitUntil(at) => {
                slot.attendant = Attendant::Timer(at);
                self.forget(webhook);
                self.timers.insert((at, webhook));
                if self.timers.first() == Some(&(at, webhook)) { Wake::Timer } else { Wake::Nobody }
            }
            Next::Rest => self.remove(webhook),
        }
    }

    /// Gives each line whose time has come a runner, and says when the next one's will.
    pub(super) fn take_due(&mut self, now: Timestamp) -> (Vec<Wake>, Option<Timestamp>) {
        let due: Vec<_> = self.timers.iter().take_while(|(at, _)| *at <= now).map(|(_, webhook)| *webhook).collect();
        let wakes = due.into_iter().map(|webhook| self.assign(webhook, now)).collect();
        (wakes, self.timers.first().map(|(at, _)| *at))
    }

    /// A line that this server may send for.
    pub(super) fn line(&self, webhook: WebhookKey) -> Option<Line> {
        self.tenure.epoch(webhook)?;
        self.slots.get(&webhook).map(|slot| slot.state.line)
    }

    pub(super) fn cached(&self, webhook: WebhookKey, wanted: Wanted) -> Option<&Parcel> {
        self.slots.get(&webhook)?.cache.front().filter(|first| match wanted {
            Wanted::Head(head) => first.position == head,
            Wanted::After(started) => first.position > started,
            Wanted::Redelivery => false,
        })
    }

    /// Gives leave to start an attempt, and its epoch. No shard can be handed over between the check and the note.
    pub(super) fn depart(&mut self, webhook: WebhookKey, wanted: Wanted) -> Option<i64> {
        let slot = self.slots.get_mut(&webhook)?;
        let epoch = self.tenure.epoch(webhook).filter(|&epoch| slot.flight.is_none_or(|others| others == epoch))?;
        slot.flight = Some(epoch);
        match slot.cache.front().filter(|_| wanted != Wanted::Redelivery) {
            Some(first) => slot.evict_below(first.position + 1, &mut self.cache_bytes),
            None => slot.clear(&mut self.cache_bytes),
        }
        Some(epoch)
    }

    pub(super) fn land(&mut self, webhook: WebhookKey) {
        if let Some(slot) = self.slots.get_mut(&webhook) {
            slot.flight = None;
        }
    }

    pub(super) fn flights(&self) -> impl Iterator<Item = Flight> {
        self.slots.iter().filter_map(|(&webhook, slot)| Some(Flight { webhook, epoch: slot.flight? }))
    }

    /// Makes these lines read their state again before they send, and take whatever they then find.
    pub(super) fn distrust(&mut self, is_suspect: impl Fn(WebhookKey) -> bool) {
        for (_, slot) in self.slots.iter_mut().filter(|(webhook, _)| is_suspect(**webhook)) {
            slot.state.version = -1;
            slot.clear(&mut self.cache_bytes);
        }
    }

    /// How many bytes a line may read ahead.
    pub(super) fn room(&self) -> usize {
        TOTAL_CACHE_BYTES.saturating_sub(self.cache_bytes).min(LINE_CACHE_BYTES)
    }

    /// Replaces a line's cache with what its runner has read.
    pub(super) fn refill(&mut self, state: LineState, parcels: Vec<Parcel>) {
        self.forget(state.webhook);
        let Some(slot) = self.slots.get_mut(&state.webhook) else { return };
        for parcel in parcels {
            // Other lines may have taken the room meanwhile. The first is needed in any case.
            if slot.cache.is_empty() || self.cache_bytes < TOTAL_CACHE_BYTES {
                slot.cache(parcel, &mut self.cache_bytes);
            }
        }
        slot.adopt(state, &mut self.cache_bytes);
    }

    /// Drops a line's cache.
    pub(super) fn forget(&mut self, webhook: WebhookKey) {
        if let Some(slot) = self.slots.get_mut(&webhook) {
            slot.clear(&mut self.cache_bytes);
            slot.cache.shrink_to_fit();
        }
    }
}

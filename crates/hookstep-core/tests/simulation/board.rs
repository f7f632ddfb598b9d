//! What a server knows of the line, after `dispatch/board.rs` and `dispatch/tenure.rs` in `hookstep-server`.

use crate::lease::Standing;
use crate::store::{Parcel, State};
use hookstep_core::line::{Line, Wanted};
use std::{collections::VecDeque, time::Duration};

#[derive(Default)]
pub(crate) struct Board {
    pub standing: Standing,
    /// The last moment at which a request may start. `None` once the lease has lapsed.
    pub last_start: Option<Duration>,
    /// The epoch of the requests that are in flight or being recorded.
    pub flight: Option<i64>,
    state: Option<State>,
    cache: VecDeque<Parcel>,
    cached_through: i64,
}

impl Board {
    /// Of a server that has the store to itself.
    pub(crate) fn sole() -> Self {
        let standing = Standing { epoch: Some(0), is_held: false };
        Self { standing, last_start: Some(Duration::MAX), ..Self::default() }
    }

    pub(crate) fn epoch(&self, now: Duration) -> Option<i64> {
        self.standing.epoch.filter(|_| !self.standing.is_held && self.last_start >= Some(now))
    }

    /// Returns whether the line was gained, and must be read.
    pub(crate) fn renew(&mut self, standing: Standing, now: Duration, last_start: Duration) -> bool {
        let old = if self.last_start >= Some(now) { self.standing } else { Standing::default() };
        (self.standing, self.last_start) = (standing, Some(last_start));
        let is_gained = (standing.epoch.is_some() && standing.epoch != old.epoch) || (old.is_held && !standing.is_held);
        if let Some(state) = self.state.as_mut().filter(|_| is_gained) {
            state.version = -1;
            self.forget();
        }
        is_gained
    }

    pub(crate) fn line(&self, now: Duration) -> Option<Line> {
        self.epoch(now).and(self.state).map(|state| state.line)
    }

    pub(crate) fn update(&mut self, state: State, joined: &[Parcel], room: usize) {
        let head = self.adopt(state);
        for &parcel in joined {
            if parcel.position == head.max(self.cached_through + 1) && self.cache.len() < room {
                self.cached_through = parcel.position;
                self.cache.push_back(parcel);
            }
        }
    }

    pub(crate) fn refill(&mut self, state: State, parcels: Vec<Parcel>) {
        self.cached_through = parcels.last().map_or(0, |last| last.position);
        self.cache = parcels.into();
        self.adopt(state);
    }

    /// Returns the head.
    fn adopt(&mut self, state: State) -> i64 {
        self.state.take_if(|known| known.version < state.version);
        let head = self.state.get_or_insert(state).line.head;
        while self.cache.pop_front_if(|parcel| parcel.position < head).is_some() {}
        head
    }

    pub(crate) fn cached(&self, wanted: Wanted) -> Option<Parcel> {
        self.cache.front().copied().filter(|first| match wanted {
            Wanted::Head(head) => first.position == head,
            Wanted::After(started) => first.position > started,
            Wanted::Redelivery => false,
        })
    }

    pub(crate) fn depart(&mut self, wanted: Wanted, now: Duration) -> Option<i64> {
        self.flight = Some(self.epoch(now).filter(|&epoch| self.flight.is_none_or(|others| others == epoch))?);
        if wanted == Wanted::Redelivery || self.cache.pop_front().is_none() {
            self.forget();
        }
        self.flight
    }

    pub(crate) fn forget(&mut self) {
        self.cache.clear();
        self.cached_through = 0;
    }

    pub(crate) fn remove(&mut self) {
        self.forget();
        self.state = None;
    }
}

//! A queue in which organisations take turns, however much each has waiting.

use crate::id::OrgKey;
use std::collections::{HashMap, VecDeque};

pub struct RoundRobin<T> {
    /// Each organisation that has something waiting, once.
    round: VecDeque<OrgKey>,
    waiting: HashMap<OrgKey, VecDeque<T>>,
}

impl<T> Default for RoundRobin<T> {
    fn default() -> Self {
        Self { round: VecDeque::new(), waiting: HashMap::new() }
    }
}

impl<T> RoundRobin<T> {
    pub fn push(&mut self, org: OrgKey, item: T) {
        let items = self.waiting.entry(org).or_default();
        if items.is_empty() {
            self.round.push_back(org);
        }
        items.push_back(item);
    }

    /// What [`Self::pop`] would return.
    pub fn peek(&self, may_go: impl Fn(OrgKey) -> bool) -> Option<&T> {
        self.waiting.get(self.round.iter().find(|&&org| may_go(org))?)?.front()
    }

    /// The oldest item of the first organisation that may go. Those that may not keep their places.
    pub fn pop(&mut self, may_go: impl Fn(OrgKey) -> bool) -> Option<(OrgKey, T)> {
        let org = self.round.remove(self.round.iter().position(|&org| may_go(org))?)?;
        let items = self.waiting.get_mut(&org)?;
        let item = items.pop_front()?;
        if items.is_empty() {
            self.waiting.remove(&org);
        } else {
            self.round.push_back(org);
        }
        Some((org, item))
    }
}

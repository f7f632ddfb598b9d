//! An amount of something, of which no organisation can hold the last.
//!
//! Each must leave an eighth as much free as it holds. So one alone can use eight ninths, and whoever holds little
//! finds some left.

use crate::id::OrgKey;
use parking_lot::Mutex;
use std::collections::hash_map::{Entry, HashMap};
use std::sync::Arc;

const HELD_PER_FREE: usize = 8;

pub struct Pool {
    total: usize,
    used: usize,
    held: HashMap<OrgKey, usize>,
}

impl Pool {
    pub fn new(total: usize) -> Self {
        Self { total, used: 0, held: HashMap::new() }
    }

    pub fn is_used_up(&self) -> bool {
        self.used >= self.total
    }

    /// How much more the organisation may take.
    pub fn room(&self, org: OrgKey) -> usize {
        let (free, held) = (self.total.saturating_sub(self.used), self.held.get(&org).copied().unwrap_or(0));
        ((free + 1).saturating_mul(HELD_PER_FREE) - 1).saturating_sub(held) / (HELD_PER_FREE + 1)
    }

    /// Whether it may take an amount that is not known yet. One that holds nothing may, unless the pool is far overdrawn.
    pub fn has_room(&self, org: OrgKey) -> bool {
        self.room(org) > 0 || (!self.held.contains_key(&org) && self.used < 2 * self.total)
    }

    /// Even if that is more than its room.
    pub fn take(&mut self, org: OrgKey, amount: usize) {
        if amount > 0 {
            self.used += amount;
            *self.held.entry(org).or_default() += amount;
        }
    }

    pub fn give_back(&mut self, org: OrgKey, amount: usize) {
        if let Entry::Occupied(mut held) = self.held.entry(org) {
            self.used -= amount;
            *held.get_mut() -= amount;
            if *held.get() == 0 {
                held.remove();
            }
        }
    }
}

/// A [`Pool`] for several threads.
pub struct SharedPool(Arc<Mutex<Pool>>);

/// Goes back to its pool when it is dropped.
pub struct Share {
    pool: Arc<Mutex<Pool>>,
    org: OrgKey,
    amount: usize,
}

impl SharedPool {
    pub fn new(total: usize) -> Self {
        Self(Arc::new(Mutex::new(Pool::new(total))))
    }

    pub fn take(&self, org: OrgKey, amount: usize) -> Option<Share> {
        let mut share = Share { pool: self.0.clone(), org, amount: 0 };
        share.grow_to(amount).then_some(share)
    }
}

impl Share {
    /// Returns whether there was room.
    pub fn grow_to(&mut self, amount: usize) -> bool {
        let (mut pool, more) = (self.pool.lock(), amount.saturating_sub(self.amount));
        let has_room = more <= pool.room(self.org);
        if has_room {
            pool.take(self.org, more);
            self.amount += more;
        }
        has_room
    }
}

impl Drop for Share {
    fn drop(&mut self) {
        self.pool.lock().give_back(self.org, self.amount);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn take_all(pool: &SharedPool, org: i64) -> Vec<Share> {
        std::iter::from_fn(|| pool.take(OrgKey(org), 1)).collect()
    }

    #[test]
    fn each_leaves_an_eighth_of_what_it_holds_and_all_comes_back() {
        let pool = SharedPool::new(900);

        let shares = [1, 2, 3].map(|org| take_all(&pool, org));

        assert_eq!(shares.each_ref().map(Vec::len), [800, 89, 10]);
        drop(shares);
        assert!(pool.0.lock().held.is_empty());
        assert_eq!([801, 800].map(|amount| pool.take(OrgKey(3), amount).is_some()), [false, true]);
    }

    #[test]
    fn a_pool_that_is_too_small_to_share_can_be_used_up() {
        assert_eq!([1, 7, 8].map(|total| take_all(&SharedPool::new(total), 1).len()), [1, 7, 7]);
    }
}

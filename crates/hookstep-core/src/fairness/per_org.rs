//! A value for each organisation or other key, such as a lock, that exists only while somebody holds it.

use crate::id::OrgKey;
use parking_lot::Mutex;
use std::collections::HashMap;
use std::hash::Hash;
use std::sync::{Arc, Weak};

pub struct PerOrg<T, Key = OrgKey>(Mutex<HashMap<Key, Weak<T>>>);

impl<T, Key> Default for PerOrg<T, Key> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<T, Key: Hash + Eq> PerOrg<T, Key> {
    pub fn get_or(&self, org: Key, make: impl FnOnce() -> T) -> Arc<T> {
        let mut values = self.0.lock();
        if let Some(value) = values.get(&org).and_then(Weak::upgrade) {
            return value;
        }
        if values.len() == values.capacity() {
            values.retain(|_, value| value.strong_count() > 0);
            // So that the next sweep is far off, however few this one has removed.
            let held = values.len();
            values.reserve(held);
        }
        let value = Arc::new(make());
        values.insert(org, Arc::downgrade(&value));
        value
    }

    pub fn get(&self, org: Key) -> Arc<T>
    where
        T: Default,
    {
        self.get_or(org, T::default)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_lasts_while_it_is_held_and_others_leave_no_trace() {
        let values = PerOrg::default();
        let _held = values.get_or(OrgKey(0), || "first");

        (1..10_000).for_each(|org| drop(values.get_or(OrgKey(org), || "passing")));

        assert_eq!([0, 1].map(|org| *values.get_or(OrgKey(org), || "new")), ["first", "new"]);
        assert!(values.0.lock().capacity() < 100);
    }
}

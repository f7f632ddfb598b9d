//! A bound on requests that wait, which no single organisation can use up.

use hookstep_core::id::OrgKey;
use parking_lot::Mutex;
use std::collections::HashMap;

pub(super) struct Seats {
    for_each: usize,
    in_all: usize,
    taken: Mutex<Taken>,
}

#[derive(Default)]
struct Taken {
    by: HashMap<OrgKey, usize>,
    in_all: usize,
}

/// Free again once it is dropped.
pub(super) struct Seat<'a>(&'a Seats, OrgKey);

impl Seats {
    pub(super) fn new(for_each: usize, in_all: usize) -> Self {
        Self { for_each, in_all, taken: Mutex::default() }
    }

    pub(super) fn take(&self, org: OrgKey) -> Option<Seat<'_>> {
        let mut taken = self.taken.lock();
        if taken.in_all == self.in_all || taken.by.get(&org) == Some(&self.for_each) {
            return None;
        }
        taken.in_all += 1;
        *taken.by.entry(org).or_default() += 1;
        Some(Seat(self, org))
    }
}

impl Drop for Seat<'_> {
    fn drop(&mut self) {
        let Self(seats, org) = *self;
        let mut taken = seats.taken.lock();
        taken.in_all -= 1;
        if let Some(others @ 1..) = taken.by.remove(&org).map(|count| count - 1) {
            taken.by.insert(org, others);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_organisation_gets_its_share_while_any_seat_is_free() {
        let seats = Seats::new(2, 3);

        let taken = [1, 1, 1, 2, 2, 3].map(|org| seats.take(OrgKey(org)));
        assert_eq!(taken.each_ref().map(Option::is_some), [true, true, false, true, false, false]);

        drop(taken);
        assert!(seats.taken.lock().by.is_empty());
        assert_eq!([3, 3, 1].map(|org| seats.take(OrgKey(org))).iter().flatten().count(), 3);
    }
}

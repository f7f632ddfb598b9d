//! A bound on requests that wait, which no single organisation can use up.

use hookstep_core::id::OrgKey;
use parking_lot::Mutex;
use std::collections::HashMap;

pub(crate) struct OrgQuota {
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
pub(crate) struct QuotaPermit<'a>(&'a OrgQuota, OrgKey);

impl OrgQuota {
    pub(crate) fn new(for_each: usize, in_all: usize) -> Self {
        Self { for_each, in_all, taken: Mutex::default() }
    }

    pub(crate) fn take(&self, org: OrgKey) -> Option<QuotaPermit<'_>> {
        let mut taken = self.taken.lock();
        if taken.in_all == self.in_all || taken.by.get(&org) == Some(&self.for_each) {
            return None;
        }
        taken.in_all += 1;
        *taken.by.entry(org).or_default() += 1;
        Some(QuotaPermit(self, org))
    }
}

impl Drop for QuotaPermit<'_> {
    fn drop(&mut self) {
        let Self(quota, org) = *self;
        let mut taken = quota.taken.lock();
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
    fn an_organisation_gets_its_share_while_any_is_free() {
        let quota = OrgQuota::new(2, 3);

        let taken = [1, 1, 1, 2, 2, 3].map(|org| quota.take(OrgKey(org)));
        assert_eq!(taken.each_ref().map(Option::is_some), [true, true, false, true, false, false]);

        drop(taken);
        assert!(quota.taken.lock().by.is_empty());
        assert_eq!([3, 3, 1].map(|org| quota.take(OrgKey(org))).iter().flatten().count(), 3);
    }
}

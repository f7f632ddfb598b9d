//! Holding organisations to their `publish_rate_limit`, on this server.

use hookstep_core::id::OrgKey;
use hookstep_core::publish_rate::{Allowance, PublishRateLimit};
use parking_lot::Mutex;
use std::collections::HashMap;
use std::time::{Duration, Instant};

pub(crate) struct PublishRates {
    origin: Instant,
    /// Only of those that have a limit.
    allowances: Mutex<HashMap<OrgKey, Allowance>>,
}

impl Default for PublishRates {
    fn default() -> Self {
        Self { origin: Instant::now(), allowances: Mutex::default() }
    }
}

impl PublishRates {
    /// Counts the events, or else says how long it is until they fit.
    pub(crate) fn take(&self, org: OrgKey, events: usize, limit: &PublishRateLimit) -> Result<(), Duration> {
        self.allowances.lock().entry(org).or_default().take(events, limit, self.origin.elapsed())
    }

    pub(crate) fn give_back(&self, org: OrgKey, events: usize) {
        self.allowances.lock().entry(org).and_modify(|allowance| allowance.give_back(events));
    }
}

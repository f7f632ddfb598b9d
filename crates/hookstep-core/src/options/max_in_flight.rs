//! `max_in_flight`: how many requests a webhook may have under way.

use super::{Ordering, bounded::bounded};

bounded! {
    /// Requests in flight at most. A new webhook has 1 in `strict` order, and otherwise 16.
    MaxInFlight, 1..=64
}

impl MaxInFlight {
    /// For a new webhook that does not say.
    pub fn usual(ordering: Ordering) -> Self {
        Self(if ordering.is_strict() { 1 } else { 16 })
    }
}

impl Default for MaxInFlight {
    fn default() -> Self {
        Self::usual(Ordering::default())
    }
}

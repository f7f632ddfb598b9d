//! How long things are kept, as the store remembers it.

use hookstep_core::time::Timestamp;
use hookstep_store::{Periods, Result, Store, now};
use parking_lot::Mutex;
use std::time::Duration;

pub struct Retention(Mutex<Periods>);

impl Retention {
    /// A period that is given replaces the store's, and one that is not changes nothing.
    pub async fn settle(store: &Store, retention: Option<Duration>, max_pending_age: Option<Duration>) -> Result<Self> {
        let periods = store.settle_periods(Periods { retention, max_pending_age }).await?;
        tell(periods);
        Ok(Self(Mutex::new(periods)))
    }

    pub(crate) fn periods(&self) -> Periods {
        *self.0.lock()
    }

    /// The feed hides events before this instant. Hiding can be undone, so it goes by the clock as it is.
    pub(crate) fn horizon(&self) -> Timestamp {
        self.periods().horizon(now())
    }

    pub(crate) fn follow(&self, periods: Periods) {
        if std::mem::replace(&mut *self.0.lock(), periods) != periods {
            tell(periods);
        }
    }
}

fn tell(periods: Periods) {
    for (flag, period) in [("--retention", periods.retention), ("--max-pending-age", periods.max_pending_age)] {
        match period {
            Some(period) => tracing::info!("{flag} is {}", in_words(period)),
            None => tracing::warn!(
                "{flag} is not known, so nothing ends by it: the store may have data older than its default allows, and \
                 does not say what it was run with; start once with {flag}"
            ),
        }
    }
}

/// As a flag takes it, in the largest unit that leaves a whole number.
fn in_words(period: Duration) -> String {
    let millis = period.as_millis();
    let units = [("d", 86_400_000), ("h", 3_600_000), ("m", 60_000), ("s", 1000)];
    let (unit, size) = units.into_iter().find(|&(_, size)| millis.is_multiple_of(size)).unwrap_or(("ms", 1));
    format!("{}{unit}", millis / size)
}

//! The time that retries wait by while the server runs. Nobody can set it, and its readings mean nothing outside.

use hookstep_core::{line::Wait, time::Timestamp};
use std::sync::LazyLock;
use tokio::time::Instant;

pub(super) fn now() -> Timestamp {
    static START: LazyLock<Instant> = LazyLock::new(Instant::now);
    Timestamp::default() + START.elapsed()
}

/// What is left of a stored wait, from now on this clock.
pub(super) fn adopt(stored: Wait) -> Wait {
    Wait::new(now(), stored.left(hookstep_store::now()))
}

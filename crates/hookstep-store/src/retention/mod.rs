//! What is kept for how long, and removing the rest in steps so small that publishing never waits long.
//!
//! Work is looked for on a reader, and the writer is troubled only if there is some.

pub(crate) mod clock;
mod damage;
pub(crate) mod erasure;
mod expiry;
mod holds;
mod leftovers;
pub(crate) mod periods;
mod purge;
mod records;

use tokio::time::{Instant, sleep};

/// Rests after a step for as long as it took, which leaves others at least half of the time.
pub async fn throttled<T>(step: impl Future<Output = T>) -> T {
    let started = Instant::now();
    let result = step.await;
    sleep(started.elapsed()).await;
    result
}

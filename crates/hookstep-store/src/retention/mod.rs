//! What is kept for how long, and removing the rest in steps so small that publishing never waits long.
//!
//! Work is looked for on a reader, and the writer is troubled only if there is some.

mod clock;
mod damage;
mod expiry;
mod holds;
mod leftovers;
mod periods;
mod purge;

pub use clock::{Ahead, Timekeeper};
pub use periods::{Cutoffs, Periods};
pub(crate) use purge::Doomed;

use tokio::time::{Instant, sleep};

/// How much of the freed space the disk has back.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reclaimed {
    Part,
    /// A reader is still using the write-ahead log.
    AllButTheLog,
    All,
}

/// Rests after a step for as long as it took, which leaves others at least half of the time.
pub async fn gently<T>(step: impl Future<Output = T>) -> T {
    let started = Instant::now();
    let result = step.await;
    sleep(started.elapsed()).await;
    result
}

//! Finishes what an upgrade of the store left for later.

use hookstep_store::{Backfill, Store, throttled};
use std::time::Duration;
use tokio::time::sleep;

const LOOK_EVERY: Duration = Duration::from_secs(5);
const LONGEST_REST: Duration = Duration::from_mins(30);

pub(crate) async fn run(store: Store) {
    let (mut has_worked, mut rest) = (false, LOOK_EVERY);
    loop {
        match throttled(store.backfill()).await {
            Ok(Backfill::Done) => break,
            Ok(Backfill::Advanced) => (has_worked, rest) = (true, LOOK_EVERY),
            Ok(Backfill::Waiting) => sleep(LOOK_EVERY).await,
            Err(error) => {
                tracing::warn!(%error, "indexing the earlier events by object is held up");
                // On PostgreSQL each try reads them all.
                sleep(rest).await;
                rest = LONGEST_REST.min(rest * 2);
            }
        }
    }
    if has_worked {
        tracing::info!("the earlier events are indexed by object");
    }
}

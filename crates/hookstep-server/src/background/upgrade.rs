//! Finishes what an upgrade of the store left for later.

use hookstep_store::{Backfill, Store, throttled};
use std::time::Duration;
use tokio::time::sleep;

const LOOK_EVERY: Duration = Duration::from_secs(5);

pub(crate) async fn run(store: Store) {
    let mut has_worked = false;
    loop {
        match throttled(store.backfill()).await {
            Ok(Backfill::Done) => break,
            Ok(Backfill::Advanced) => {
                has_worked = true;
                continue;
            }
            Ok(Backfill::Waiting) => {}
            Err(error) => tracing::warn!(%error, "indexing the earlier events by object is held up"),
        }
        sleep(LOOK_EVERY).await;
    }
    if has_worked {
        tracing::info!("the earlier events are indexed by object");
    }
}

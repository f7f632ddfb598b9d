//! Carries on the replays and recoveries that are under way, whichever server or run began them.

use hookstep_store::{Result, Store, throttled};
use std::{sync::Arc, time::Duration};
use tokio::{sync::Notify, time::timeout};

const LOOK_EVERY: Duration = Duration::from_secs(5);

pub(crate) async fn run(store: Store, replay_started: Arc<Notify>) {
    loop {
        match throttled(step(&store)).await {
            Ok(true) => continue,
            Ok(false) => {}
            Err(error) => tracing::warn!(%error, "replays and recoveries are held up"),
        }
        let _ = timeout(LOOK_EVERY, replay_started.notified()).await;
    }
}

/// Like publishing, replaying leaves the disk's reserve alone.
async fn step(store: &Store) -> Result<bool> {
    if store.room().await?.is_short() {
        return Ok(false);
    }
    // Neither waits for the other to succeed.
    let (replayed, recovered) = (store.advance_replays().await, store.advance_recoveries().await);
    Ok(replayed? | recovered?)
}

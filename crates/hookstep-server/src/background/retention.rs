//! Retention: ends deliveries that waited too long, and removes what has expired or was deleted.

use crate::background::periods::Retention;
use hookstep_core::time::Timestamp;
use hookstep_store::{Result, Store};
use std::{sync::Arc, time::Duration};
use tokio::{sync::Notify, time::timeout};

const SHORTEST_ROUND: Duration = Duration::from_millis(100);
const LONGEST_ROUND: Duration = Duration::from_secs(60);
/// A round starts where the last one ended. Only one in so many goes back over what had to be left.
const ROUNDS_PER_REVISIT: u32 = 30;

/// `api_version` is for Hookstep's own events.
pub(crate) async fn run(store: Store, retention: Arc<Retention>, api_version: Arc<str>, org_deleted: Arc<Notify>) {
    loop {
        let mut position = Timestamp::default();
        for _ in 0..ROUNDS_PER_REVISIT {
            or_warn(round(&store, &retention, &api_version, &mut position).await);
            let periods = retention.periods();
            let shortest = periods.retention.into_iter().chain(periods.max_pending_age).min().unwrap_or(Duration::MAX);
            let _ = timeout((shortest / 100).clamp(SHORTEST_ROUND, LONGEST_ROUND), org_deleted.notified()).await;
        }
    }
}

/// No part waits for another to succeed: one may be short of the room that the next would free.
async fn round(store: &Store, retention: &Retention, api_version: &Arc<str>, position: &mut Timestamp) -> Result<()> {
    let cutoffs = store.cutoffs().await?;
    // Another server may have been started with other periods.
    retention.follow(cutoffs.periods);

    or_warn(store.expire_deliveries(cutoffs, api_version.clone()).await);
    let purged = or_warn(store.purge_expired(position, cutoffs).await);
    let forgot = or_warn(store.forget_replies(cutoffs.now).await);
    or_warn(store.clear_abandoned_lots().await);
    or_warn(store.forget_records(cutoffs).await);
    or_warn(erase_deleted(store).await);
    if purged || forgot || store.room().await?.is_short() {
        store.reclaim_all().await?;
    }
    Ok(())
}

async fn erase_deleted(store: &Store) -> Result<()> {
    while store.erase_deleted().await? {}
    Ok(())
}

fn or_warn<T: Default>(result: Result<T>) -> T {
    result.inspect_err(|error| tracing::warn!(%error, "retention is held up")).unwrap_or_default()
}

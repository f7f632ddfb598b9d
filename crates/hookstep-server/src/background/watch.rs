//! Keeps the trusted time, and tells of a clock or a disk that needs looking at.

use crate::metrics::Metrics;
use hookstep_store::{FutureStamps, Result, Store, Timekeeper, now};
use std::{sync::Arc, time::Duration};

const TICK: Duration = Duration::from_secs(1);
/// Stamps are also looked at whenever the clock has gone back.
const TICKS_PER_LOOK_AT_STAMPS: u32 = 10;

pub(crate) async fn run(store: Store, metrics: Arc<Metrics>, mut keeper: Timekeeper) {
    let mut last_tick = now();
    loop {
        for tick in 0..TICKS_PER_LOOK_AT_STAMPS {
            let went_back = std::mem::replace(&mut last_tick, now()) > last_tick;
            let stamps = if tick == 0 || went_back { watch_stamps(&store, &metrics).await } else { Ok(()) };
            // A store that fails is reported by the work that it holds up.
            if let Err(error) =
                stamps.and(watch_clock(&metrics, &mut keeper).await).and(watch_room(&store, &metrics).await)
            {
                tracing::debug!(%error, "cannot watch the store");
            }
            tokio::time::sleep(TICK).await;
        }
    }
}

async fn watch_clock(metrics: &Metrics, keeper: &mut Timekeeper) -> Result<()> {
    let saved = keeper.tick().await;
    let (trusted, left) = (keeper.time().now(), keeper.time().probation_left());
    match (metrics.clock_doubted.set(left.is_some().into()) > 0, left) {
        (false, Some(left)) => tracing::warn!(
            "the clock has leapt ahead by over a day, or the server was stopped for as long; deleting and expiring go \
             by the last trusted time, {trusted}, plus the time run, for {} more hours of running",
            left.as_secs().div_ceil(3600)
        ),
        (true, None) => tracing::info!("deleting and expiring go by the clock again"),
        _ => {}
    }
    saved
}

async fn watch_stamps(store: &Store, metrics: &Metrics) -> Result<()> {
    let ahead = store.stamps_ahead().await?;
    let seconds = ahead.as_ref().map_or(0, |ahead| ahead.by.as_secs().cast_signed());
    if metrics.stamps_ahead_seconds.set(seconds) == 0
        && let Some(FutureStamps { orgs, .. }) = ahead
    {
        let orgs = Vec::from_iter(orgs.iter().map(|org| org.0.to_string())).join(",");
        tracing::warn!(
            orgs,
            seconds,
            "stamps are ahead of the clock: these organisations published while it was ahead, and `created_at` never \
             goes back; docs/retention.md gives the way out"
        );
    }
    Ok(())
}

async fn watch_room(store: &Store, metrics: &Metrics) -> Result<()> {
    let room = store.room().await?;
    match (metrics.store_full.set(room.is_short().into()) > 0, room.is_short()) {
        (false, true) => tracing::error!("{room}; publishes are refused until events expire or the volume grows"),
        (true, false) => tracing::info!("the disk has room again, and publishes are taken"),
        _ => {}
    }
    Ok(())
}

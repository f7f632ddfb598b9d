//! Retention: ends deliveries that waited too long, and removes what has expired or was deleted.

use crate::ops::App;
use hookstep_core::time::Timestamp;
use hookstep_store::{Reclaimed, Result, now};
use std::{sync::Arc, time::Duration};
use tokio::time::{Instant, sleep, timeout};

const SHORTEST_ROUND: Duration = Duration::from_millis(100);
const LONGEST_ROUND: Duration = Duration::from_secs(60);
/// A round starts where the last one ended. Only one in so many goes back over what had to be left.
const ROUNDS_PER_REVISIT: u32 = 30;

pub(crate) async fn run(app: Arc<App>) {
    let shortest_age = app.config.retention.min(app.config.max_pending_age);
    let pause = (shortest_age / 100).clamp(SHORTEST_ROUND, LONGEST_ROUND);
    loop {
        let mut swept = Swept::default();
        for _ in 0..ROUNDS_PER_REVISIT {
            if let Err(error) = round(&app, &mut swept).await {
                tracing::warn!(%error, "retention is held up");
            }
            let _ = timeout(pause, app.org_deleted.notified()).await;
        }
    }
}

/// How far the earlier rounds came.
#[derive(Default)]
struct Swept {
    deliveries: Timestamp,
    events: Timestamp,
}

async fn round(app: &App, swept: &mut Swept) -> Result<()> {
    let store = &app.store;
    let (overdue, horizon) = (now() - app.config.max_pending_age, app.config.horizon());
    sweep(&mut swept.deliveries, overdue, |after| store.expire_deliveries(after, overdue)).await?;

    let mut freed = sweep(&mut swept.events, horizon, |after| store.purge_events(after, horizon)).await?;
    while gently(store.erase_deleted()).await? || gently(store.forget_replies()).await? {
        freed = true;
    }
    while freed && gently(store.reclaim()).await? == Reclaimed::Part {}
    Ok(())
}

/// Takes steps from `position` up to `end`. Returns whether any had work to do.
async fn sweep<Step: Future<Output = Result<Option<Timestamp>>>>(
    position: &mut Timestamp,
    end: Timestamp,
    step: impl Fn(Timestamp) -> Step,
) -> Result<bool> {
    let mut worked = false;
    while let Some(reached) = gently(step(*position)).await? {
        (*position, worked) = (reached, true);
    }
    *position = end.previous();
    Ok(worked)
}

/// Rests after a step for as long as it took, which leaves publishing at least half of the writer's time.
pub(crate) async fn gently<T>(step: impl Future<Output = T>) -> T {
    let started = Instant::now();
    let result = step.await;
    sleep(started.elapsed()).await;
    result
}

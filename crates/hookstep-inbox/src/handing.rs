//! Handing events on, one at a time in the order stored. Each outcome is committed before the next event goes.

use crate::db::{Db, DbError, Head, Next};
use crate::{Handler, now};
use std::time::Duration;
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;

/// `hookstep inbox` changes the database from another process, and this is how soon that is noticed.
const LOOK_AGAIN: Duration = Duration::from_millis(500);

pub(crate) struct Handing {
    pub db: Db,
    pub handler: Handler,
    pub timeout: Duration,
    pub retry_schedule: Vec<Duration>,
}

impl Handing {
    pub(crate) async fn run(self, stopping: CancellationToken) {
        let mut next = None;
        while !stopping.is_cancelled() {
            next = match next {
                Some(Next::Due(event)) => self.hand_on(event, &stopping).await,
                Some(Next::At(at)) => {
                    stopping.run_until_cancelled(sleep(at.since(now()).min(LOOK_AGAIN))).await.and(None)
                }
                Some(Next::Nothing) => {
                    stopping.run_until_cancelled(timeout(LOOK_AGAIN, self.db.arrived.notified())).await.and(None)
                }
                None => insist(|| self.db.next(), &stopping).await,
            };
        }
    }

    async fn hand_on(&self, event: Head, stopping: &CancellationToken) -> Option<Next> {
        let Err(cause) = self.handler.handle(&event, self.timeout, stopping).await else {
            return insist(|| self.db.handled(event.position), stopping).await;
        };
        let wait = self.retry_schedule.get(event.attempts as usize).or(self.retry_schedule.last());
        let wait = wait.copied().unwrap_or_default();
        tracing::warn!(id = event.id, "the application failed, and gets the event again in {wait:?}: {cause}");
        insist(|| self.db.failed(event.position, cause.clone(), now() + wait), stopping).await
    }
}

/// Repeats a step until the database takes it: to go on without an outcome would hand its event on again.
async fn insist<Step: Future<Output = Result<Next, DbError>>>(
    step: impl Fn() -> Step,
    stopping: &CancellationToken,
) -> Option<Next> {
    loop {
        match step().await {
            Ok(next) => return Some(next),
            Err(error) => tracing::warn!(%error, "handing on is held up"),
        }
        stopping.run_until_cancelled(sleep(Duration::from_secs(1))).await?;
    }
}

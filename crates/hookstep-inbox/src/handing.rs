//! Handing events on, one at a time in the order stored. Each outcome is committed before the next event goes.

use crate::db::{DAMAGED, Db, DbError, Head, Next, Turn};
use crate::{Handler, now};
use hookstep_core::time::Timestamp;
use std::time::Duration;
use tokio::time::{Instant, sleep, timeout};
use tokio_util::sync::CancellationToken;

/// `hookstep inbox` changes the database from another process, and this is how soon that is noticed.
const LOOK_AGAIN: Duration = Duration::from_millis(500);
/// The wall clock may fall this far behind the monotonic one before it counts as set back.
const CLOCK_SLACK: Duration = Duration::from_millis(50);

pub(crate) struct Handing {
    pub db: Db,
    pub handler: Handler,
    pub timeout: Duration,
    pub retry_schedule: Vec<Duration>,
    pub drop_stale: bool,
    pub stopping: CancellationToken,
}

impl Handing {
    pub(crate) async fn run(mut self) {
        let (mut next, mut deadline) = (None, None);
        while !self.stopping.is_cancelled() {
            next = match next {
                Some(Next::Due(event)) if event.stale && self.drop_stale => {
                    tracing::info!(id = event.id, "a stale event is dropped");
                    self.insist(|| self.db.dropped(event.turn)).await
                }
                Some(Next::Due(event)) => self.hand_on(event).await,
                Some(Next::Damaged { turn, id }) => {
                    tracing::error!(id, "an event holds up the rest: {DAMAGED}");
                    self.insist(|| self.db.failed(turn, false, DAMAGED.into(), self.wait_after(turn))).await
                }
                Some(Next::Waiting { turn, at, wait }) => {
                    deadline.take_if(|(earlier, _)| *earlier != turn);
                    let (_, end) = deadline.get_or_insert_with(|| (turn, Instant::now() + at.since(now()).min(wait)));
                    self.wait(turn, at, *end).await
                }
                Some(Next::Nothing) => {
                    self.stopping.run_until_cancelled(timeout(LOOK_AGAIN, self.db.arrived.notified())).await.and(None)
                }
                None => self.insist(|| async { self.db.next().await.map(Some) }).await,
            };
        }
        self.handler.close().await;
    }

    async fn hand_on(&mut self, event: Head) -> Option<Next> {
        let Err(cause) = self.handler.handle(&event, self.timeout, &self.stopping).await? else {
            return self.insist(|| self.db.handled(&event)).await;
        };
        let wait = self.wait_after(event.turn);
        tracing::warn!(id = event.id, "the application failed, and gets the event again in {wait:?}: {cause}");
        self.insist(|| self.db.failed(event.turn, event.stale, cause.clone(), wait)).await
    }

    fn wait_after(&self, turn: Turn) -> Duration {
        self.retry_schedule.get(turn.attempts as usize).or(self.retry_schedule.last()).copied().unwrap_or_default()
    }

    /// Waits a little towards `at`, which moves if the clock was set back and would make the wait outlast `end`.
    async fn wait(&self, turn: Turn, at: Timestamp, end: Instant) -> Option<Next> {
        let left = || end.saturating_duration_since(Instant::now());
        if at.since(now()) > left() + CLOCK_SLACK {
            return self.insist(|| self.db.due_by(turn, now() + left())).await;
        }
        let pause = at.since(now()).min(LOOK_AGAIN);
        self.stopping.run_until_cancelled(sleep(pause)).await.and(None)
    }

    /// Repeats a step until the database takes it: to go on without an outcome would hand its event on again.
    async fn insist<Step: Future<Output = Result<Option<Next>, DbError>>>(
        &self,
        step: impl Fn() -> Step,
    ) -> Option<Next> {
        loop {
            match step().await {
                Ok(next) => return next,
                Err(error) => tracing::warn!(%error, "handing on is held up"),
            }
            self.stopping.run_until_cancelled(sleep(Duration::from_secs(1))).await?;
        }
    }
}

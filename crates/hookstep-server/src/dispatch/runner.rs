//! The task of one busy line: send, commit the outcome, and only then send again.

use super::{Dispatcher, board::Post};
use crate::egress::{Connection, LocalFault};
use hookstep_core::line::{Attempted, Line, Next, Outcome};
use hookstep_core::tally::Bin;
use hookstep_store::{Parcel, Record, Target, now};
use std::{sync::Arc, time::Duration};
use tokio::time::{sleep, timeout};

/// How long a line at rest keeps its connection, in case another event comes.
const LINGER: Duration = Duration::from_secs(15);
const AFTER_A_FAULT: Duration = Duration::from_secs(1);

#[derive(Debug, thiserror::Error)]
enum Fault {
    #[error(transparent)]
    Store(#[from] hookstep_store::Error),
    #[error(transparent)]
    Local(#[from] LocalFault),
}

struct Runner {
    dispatcher: Arc<Dispatcher>,
    post: Post,
    /// With the line's revision when it was read.
    target: Option<(i64, Target)>,
    connection: Option<Connection>,
}

pub(super) async fn run(dispatcher: Arc<Dispatcher>, post: Post) {
    let mut runner = Runner { dispatcher, post, target: None, connection: None };
    while runner.has_work().await {
        let attempted = runner.attempt().await;
        if let Ok(Some(record)) = &attempted {
            runner.commit(record).await;
        }
        runner.dispatcher.board.lock().land(runner.post.webhook);
        if let Err(fault) = attempted {
            runner.wait_out(fault).await;
        }
    }
}

impl Runner {
    /// Waits until something is due. Returns false when the runner is to end.
    async fn has_work(&mut self) -> bool {
        let Self { dispatcher, post, .. } = self;
        while !dispatcher.stopping.is_cancelled() {
            let next = dispatcher.board.lock().line(post.webhook).map(|(line, _)| line.next(now()));
            match (next, &mut self.connection) {
                (Some(Next::Send(_) | Next::Redeliver), _) => return true,
                (Some(Next::Rest), Some(connection)) => tokio::select! {
                    biased;
                    () = post.bell.notified() => {}
                    _ = timeout(LINGER, connection.closed()) => self.connection = None,
                    () = dispatcher.stopping.cancelled() => {}
                },
                _ => {
                    let wake = dispatcher.board.lock().assign(post.webhook, now());
                    dispatcher.wake(wake);
                    break;
                }
            }
        }
        false
    }

    /// Makes the attempt that is due, if one still is when the line gets its turn.
    async fn attempt(&mut self) -> Result<Option<Record>, Fault> {
        let dispatcher = self.dispatcher.clone();
        let _turn = dispatcher.turns.take(self.post.org).await;
        let Some((line, parcel, redelivery)) = self.pick().await? else { return Ok(None) };
        let Some((revision, target)) = self.target.as_ref().filter(|_| !dispatcher.stopping.is_cancelled()) else {
            return Ok(None);
        };
        let Some(epoch) = dispatcher.board.lock().depart(self.post.webhook) else { return Ok(None) };
        let (attempt, outcome) = dispatcher.egress.attempt(&mut self.connection, target, &parcel).await?;
        let bin = Bin::of(attempt.started_at, outcome == Outcome::Succeeded, attempt.duration_ms);
        dispatcher.tallies.count(self.post.webhook, bin);
        Ok(Some(Record {
            org: self.post.org,
            webhook: self.post.webhook,
            epoch,
            parcel,
            attempted: Attempted { outcome, redelivery, revision: *revision },
            attempt,
            was_failing: line.failing,
            own_api_version: dispatcher.api_version.clone(),
        }))
    }

    /// The line, what it wants sent, and whether that is a redelivery. Reads what is missing or out of date.
    async fn pick(&mut self) -> Result<Option<(Line, Parcel, bool)>, Fault> {
        let Self { dispatcher, post, .. } = self;
        let mut redelivery = None;
        while !dispatcher.stopping.is_cancelled() {
            let Some((line, head)) = dispatcher.board.lock().line(post.webhook) else { break };
            let next = line.next(now());
            let parcel = match next {
                Next::Send(_) => head,
                Next::Redeliver => redelivery,
                Next::WaitUntil(_) | Next::Rest => break,
            };
            let revision = self.target.as_ref().map(|(revision, _)| *revision);
            if let Some(parcel) = parcel.filter(|_| revision == Some(line.revision)) {
                return Ok(Some((line, parcel, next == Next::Redeliver)));
            }

            let room = dispatcher.board.lock().room();
            let Some(work) = dispatcher.store.work(post.webhook, room).await? else {
                dispatcher.remove(post.webhook);
                break;
            };
            if revision < Some(work.state.line.url_revision) {
                self.connection = None;
            }
            (self.target, redelivery) = (Some((work.state.line.revision, work.target)), work.redelivery);
            dispatcher.board.lock().refill(work.state, work.parcels);
        }
        Ok(None)
    }

    /// Insists while the store is failing: to go on without the outcome would repeat the delivery.
    async fn commit(&mut self, record: &Record) {
        let mut is_cache_right = record.attempted.outcome == Outcome::Succeeded;
        while let Err(error) = self.dispatcher.store.record(record.clone()).await {
            is_cache_right = false;
            if matches!(error, hookstep_store::Error::Fenced) {
                self.dispatcher.lapse();
                return tracing::warn!(%error, "an attempt is not recorded");
            }
            if self.dispatcher.stopping.is_cancelled() {
                return tracing::warn!(%error, "an attempt is not recorded, and will be repeated after the restart");
            }
            self.wait_out(error.into()).await;
        }
        // A delivery that is still in the line has one attempt more than its cached copy says. And a commit that
        // seemed to fail may have succeeded, in which case the board never heard of it.
        if !is_cache_right {
            self.dispatcher.board.lock().forget(self.post.webhook);
        }
    }

    async fn wait_out(&mut self, fault: Fault) {
        tracing::warn!(%fault, "a line is held up");
        self.connection = None;
        self.dispatcher.stopping.run_until_cancelled(sleep(AFTER_A_FAULT)).await;
    }
}

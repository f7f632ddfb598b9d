//! This server's part in a cluster: keeping its leases, and hearing what the other servers have changed.

use crate::{announce, dispatch::Dispatcher, ops::App};
use hookstep_store::{Cluster, NewsCursor, Renewal, Result};
use std::{sync::Arc, time::Duration};
use tokio::time::{Instant, sleep};

const RENEW_EVERY: Duration = Duration::from_millis(250);
/// An attempt may run this much past the delivery timeout, reading the answer's body.
const ATTEMPT_OVERRUN: Duration = Duration::from_secs(1);
/// How long renewals may fail before sending stops. A lease lasts for this and one whole attempt.
const SLACK: Duration = Duration::from_secs(4);
const POLL_WHEN_BUSY: Duration = Duration::from_millis(10);
const POLL_WHEN_QUIET: Duration = Duration::from_millis(50);
const QUIET_AFTER: Duration = Duration::from_secs(2);

pub(crate) struct Member {
    cluster: Cluster,
    app: Arc<App>,
    dispatcher: Arc<Dispatcher>,
    /// `None` when news may have been missed.
    cursor: Option<NewsCursor>,
    renewed_at: Instant,
    heard_at: Instant,
    is_alone: bool,
}

impl Member {
    pub(crate) async fn join(cluster: Cluster, app: Arc<App>, dispatcher: Arc<Dispatcher>) -> Result<Self> {
        let now = Instant::now();
        let mut member =
            Self { cluster, app, dispatcher, cursor: None, renewed_at: now, heard_at: now, is_alone: true };
        member.renew().await?;
        Ok(member)
    }

    /// Runs until the server stops and its last attempt is recorded.
    pub(crate) async fn run(mut self) {
        let (stopping, mut is_connected) = (self.app.stopping.clone(), true);
        while stopping.run_until_cancelled(sleep(self.pause())).await.is_some() {
            match self.keep_up().await {
                Ok(()) if !std::mem::replace(&mut is_connected, true) => tracing::info!("the database is back"),
                Ok(()) => {}
                Err(error) => {
                    self.cursor = None;
                    self.dispatcher.lapse();
                    // No news of a revocation can arrive.
                    self.app.directory.forget();
                    if std::mem::take(&mut is_connected) {
                        tracing::warn!(%error, "sending has stopped until the database is back");
                    }
                }
            }
        }
        if let Err(error) = self.leave().await {
            tracing::warn!(%error, "other servers will take over when this one's leases have run out");
        }
    }

    fn pause(&self) -> Duration {
        match self.cursor {
            Some(_) if !self.is_alone && self.heard_at.elapsed() < QUIET_AFTER => POLL_WHEN_BUSY,
            Some(_) if !self.is_alone => POLL_WHEN_QUIET,
            _ => RENEW_EVERY,
        }
    }

    async fn keep_up(&mut self) -> Result<()> {
        if self.cursor.is_none() || self.renewed_at.elapsed() >= RENEW_EVERY {
            self.renew().await?;
        }
        let (changes, cursor) = self.cluster.news(self.cursor.take(), self.dispatcher.shards()).await?;
        self.cursor = Some(cursor);
        if !changes.is_empty() {
            self.heard_at = Instant::now();
        }
        announce(changes, &self.app, &self.dispatcher);
        Ok(())
    }

    async fn renew(&mut self) -> Result<()> {
        // Counted from before the database starts the lease's time, so this server always gives up first.
        let asked_at = Instant::now();
        let standing = self.cluster.renew(self.renewal(false)).await?;
        if self.cursor.is_none() || standing.is_newcomer || self.renewed_at.elapsed() > SLACK {
            self.start_afresh().await?;
        }
        (self.renewed_at, self.is_alone) = (asked_at, standing.servers == 1);

        let gained = self.dispatcher.renew(standing, asked_at + SLACK);
        if !gained.is_empty() {
            for state in self.app.store.busy_lines().await?.into_iter().filter(|state| gained.contains(state.webhook)) {
                self.dispatcher.update(state, Vec::new());
            }
        }
        Ok(())
    }

    /// Follows the news from now on, and forgets whatever earlier news might have changed.
    async fn start_afresh(&mut self) -> Result<()> {
        self.dispatcher.lapse();
        self.cursor = Some(self.cluster.news(None, Default::default()).await?.1);
        self.app.directory.forget();
        self.app.schemas.forget();
        self.app.arrivals.announce_all();
        Ok(())
    }

    fn renewal(&self, is_leaving: bool) -> Renewal {
        let lasts = SLACK + self.app.config.delivery_timeout + ATTEMPT_OVERRUN;
        let (keep, flights) = self.dispatcher.holdings();
        Renewal { lasts, keep, flights, is_leaving }
    }

    /// Gives up every shard at once, and each webhook that has a request in flight as soon as that is recorded.
    async fn leave(&mut self) -> Result<()> {
        self.dispatcher.resign();
        loop {
            let renewal = self.renewal(true);
            let is_done = renewal.flights.is_empty();
            self.cluster.renew(renewal).await?;
            if is_done {
                return Ok(());
            }
            sleep(POLL_WHEN_QUIET).await;
        }
    }
}

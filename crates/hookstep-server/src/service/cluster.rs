//! This server's part in a cluster: keeping its leases, and hearing what the other servers have changed.

use crate::service::listener::Listener;
use hookstep_store::{Cluster, LogCursor, Renewal, Result, Store};
use std::{sync::Arc, time::Duration};
use tokio::time::{Instant, sleep};
use tokio_util::sync::CancellationToken;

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
    store: Store,
    listener: Arc<Listener>,
    delivery_timeout: Duration,
    /// `None` when changes may have been missed.
    cursor: Option<LogCursor>,
    renewed_at: Instant,
    heard_at: Instant,
    is_alone: bool,
}

impl Member {
    pub(crate) async fn join(
        cluster: Cluster,
        store: Store,
        listener: Arc<Listener>,
        delivery_timeout: Duration,
    ) -> Result<Self> {
        let now = Instant::now();
        let mut member = Self {
            cluster,
            store,
            listener,
            delivery_timeout,
            cursor: None,
            renewed_at: now,
            heard_at: now,
            is_alone: true,
        };
        member.renew().await?;
        Ok(member)
    }

    /// Runs until the server stops and its last attempt is recorded.
    pub(crate) async fn run(mut self, stopping: CancellationToken) {
        let mut is_connected = true;
        while stopping.run_until_cancelled(sleep(self.pause())).await.is_some() {
            match self.keep_up().await {
                Ok(()) if !std::mem::replace(&mut is_connected, true) => tracing::info!("the database is back"),
                Ok(()) => {}
                Err(error) => {
                    self.cursor = None;
                    self.listener.dispatcher.tell(|scheduler, _| scheduler.lapse());
                    // No revocation can be heard of.
                    self.listener.directory.forget();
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
        let shards = self.listener.dispatcher.tell(|scheduler, _| scheduler.shards());
        let (changes, cursor) = self.cluster.changes(self.cursor.take(), shards).await?;
        self.cursor = Some(cursor);
        if !changes.is_empty() {
            self.heard_at = Instant::now();
        }
        self.listener.hear(changes);
        Ok(())
    }

    async fn renew(&mut self) -> Result<()> {
        // Counted from before the database starts the lease's time, so this server always gives up first.
        let asked_at = Instant::now();
        let grant = self.cluster.renew(self.renewal(false)).await?;
        if self.cursor.is_none() || grant.is_newcomer || self.renewed_at.elapsed() > SLACK {
            self.start_afresh().await?;
        }
        (self.renewed_at, self.is_alone) = (asked_at, grant.servers == 1);

        let dispatcher = &self.listener.dispatcher;
        let gained =
            dispatcher.tell(|scheduler, now| scheduler.renewed(grant, dispatcher.steady(asked_at + SLACK), now));
        if !gained.is_empty() {
            for state in self.store.busy_lines().await?.into_iter().filter(|state| gained.contains(state.webhook)) {
                dispatcher.tell(|scheduler, now| scheduler.committed(state, Vec::new(), now));
            }
        }
        Ok(())
    }

    /// Follows the change log from now on.
    async fn start_afresh(&mut self) -> Result<()> {
        self.listener.dispatcher.tell(|scheduler, _| scheduler.lapse());
        self.cursor = Some(self.cluster.changes(None, Default::default()).await?.1);
        self.listener.missed_changes();
        Ok(())
    }

    fn renewal(&self, is_leaving: bool) -> Renewal {
        let (shards, stragglers) =
            self.listener.dispatcher.tell(|scheduler, _| (scheduler.shards(), scheduler.stragglers()));
        let (delivery_timeout, lasts) = (self.delivery_timeout, SLACK + self.delivery_timeout + ATTEMPT_OVERRUN);
        Renewal { lasts, delivery_timeout, keep: shards.into_iter().collect(), stragglers, is_leaving }
    }

    /// Gives up every shard at once, and each webhook that has a request in flight as soon as that is recorded.
    async fn leave(&mut self) -> Result<()> {
        self.listener.dispatcher.tell(|scheduler, _| scheduler.resign());
        loop {
            let renewal = self.renewal(true);
            let is_done = renewal.stragglers.is_empty();
            self.cluster.renew(renewal).await?;
            if is_done {
                return Ok(());
            }
            sleep(POLL_WHEN_QUIET).await;
        }
    }
}

//! Carries out what the lines want done.
//!
//! A line with something due has a task, its runner. One that waits for a retry has a timer entry, and one at rest has
//! nothing here at all.

mod board;
mod flight;
mod runner;
mod steady;
mod tenure;
mod turns;

use crate::{Config, egress::Egress, metrics::Metrics, tallies::Tallies};
use board::{Board, Wake};
use hookstep_core::id::WebhookKey;
use hookstep_store::{Flight, LineState, Parcel, Standing, Store};
use parking_lot::Mutex;
use std::{collections::BTreeSet, fmt::Display, sync::Arc, time::Duration};
use steady::now;
use tenure::{Gained, Tenure};
use tokio::{runtime::Handle, sync::Notify, time::Instant};
use tokio_util::{sync::CancellationToken, task::TaskTracker};
use turns::Turns;

const AFTER_A_FAULT: Duration = Duration::from_secs(1);
/// Keeps the store's queue short, so that a crowd of lines that wake together delays nobody else's reads.
const READS_AT_ONCE: usize = 4;

pub(crate) struct Dispatcher {
    store: Store,
    egress: Arc<Egress>,
    tallies: Arc<Tallies>,
    metrics: Arc<Metrics>,
    api_version: Arc<str>,
    board: Mutex<Board>,
    turns: Arc<Turns>,
    reads: Arc<Turns>,
    timers_changed: Notify,
    runners: TaskTracker,
    runtime: Handle,
    stopping: CancellationToken,
}

impl Dispatcher {
    pub(crate) fn start(
        config: &Config,
        store: Store,
        egress: Arc<Egress>,
        tallies: Arc<Tallies>,
        metrics: Arc<Metrics>,
    ) -> Arc<Self> {
        let tenure = if store.cluster().is_some() { Tenure::none() } else { Tenure::Sole };
        let dispatcher = Arc::new(Self {
            store,
            egress,
            tallies,
            metrics,
            api_version: config.api_version.as_str().into(),
            board: Mutex::new(Board::new(tenure)),
            turns: Arc::new(Turns::new(config.max_connections)),
            reads: Arc::new(Turns::new(READS_AT_ONCE)),
            timers_changed: Notify::new(),
            runners: TaskTracker::new(),
            runtime: Handle::current(),
            stopping: CancellationToken::new(),
        });
        tokio::spawn(dispatcher.stopping.clone().run_until_cancelled_owned(dispatcher.clone().keep_time()));
        dispatcher
    }

    /// Takes in a line's committed state, and the deliveries that joined it in that commit.
    pub(crate) fn update(self: &Arc<Self>, state: LineState, joined: Vec<Parcel>) {
        let wake = self.board.lock().update(state, joined);
        self.wake(wake);
    }

    pub(crate) fn remove(self: &Arc<Self>, webhook: WebhookKey) {
        let wake = self.board.lock().remove(webhook);
        self.wake(wake);
    }

    /// The shards that this server sends for.
    pub(crate) fn shards(&self) -> BTreeSet<i64> {
        self.board.lock().tenure.shards()
    }

    /// Those shards, and the flights that began under any other lease.
    pub(crate) fn holdings(&self) -> (Vec<i64>, Vec<Flight>) {
        let board = self.board.lock();
        (board.tenure.shards().into_iter().collect(), board.flights().filter(|f| !board.tenure.covers(f)).collect())
    }

    /// The caller must then read the lines that were gained, and [`update`](Self::update) them.
    pub(crate) fn renew(&self, standing: Standing, last_start: Instant) -> Gained {
        let mut board = self.board.lock();
        let gained = board.tenure.renew(standing, last_start);
        if !gained.is_empty() {
            board.distrust(|webhook| gained.contains(webhook));
        }
        gained
    }

    pub(crate) fn lapse(&self) {
        self.board.lock().tenure.lapse();
    }

    pub(crate) fn resign(&self) {
        self.board.lock().tenure = Tenure::none();
    }

    pub(crate) async fn stop(&self) {
        self.stopping.cancel();
        self.runners.close();
        self.runners.wait().await;
    }

    fn wake(self: &Arc<Self>, wake: Wake) {
        match wake {
            Wake::Nobody => {}
            Wake::Timer => self.timers_changed.notify_one(),
            Wake::Runner(bell) => bell.notify_one(),
            Wake::NewRunner(post) => _ = self.runners.spawn_on(runner::run(self.clone(), post), &self.runtime),
        }
    }

    /// Cut short by a stop.
    async fn sleep(&self, duration: Duration) {
        self.stopping.run_until_cancelled(tokio::time::sleep(duration)).await;
    }

    async fn wait_out(&self, fault: &(impl Display + Sync)) {
        self.metrics.holdups.inc();
        tracing::warn!(%fault, "a line is held up");
        self.sleep(AFTER_A_FAULT).await;
    }

    async fn keep_time(self: Arc<Self>) {
        loop {
            let (due, next) = self.board.lock().take_due(now());
            due.into_iter().for_each(|wake| self.wake(wake));
            let sleep = next.map_or(Duration::MAX, |at| at.since(now()));
            let _ = tokio::time::timeout(sleep, self.timers_changed.notified()).await;
        }
    }
}

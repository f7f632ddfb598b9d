//! The sending end: the HTTP API, and the dispatcher that delivers what the store holds.
//!
//! `api` and `console` turn HTTP into the operations of `ops`, which change the store. The store tells `dispatch` of
//! each commit, and `dispatch` sends through `egress`.
//!
//! This crate is internal to Hookstep, and its interface may change in any release.

mod api;
mod budget;
mod cluster;
mod config;
mod console;
mod dispatch;
mod egress;
mod janitor;
mod metrics;
mod notify;
mod ops;
mod replayer;
mod retention;
mod tallies;
mod watch;
mod wire;

pub use config::Config;
pub use egress::Proxy;
pub use metrics::DROPPED_LOG_LINES;
pub use notify::{Smtp, SmtpUrl};
pub use ops::{console_link, generate_key};
pub use retention::Retention;

use dispatch::Dispatcher;
use egress::Egress;
use hookstep_store::{Change, Store, Timekeeper};
use metrics::Metrics;
use ops::App;
use std::sync::Arc;
use tallies::Tallies;
use tokio_util::task::TaskTracker;

#[derive(Debug, thiserror::Error)]
pub enum StartError {
    #[error(transparent)]
    Store(#[from] hookstep_store::Error),
    #[error("cannot set up TLS: {0}")]
    Tls(#[from] rustls::Error),
}

/// A running service. Whoever started it serves its [`router`](Self::router).
pub struct Service {
    app: Arc<App>,
    dispatcher: Arc<Dispatcher>,
    chores: TaskTracker,
}

impl Service {
    /// Takes up every line where it was left.
    pub async fn start(config: Config, store: Store) -> Result<Self, StartError> {
        let egress = Arc::new(Egress::new(&config)?);
        let tallies = Arc::new(Tallies::new(store.clone()));
        let metrics = Arc::new(Metrics::new(store.clone(), config.max_connections));
        let dispatcher = Dispatcher::start(&config, store.clone(), egress.clone(), tallies.clone(), metrics.clone());
        let app = Arc::new(App::new(config, store.clone(), egress, tallies.clone(), metrics));

        let (listening_app, listening_dispatcher) = (app.clone(), dispatcher.clone());
        store.listen(move |changes| announce(changes, &listening_app, &listening_dispatcher)).await?;
        let chores = TaskTracker::new();
        match store.cluster() {
            Some(cluster) => {
                _ = chores.spawn(cluster::Member::join(cluster, app.clone(), dispatcher.clone()).await?.run())
            }
            None => store.busy_lines().await?.into_iter().for_each(|state| dispatcher.update(state, Vec::new())),
        }
        let timekeeper = Timekeeper::start(store.clone()).await?;
        chores.spawn(app.stopping.clone().run_until_cancelled_owned(watch::run(app.clone(), timekeeper)));
        chores.spawn(app.stopping.clone().run_until_cancelled_owned(janitor::run(app.clone())));
        chores.spawn(app.stopping.clone().run_until_cancelled_owned(replayer::run(app.clone())));
        chores.spawn(app.stopping.clone().run_until_cancelled_owned(tallies.keep_saving()));
        chores.spawn(app.stopping.clone().run_until_cancelled_owned(ops::keep_compiled(app.clone())));
        if let Some(smtp) = app.config.smtp.clone() {
            chores.spawn(notify::run(app.clone(), smtp));
        }
        chores.close();
        Ok(Self { app, dispatcher, chores })
    }

    pub fn router(&self) -> axum::Router {
        let measure = axum::middleware::from_fn_with_state(self.app.clone(), api::measure);
        api::router(self.app.clone()).merge(console::router(self.app.clone())).layer(measure)
    }

    /// Fails `/readyz`, and serves on.
    pub fn drain(&self) {
        self.app.draining.cancel();
    }

    /// Releases waiting feed readers, starts no further attempt, and returns when those in flight are recorded.
    pub async fn stop(&self) {
        self.app.stopping.cancel();
        self.dispatcher.stop().await;
        self.app.tallies.save().await;
        self.chores.wait().await;
    }
}

fn announce(changes: Vec<Change>, app: &App, dispatcher: &Arc<Dispatcher>) {
    for change in changes {
        match change {
            Change::Line(state, joined) => dispatcher.update(state, joined),
            Change::LineDeleted(webhook) => dispatcher.remove(webhook),
            Change::Published(org) => app.arrivals.announce(org),
            Change::Reported(reported) => {
                app.metrics.notices_of(reported.notice).inc();
                notify::log(&reported);
            }
            Change::Access => app.directory.forget(),
            Change::Catalog => app.schemas.forget(),
        }
    }
}

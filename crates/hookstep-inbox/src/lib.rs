//! The receiving end: an inbox that verifies each delivery, stores it once, and hands events on in order.
//!
//! `intake` and `reconcile` put events into `db`; `handing` takes them out, in their order, to a [`Handler`].
//!
//! This crate is internal to Hookstep, and its interface may change in any release.

mod arrival;
mod chores;
mod client;
mod db;
mod exec;
mod feed;
mod forward;
mod handing;
mod handler;
mod intake;
mod metrics;
mod reconcile;

pub use client::{Answer, ClientError, client_builder, crypto_provider, explain_refusal, retry_after};
pub use db::{Admin, Attempt, Bodiless, DbError, Details, Entry, FeedHealth, Gap, Health, Selection, Status, is_owned};
pub use exec::{Commands, keep};
pub use feed::{Feed, FeedError, FeedPage};
pub use forward::{Forwarder, Outgoing};
pub use handler::{Handler, one_line, print};
pub use reconcile::Reconcile;

use db::{Db, Policy, Tracking};
use handing::{Attempts, Handing};
use hookstep_core::{options::Options, pattern::Patterns, provider::Recipe, time::Timestamp};
use hookstep_protocol::Verifier;
use std::path::PathBuf;
use std::time::{Duration, SystemTime};
use tokio::task::JoinHandle;
use tokio_util::sync::CancellationToken;

pub struct Config {
    pub data_dir: PathBuf,
    pub verifier: Verifier,
    /// For a provider whose bodies are not Hookstep's envelope.
    pub recipe: Option<Recipe>,
    pub handler: Handler,
    pub handler_timeout: Duration,
    /// The waits when the application fails. The last one repeats.
    pub retry_schedule: Vec<Duration>,
    /// Its ordering, and how many events may be in flight.
    pub options: Options,
    pub max_attempts: Option<u32>,
    /// Where the data of thin events is read.
    pub data_from: Option<Feed>,
    /// Those that deliver here, if they are known.
    pub webhooks: Vec<String>,
    /// Other types are acknowledged and not handed on.
    pub events: Option<Patterns>,
    /// Whether tests with a real type are handed on.
    pub forward_tests: bool,
    pub drop_stale: bool,
    pub max_backlog: u32,
    /// One for each webhook.
    pub reconcile: Vec<Reconcile>,
}

/// A running inbox. Whoever started it serves its [`router`](Self::router).
pub struct Inbox {
    db: Db,
    router: axum::Router,
    handing: JoinHandle<()>,
    stopping: CancellationToken,
}

impl Inbox {
    pub fn start(config: Config) -> Result<Self, DbError> {
        let tracking = match (config.webhooks.len(), config.reconcile.len()) {
            (2.., _) => Tracking::Off,
            (_, 0) => Tracking::Counting,
            _ => Tracking::Healing,
        };
        let Config { events, forward_tests, max_backlog, .. } = config;
        let feeds = Vec::from_iter(config.reconcile.iter().map(|reconcile| reconcile.feed.name()));
        let db = Db::open(
            &config.data_dir,
            Policy { events, forward_tests, max_backlog, tracking },
            &feeds,
            &config.webhooks,
        )?;
        let stopping = CancellationToken::new();
        let attempts = Attempts {
            handler: config.handler,
            timeout: config.handler_timeout,
            retry_schedule: config.retry_schedule,
            max_attempts: config.max_attempts,
            drop_stale: config.drop_stale,
            data_from: config.data_from,
            stopping: stopping.clone(),
        };
        let handing = Handing::new(db.clone(), config.options, attempts, stopping.clone());
        tokio::spawn(stopping.clone().run_until_cancelled_owned(chores::backfill(db.clone())));
        tokio::spawn(stopping.clone().run_until_cancelled_owned(chores::prune(db.clone())));
        for reconcile in config.reconcile {
            tokio::spawn(stopping.clone().run_until_cancelled_owned(reconcile.run(db.clone())));
        }
        let router = intake::router(db.clone(), config.verifier, config.recipe);
        Ok(Self { db, router, handing: tokio::spawn(handing.run()), stopping })
    }

    pub fn router(&self) -> axum::Router {
        self.router.clone()
    }

    pub fn metrics_router(&self) -> axum::Router {
        metrics::router(self.db.clone())
    }

    /// Lets the events that are being handed on finish, records them, and closes the database.
    pub async fn stop(self) {
        self.stopping.cancel();
        let _ = self.handing.await;
        self.db.close().await;
    }
}

fn now() -> Timestamp {
    SystemTime::now().into()
}

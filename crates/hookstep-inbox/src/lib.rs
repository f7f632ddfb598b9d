//! The receiving end: an inbox that verifies each delivery, stores it once, and hands events on in order.
//!
//! `intake` and `reconcile` put events into `db`; `handing` takes them out, one at a time, to a [`Handler`].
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
mod reconcile;

pub use client::{Answer, ClientError, client_builder, explain_refusal};
pub use db::{Admin, DbError, Entry, Status};
pub use exec::{Commands, keep};
pub use feed::{Feed, FeedError, FeedPage};
pub use forward::{Forwarder, Outgoing};
pub use handler::{Handler, one_line, print};
pub use reconcile::Reconcile;

use db::{Db, Policy};
use hookstep_core::{pattern::Patterns, time::Timestamp};
use hookstep_protocol::{Secret, Verifier};
use std::path::PathBuf;
use std::time::{Duration, SystemTime};
use tokio::task::JoinHandle;
use tokio_util::sync::CancellationToken;

pub struct Config {
    pub data_dir: PathBuf,
    pub secrets: Vec<Secret>,
    pub handler: Handler,
    pub handler_timeout: Duration,
    /// The waits when the application fails. The last one repeats.
    pub retry_schedule: Vec<Duration>,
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
        let policy =
            Policy { events: config.events, forward_tests: config.forward_tests, max_backlog: config.max_backlog };
        let (db, stopping) = (Db::open(&config.data_dir, policy)?, CancellationToken::new());
        let handing = handing::Handing {
            db: db.clone(),
            handler: config.handler,
            timeout: config.handler_timeout,
            retry_schedule: config.retry_schedule,
            drop_stale: config.drop_stale,
            stopping: stopping.clone(),
        };
        tokio::spawn(stopping.clone().run_until_cancelled_owned(chores::backfill(db.clone())));
        tokio::spawn(stopping.clone().run_until_cancelled_owned(chores::prune(db.clone())));
        for reconcile in config.reconcile {
            tokio::spawn(stopping.clone().run_until_cancelled_owned(reconcile.run(db.clone())));
        }
        let router = intake::router(db.clone(), Verifier::new(config.secrets));
        Ok(Self { db, router, handing: tokio::spawn(handing.run()), stopping })
    }

    pub fn router(&self) -> axum::Router {
        self.router.clone()
    }

    /// Lets the event that is being handed on finish, records it, and closes the database.
    pub async fn stop(self) {
        self.stopping.cancel();
        let _ = self.handing.await;
        self.db.close().await;
    }
}

fn now() -> Timestamp {
    SystemTime::now().into()
}

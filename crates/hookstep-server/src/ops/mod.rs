//! What a caller can do, apart from how it is asked for.
//!
//! Each group of operations is a type, such as [`Webhooks`], that only a [`Caller`] with the right permission can
//! obtain. Those on a tenant's data are bound to its organisation. So no operation can skip the check, or reach
//! another tenant.

mod api_keys;
mod caller;
mod catalog;
mod directory;
mod erasure;
mod error;
mod feed;
mod insight;
mod optional;
mod orgs;
mod publish;
mod repair;
mod schema;
mod schemas;
mod seats;
mod sign_in;
mod trial;
mod webhooks;

pub use api_keys::generate_key;
pub(crate) use api_keys::{ApiKeys, CreateApiKey};
pub(crate) use caller::{Caller, OrgChoice};
pub(crate) use catalog::{CatalogEditor, PutEventType};
pub(crate) use erasure::{Erase, Eraser};
pub(crate) use error::{Error, Result};
pub(crate) use feed::Feed;
pub(crate) use orgs::{CreateOrg, Emails, Networks, Orgs, UpdateOrg};
pub(crate) use publish::{PublishEvent, Publisher};
pub(crate) use repair::{ReplayRange, Resume, SkipThrough};
pub(crate) use schemas::keep_compiled;
pub(crate) use sign_in::SIGN_IN_LASTS;
pub use sign_in::console_link;
pub(crate) use trial::{Test, TestResult};
pub(crate) use webhooks::{CreateWebhook, RotateSecret, UpdateWebhook, Webhooks};

use crate::{Config, budget::Budget, egress::Egress, metrics::Metrics, tallies::Tallies};
use hookstep_store::Store;
use std::sync::Arc;
use tokio::sync::Notify;
use tokio_util::sync::CancellationToken;

/// Request bodies in memory at once, from their first byte to their commit.
const REQUEST_BYTES_IN_ALL: usize = 96 << 20;
/// Apart from those, because anyone may post the form that signs in.
const FORM_BYTES_IN_ALL: usize = 8 << 20;
/// Pages of lists that their clients have yet to read.
const PAGE_BYTES_IN_ALL: usize = 96 << 20;
const TESTS_OF_ONE_ORG: usize = 64;
const TESTS_IN_ALL: usize = 256;

pub(crate) struct App {
    pub config: Config,
    pub store: Store,
    pub directory: directory::Directory,
    pub schemas: schemas::Schemas,
    pub arrivals: feed::Arrivals,
    pub requests: Budget,
    pub forms: Budget,
    pub pages: Budget,
    pub org_deleted: Notify,
    pub replay_started: Notify,
    pub draining: CancellationToken,
    pub stopping: CancellationToken,
    pub tallies: Arc<Tallies>,
    pub metrics: Arc<Metrics>,
    egress: Arc<Egress>,
    tests: seats::Seats,
}

impl App {
    pub(crate) fn new(
        config: Config,
        store: Store,
        egress: Arc<Egress>,
        tallies: Arc<Tallies>,
        metrics: Arc<Metrics>,
    ) -> Self {
        let stopping = CancellationToken::new();
        Self {
            directory: directory::Directory::new(store.clone(), config.operator_keys.clone()),
            schemas: schemas::Schemas::default(),
            replay_started: Notify::new(),
            arrivals: feed::Arrivals::default(),
            requests: Budget::new(REQUEST_BYTES_IN_ALL),
            forms: Budget::new(FORM_BYTES_IN_ALL),
            pages: Budget::new(PAGE_BYTES_IN_ALL),
            org_deleted: Notify::new(),
            draining: stopping.child_token(),
            tests: seats::Seats::new(TESTS_OF_ONE_ORG, TESTS_IN_ALL),
            stopping,
            config,
            store,
            egress,
            tallies,
            metrics,
        }
    }
}

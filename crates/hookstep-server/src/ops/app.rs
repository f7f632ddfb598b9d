//! What operations are carried out with.

use crate::background::periods::Retention;
use crate::dispatch::Tools;
use crate::egress::Egress;
use crate::limits::budget::Budget;
use crate::limits::offload::Offload;
use crate::limits::publish_rate::PublishRates;
use crate::limits::quota::OrgQuota;
use crate::metrics::Metrics;
use crate::metrics::tallies::Tallies;
use crate::metrics::traffic::SourceTraffic;
use crate::ops::directory::Directory;
use crate::ops::feed::Arrivals;
use crate::ops::schemas::Schemas;
use crate::ops::webhooks::WebhookDefaults;
use crate::spans::Spans;
use hookstep_core::{fairness::PerOrg, public_url::PublicUrl};
use hookstep_store::Source;
use hookstep_store::{GroupCommit, KeyHash, Readiness, Store};
use std::sync::Arc;
use std::time::Duration;
use tokio::sync::Notify;
use tokio_util::sync::CancellationToken;

/// Request bodies in memory at once, from their first byte to their commit.
const REQUEST_BYTES_IN_ALL: usize = 96 << 20;
/// Apart from those, because anyone may post the form that signs in.
const FORM_BYTES_IN_ALL: usize = 8 << 20;
/// And because anyone may post to a source. What one organisation must leave free is enough for another's largest body.
const SOURCE_BYTES_IN_ALL: usize = 256 << 20;
/// So that whoever knows one source's URL cannot crowd out its organisation's others.
const BYTES_FOR_A_SOURCE: usize = 64 << 20;
/// Pages of lists that their clients have yet to read.
const PAGE_BYTES_IN_ALL: usize = 96 << 20;
const TESTS_OF_ONE_ORG: usize = 64;
const TESTS_IN_ALL: usize = 256;

const LONGEST_BODY_TIMEOUT: Duration = Duration::from_secs(30);

/// What the operator has decided for callers.
pub(crate) struct Rules {
    pub operator_keys: Vec<KeyHash>,
    pub retention: Arc<Retention>,
    pub delivery_timeout: Duration,
    pub client_timeout: Duration,
    pub max_event_bytes: usize,
    pub public_url: PublicUrl,
    /// The origins that may show the console in a frame.
    pub frame_ancestors: Vec<String>,
    pub webhook_defaults: WebhookDefaults,
    /// Whether a slug that is unknown may make its organisation.
    pub create_orgs: bool,
    /// Whether `/api/v1` answers as Svix does.
    pub svix_api: bool,
}

impl Rules {
    pub(crate) fn body_timeout(&self) -> Duration {
        self.client_timeout.min(LONGEST_BODY_TIMEOUT)
    }
}

pub(crate) struct App {
    pub rules: Rules,
    /// Of an event that gives none.
    pub api_version: Arc<str>,
    pub store: Store,
    pub readiness: Readiness,
    pub egress: Arc<Egress>,
    pub directory: Arc<Directory>,
    pub schemas: Arc<Schemas>,
    pub arrivals: Arc<Arrivals>,
    pub requests: Budget,
    pub forms: Budget,
    pub source_bodies: Budget,
    /// By a source's key.
    arriving: PerOrg<Budget, i64>,
    pub pages: Budget,
    pub offload: Offload,
    pub org_deleted: Arc<Notify>,
    pub replay_started: Arc<Notify>,
    pub draining: CancellationToken,
    pub stopping: CancellationToken,
    pub tallies: Arc<Tallies>,
    pub traffic: Arc<SourceTraffic>,
    pub metrics: Arc<Metrics>,
    pub(super) spans: Arc<Spans>,
    pub(super) commits: Arc<GroupCommit>,
    pub(super) publish_rates: PublishRates,
    pub(super) tests: OrgQuota,
}

impl App {
    pub(crate) fn budget_of(&self, source: &Source) -> Arc<Budget> {
        self.arriving.get_or(source.key, || Budget::new(BYTES_FOR_A_SOURCE))
    }

    pub(crate) fn new(
        rules: Rules,
        Tools { store, commits, egress, tallies, metrics, spans, api_version }: Tools,
    ) -> Self {
        let stopping = CancellationToken::new();
        Self {
            readiness: Readiness::new(store.clone()),
            directory: Arc::new(Directory::new(store.clone(), rules.operator_keys.clone())),
            schemas: Arc::default(),
            arrivals: Arc::default(),
            requests: Budget::new(REQUEST_BYTES_IN_ALL),
            forms: Budget::new(FORM_BYTES_IN_ALL),
            source_bodies: Budget::new(SOURCE_BYTES_IN_ALL),
            arriving: PerOrg::default(),
            traffic: Arc::new(SourceTraffic::new(store.clone())),
            pages: Budget::new(PAGE_BYTES_IN_ALL),
            offload: Offload::default(),
            publish_rates: PublishRates::default(),
            org_deleted: Arc::default(),
            replay_started: Arc::default(),
            draining: stopping.child_token(),
            tests: OrgQuota::new(TESTS_OF_ONE_ORG, TESTS_IN_ALL),
            rules,
            api_version,
            store,
            egress,
            stopping,
            tallies,
            metrics,
            spans,
            commits,
        }
    }
}

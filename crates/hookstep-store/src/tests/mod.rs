//! The store's suite: seeded random histories, checked against plain lists. It runs on PostgreSQL if
//! `TEST_POSTGRES_URL` is set, and otherwise on SQLite.

mod census;
mod feed;
mod lines;
mod queue;

use crate::*;
use hookstep_core::event::Data;
use hookstep_core::line::LineState;
use hookstep_core::outgoing::{Event, Outgoing};
use hookstep_core::retry::RetryPolicy;
use hookstep_core::scheduler::{Query, Work};
use hookstep_core::time::Timestamp;
use proptest::test_runner::{Config, RngSeed};
use tempfile::TempDir;

fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

fn block_on<T>(test: impl Future<Output = T>) -> T {
    tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(test)
}

/// `server` is the URL of a throwaway PostgreSQL, without a database's name.
async fn new_database(server: &str) -> DatabaseUrl {
    let name = format!("store_{}", rand::random::<u64>());
    let admin = format!("{server}/postgres").parse::<DatabaseUrl>().unwrap().connect().await.unwrap();
    admin.batch_execute(&format!("CREATE DATABASE {name}")).await.unwrap();
    format!("{server}/{name}").parse().unwrap()
}

fn draft(name: &str) -> Draft {
    let r#type = name.parse().unwrap();
    Draft { r#type, object: None, api_version: "1".into(), data: Data::empty(), idempotency_key: None, extras: None }
}

fn ending_all_before(now: Timestamp) -> Cutoffs {
    let none = Some(std::time::Duration::ZERO);
    Cutoffs { now, periods: Periods { retention: none, max_pending_age: none } }
}

/// A new store with two organisations, in which one failure exhausts a delivery and none pauses a webhook.
struct Fixture {
    store: Store,
    commits: std::sync::Arc<GroupCommit>,
    orgs: [Org; 2],
    _folder: TempDir,
}

impl Fixture {
    async fn new() -> Self {
        let folder = TempDir::new().unwrap();
        let retry = RetryPolicy { schedule: [].into(), pause_after: u32::MAX };
        let location = match std::env::var("TEST_POSTGRES_URL") {
            Ok(server) => Location::Postgres(new_database(&server).await),
            Err(_) => Location::Folder(folder.path().into()),
        };
        let store =
            Store::open(OpenOptions { location, encryption_keys: vec![EncryptionKey::generate()] }).await.unwrap();
        if let Some(cluster) = store.cluster() {
            let lasts = std::time::Duration::from_secs(3600);
            cluster
                .renew(Renewal {
                    lasts,
                    delivery_timeout: lasts,
                    keep: Vec::new(),
                    stragglers: Vec::new(),
                    is_leaving: false,
                })
                .await
                .unwrap();
        }
        let org = || store.create_org(NewOrg { name: "o".into(), ..NewOrg::default() }, None);
        Self {
            orgs: [org().await.unwrap(), org().await.unwrap()],
            commits: GroupCommit::new(store.clone(), retry).unwrap(),
            store,
            _folder: folder,
        }
    }

    async fn register(&self, org: usize) -> Webhook {
        let new = NewWebhook {
            status: hookstep_core::line::Status::Active,
            svix_id: None,
            url: "http://127.0.0.1/never-sent-to".parse().unwrap(),
            events: "a,b".parse().unwrap(),
            settings: Settings::default(),
            secret: hookstep_protocol::Secret::generate().unwrap(),
        };
        self.store.create_webhook(self.orgs[org].key, new, None).await.unwrap().webhook
    }

    async fn work(&self, webhook: &Webhook) -> Work<Outgoing, Target> {
        let LineState { org, webhook, .. } = webhook.state;
        let query = Query { org, webhook, after: 0, max_bytes: usize::MAX, cached_at: None, is_probe: false };
        match WorkReader::new(self.store.clone()).read(query).await.unwrap() {
            Loaded::Work(work) => work,
            Loaded::Deleted | Loaded::Postponed => panic!("the line was not read"),
        }
    }

    async fn publish(&self, org: usize, types: &[&str]) -> Vec<Receipt> {
        match self
            .commits
            .publish_batch(&self.orgs[org], types.iter().copied().map(draft).collect(), None)
            .await
            .unwrap()
        {
            Published::Batch { data } => data,
            Published::One(receipt) => vec![receipt],
        }
    }
}

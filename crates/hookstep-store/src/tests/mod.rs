//! The store's suite: seeded random histories, checked against plain lists.

mod feed;
mod lines;

use crate::*;
use hookstep_core::event::{Data, Payload};
use hookstep_core::retry::RetryPolicy;
use proptest::test_runner::{Config, RngSeed};
use tempfile::TempDir;

fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

fn block_on<T>(test: impl Future<Output = T>) -> T {
    tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(test)
}

/// A new store with two organisations, in which one failure exhausts a delivery and none pauses a webhook.
struct Fixture {
    store: Store,
    orgs: [Org; 2],
    _folder: TempDir,
}

impl Fixture {
    async fn new() -> Self {
        let folder = TempDir::new().unwrap();
        let retry = RetryPolicy { schedule: Vec::new(), pause_after: u32::MAX };
        let store =
            Store::open(Options { data_dir: folder.path().into(), encryption_keys: Vec::new(), retry }).unwrap();
        let org =
            || store.create_org(NewOrg { id: None, name: "o".into(), slug: None, admin_emails: Vec::new() }, None);
        Self { orgs: [org().await.unwrap(), org().await.unwrap()], store, _folder: folder }
    }

    async fn register(&self, org: usize) -> Webhook {
        let new = NewWebhook {
            url: "http://127.0.0.1/never-sent-to".parse().unwrap(),
            events: "*".parse().unwrap(),
            description: None,
            payload: Payload::Full,
            secret: hookstep_protocol::Secret::generate().unwrap(),
        };
        self.store.create_webhook(self.orgs[org].key, new, None).await.unwrap().webhook
    }

    async fn publish(&self, org: usize, types: &[&str]) -> Vec<Receipt> {
        let draft = |name: &&str| Draft {
            r#type: name.parse().unwrap(),
            object: None,
            api_version: "1".into(),
            data: Data::empty(),
            idempotency_key: None,
        };
        match self.store.publish_batch(&self.orgs[org], types.iter().map(draft).collect(), None).await.unwrap() {
            Published::Batch { data } => data,
            Published::One(receipt) => vec![receipt],
        }
    }
}

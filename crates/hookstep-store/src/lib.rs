//! What is kept, and the database that keeps it.
//!
//! [`Store`] is a handle to one writer thread and a few reader threads. Each operation is one transaction, written once
//! over the private [`sql`] layer. After a commit, the writer tells its listener what changed.
//!
//! This crate is internal to Hookstep, and its interface may change in any release.

mod api_keys;
mod attempts;
mod backup;
mod catalog;
mod census;
mod cipher;
mod damage;
mod deliveries;
mod draft;
mod erasure;
mod error;
mod events;
mod extent;
mod feed;
mod folder;
mod lines;
mod mail;
mod migrate;
mod migrations;
mod operator_key;
mod orgs;
mod page;
mod postgres;
mod readiness;
mod registration;
mod renumber;
mod repair;
mod replay;
mod replies;
mod retention;
mod search;
mod secrets;
mod sequences;
mod setup;
mod sign_ins;
mod sql;
mod sqlite;
mod tallies;
#[cfg(test)]
mod tests;
mod tx;
mod webhooks;
mod work;
mod workers;
mod write;

pub use api_keys::{ApiKey, KeyHash, KeyOwner, NewApiKey};
pub use attempts::{Attempt, ErrorCode};
pub use backup::{BackedUp, LiveKeys, NamedKey, Restored, Upheld, backup, live_keys, restore};
pub use catalog::{CatalogEntry, MAX_EVENT_TYPES};
pub use census::Cohort;
pub use cipher::EncryptionKey;
pub use deliveries::{Delivery, DeliveryQuery};
pub use erasure::{Erasable, Erased, Erasure};
pub use error::{Error, OpenError, Result};
pub use events::{Draft, Event, Published, Receipt};
pub use extent::{Count, Holdings};
pub use feed::FeedQuery;
pub use folder::{DATABASE_FILE, KEY_FILE, write_private};
pub use lines::LineState;
pub use mail::{Mail, News};
pub use migrate::migrate;
pub use operator_key::{OperatorKey, replace_operator_key};
pub use orgs::{NewOrg, Org, OrgPatch};
pub use page::{Cursor, Page, Paging};
pub use postgres::{DatabaseUrl, Flight, NewsCursor, Renewal, SHARDS, Standing, shard_of};
pub use readiness::Unready;
pub use registration::{NewWebhook, Settings, WebhookPatch};
pub use renumber::renumber;
pub use repair::{Retry, Skipped};
pub use replay::Replay;
pub use replies::{Claim, Reply};
pub use retention::{Ahead, Cutoffs, Periods, Reclaimed, Timekeeper, gently};
pub use secrets::{Seals, Secrets};
pub use setup::{Location, Options};
pub use sign_ins::{ConsoleLink, Sponsor};
pub use tx::{Change, NO_ORG};
pub use webhooks::{StatusReason, Webhook, WebhookFilter, WebhookStatus, WebhookWithSecret};
pub use work::{Parcel, Record, Target, Work};
pub use write::Reported;

use hookstep_core::time::Timestamp;
use std::{sync::Arc, time::SystemTime};

#[derive(Clone)]
pub struct Store(Arc<Inner>);

struct Inner {
    // Dropped in this order, so that the folder stays locked until the last connection has closed.
    readers: workers::Workers,
    writer: write::Writer,
    cluster: Option<Cluster>,
    folder: Option<folder::Folder>,
    last_check: readiness::LastCheck,
}

/// This server's dealings with the others that share its store, on a connection that no other work can hold up.
#[derive(Clone)]
pub struct Cluster {
    server: i64,
    worker: workers::Workers,
}

/// The wall clock.
pub fn now() -> Timestamp {
    SystemTime::now().into()
}

impl Store {
    /// Sets who hears of each commit's changes: in commit order, on the writer's thread, and before the operation that
    /// made them returns.
    pub async fn listen(&self, listener: impl Fn(Vec<Change>) + Send + 'static) -> Result<()> {
        self.0.writer.run(|session| session.listener = Box::new(listener)).await
    }

    /// `None` if the store is this process's alone.
    pub fn cluster(&self) -> Option<Cluster> {
        self.0.cluster.clone()
    }

    /// Finishes the work that is queued and closes the database. Later calls on any handle fail.
    pub async fn close(&self) {
        self.0.readers.close().await;
        self.0.writer.close().await;
        if let Some(cluster) = &self.0.cluster {
            cluster.worker.close().await;
        }
    }
}

//! What is kept, and the database that keeps it.
//!
//! Each operation on a [`Store`] is a transaction or a few, written once for both engines. The folders are layers, and
//! each uses only those before it:
//!
//! `engine`, `tx`, `events`, `lines`, `access`, `webhooks`, `delivery`, `cluster`, `write`, `retention`, `admin`
//!
//! This crate is internal to Hookstep, and its interface may change in any release.

mod access;
mod admin;
mod cluster;
mod delivery;
mod engine;
mod error;
mod events;
mod lines;
mod retention;
#[cfg(test)]
mod tests;
mod tx;
mod webhooks;
mod write;

pub use access::api_keys::{ApiKey, KeyOwner, NewApiKey};
pub use access::lookups::Lookups;
pub use access::operator_key::{OperatorKey, replace_operator_key};
pub use access::orgs::{NewOrg, Org, OrgPatch};
pub use access::sign_ins::{ConsoleLink, Issuer, Portal};
pub use access::sources::{NewSource, Source, SourcePatch, Traffic};
pub use admin::backup::{BackedUp, LiveKeys, NamedKey, Restored, Upheld, backup, live_keys, restore};
pub use admin::migrate::migrate;
pub use admin::open::OpenOptions;
pub use admin::readiness::{Readiness, Unready};
pub use admin::upgrade::Backfill;
pub use cluster::{Cluster, change_log::LogCursor, leases::Renewal, renumber::renumber};
pub use delivery::extent::{Count, OrgContents};
pub use delivery::history::{AttemptCounts, Logged, Window};
pub use delivery::mail::{Mail, MailKind};
pub use delivery::recovery::{Orders, Recovery, RecoveryStatus, Shortfall};
pub use delivery::repair::{Retry, Skipped};
pub use delivery::stuck::Stuck;
pub use delivery::verdicts::Outcome;
pub use delivery::work::{Loaded, WorkReader};
pub use engine::folder::{DATABASE_FILE, KEY_FILE, write_private};
pub use engine::{Location, Reclaimed, cipher::EncryptionKey, key_hash::KeyHash, now, postgres::DatabaseUrl};
pub use error::{Error, OpenError, Reply, Result};
pub use events::catalog::{CatalogEntry, MAX_EVENT_TYPES, Notes};
pub use events::keyed::KeyedEvent;
pub use events::{Draft, Published, Receipt, feed::FeedQuery};
pub use lines::attempts::{Attempt, ErrorCode};
pub use lines::census::LineGroup;
pub use lines::deliveries::{Delivery, DeliveryQuery};
pub use retention::clock::{FutureStamps, Timekeeper};
pub use retention::erasure::{ERASED_ANSWER, Erasable, Erased, Erasure, Extent};
pub use retention::periods::{Cutoffs, Periods};
pub use retention::throttled;
pub use tx::audit::{Actor, AuditEntry};
pub use tx::change::{Change, Reported};
pub use tx::page::{Cursor, Page, Paging};
pub use tx::seek::{Seek, Step};
pub use tx::{NO_ORG, idempotency::IdempotencyKey, store::Store};
pub use webhooks::registration::{NewWebhook, Settings, WebhookPatch};
pub use webhooks::secrets::{Ciphertexts, Secrets};
pub use webhooks::{Replay, Webhook, WebhookFilter, WebhookWithSecret, target::Target};
pub use write::{GroupCommit, Note, record::AttemptResult};

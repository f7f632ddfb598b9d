//! What a caller can do, apart from how it is asked for.
//!
//! Each group of operations is a type, such as [`Webhooks`], that only a [`Caller`] with the right permission can
//! obtain. Those on a tenant's data are bound to its organisation. So no operation can skip the check, or reach
//! another tenant.

mod api_keys;
mod app;
mod audit;
mod bulk;
mod caller;
mod catalog;
mod catalog_document;
mod directory;
mod erasure;
mod error;
mod feed;
mod history;
mod insight;
mod intake;
mod orgs;
mod outcomes;
mod publish;
mod recoveries;
mod repair;
mod schema;
mod schemas;
mod search;
mod secrets;
mod sign_in;
mod sources;
mod test_event;
mod transformations;
mod webhooks;

pub use api_keys::generate_key;
pub use sign_in::console_link;
pub use webhooks::WebhookDefaults;

pub(crate) use crate::egress::transform::{Reshaped, Transformed};
pub(crate) use api_keys::ApiKeys;
pub(crate) use app::{App, Rules};
pub(crate) use bulk::{Addressee, Bulk, Entry, Verdicts};
pub(crate) use caller::{Caller, Manage, OrgChoice, Read, Right};
pub(crate) use catalog::{CatalogEditor, Definition};
pub(crate) use directory::Directory;
pub(crate) use erasure::Eraser;
pub(crate) use error::{Error, Result};
pub(crate) use feed::{Arrivals, Feed};
pub(crate) use intake::{Intake, Taken};
pub(crate) use orgs::{Emails, Networks, Orgs};
pub(crate) use outcomes::explain;
pub(crate) use publish::Publisher;
pub(crate) use recoveries::Recoveries;
pub(crate) use repair::ReplayRange;
pub(crate) use schemas::Schemas;
pub(crate) use search::Finds;
pub(crate) use secrets::{NewSecret, Rotation, SecretType};
pub(crate) use sign_in::{LinkRequest, Links, SIGN_IN_LASTS, Theme};
pub(crate) use sources::{ShownSource, SourceChanges, SourceName, Sources};
pub(crate) use test_event::TestResult;
pub(crate) use webhooks::{Registration, Update, Webhooks, check_matchable};

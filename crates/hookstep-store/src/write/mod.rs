//! The busy writes, which are publishes and outcomes. Those that wait together share a commit.
//!
//! On SQLite all of them pass through the writer, in `group`. On PostgreSQL a publish or a plain success is one of the
//! `calls`, and the writer is left with the other outcomes.

mod append;
mod calls;
mod chores;
mod damage;
mod fanout;
mod group;
mod notes;
mod notices;
mod publish;
pub(crate) mod record;
mod repeats;
pub(crate) mod report;
mod request;
mod routes;

pub use notes::Note;

use crate::engine::folder::Folder;
use crate::error::{Error, OpenError, Result};
use crate::tx::batcher::{Batcher, Lanes};
use crate::tx::session::Session;
use crate::tx::store::Store;
use crate::write::group::Job;
use crate::write::notes::Notes;
use crate::write::record::Record;
use crate::write::request::Publish;
use crate::write::routes::RouteCache;
use hookstep_core::fairness::PerOrg;
use hookstep_core::retry::RetryPolicy;
use std::sync::Arc;
use tokio::sync::Mutex;

/// Of each kind of call.
const LANES: usize = 3;
pub(crate) const CALLERS: usize = 2 * LANES;

type Done<T> = Box<dyn FnOnce(Result<T>) + Send>;

pub struct GroupCommit {
    store: Store,
    policy: RetryPolicy,
    routes: Arc<RouteCache>,
    /// Each organisation has one costly publish worked on at a time.
    turns: PerOrg<Mutex<()>>,
    group: Arc<Batcher<Job>>,
    calls: Option<Calls>,
    notes: Option<Arc<Notes>>,
}

struct Calls {
    publishes: Arc<Batcher<Publish>>,
    successes: Arc<Batcher<Record>>,
}

impl GroupCommit {
    pub fn new(store: Store, policy: RetryPolicy) -> Result<Arc<Self>> {
        let notes = store.0.folder.as_ref().map(|folder| Notes::open(&folder.notes_file()));
        let notes = notes.transpose().map_err(Error::unavailable)?;
        let routes = Arc::new(RouteCache::new(&store));
        let group = Batcher::new(store.0.writer.clone(), Lanes::Any(1), {
            let (policy, routes, notes) = (policy.clone(), routes.clone(), notes.clone());
            move |session, jobs| group::commit(session, jobs, &policy, &routes, notes.as_deref())
        });
        let calls = store.0.remote.as_ref().map(|remote| Calls {
            publishes: Batcher::new(remote.callers.clone(), Lanes::Disjoint(LANES), calls::append::commit),
            successes: Batcher::new(remote.callers.clone(), Lanes::Any(LANES), calls::successes::commit),
        });
        Ok(Arc::new(Self { store, policy, routes, turns: PerOrg::default(), group, calls, notes }))
    }
}

/// Finishes what a crash has left of the writes to a SQLite store. Nothing else may be written first.
pub(crate) fn recover(session: &mut Session, folder: &Folder) -> Result<(), OpenError> {
    fanout::finish_all(session)?;
    notes::recover(session, &folder.notes_file())
}

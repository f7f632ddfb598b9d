//! The group commit: publishes and outcomes that are waiting together share one transaction on the writer.

mod append;
mod damage;
mod group;
mod publish;
pub(crate) mod record;
mod repeats;
pub(crate) mod report;
mod routes;
mod successes;

use crate::error::{Error, Result};
use crate::tx::store::Store;
use crate::tx::writer::{Place, Session};
use crate::write::group::Group;
use crate::write::record::AttemptResult;
use crate::write::routes::RouteCache;
use hookstep_core::retry::RetryPolicy;
use parking_lot::Mutex;
use std::collections::VecDeque;
use std::sync::Arc;
use tokio::sync::oneshot;

type Done<T> = oneshot::Sender<Result<T>>;

enum Job {
    Publish(publish::Request, Done<publish::Verdict>),
    Record(Arc<AttemptResult>, Done<()>),
}

pub struct GroupCommit {
    store: Store,
    retry: RetryPolicy,
    queue: Mutex<Queue>,
    routes: Mutex<RouteCache>,
}

#[derive(Default)]
struct Queue {
    jobs: VecDeque<(Job, Place)>,
    /// Whether the writer's own queue holds a turn for these.
    has_turn: bool,
}

impl GroupCommit {
    pub fn new(store: Store, retry: RetryPolicy) -> Arc<Self> {
        Arc::new(Self { store, retry, queue: Mutex::default(), routes: Mutex::default() })
    }

    async fn ask<T>(self: &Arc<Self>, place: Place, job: impl FnOnce(Done<T>) -> Job) -> Result<T> {
        let (done, result) = oneshot::channel();
        {
            let mut queue = self.queue.lock();
            self.ask_for_turn(&mut queue)?;
            queue.jobs.push_back((job(done), place));
        }
        result.await.map_err(Error::closed)?
    }

    fn ask_for_turn(self: &Arc<Self>, queue: &mut Queue) -> Result<()> {
        if !queue.has_turn {
            let this = self.clone();
            self.store.0.writer.enqueue(move |session| this.take_turn(session))?;
            queue.has_turn = true;
        }
        Ok(())
    }

    /// A group is whatever gathered during the commit before it, so no timer adds to the latency.
    fn take_turn(self: Arc<Self>, session: &mut Session) {
        loop {
            let (mut group, mut queue) = (Group::default(), self.queue.lock());
            while let Some((job, _place)) = queue.jobs.pop_front_if(|_| !group.is_full()) {
                group.add(job);
            }
            queue.has_turn = false;
            // A writer that is closing gives no further turn, so this one must do the rest.
            let is_last = queue.jobs.is_empty() || self.ask_for_turn(&mut queue).is_ok();
            drop(queue);
            group.commit(session, &self.retry, &mut self.routes.lock());
            if is_last {
                return;
            }
        }
    }
}

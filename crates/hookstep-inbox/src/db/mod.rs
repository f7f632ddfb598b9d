//! The inbox's SQLite database. One thread owns it, and deliveries that wait together share one synced commit.

mod admin;
mod cursor;
mod file;
mod prune;
mod queue;
mod store;

pub use admin::{Admin, Entry};
pub(crate) use queue::{Head, Next};
pub(crate) use store::Policy;

use crate::arrival::Arrival;
use async_channel::{Receiver, Sender};
use rusqlite::Connection;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use tokio::sync::{Notify, oneshot, watch};

const QUEUE: usize = 4096;
const MAX_GROUP: usize = 512;

#[derive(Clone, Debug, thiserror::Error)]
pub enum DbError {
    #[error("the backlog is full: {0} events wait for the application")]
    BacklogFull(u32),
    #[error("the inbox's database failed: {0}")]
    Failed(String),
    #[error("cannot use {}: {cause}", path.display())]
    Folder { path: PathBuf, cause: String },
    #[error("another Hookstep is already using the data folder {}; stop it, or choose another --data-dir", .0.display())]
    InUse(PathBuf),
    #[error("there is no inbox in {}; give its folder with --data-dir", .0.display())]
    NoInbox(PathBuf),
    #[error("the inbox has format {found}, which is newer than this Hookstep's format {known}; upgrade Hookstep")]
    NewerFormat { found: i64, known: i64 },
    #[error("{0}")]
    Refused(String),
}

impl From<rusqlite::Error> for DbError {
    fn from(error: rusqlite::Error) -> Self {
        Self::Failed(error.to_string())
    }
}

type Result<T, E = DbError> = std::result::Result<T, E>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    Pending,
    Handled,
    Skipped,
    /// Its type is not wanted.
    Ignored,
    /// It is stale, and stale events are not wanted.
    Dropped,
}

impl Status {
    pub const ALL: [Self; 5] = [Self::Pending, Self::Handled, Self::Skipped, Self::Ignored, Self::Dropped];

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Pending => "pending",
            Self::Handled => "handled",
            Self::Skipped => "skipped",
            Self::Ignored => "ignored",
            Self::Dropped => "dropped",
        }
    }
}

enum Job {
    Store(Vec<Arrival>, oneshot::Sender<Result<()>>),
    Run(Box<dyn FnOnce(&mut Connection) + Send>),
}

#[derive(Clone)]
pub(crate) struct Db {
    jobs: Sender<Job>,
    /// Rung after events are stored.
    pub arrived: Arc<Notify>,
    /// The thread holds a receiver until its connection has closed.
    running: watch::Sender<()>,
}

impl Db {
    pub(crate) fn open(folder: &Path, policy: Policy) -> Result<Self> {
        let (mut connection, lock) = file::open_as_owner(folder)?;
        let ((jobs, queue), (running, is_running)) = (async_channel::bounded(QUEUE), watch::channel(()));
        let db = Self { jobs, arrived: Arc::default(), running };
        let arrived = db.arrived.clone();
        let work = move || {
            serve(&mut connection, &queue, &policy, &arrived);
            drop((connection, lock, is_running));
        };
        std::thread::Builder::new().name("inbox-db".into()).spawn(work).map_err(|e| DbError::Failed(e.to_string()))?;
        Ok(db)
    }

    /// Returns once each event is on disk, now or from before.
    pub(crate) async fn store(&self, arrivals: Vec<Arrival>) -> Result<()> {
        self.ask(|done| Job::Store(arrivals, done)).await
    }

    /// Runs `work` in a transaction that is not synced. All that a power cut can then do is have some work repeated.
    async fn run<T: Send + 'static>(&self, work: impl FnOnce(&Connection) -> Result<T> + Send + 'static) -> Result<T> {
        self.ask(|done| Job::Run(Box::new(|connection| _ = done.send(file::transact(connection, work))))).await
    }

    async fn ask<T>(&self, job: impl FnOnce(oneshot::Sender<Result<T>>) -> Job) -> Result<T> {
        let (done, result) = oneshot::channel();
        // If the thread has ended, the job is dropped and `result` says so.
        drop(self.jobs.send(job(done)).await);
        result.await.map_err(|_| DbError::Failed("it is closed".into()))?
    }

    pub(crate) async fn close(&self) {
        self.jobs.close();
        self.running.closed().await;
    }
}

fn serve(connection: &mut Connection, queue: &Receiver<Job>, policy: &Policy, arrived: &Notify) {
    while let Ok(first) = queue.recv_blocking() {
        let (mut group, mut waiting) = (Vec::new(), Vec::new());
        for job in [first].into_iter().chain(std::iter::from_fn(|| queue.try_recv().ok())).take(MAX_GROUP) {
            match job {
                Job::Run(work) => work(connection),
                Job::Store(arrivals, done) => {
                    group.push(arrivals);
                    waiting.push(done);
                }
            }
        }
        if !group.is_empty() {
            let results = file::transact_synced(connection, |tx| store::store(tx, &group, policy));
            let results = results.unwrap_or_else(|error| vec![Err(error); group.len()]);
            waiting.into_iter().zip(results).for_each(|(done, result)| _ = done.send(result));
            arrived.notify_one();
        }
    }
}

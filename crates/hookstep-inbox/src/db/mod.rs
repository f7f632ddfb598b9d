//! The inbox's SQLite database. One thread owns it, and deliveries that wait together share one synced commit.

mod admin;
mod backup;
mod clock;
mod cursor;
mod events;
mod file;
mod gaps;
mod health;
mod line;
mod listing;
mod migrations;
mod outcomes;
mod owner;
mod prune;
mod replay;
mod spots;
mod staleness;
mod store;
mod work;

pub use admin::{Admin, Attempt, Details};
pub use file::is_owned;
pub use gaps::Gap;
pub use health::{FeedHealth, Health};
pub use listing::{Entry, Selection};
pub use replay::Bodiless;
pub(crate) use {cursor::Seen, events::DAMAGED, gaps::Tracking, line::LINE, store::Policy};
pub(crate) use {
    outcomes::Report, outcomes::Verdict, outcomes::WHILE_REFUSED, work::Found, work::Pending, work::Shared,
};

use crate::{arrival::Arrival, feed::FeedName};
use async_channel::{Receiver, Sender};
use hookstep_disk::Room;
use owner::Owner;
use rusqlite::ErrorCode;
use rusqlite::types::{FromSql, FromSqlError, FromSqlResult, ValueRef};
use std::path::{Path, PathBuf};
use std::{io, sync::Arc};
use store::{Stored, Storing};
use tokio::sync::{Notify, oneshot, watch};

const QUEUE: usize = 4096;
const MAX_GROUP: usize = 512;

#[derive(Clone, Debug, thiserror::Error)]
pub enum DbError {
    #[error("the backlog is full: {0} events wait for the application")]
    BacklogFull(u32),
    #[error("{0}; make room on it, or wait for old events to be pruned")]
    VolumeFull(Room),
    #[error("inbox.db is damaged ({0}); stop the inbox, and save what is whole with sqlite3's `.recover`")]
    Damaged(String),
    #[error("the inbox's database failed: {0}")]
    Failed(String),
    #[error("cannot use {}: {cause}", path.display())]
    Folder { path: PathBuf, cause: Arc<io::Error> },
    #[error("cannot open {}: {cause}", path.display())]
    File { path: PathBuf, cause: String },
    #[error("another Hookstep is already using the data folder {}; stop it, or choose another --data-dir", .0.display())]
    InUse(PathBuf),
    #[error("an older `hookstep receive` is running on {}; stop it first, or use that release's `hookstep inbox`", .0.display())]
    OlderOwner(PathBuf),
    #[error("there is no inbox in {}; give its folder with --data-dir", .0.display())]
    NoInbox(PathBuf),
    #[error("the inbox has format {found}, which is newer than this Hookstep's format {known}; upgrade Hookstep")]
    NewerFormat { found: u32, known: u32 },
    #[error("{0}")]
    Refused(String),
}

impl From<rusqlite::Error> for DbError {
    fn from(error: rusqlite::Error) -> Self {
        use rusqlite::Error::*;
        let kind = match (&error, error.sqlite_error_code()) {
            (_, Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase))
            | (QueryReturnedNoRows | InvalidColumnType(..) | IntegralValueOutOfRange(..), _)
            | (FromSqlConversionFailure(..) | Utf8Error(..), _) => Self::Damaged,
            _ => Self::Failed,
        };
        kind(error.to_string())
    }
}

impl From<hookstep_disk::Error> for DbError {
    fn from(error: hookstep_disk::Error) -> Self {
        match error {
            hookstep_disk::Error::Sqlite(error) => error.into(),
            error => Self::Failed(error.to_string()),
        }
    }
}

type Result<T, E = DbError> = std::result::Result<T, E>;

/// For work that can go on without what is damaged. Other errors may pass, so they stay errors.
fn unless_damaged<T>(result: Result<T>) -> Result<Option<T>> {
    match result {
        Err(DbError::Damaged(_)) => Ok(None),
        result => result.map(Some),
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    Pending,
    Handled,
    /// It has had its `--max-attempts`.
    Failed,
    Skipped,
    /// Its type is not wanted, or it is a test.
    Ignored,
    /// It is stale, and stale events are not wanted.
    Dropped,
}

impl Status {
    pub const ALL: [Self; 6] =
        [Self::Pending, Self::Handled, Self::Failed, Self::Skipped, Self::Ignored, Self::Dropped];

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Pending => "pending",
            Self::Handled => "handled",
            Self::Failed => "failed",
            Self::Skipped => "skipped",
            Self::Ignored => "ignored",
            Self::Dropped => "dropped",
        }
    }
}

impl FromSql for Status {
    fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
        let text = value.as_str()?;
        Self::ALL.into_iter().find(|status| status.as_str() == text).ok_or(FromSqlError::InvalidType)
    }
}

/// An event's id or, if that is damaged, `#` and its position.
fn name(position: i64, id: rusqlite::Result<String>) -> String {
    id.unwrap_or_else(|_| format!("#{position}"))
}

enum Job {
    Store(Vec<Arrival>, oneshot::Sender<Result<usize>>),
    Run(Box<dyn FnOnce(&mut Owner) + Send>),
}

#[derive(Clone)]
pub(crate) struct Db {
    jobs: Sender<Job>,
    /// Rung when an event may have become due.
    pub arrived: Arc<Notify>,
    /// Rung when events are refused for want of room.
    pub crowded: Arc<Notify>,
    /// Rung when a gap holds events back.
    pub gap_opened: Arc<Notify>,
    /// The thread holds a receiver until its connection has closed.
    running: watch::Sender<()>,
}

impl Db {
    /// `feeds` are those that will be followed, and `webhooks` those that deliver here, if they are known.
    pub(crate) fn open(folder: &Path, policy: Policy, feeds: &[FeedName], webhooks: &[String]) -> Result<Self> {
        let mut owner = Owner::open(folder).map_err(|error| file::locate(folder, error))?;
        // A disk that is full must not keep the inbox from making room.
        let prepared = owner.transact(|tx| {
            cursor::follow(tx, feeds).and_then(|()| gaps::track(tx, &webhooks.join(","), policy.tracking))
        });
        if let Err(error) = prepared {
            tracing::warn!(%error, "cannot note which webhooks deliver here");
        }
        let ((jobs, queue), (running, is_running)) = (async_channel::bounded(QUEUE), watch::channel(()));
        let db = Self { jobs, arrived: Arc::default(), crowded: Arc::default(), gap_opened: Arc::default(), running };
        let (arrived, gap_opened) = (db.arrived.clone(), db.gap_opened.clone());
        let work = move || {
            serve(&mut owner, &queue, Storing::new(policy), &arrived, &gap_opened);
            owner.close();
            drop(is_running);
        };
        std::thread::Builder::new().name("inbox-db".into()).spawn(work).map_err(|e| DbError::Failed(e.to_string()))?;
        Ok(db)
    }

    /// Returns once each event is on disk, now or from before, with the number that were new.
    pub(crate) async fn store(&self, arrivals: Vec<Arrival>) -> Result<usize> {
        let stored = self.ask(|done| Job::Store(arrivals, done)).await;
        if matches!(stored, Err(DbError::VolumeFull(_))) {
            self.crowded.notify_one();
        }
        stored
    }

    async fn run<T: Send + 'static>(&self, work: impl FnOnce(&mut Owner) -> Result<T> + Send + 'static) -> Result<T> {
        self.ask(|done| Job::Run(Box::new(|owner| _ = done.send(work(owner))))).await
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

fn serve(owner: &mut Owner, queue: &Receiver<Job>, mut storing: Storing, arrived: &Notify, gap_opened: &Notify) {
    while let Ok(first) = queue.recv_blocking() {
        let (mut group, mut waiting) = (Vec::new(), Vec::new());
        for job in [first].into_iter().chain(std::iter::from_fn(|| queue.try_recv().ok())).take(MAX_GROUP) {
            match job {
                Job::Run(work) => work(owner),
                Job::Store(arrivals, done) => {
                    group.push(arrivals);
                    waiting.push(done);
                }
            }
        }
        if !group.is_empty() {
            let results = commit(owner, &mut storing, &group, gap_opened);
            waiting.into_iter().zip(results).for_each(|(done, result)| _ = done.send(result));
            arrived.notify_one();
        }
    }
}

fn commit(owner: &mut Owner, storing: &mut Storing, group: &[Vec<Arrival>], gap_opened: &Notify) -> Vec<Result<usize>> {
    match owner.room().and_then(|room| owner.transact_synced(|tx| storing.store(tx, group, room))) {
        Ok(Stored { results, holds }) => {
            if holds {
                gap_opened.notify_one();
            }
            results
        }
        // Only the events that lead to the damage are refused.
        Err(DbError::Damaged(_)) if group.len() > 1 => {
            group.chunks(1).flat_map(|alone| commit(owner, storing, alone, gap_opened)).collect()
        }
        Err(error) => vec![Err(error); group.len()],
    }
}

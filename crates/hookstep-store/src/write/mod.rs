//! The writer thread. Publishes and outcomes that are waiting together share one commit; any other change has its own.

mod append;
mod group;
mod publish;
mod record;
mod repeats;
mod report;

pub(crate) use report::Report;
pub use report::Reported;

use crate::sql::{Durability, Sql};
use crate::tx::{Change, Tx};
use crate::{Claim, Error, Result, Store, cipher::Cipher};
use async_channel::{Receiver, Sender, TrySendError};
use group::Group;
use hookstep_core::{id::OrgKey, retry::RetryPolicy};
use serde::Serialize;
use std::{sync::Arc, thread};
use tokio::sync::{oneshot, watch};

const QUEUE: usize = 8192;

type Done<T> = oneshot::Sender<Result<T>>;

enum Job {
    Publish(publish::Request, Done<publish::Outcome>),
    Record(Arc<crate::Record>, Done<()>),
    Alone(Box<dyn FnOnce(&mut Session) + Send>),
}

/// What the writer thread owns.
pub(crate) struct Session {
    pub sql: Box<dyn Sql>,
    pub listener: Box<dyn Fn(Vec<Change>) + Send>,
    cipher: Cipher,
    retry: RetryPolicy,
    routes: append::RouteCache,
}

impl Session {
    pub(crate) fn new(sql: Box<dyn Sql>, cipher: Cipher, retry: RetryPolicy) -> Self {
        Self { sql, listener: Box::new(drop), cipher, retry, routes: append::RouteCache::default() }
    }

    pub(crate) fn transact<T>(
        &mut self,
        durability: Durability,
        work: impl FnOnce(&mut Tx<'_>) -> Result<T>,
    ) -> Result<T> {
        self.sql.begin_write(durability)?;
        let (value, changes) = Tx::complete(&mut *self.sql, &self.cipher, work)?;
        (self.listener)(changes);
        Ok(value)
    }

    /// A group is whatever gathered during the commit before it, so no timer adds to the latency.
    fn serve(&mut self, queue: &Receiver<Job>) {
        while let Ok(first) = queue.recv_blocking() {
            let mut group = Group::default();
            let mut next = Some(first);
            while let Some(job) = next {
                match job {
                    Job::Publish(request, done) => group.add_publish(request, done),
                    Job::Record(record, done) => group.add_record(record, done),
                    Job::Alone(work) => {
                        std::mem::take(&mut group).commit(self);
                        work(self);
                    }
                }
                next = if group.is_full() { None } else { queue.try_recv().ok() };
            }
            group.commit(self);
        }
    }
}

pub(crate) struct Writer {
    jobs: Sender<Job>,
    /// The thread holds a receiver until its connection has closed.
    running: watch::Sender<()>,
}

impl Writer {
    pub(crate) fn start(mut session: Session) -> Result<Self> {
        let (jobs, queue) = async_channel::bounded(QUEUE);
        let (running, is_running) = watch::channel(());
        let serve = move || {
            session.serve(&queue);
            drop((session, is_running));
        };
        thread::Builder::new().name("store-writer".into()).spawn(serve).map_err(Error::unavailable)?;
        Ok(Self { jobs, running })
    }

    pub(crate) async fn run<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut Session) -> T + Send + 'static,
    ) -> Result<T> {
        self.ask(|done| Job::Alone(Box::new(move |session| _ = done.send(Ok(work(session)))))).await
    }

    /// Waits for room in the queue.
    async fn ask<T>(&self, job: impl FnOnce(Done<T>) -> Job) -> Result<T> {
        let (done, result) = oneshot::channel();
        self.jobs.send(job(done)).await.map_err(Error::closed)?;
        result.await.map_err(Error::closed)?
    }

    /// Refuses if the queue is full.
    async fn try_ask<T>(&self, job: impl FnOnce(Done<T>) -> Job) -> Result<T> {
        let (done, result) = oneshot::channel();
        self.jobs.try_send(job(done)).map_err(|error| match error {
            TrySendError::Full(_) => Error::Overloaded,
            closed => Error::closed(closed),
        })?;
        result.await.map_err(Error::closed)?
    }

    pub(crate) async fn close(&self) {
        self.jobs.close();
        self.running.closed().await;
    }
}

impl Store {
    pub(crate) async fn write<T: Send + 'static>(
        &self,
        durability: Durability,
        work: impl FnOnce(&mut Tx<'_>) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        self.0.writer.run(move |session| session.transact(durability, work)).await?
    }

    /// A caller's change to one organisation: synced, made at most once for a `claim`, and refused under overload.
    pub(crate) async fn change<T: Serialize + Send + 'static>(
        &self,
        org: OrgKey,
        claim: Option<Claim>,
        work: impl FnOnce(&mut Tx<'_>) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let once = move |tx: &mut Tx<'_>| tx.once(org, claim, work);
        let job = |done: Done<T>| {
            Job::Alone(Box::new(move |session| _ = done.send(session.transact(Durability::Synced, once))))
        };
        self.0.writer.try_ask(job).await
    }

    /// Ends a change that took several commits. It waits under overload, as a refusal would mean nothing was done.
    pub(crate) async fn conclude<T: Serialize + Send + 'static>(
        &self,
        org: OrgKey,
        claim: Option<Claim>,
        reply: T,
    ) -> Result<T> {
        self.write(Durability::Synced, move |tx| tx.once(org, claim, |_| Ok(reply))).await
    }
}

impl Tx<'_> {
    fn once<T: Serialize>(
        &mut self,
        org: OrgKey,
        claim: Option<Claim>,
        work: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        self.enter(org)?;
        let Some(claim) = claim else { return work(self) };
        self.check_claim(org, &claim)?;
        let value = work(self)?;
        self.remember([(org, &claim, &claim.reply(&value)?)])?;
        Ok(value)
    }
}

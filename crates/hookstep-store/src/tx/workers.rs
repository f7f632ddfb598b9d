//! Threads that take jobs from one queue, each with a connection.

use crate::error::{Error, Result};
use crate::tx::Tx;
use crate::tx::session::Session;
use async_channel::Sender;
use parking_lot::Mutex;
use std::sync::Arc;
use std::thread;
use tokio::sync::{oneshot, watch};

type Job = Box<dyn FnOnce(&mut Session) + Send>;

#[derive(Clone)]
pub(crate) struct Workers {
    jobs: Sender<Job>,
    /// Each thread holds a receiver until a connection has closed.
    running: watch::Sender<()>,
}

impl Workers {
    pub(crate) fn start(name: &str, sessions: Vec<Session>) -> Result<Self> {
        let (jobs, queue) = async_channel::unbounded::<Job>();
        // The one that was used last is used next, so that the others connect only once they are needed.
        let (threads, idle) = (sessions.len(), Arc::new(Mutex::new(sessions)));
        let running = watch::Sender::new(());
        for _ in 0..threads {
            let (queue, idle, running) = (queue.clone(), idle.clone(), running.subscribe());
            let serve = move || {
                let take = || idle.lock().pop();
                while let Ok(job) = queue.recv_blocking()
                    && let Some(mut session) = take()
                {
                    job(&mut session);
                    idle.lock().push(session);
                }
                drop((take(), running));
            };
            thread::Builder::new().name(name.into()).spawn(serve).map_err(Error::unavailable)?;
        }
        Ok(Self { jobs, running })
    }

    pub(crate) fn enqueue(&self, job: impl FnOnce(&mut Session) + Send + 'static) -> Result<()> {
        self.jobs.try_send(Box::new(job)).map_err(Error::closed)
    }

    pub(crate) fn has_jobs_waiting(&self) -> bool {
        !self.jobs.is_empty()
    }

    pub(crate) async fn run<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut Session) -> T + Send + 'static,
    ) -> Result<T> {
        let (done, result) = oneshot::channel();
        self.enqueue(move |session| _ = done.send(work(session)))?;
        result.await.map_err(Error::closed)
    }

    pub(crate) async fn read<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut Tx<'_>) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let (done, result) = oneshot::channel();
        self.enqueue(move |session| {
            if !done.is_closed() {
                session.read(work, |result| _ = done.send(result));
            }
        })?;
        result.await.map_err(Error::closed)?
    }

    pub(crate) async fn close(&self) {
        self.jobs.close();
        self.running.closed().await;
    }
}

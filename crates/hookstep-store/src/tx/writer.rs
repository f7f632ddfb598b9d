//! The one thread that writes, and its queue.

use crate::engine::Engine;
use crate::engine::cipher::Cipher;
use crate::engine::sql::Durability;
use crate::error::{Error, Result};
use crate::tx::Tx;
use crate::tx::change::Change;
use async_channel::Sender;
use std::sync::Arc;
use std::thread;
use tokio::sync::{OwnedSemaphorePermit, Semaphore, oneshot, watch};

/// Requests that wait for the writer, here or for a group commit.
const PLACES: usize = 8192;

type Job = Box<dyn FnOnce(&mut Session) + Send>;

/// One of the [`PLACES`], which a request gives up when its turn has come.
pub(crate) type Place = OwnedSemaphorePermit;

/// What the writer thread owns.
pub(crate) struct Session {
    pub sql: Box<dyn Engine>,
    pub listener: Box<dyn Fn(Vec<Change>) + Send>,
    cipher: Cipher,
}

impl Session {
    pub(crate) fn new(sql: Box<dyn Engine>, cipher: Cipher) -> Self {
        Self { sql, listener: Box::new(drop), cipher }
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
}

pub(crate) struct Writer {
    jobs: Sender<Job>,
    places: Arc<Semaphore>,
    /// The thread holds a receiver until its connection has closed.
    running: watch::Sender<()>,
}

impl Writer {
    pub(crate) fn start(mut session: Session) -> Result<Self> {
        let (jobs, queue) = async_channel::unbounded::<Job>();
        let (running, is_running) = watch::channel(());
        let serve = move || {
            while let Ok(job) = queue.recv_blocking() {
                job(&mut session);
            }
            drop((session, is_running));
        };
        thread::Builder::new().name("store-writer".into()).spawn(serve).map_err(Error::unavailable)?;
        Ok(Self { jobs, places: Arc::new(Semaphore::new(PLACES)), running })
    }

    pub(crate) async fn reserve(&self) -> Result<Place> {
        self.places.clone().acquire_owned().await.map_err(Error::closed)
    }

    pub(crate) fn try_reserve(&self) -> Result<Place> {
        self.places.clone().try_acquire_owned().map_err(|_| Error::Overloaded)
    }

    /// Waits for room in the queue.
    pub(crate) async fn run<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut Session) -> T + Send + 'static,
    ) -> Result<T> {
        self.run_in(self.reserve().await?, work).await
    }

    pub(crate) async fn run_in<T: Send + 'static>(
        &self,
        place: Place,
        work: impl FnOnce(&mut Session) -> T + Send + 'static,
    ) -> Result<T> {
        let (done, result) = oneshot::channel();
        self.enqueue(move |session| {
            drop(place);
            let _ = done.send(work(session));
        })?;
        result.await.map_err(Error::closed)
    }

    /// For work that stands for requests which have their places.
    pub(crate) fn enqueue(&self, work: impl FnOnce(&mut Session) + Send + 'static) -> Result<()> {
        self.jobs.try_send(Box::new(work)).map_err(Error::closed)
    }

    pub(crate) async fn close(&self) {
        self.jobs.close();
        self.running.closed().await;
    }
}

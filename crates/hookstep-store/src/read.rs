//! The reader threads. Each read sees one snapshot, and never waits for the writer.

use crate::{Error, Result, Store, cipher::Cipher, sql::Sql, tx::Tx};
use async_channel::Sender;
use std::thread;
use tokio::sync::{oneshot, watch};

const QUEUE: usize = 1024;

type Job = Box<dyn FnOnce(&mut dyn Sql, &Cipher) + Send>;

pub(crate) struct Readers {
    jobs: Sender<Job>,
    /// Each thread holds a receiver until its connection has closed.
    running: watch::Sender<()>,
}

impl Readers {
    pub(crate) fn start(connections: Vec<Box<dyn Sql>>, cipher: &Cipher) -> Result<Self> {
        let (jobs, queue) = async_channel::bounded::<Job>(QUEUE);
        let running = watch::Sender::new(());
        for mut sql in connections {
            let (queue, cipher, running) = (queue.clone(), cipher.clone(), running.subscribe());
            let serve = move || {
                while let Ok(job) = queue.recv_blocking() {
                    job(&mut *sql, &cipher);
                }
                drop((sql, running));
            };
            thread::Builder::new().name("store-reader".into()).spawn(serve).map_err(Error::unavailable)?;
        }
        Ok(Self { jobs, running })
    }

    pub(crate) async fn close(&self) {
        self.jobs.close();
        self.running.closed().await;
    }
}

impl Store {
    pub(crate) async fn read<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut Tx<'_>) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let (reply, result) = oneshot::channel();
        let job: Job = Box::new(move |sql, cipher| {
            if !reply.is_closed() {
                let _ = reply.send(sql.begin_read().and_then(|()| Tx::complete(sql, cipher, work)));
            }
        });
        self.0.readers.jobs.send(job).await.map_err(Error::closed)?;
        Ok(result.await.map_err(Error::closed)??.0)
    }
}

//! Threads that each own a connection and take transactions from one queue. Reads run here, so they never wait for the
//! writer.

use crate::engine::Engine;
use crate::engine::cipher::Cipher;
use crate::error::{Error, Result};
use crate::tx::Tx;
use async_channel::Sender;
use std::thread;
use tokio::sync::{oneshot, watch};

const QUEUE: usize = 1024;

type Job = Box<dyn FnOnce(&mut dyn Engine, &Cipher) + Send>;

#[derive(Clone)]
pub(crate) struct Workers {
    jobs: Sender<Job>,
    /// Each thread holds a receiver until its connection has closed.
    running: watch::Sender<()>,
}

impl Workers {
    pub(crate) fn start(name: &str, connections: Vec<Box<dyn Engine>>, cipher: &Cipher) -> Result<Self> {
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
            thread::Builder::new().name(name.into()).spawn(serve).map_err(Error::unavailable)?;
        }
        Ok(Self { jobs, running })
    }

    pub(crate) async fn transact<T: Send + 'static>(
        &self,
        begin: fn(&mut dyn Engine) -> Result<()>,
        work: impl FnOnce(&mut Tx<'_>) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let (reply, result) = oneshot::channel();
        let job: Job = Box::new(move |sql, cipher| {
            if !reply.is_closed() {
                let _ = reply.send(begin(sql).and_then(|()| Tx::complete(sql, cipher, work)));
            }
        });
        self.jobs.send(job).await.map_err(Error::closed)?;
        Ok(result.await.map_err(Error::closed)??.0)
    }

    pub(crate) async fn close(&self) {
        self.jobs.close();
        self.running.closed().await;
    }
}

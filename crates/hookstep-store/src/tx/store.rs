//! The handle on which every operation is called.

use crate::engine::folder::Folder;
use crate::engine::postgres::DatabaseUrl;
use crate::engine::sql::Durability;
use crate::error::{Error, Result};
use crate::tx::Tx;
use crate::tx::audit::Actor;
use crate::tx::change::Change;
use crate::tx::idempotency::IdempotencyKey;
use crate::tx::session::Listener;
use crate::tx::workers::Workers;
use hookstep_core::fairness::{PerOrg, Share, SharedPool};
use hookstep_core::id::OrgKey;
use std::ops::ControlFlow::{Break, Continue};
use std::sync::Arc;
use std::time::{Duration, Instant};
use tokio::sync::{RwLock, Semaphore};

pub(crate) const READERS: usize = 4;
const READERS_OF_ONE_ORG: usize = 2;
/// Publishes and changes that have yet to be committed.
const PLACES: usize = 8192;

/// One writer, and a few readers. Each layer adds its own operations to it.
#[derive(Clone)]
pub struct Store(pub(crate) Arc<Inner>, pub(crate) Option<Arc<Actor>>);

pub(crate) struct Inner {
    // Dropped in this order, so that the folder stays locked until the last connection has closed.
    pub readers: Workers,
    pub writer: Workers,
    pub remote: Option<Remote>,
    pub folder: Option<Folder>,
    listener: Listener,
    places: SharedPool,
    reads: PerOrg<Semaphore>,
    gates: PerOrg<RwLock<()>>,
}

/// What a database needs that is across a network, and that other servers can share.
pub(crate) struct Remote {
    pub url: DatabaseUrl,
    pub server: i64,
    /// For leases and the change log, which no other work may hold up.
    pub cluster: Workers,
    /// For commits that take one round trip.
    pub callers: Workers,
}

impl Inner {
    pub(crate) fn new(readers: Workers, writer: Workers, listener: Listener) -> Self {
        let (places, reads, gates) = (SharedPool::new(PLACES), PerOrg::default(), PerOrg::default());
        Self { readers, writer, remote: None, folder: None, listener, places, reads, gates }
    }
}

impl Store {
    /// Sets, once, who hears of each commit's changes before the operation that made them returns. Commits on different
    /// connections may be heard of in either order.
    pub fn listen(&self, listener: impl Fn(Vec<Change>) + Send + Sync + 'static) {
        self.0.listener.get_or_init(|| Box::new(listener));
    }

    /// Finishes the work that is queued and closes the database. Later calls on any handle fail.
    pub async fn close(&self) {
        let remote = self.0.remote.iter().flat_map(|remote| [&remote.callers, &remote.cluster]);
        for workers in Vec::from_iter([&self.0.readers, &self.0.writer].into_iter().chain(remote)) {
            workers.close().await;
        }
    }

    /// Runs `work` on one snapshot.
    pub(crate) async fn read<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut Tx<'_>) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let result = self.0.readers.read(work).await;
        if let Err(Error::Damaged(_)) = result {
            self.0.writer.run(|session| session.sql.index_past_damage()).await??;
        }
        result
    }

    /// As [`Self::read`], for an organisation, which never gets all the readers.
    pub(crate) async fn read_for<T: Send + 'static>(
        &self,
        org: OrgKey,
        work: impl FnOnce(&mut Tx<'_>) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let readers = self.0.reads.get_or(org, || Semaphore::new(READERS_OF_ONE_ORG));
        let reader = readers.acquire_owned().await.map_err(Error::closed)?;
        self.read(move |tx| (work(tx), reader).0).await
    }

    pub(crate) async fn write<T: Send + 'static>(
        &self,
        durability: Durability,
        work: impl FnOnce(&mut Tx<'_>) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        self.0.writer.run(move |session| session.transact(durability, work)).await?
    }

    /// As [`Self::write`], with the organisation locked. Fails if it was deleted.
    pub(crate) async fn write_for<T: Send + 'static>(
        &self,
        org: OrgKey,
        durability: Durability,
        work: impl FnOnce(&mut Tx<'_>) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let actor = self.1.clone();
        let work = move |tx: &mut Tx<'_>| {
            tx.actor = actor;
            work(tx)
        };
        let (mut waiting, began) = ((self.gate(org).write_owned().await, work), Instant::now());
        loop {
            let turn = self.0.writer.run(move |session| {
                let (gate, work) = waiting;
                session
                    .transact(durability, |tx| match tx.sql.lock_unless_busy(&[org].into())?[..] {
                        [] => tx.check_exists(org).and_then(|()| work(tx)).map(Break),
                        _ => Ok(Continue(work)),
                    })
                    .map(|turn| turn.map_continue(|work| (gate, work)))
            });
            match turn.await?? {
                Break(value) => return Ok(value),
                Continue(unused) => waiting = unused,
            }
            wait_while_busy(began).await?;
        }
    }

    /// Where an organisation's writes wait for each other, so that no connection does. Publishes and outcomes pass
    /// together, and everything else alone.
    pub(crate) fn gate(&self, org: OrgKey) -> Arc<RwLock<()>> {
        self.0.gates.get(org)
    }

    /// Refuses a caller's write under overload.
    pub(crate) fn admit(&self, org: OrgKey) -> Result<Share> {
        self.0.places.take(org, 1).ok_or(Error::Overloaded)
    }

    /// A caller's change to one organisation: synced, made at most once for its key, and refused under overload.
    pub(crate) async fn change<T: Send + 'static>(
        &self,
        org: OrgKey,
        once: Option<IdempotencyKey<T>>,
        work: impl FnOnce(&mut Tx<'_>) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let _place = self.admit(org)?;
        self.conclude(org, once, work).await
    }

    /// Ends a change that took several commits. It waits under overload, as a refusal would mean nothing was done.
    pub(crate) async fn conclude<T: Send + 'static>(
        &self,
        org: OrgKey,
        once: Option<IdempotencyKey<T>>,
        work: impl FnOnce(&mut Tx<'_>) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        self.write_for(org, Durability::Synced, move |tx| tx.once(org, once, work)).await
    }
}

/// Waits for an organisation that another server has locked, for longer than a frozen one can keep it so.
pub(crate) async fn wait_while_busy(since: Instant) -> Result<()> {
    const PATIENCE: Duration = Duration::from_secs(25);
    const LONGEST_PAUSE: Duration = Duration::from_millis(100);
    if since.elapsed() > PATIENCE {
        return Err(Error::unavailable("the organisation stays locked"));
    }
    tokio::time::sleep((since.elapsed() / 4).min(LONGEST_PAUSE)).await;
    Ok(())
}

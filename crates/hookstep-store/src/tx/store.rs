//! The handle on which every operation is called.

use crate::engine::folder::Folder;
use crate::engine::sql::Durability;
use crate::error::{Error, Result};
use crate::tx::Tx;
use crate::tx::change::Change;
use crate::tx::idempotency::IdempotencyKey;
use crate::tx::workers::Workers;
use crate::tx::writer::{Session, Writer};
use hookstep_core::id::OrgKey;
use std::sync::Arc;

/// One writer thread, and a few readers. Each layer adds its own operations to it.
#[derive(Clone)]
pub struct Store(pub(crate) Arc<Inner>);

pub(crate) struct Inner {
    // Dropped in this order, so that the folder stays locked until the last connection has closed.
    pub readers: Workers,
    pub writer: Writer,
    /// If other servers can share the store: this one's id, and a connection that no other work can hold up.
    pub cluster: Option<(i64, Workers)>,
    pub folder: Option<Folder>,
}

impl Store {
    /// Sets who hears of each commit's changes: in commit order, on the writer's thread, and before the operation that
    /// made them returns.
    pub async fn listen(&self, listener: impl Fn(Vec<Change>) + Send + 'static) -> Result<()> {
        self.0.writer.run(|session| session.listener = Box::new(listener)).await
    }

    /// Finishes the work that is queued and closes the database. Later calls on any handle fail.
    pub async fn close(&self) {
        self.0.readers.close().await;
        self.0.writer.close().await;
        if let Some((_, worker)) = &self.0.cluster {
            worker.close().await;
        }
    }

    /// Runs `work` on one snapshot.
    pub(crate) async fn read<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut Tx<'_>) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let result = self.0.readers.transact(|sql| sql.begin_read(), work).await;
        if let Err(Error::Damaged(_)) = result {
            self.0.writer.run(|session| session.sql.index_past_damage()).await??;
        }
        result
    }

    pub(crate) async fn write<T: Send + 'static>(
        &self,
        durability: Durability,
        work: impl FnOnce(&mut Tx<'_>) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        self.0.writer.run(move |session| session.transact(durability, work)).await?
    }

    /// A caller's change to one organisation: synced, made at most once for its key, and refused under overload.
    pub(crate) async fn change<T: Send + 'static>(
        &self,
        org: OrgKey,
        once: Option<IdempotencyKey<T>>,
        work: impl FnOnce(&mut Tx<'_>) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let change = move |session: &mut Session| session.transact(Durability::Synced, |tx| tx.once(org, once, work));
        self.0.writer.run_in(self.0.writer.try_reserve()?, change).await?
    }

    /// Ends a change that took several commits. It waits under overload, as a refusal would mean nothing was done.
    pub(crate) async fn conclude<T: Send + 'static>(
        &self,
        org: OrgKey,
        once: Option<IdempotencyKey<T>>,
        reply: T,
    ) -> Result<T> {
        self.write(Durability::Synced, move |tx| tx.once(org, once, |_| Ok(reply))).await
    }
}

//! A connection, with all that its transactions need.

use crate::engine::Engine;
use crate::engine::cipher::Cipher;
use crate::engine::sql::Durability;
use crate::error::Result;
use crate::tx::Tx;
use crate::tx::change::Change;
use std::sync::{Arc, OnceLock};

pub(crate) type Listener = Arc<OnceLock<Box<dyn Fn(Vec<Change>) + Send + Sync>>>;

pub(crate) struct Session {
    pub sql: Box<dyn Engine>,
    pub cipher: Cipher,
    pub listener: Listener,
}

impl Session {
    /// Commits unless `work` fails.
    pub(crate) fn transact<T>(
        &mut self,
        durability: Durability,
        work: impl FnOnce(&mut Tx<'_>) -> Result<T>,
    ) -> Result<T> {
        self.sql.begin_write(durability)?;
        let (value, changes) = Tx::complete(&mut *self.sql, &self.cipher, work)?;
        self.tell(changes);
        Ok(value)
    }

    /// Runs `work` on one snapshot. The result is handed over before that is let go, which spares it a round trip.
    pub(crate) fn read<T>(&mut self, work: impl FnOnce(&mut Tx<'_>) -> Result<T>, hand_over: impl FnOnce(Result<T>)) {
        if let Err(error) = self.sql.begin_read() {
            return hand_over(Err(error));
        }
        hand_over(work(&mut Tx::new(&mut *self.sql, &self.cipher)));
        self.sql.rollback();
    }

    pub(crate) fn tell(&self, changes: Vec<Change>) {
        if let Some(listener) = self.listener.get().filter(|_| !changes.is_empty()) {
            listener(changes);
        }
    }
}

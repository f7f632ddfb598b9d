//! The events that wait for the application, oldest first.

use super::{Db, Result};
use bytes::Bytes;
use hookstep_core::time::Timestamp;
use rusqlite::{Connection, OptionalExtension, params};

/// The event that is due.
pub(crate) struct Head {
    pub position: i64,
    pub id: String,
    pub r#type: String,
    pub stale: bool,
    /// Attempts so far.
    pub attempts: u32,
    pub body: Bytes,
}

pub(crate) enum Next {
    Due(Head),
    At(Timestamp),
    Nothing,
}

impl Db {
    pub(crate) async fn next(&self) -> Result<Next> {
        self.run(next).await
    }

    /// Marks an event handled, even one that was skipped meanwhile.
    pub(crate) async fn handled(&self, position: i64) -> Result<Next> {
        self.run(move |tx| {
            let update = "UPDATE events SET status = 'handled', attempts = attempts + 1, next_attempt_at = NULL,
                error = NULL WHERE position = ?1";
            tx.prepare_cached(update)?.execute([position])?;
            next(tx)
        })
        .await
    }

    /// Schedules an event's next attempt.
    pub(crate) async fn failed(&self, position: i64, error: String, retry_at: Timestamp) -> Result<Next> {
        self.run(move |tx| {
            let update = "UPDATE events SET attempts = attempts + 1, error = ?2,
                next_attempt_at = CASE WHEN status = 'pending' THEN ?3 END WHERE position = ?1";
            tx.prepare_cached(update)?.execute(params![position, error, retry_at.micros()])?;
            next(tx)
        })
        .await
    }
}

fn next(tx: &Connection) -> Result<Next> {
    let select =
        "SELECT next_attempt_at, position, id, type, stale, attempts, body FROM events JOIN bodies USING (position)
        WHERE status = 'pending' ORDER BY position LIMIT 1";
    let head = tx.prepare_cached(select)?.query_row([], |row| {
        if let Some(at) = row.get::<_, Option<i64>>(0)?.map(Timestamp::from_micros).filter(|&at| at > crate::now()) {
            return Ok(Next::At(at));
        }
        let (position, id, r#type, stale, attempts) = (row.get(1)?, row.get(2)?, row.get(3)?, row.get(4)?, row.get(5)?);
        Ok(Next::Due(Head { position, id, r#type, stale, attempts, body: row.get::<_, Vec<u8>>(6)?.into() }))
    });
    Ok(head.optional()?.unwrap_or(Next::Nothing))
}

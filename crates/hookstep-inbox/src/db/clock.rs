//! The time that pruning goes by, kept across restarts so that a clock that leaps ahead deletes nothing.

use super::{Db, Result, owner::Owner};
use hookstep_core::{clock::TrustedTime, time::Timestamp};
use rusqlite::Connection;
use std::time::Instant;

pub(super) struct Clock {
    time: TrustedTime,
    read_at: Instant,
    is_doubted: bool,
}

impl Clock {
    pub(super) fn load(connection: &Connection) -> Result<Self> {
        let select = "SELECT trusted_time, created_at FROM inbox";
        let (saved, created_at) = connection.query_row(select, [], |row| Ok((row.get::<_, String>(0), row.get(1)?)))?;
        let time = saved.ok().and_then(|json| serde_json::from_str(&json).ok()).unwrap_or_else(|| {
            let select = "SELECT received_at FROM events ORDER BY position DESC LIMIT 1";
            let last_arrival = connection.query_row(select, [], |row| row.get(0));
            TrustedTime::new(Timestamp::from_micros(last_arrival.unwrap_or(created_at)))
        });
        Ok(Self { time, read_at: Instant::now(), is_doubted: false })
    }

    fn read(&mut self) -> TrustedTime {
        let (wall, last_read_at) = (crate::now(), std::mem::replace(&mut self.read_at, Instant::now()));
        self.time.observe(wall, self.read_at - last_read_at);
        let probation = self.time.probation_left();
        if let Some(left) = probation.filter(|_| !self.is_doubted) {
            let (trusted, hours) = (self.time.now(), left.as_secs().div_ceil(3600));
            tracing::warn!(
                "the clock has leapt from {trusted} to {wall}; pruning follows it after {hours} more hours of running"
            );
        }
        self.is_doubted = probation.is_some();
        self.time
    }
}

impl Owner {
    /// A reading that cannot be saved only lengthens a doubt, and must not keep pruning from making room.
    pub(super) fn read_the_clock(&mut self) -> Timestamp {
        let time = self.clock.read();
        let json = serde_json::to_string(&time).ok();
        drop(self.transact(|tx| Ok(tx.execute("UPDATE inbox SET trusted_time = ?1", [json])?)));
        time.now()
    }
}

impl Db {
    pub(crate) async fn trusted_time(&self) -> Result<Timestamp> {
        self.run(|owner| Ok(owner.read_the_clock())).await
    }
}

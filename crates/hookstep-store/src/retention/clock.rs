//! The store's trusted time, and what a clock that was ahead leaves behind.

use crate::engine;
use crate::engine::sql::{Durability, SqlExt, params};
use crate::error::Result;
use crate::tx::store::Store;
use hookstep_core::{clock::TrustedTime, id::OrgId, time::Timestamp};
use std::time::{Duration, Instant};

/// How far the stored time may lag behind a clock that is believed.
const SAVE_AFTER: Duration = Duration::from_secs(60);
/// More than servers on NTP differ by, or a burst of events runs ahead.
const TOLERANCE: Duration = Duration::from_secs(60);

/// Moves the stored time on by the time that this process runs.
///
/// Each server of a cluster counts for itself and stores what it has come to, so ten servers end a probation no sooner
/// than one.
pub struct Timekeeper {
    store: Store,
    time: TrustedTime,
    observed: Instant,
    saved: TrustedTime,
}

/// Organisations whose next event cannot be stamped with the true time, as `created_at` never goes back.
pub struct FutureStamps {
    /// The first few, furthest ahead first.
    pub orgs: Vec<OrgId>,
    pub by: Duration,
}

impl Timekeeper {
    pub async fn start(store: Store) -> Result<Self> {
        let time = store.read(|tx| tx.stored_time()).await?;
        let saved = TrustedTime::new(Timestamp::default());
        let mut keeper = Self { store, time, observed: Instant::now(), saved };
        keeper.tick().await?;
        Ok(keeper)
    }

    pub fn time(&self) -> TrustedTime {
        self.time
    }

    pub async fn tick(&mut self) -> Result<()> {
        let before = std::mem::replace(&mut self.observed, Instant::now());
        self.time.observe(engine::now(), self.observed - before);
        let (time, saved) = (self.time, self.saved);
        let is_in_doubt = time.probation_left().or(saved.probation_left()).is_some();
        if is_in_doubt || !(saved.now()..saved.now() + SAVE_AFTER).contains(&time.now()) {
            self.store.write(Durability::Written, move |tx| tx.save_time(time)).await?;
            self.saved = time;
        }
        Ok(())
    }
}

impl Store {
    pub async fn stamps_ahead(&self) -> Result<Option<FutureStamps>> {
        const SELECT: &str = "SELECT (SELECT id FROM orgs WHERE key = f.org), last_event_at FROM feeds f
            WHERE last_event_at > ?1 ORDER BY last_event_at DESC LIMIT 10";
        self.read(|tx| {
            let found: Vec<(OrgId, Timestamp)> =
                tx.sql.all(SELECT, &params![tx.now + TOLERANCE], |row| Ok((row.get()?, row.get()?)))?;
            let orgs = found.iter().map(|&(org, _)| org).collect();
            Ok(found.first().map(|(_, stamp)| FutureStamps { orgs, by: stamp.since(tx.now) }))
        })
        .await
    }
}

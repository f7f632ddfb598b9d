//! The work that an inbox does beside its events: finishing a migration, and pruning.

use crate::db::{Db, DbError};
use std::time::Duration;
use tokio::time::{sleep, timeout};

const EVERY: Duration = Duration::from_secs(60);
/// The pause after a failure, and the least while the volume is full.
const SOON: Duration = Duration::from_secs(1);

pub(crate) async fn backfill(db: Db) {
    loop {
        match db.backfill().await {
            Ok(true) => db.arrived.notify_one(),
            Ok(false) => return,
            Err(error) => {
                tracing::warn!(%error, "the inbox's upgrade is held up");
                sleep(SOON).await;
            }
        }
    }
}

pub(crate) async fn prune(db: Db) {
    loop {
        if let Err(error) = prune_once(&db).await {
            tracing::warn!(%error, "cannot prune the inbox");
        }
        sleep(SOON).await;
        let _ = timeout(EVERY, db.crowded.notified()).await;
    }
}

async fn prune_once(db: &Db) -> Result<(), DbError> {
    db.prune(db.trusted_time().await?).await
}

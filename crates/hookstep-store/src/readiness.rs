//! Whether a publish could succeed.

use crate::{Store, sql::Durability};
use std::time::Duration;

/// Far longer than a full queue takes a writer that moves.
const DEADLINE: Duration = Duration::from_secs(5);

/// Why it could not. Anyone may read this, so it names no host, user or path.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Unready {
    #[error("the database takes no writes: it is away, read-only or a standby")]
    NoWrites,
    #[error("the database cannot be read")]
    NoReads,
    #[error("the database does not answer in time")]
    Stalled,
    #[error("the disk is nearly full, so publishes are refused until events expire or the volume grows")]
    Full,
}

impl Store {
    /// Goes the way of a publish: through the writer, and through a reader for its key.
    pub async fn readiness(&self) -> Result<(), Unready> {
        let check = async {
            if self.room().await.map_err(|_| Unready::NoWrites)?.is_short() {
                return Err(Unready::Full);
            }
            // It changes no row, so there is nothing to sync, but it is refused wherever a real change would be.
            let touch = "UPDATE feeds SET last_event_at = 0 WHERE org = -1";
            self.write(Durability::Written, |tx| tx.sql.execute(touch, &[])).await.map_err(|_| Unready::NoWrites)?;
            let look = "SELECT count(*) FROM settings";
            self.read(|tx| tx.sql.one(look, &[], |_| Ok(())).map(drop)).await.map_err(|_| Unready::NoReads)
        };
        tokio::time::timeout(DEADLINE, check).await.unwrap_or(Err(Unready::Stalled))
    }
}

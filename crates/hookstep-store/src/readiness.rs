//! Whether a publish could succeed.

use crate::{Store, sql::Durability};
use std::time::Duration;
use tokio::sync::Mutex;
use tokio::time::{Instant, sleep_until, timeout};

/// Far longer than a full queue takes a writer that moves.
const DEADLINE: Duration = Duration::from_secs(5);
/// Between the beginnings of two checks.
const LEAST_GAP: Duration = Duration::from_millis(50);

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

/// The last check, with the moment at which it began. It has no result if its caller left.
#[derive(Default)]
pub(crate) struct LastCheck(Mutex<Option<(Instant, Option<Verdict>)>>);

type Verdict = Result<(), Unready>;

impl Store {
    /// Anyone may ask, so callers share a check, and the writer gets few. Each has one that began after its call.
    pub async fn readiness(&self) -> Result<(), Unready> {
        let asked = Instant::now();
        let shared = async {
            let mut last = self.0.last_check.0.lock().await;
            match *last {
                Some((began, Some(result))) if began > asked => return result,
                Some((began, _)) => sleep_until(began + LEAST_GAP).await,
                None => {}
            }
            let (_, result) = last.insert((Instant::now(), None));
            *result.insert(self.check_readiness().await)
        };
        timeout(DEADLINE, shared).await.unwrap_or(Err(Unready::Stalled))
    }

    /// Goes the way of a publish: through the writer, and through a reader for its key.
    async fn check_readiness(&self) -> Result<(), Unready> {
        if self.room().await.map_err(|_| Unready::NoWrites)?.is_short() {
            return Err(Unready::Full);
        }
        // SQLite writes no page for this. PostgreSQL logs it, and so waits for a synchronous standby.
        let touch = "UPDATE org_ids SET next = next";
        self.write(Durability::Written, |tx| tx.sql.execute(touch, &[])).await.map_err(|_| Unready::NoWrites)?;
        let look = "SELECT count(*) FROM settings";
        self.read(|tx| tx.sql.one(look, &[], |_| Ok(())).map(drop)).await.map_err(|_| Unready::NoReads)
    }
}

//! Whether a publish could succeed.

use crate::engine::sql::{Durability, SqlExt};
use crate::error::Result;
use crate::tx::store::Store;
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

pub struct Readiness {
    store: Store,
    /// The last check, with the moment at which it began. It has no result if its caller left.
    last: Mutex<Option<(Instant, Option<Verdict>)>>,
}

type Verdict = Result<(), Unready>;

impl Readiness {
    pub fn new(store: Store) -> Self {
        Self { store, last: Mutex::default() }
    }

    /// Anyone may ask, so callers share a check, and the writer gets few. Each has one that began after its call.
    pub async fn check(&self) -> Result<(), Unready> {
        let asked = Instant::now();
        let shared = async {
            let mut last = self.last.lock().await;
            match *last {
                Some((began, Some(result))) if began > asked => return result,
                Some((began, _)) => sleep_until(began + LEAST_GAP).await,
                None => {}
            }
            let (_, result) = last.insert((Instant::now(), None));
            *result.insert(self.probe().await)
        };
        timeout(DEADLINE, shared).await.unwrap_or(Err(Unready::Stalled))
    }

    /// Does what a publish needs: a commit, and a read for its key.
    async fn probe(&self) -> Result<(), Unready> {
        if self.store.room().await.map_err(|_| Unready::NoWrites)?.is_short() {
            return Err(Unready::Full);
        }
        // SQLite writes no page for this. PostgreSQL logs it, and so waits for a synchronous standby.
        let touch = "UPDATE org_ids SET next = next";
        self.store.write(Durability::Written, |tx| tx.sql.execute(touch, &[])).await.map_err(|_| Unready::NoWrites)?;
        let look = "SELECT count(*) FROM settings";
        self.store.read(|tx| tx.sql.one(look, &[], |_| Ok(())).map(drop)).await.map_err(|_| Unready::NoReads)
    }
}

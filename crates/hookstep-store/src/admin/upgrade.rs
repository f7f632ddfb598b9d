//! The rest of an upgrade, which is done while the store serves.

use crate::engine::migrations::backfill;
use crate::error::Result;
use crate::tx::store::Store;
use hookstep_core::time::Timestamp;

pub enum Backfill {
    /// Call again.
    Advanced,
    /// Another server is at it, or the disk is short of room.
    Waiting,
    Done,
}

impl Store {
    pub async fn backfill(&self) -> Result<Backfill> {
        if let Some(remote) = &self.0.remote {
            if self.read(|tx| tx.exists(backfill::IS_BUILT_ON_POSTGRES, &[])).await? {
                return Ok(Backfill::Done);
            }
            let is_direct = self.read(|tx| Ok(tx.sql.shared().is_some_and(|shared| shared.is_direct()))).await?;
            let is_built = backfill::build_on_postgres(&remote.url, is_direct).await?;
            return Ok(if is_built { Backfill::Advanced } else { Backfill::Waiting });
        }
        let missing_through = self.read(|tx| tx.sql.watermark()).await?.objects_missing_through;
        if missing_through == Timestamp::default() {
            return Ok(Backfill::Done);
        }
        if self.room().await?.is_short() {
            return Ok(Backfill::Waiting);
        }
        self.0.writer.run(|session| session.sql.backfill()).await??;
        Ok(Backfill::Advanced)
    }
}

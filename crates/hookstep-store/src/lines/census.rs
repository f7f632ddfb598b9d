//! How many webhooks are in each condition, and what waits for them, over the whole store.

use crate::engine::Watermark;
use crate::engine::sql::{SqlExt, params};
use crate::error::Result;
use crate::lines::parked::OLDEST;
use crate::tx::store::Store;
use hookstep_core::{line::Status, time::Timestamp};

/// The lines that share a status, and either all have failures to recover from or all have none.
#[derive(Clone, Copy, Debug)]
pub struct LineGroup {
    pub status: Status,
    pub has_failures: bool,
    pub webhooks: i64,
    pub pending: i64,
    /// When the oldest pending delivery was queued.
    pub oldest: Option<Timestamp>,
}

const CONDITION: &str = "l.status, CAST(CASE WHEN l.failures > 0 OR l.parked > 0 THEN 1 ELSE 0 END AS BIGINT)";

impl Store {
    /// How many webhooks are failing, paused or disabled, by status.
    pub async fn count_troubled(&self) -> Result<Vec<(Status, usize)>> {
        let select = "SELECT status, count(*) FROM lines WHERE status != 0 OR failing = 1 GROUP BY 1";
        self.read(|tx| tx.sql.all(select, &[], |row| Ok((row.get()?, row.get()?)))).await
    }

    /// Reads each line and its head, and so takes no longer for a million pending deliveries than for one a line.
    pub async fn census(&self) -> Result<Vec<LineGroup>> {
        let count = format!(
            "SELECT {CONDITION}, count(*), CAST(sum(l.pending + l.parked) AS BIGINT), min(CASE WHEN l.pending + l.parked > 0 THEN
                (SELECT d.created_at FROM deliveries_by_line d WHERE d.webhook = l.webhook AND d.sequence = {OLDEST}) END)
             FROM lines l GROUP BY 1, 2"
        );
        let unindexed = format!(
            "SELECT {CONDITION}, min(d.created_at) FROM deliveries d CROSS JOIN lines l
             WHERE d.id > ?1 AND d.status = 0 AND l.webhook = d.webhook GROUP BY 1, 2"
        );
        self.read(move |tx| {
            let mut groups = tx.sql.all(&count, &[], |row| {
                let (status, has_failures, webhooks) = (row.get()?, row.get()?, row.get()?);
                Ok(LineGroup { status, has_failures, webhooks, pending: row.get()?, oldest: row.get_optional()? })
            })?;
            let watermark = tx.sql.watermark()?;
            if watermark != Watermark::COMPLETE {
                tx.sql.query(&unindexed, &params![watermark.delivery], &mut |row| {
                    let (condition, queued_at) = ((row.get()?, row.get()?), row.get()?);
                    for group in groups.iter_mut().filter(|c| (c.status, c.has_failures) == condition) {
                        group.oldest = group.oldest.into_iter().chain([queued_at]).min();
                    }
                    Ok(())
                })?;
            }
            Ok(groups)
        })
        .await
    }
}

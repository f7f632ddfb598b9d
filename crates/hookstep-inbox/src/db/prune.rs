//! Forgetting finished events: first their bodies, and much later their ids.

use super::{Db, Result};
use hookstep_core::time::Timestamp;
use std::time::Duration;

const DAY: Duration = Duration::from_secs(24 * 60 * 60);
const BODIES_KEPT: Duration = DAY.saturating_mul(7);
/// Longer than the feed reaches back, so that reconciling never brings an event twice.
const IDS_KEPT: Duration = DAY.saturating_mul(35);

/// Positions rise with time, so each step looks only at the first few finished events of its table.
const PRUNE_BODIES: &str = "DELETE FROM bodies WHERE position IN (SELECT position FROM (
    SELECT position, received_at FROM bodies CROSS JOIN events USING (position) WHERE status != 'pending'
    ORDER BY bodies.position LIMIT 256) WHERE received_at < ?1)";
const PRUNE_IDS: &str = "DELETE FROM events WHERE position IN (SELECT position FROM (
    SELECT position, received_at FROM events WHERE status != 'pending' ORDER BY position LIMIT 256)
    WHERE received_at < ?1 AND position NOT IN (SELECT position FROM bodies)) RETURNING position";

impl Db {
    /// Takes one small step. Returns whether there was anything to prune.
    pub(crate) async fn prune(&self, now: Timestamp) -> Result<bool> {
        self.run(move |tx| {
            let bodies = tx.execute(PRUNE_BODIES, [(now - BODIES_KEPT).micros()])?;
            let mut prune_ids = tx.prepare(PRUNE_IDS)?;
            let positions = prune_ids.query_map([(now - IDS_KEPT).micros()], |row| row.get(0))?;
            let positions: Vec<i64> = positions.collect::<Result<_, _>>()?;
            for position in &positions {
                tx.prepare_cached("DELETE FROM subjects WHERE position = ?1")?.execute([position])?;
            }
            let freed_pages = tx.prepare("PRAGMA incremental_vacuum(512)")?.query_map([], |_| Ok(()))?.count();
            Ok(bodies + positions.len() + freed_pages > 0)
        })
        .await
    }
}

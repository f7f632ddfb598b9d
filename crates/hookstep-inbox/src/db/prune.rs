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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::arrival::{Arrival, Source};
    use crate::db::{Admin, Next, Policy};

    #[tokio::test]
    async fn a_finished_event_loses_its_body_after_a_week_and_its_id_after_35_days_and_a_pending_one_neither() {
        let folder = tempfile::tempdir().unwrap();
        let db = Db::open(folder.path(), Policy { events: None, drop_stale: false, max_backlog: 9 }).unwrap();
        let arrive = |id| db.store(vec![Arrival::read(Some(id), "{}".into(), Source::Delivery).unwrap()]);
        let prune_after = async |days| while db.prune(crate::now() + DAY * days).await.unwrap() {};
        let mut admin = Admin::open(folder.path()).unwrap();
        let ids = |admin: &Admin| Vec::from_iter(admin.list(None, 9).unwrap().into_iter().map(|entry| entry.id));
        for id in ["finished", "pending"] {
            arrive(id).await.unwrap();
        }
        db.handled(1).await.unwrap();

        prune_after(6).await;
        admin.retry("finished").unwrap();
        db.handled(1).await.unwrap();

        prune_after(34).await;
        assert!(admin.retry("finished").unwrap_err().to_string().contains("pruned"));
        arrive("finished").await.unwrap();
        assert_eq!(ids(&admin), ["pending", "finished"]);

        prune_after(36).await;
        assert_eq!(ids(&admin), ["pending"]);
        assert!(matches!(db.next().await.unwrap(), Next::Due(head) if head.body == "{}"));
    }
}

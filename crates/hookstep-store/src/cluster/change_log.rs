//! How servers hear of each other's commits: each commit adds one row to the table `news`, and every server polls for new rows.
//!
//! `LISTEN` would be quicker by some milliseconds, but it fails silently behind a pooler, and `NOTIFY` makes all commits
//! queue for one lock. Rows commit out of order, so the cursor is a snapshot: what is new is what that could not see.

use crate::cluster::Cluster;
use crate::engine::sql::{SqlExt, params};
use crate::error::{Error, Result};
use crate::tx::Tx;
use crate::tx::change::{Change, Summary};
use hookstep_core::id::{OrgKey, WebhookKey};
use hookstep_core::lease::shard_of;
use std::collections::BTreeSet;

#[derive(Clone)]
pub struct LogCursor(String);

const SINCE: &str = "SELECT changes FROM news WHERE xid >= pg_snapshot_xmax(?1::pg_snapshot)
    UNION ALL SELECT changes FROM news WHERE xid = ANY (ARRAY(SELECT pg_snapshot_xip(?1::pg_snapshot)))";

impl Cluster {
    /// What any server has changed since the cursor, or nothing if there is none yet, and the next cursor. That
    /// includes this server's commits, since one may have succeeded without its knowing. A row is kept for a minute.
    pub async fn changes(&self, since: Option<LogCursor>, shards: BTreeSet<i64>) -> Result<(Vec<Change>, LogCursor)> {
        let read = move |tx: &mut Tx<'_>| {
            let cursor = tx.sql.one("SELECT pg_current_snapshot()::text", &[], |row| row.get())?;
            let mut all = Summary::default();
            if let Some(LogCursor(snapshot)) = since.filter(|since| Some(&since.0) != cursor.as_ref()) {
                for summary in tx.sql.query_each(SINCE, [params![&snapshot]], |row| row.get::<Vec<u8>>())? {
                    let summary: Summary =
                        serde_json::from_slice(&summary).map_err(|_| Error::damaged("row of the change log"))?;
                    all.lines.extend(summary.lines);
                    all.feeds.extend(summary.feeds);
                    all.new_org |= summary.new_org;
                    all.access |= summary.access;
                    all.catalog |= summary.catalog;
                }
            }
            let lines = all.lines.into_iter().map(WebhookKey).filter(|&line| shards.contains(&shard_of(line)));
            let mut deleted: BTreeSet<_> = lines.collect();
            let mut changes = Vec::from_iter(all.access.then_some(Change::Access));
            changes.extend(all.new_org.then_some(Change::NewOrg));
            changes.extend(all.catalog.then_some(Change::Catalog));
            for state in tx.lines(deleted.clone())? {
                deleted.remove(&state.webhook);
                changes.push(Change::Line(state, Vec::new()));
            }
            changes.extend(deleted.into_iter().map(Change::LineDeleted));
            changes.extend(all.feeds.into_iter().map(OrgKey).map(Change::Published));
            Ok((changes, LogCursor(cursor.ok_or_else(|| Error::damaged("snapshot"))?)))
        };
        self.worker.read(read).await
    }
}

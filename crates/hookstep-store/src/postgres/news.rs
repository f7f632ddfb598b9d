//! How servers hear of each other's commits: each commit adds one row of news, and every server polls for new rows.
//!
//! `LISTEN` would be quicker by some milliseconds, but it fails silently behind a pooler, and `NOTIFY` makes all commits
//! queue for one lock. Rows commit out of order, so the cursor is a snapshot: what is new is what that could not see.

use crate::sql::params;
use crate::tx::to_json;
use crate::{Change, Cluster, Error, Result};
use hookstep_core::id::{OrgKey, WebhookKey};
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;

/// What one commit changed. Only keys travel; a reader looks up the present state.
#[derive(Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Item {
    lines: BTreeSet<i64>,
    feeds: BTreeSet<i64>,
    access: bool,
    catalog: bool,
}

impl Item {
    /// `None` if nothing concerns other servers.
    pub(super) fn of(changes: &[Change]) -> Result<Option<String>> {
        let mut item = Self::default();
        for change in changes {
            match change {
                Change::Line(state, _) => _ = item.lines.insert(state.webhook.0),
                Change::LineDeleted(webhook) => _ = item.lines.insert(webhook.0),
                Change::Published(org) => _ = item.feeds.insert(org.0),
                Change::Access => item.access = true,
                Change::Catalog => item.catalog = true,
                Change::Reported(..) => {}
            }
        }
        (item != Self::default()).then(|| to_json(&item)).transpose()
    }
}

#[derive(Clone)]
pub struct NewsCursor(String);

const SINCE: &str = "SELECT changes FROM news WHERE xid >= pg_snapshot_xmax(?1::pg_snapshot)
    UNION ALL SELECT changes FROM news WHERE xid = ANY (ARRAY(SELECT pg_snapshot_xip(?1::pg_snapshot)))";

impl Cluster {
    /// What any server has changed since the cursor, or nothing if there is none yet, and the next cursor. That
    /// includes this server's commits, since one may have succeeded without its knowing. News is kept for a minute.
    pub async fn news(&self, since: Option<NewsCursor>, shards: BTreeSet<i64>) -> Result<(Vec<Change>, NewsCursor)> {
        let read = move |tx: &mut crate::tx::Tx<'_>| {
            let cursor = tx.sql.one("SELECT pg_current_snapshot()::text", &[], |row| row.get())?;
            let mut all = Item::default();
            if let Some(NewsCursor(snapshot)) = since.filter(|since| Some(&since.0) != cursor.as_ref()) {
                for item in tx.sql.all(SINCE, &params![&snapshot], |row| row.get::<Vec<u8>>())? {
                    let item: Item = serde_json::from_slice(&item).map_err(|_| Error::damaged("piece of news"))?;
                    all.lines.extend(item.lines);
                    all.feeds.extend(item.feeds);
                    all.access |= item.access;
                    all.catalog |= item.catalog;
                }
            }
            let lines = all.lines.into_iter().map(WebhookKey).filter(|&line| shards.contains(&super::shard_of(line)));
            let mut deleted: BTreeSet<_> = lines.collect();
            let mut changes = Vec::from_iter(all.access.then_some(Change::Access));
            changes.extend(all.catalog.then_some(Change::Catalog));
            for state in tx.lines(deleted.clone())? {
                deleted.remove(&state.webhook);
                changes.push(Change::Line(state, Vec::new()));
            }
            changes.extend(deleted.into_iter().map(Change::LineDeleted));
            changes.extend(all.feeds.into_iter().map(OrgKey).map(Change::Published));
            Ok((changes, NewsCursor(cursor.ok_or_else(|| Error::damaged("snapshot"))?)))
        };
        self.worker.transact(|sql| sql.begin_read(), read).await
    }
}

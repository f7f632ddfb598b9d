//! Forgetting the records about events and changes: the audit log, recoveries, and what webhooks once asked for.

use super::periods::Cutoffs;
use super::throttled;
use crate::engine::sql::{Durability, SqlExt, params};
use crate::error::Result;
use crate::tx::Tx;
use crate::tx::store::Store;
use hookstep_core::time::Timestamp;

const STEP_ROWS: usize = 256;

/// The rows of one kind that are older than `?1`.
struct Records {
    /// Gives up to `?2` of them, as two numbers each.
    select: &'static str,
    forget: fn(&mut Tx<'_>, &[[i64; 2]]) -> Result<()>,
}

const AUDIT: Records = Records {
    select: "SELECT key, key FROM audit WHERE created_at < ?1 ORDER BY created_at LIMIT ?2",
    forget: |tx, rows| by_key(tx, "audit", "key = ?1", rows),
};
/// They are left only if the operator's organisation does not exist.
const NOTICES: Records = Records {
    select: "SELECT key, key FROM (SELECT key, raised_at FROM notices ORDER BY key LIMIT ?2) oldest WHERE raised_at < ?1",
    forget: |tx, rows| by_key(tx, "notices", "key = ?1", rows),
};
const RECOVERIES: Records = Records {
    select: "SELECT key, key FROM recoveries WHERE status IN (1, 2) AND stepped_at < ?1 AND created_at < ?1 LIMIT ?2",
    forget: |tx, rows| {
        by_key(tx, "recovery_runs", "recovery = ?1", rows).and_then(|()| by_key(tx, "recoveries", "key = ?1", rows))
    },
};
const DELETED_WEBHOOKS: Records = Records {
    select: "SELECT key, key FROM deleted_webhooks WHERE through < ?1 ORDER BY through LIMIT ?2",
    forget: |tx, rows| by_key(tx, "deleted_webhooks", "key = ?1", rows),
};
const SUBSCRIPTIONS: Records = Records {
    select: "SELECT webhook, through FROM past_subscriptions WHERE through < ?1 ORDER BY through LIMIT ?2",
    forget: |tx, rows| {
        let last = std::collections::BTreeMap::from_iter(rows.iter().map(|&[webhook, through]| (webhook, through)));
        let last = last.iter().map(|(&webhook, &through)| params![webhook, through]);
        // In the order in which deleting a webhook locks them.
        tx.sql.delete_each("past_subscriptions", "webhook = ?1 AND through <= ?2", last.clone())?;
        tx.sql.update_each("webhooks", "recorded_after = ?2", "key = ?1 AND recorded_after < ?2", last)
    },
};

fn by_key(tx: &mut Tx<'_>, table: &str, condition: &str, rows: &[[i64; 2]]) -> Result<()> {
    tx.sql.delete_each(table, condition, rows.iter().map(|&[key, _]| params![key]))
}

impl Store {
    pub async fn forget_records(&self, cutoffs: Cutoffs) -> Result<()> {
        // An event that a webhook holds outlasts the feed.
        let held_from = cutoffs.horizon().min(cutoffs.overdue());
        self.forget(AUDIT, self.audit_horizon(cutoffs.now).await?).await?;
        self.forget(NOTICES, cutoffs.horizon()).await?;
        self.forget(RECOVERIES, cutoffs.horizon()).await?;
        self.forget(DELETED_WEBHOOKS, held_from).await?;
        self.forget(SUBSCRIPTIONS, held_from).await
    }

    async fn forget(&self, Records { select, forget }: Records, before: Timestamp) -> Result<()> {
        loop {
            let find = move |tx: &mut Tx<'_>| {
                tx.sql.all(select, &params![before, STEP_ROWS], |row| Ok([row.get()?, row.get()?]))
            };
            let rows = self.read(find).await?;
            if rows.is_empty() {
                return Ok(());
            }
            throttled(self.write(Durability::Written, move |tx| forget(tx, &rows))).await?;
        }
    }
}

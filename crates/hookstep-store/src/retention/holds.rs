//! What keeps an event past the retention: a webhook that still lacks it, or that got it only lately.
//!
//! Every subquery here gives one value. PostgreSQL may answer an `EXISTS` by hashing the whole of its table.

use crate::engine::sql::{Value, params};
use crate::error::Result;
use crate::events::shared::EventKey;
use crate::retention::periods::Cutoffs;
use crate::tx::store::Store;
use hookstep_core::id::{EventId, OrgKey};

/// Whether someone has asked for the delivery `d` to be made again.
pub(super) const IS_ASKED_FOR: &str =
    "(SELECT key FROM redeliveries r WHERE r.webhook = d.webhook AND r.delivery = d.id LIMIT 1) IS NOT NULL";

/// 1 if the delivery `d` holds its event, and otherwise 0. A disabled webhook may never make its redeliveries.
pub(super) fn holds() -> String {
    format!(
        "CASE WHEN d.status = 0 OR (d.status = 2 AND d.created_at >= ?3) OR (d.status = 1 AND
            (SELECT max(started_at) FROM attempts WHERE delivery = d.id AND status_code BETWEEN 200 AND 299) >= ?4)
         THEN (SELECT count(*) FROM lines l WHERE l.webhook = d.webhook)
         WHEN {IS_ASKED_FOR} THEN (SELECT count(*) FROM lines l WHERE l.webhook = d.webhook AND l.status NOT IN (3, 5))
         ELSE 0 END"
    )
}

/// The parameters of a statement about one event that asks [`holds`].
pub(super) fn about((org, at): EventKey, cutoffs: &Cutoffs) -> [Value<'static>; 4] {
    params![org, at, cutoffs.overdue(), cutoffs.late_successes_from(at)]
}

impl Store {
    pub async fn is_held(&self, org: OrgKey, event: EventId) -> Result<bool> {
        let select =
            format!("SELECT id FROM deliveries d WHERE org = ?1 AND event_at = ?2 AND {} > 0 LIMIT 1", holds());
        self.read_for(org, move |tx| {
            let cutoffs = tx.cutoffs()?;
            tx.exists(&select, &about((org, event.created_at()), &cutoffs))
        })
        .await
    }
}

//! The deliveries that hold a line up, or some of it.

use crate::delivery::extent::Count;
use crate::engine::sql::{SqlExt, params};
use crate::error::Result;
use crate::lines::deliveries::{Delivery, DeliveryRow};
use crate::lines::parked::DELIVERIES;
use crate::tx::Tx;
use crate::tx::damage::isolate;
use crate::tx::store::Store;
use hookstep_core::id::{OrgKey, WebhookId};
use hookstep_core::line::LineState;
use hookstep_core::line::parking::{ObjectKey, Turn};
use hookstep_core::options::Ordering;

/// A pending delivery that has failed.
pub struct Stuck {
    pub delivery: Delivery,
    /// How many are known to wait for it.
    pub behind: Count,
}

impl Store {
    /// The head in strict order. Otherwise up to `limit`, whose retries come first. Damaged ones are left out.
    pub async fn stuck(&self, org: OrgKey, webhook: WebhookId, limit: usize) -> Result<Vec<Stuck>> {
        self.read_for(org, move |tx| {
            let state = tx.line_of(org, webhook)?;
            let mut rows = isolate(tx.failed(&state, limit))?.unwrap_or_default();
            rows.retain(|row| row.progress.attempts > 0);
            rows.sort_by_key(|row| row.progress.position);
            let described = tx.describe(&state, &rows)?;
            described.into_iter().flatten().map(|delivery| tx.as_stuck(&state, delivery)).collect()
        })
        .await
    }
}

impl Tx<'_> {
    fn failed(&mut self, LineState { webhook, line, .. }: &LineState, limit: usize) -> Result<Vec<DeliveryRow>> {
        if line.ordering().is_strict() || line.parked == 0 {
            return self.oldest_pending(*webhook, line, 1);
        }
        let select = format!(
            "{DELIVERIES} WHERE p.webhook = ?1 AND p.turn > 0 AND p.turn = ?2 AND p.retry_at > 0 ORDER BY p.retry_at LIMIT ?3"
        );
        let turns = [Turn::Ready, Turn::Waiting].map(|turn| params![*webhook, turn, limit]);
        let mut rows = self.sql.query_each(&select, turns, DeliveryRow::read)?;
        rows.truncate(limit);
        Ok(rows)
    }

    fn as_stuck(&mut self, LineState { webhook, line, .. }: &LineState, delivery: Delivery) -> Result<Stuck> {
        const BEHIND: &str =
            "SELECT 1 FROM parked WHERE webhook = ?1 AND object >= ?2 AND object <= ?2 AND sequence > ?3
            ORDER BY object, sequence LIMIT ?4";
        let behind = match (line.ordering(), &delivery.object) {
            (Ordering::Strict, _) => Count::Exactly((line.pending() - 1).try_into().unwrap_or(0)),
            (Ordering::Object, Some(object)) => {
                let params = params![*webhook, ObjectKey::from(object).0, delivery.position, Count::FETCH];
                Count::of(&self.sql.all(BEHIND, &params, |_| Ok(()))?)
            }
            _ => Count::Exactly(0),
        };
        Ok(Stuck { delivery, behind })
    }
}

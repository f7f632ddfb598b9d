//! Finding the rows of the deliveries that lines are to send next.

use super::plan::{Plan, Scope};
use crate::engine::sql::{SqlExt, params};
use crate::error::{Error, Result};
use crate::lines::deliveries::{DeliveryRow, lost_delivery};
use crate::lines::parked::DELIVERIES;
use crate::tx::Tx;
use crate::tx::damage::isolate;
use hookstep_core::id::WebhookKey;
use std::collections::HashMap;

impl Tx<'_> {
    pub(super) fn find_rows(&mut self, plans: &mut [Plan], read_ahead: usize) -> Result<()> {
        self.find_parked(plans, read_ahead)?;
        self.find_left_over(plans, read_ahead)?;
        let mut stretches: HashMap<_, _> =
            plans.iter().filter_map(|plan| Some((plan.state.webhook, plan.stretch(read_ahead)?))).collect();
        match (isolate(self.fill_pending(&mut stretches))?, plans.first()) {
            (Err(_), Some(plan)) => return Err(lost_delivery(plan.state.webhook, plan.first_queued())),
            (filled, _) => filled?,
        }
        for plan in plans {
            let (webhook, line, first) = (plan.state.webhook, plan.state.line, plan.first_queued());
            if plan.scope == Scope::Redelivery {
                plan.rows = vec![self.next_redelivery(webhook)?];
            } else if let Some(mut queued) = stretches.remove(&webhook).map(|stretch| stretch.found) {
                if !line.has_gaps() {
                    // What follows a row that is lost must not be sent in its place.
                    let unbroken = queued.iter().zip(first..).take_while(|(row, next)| row.progress.position == *next);
                    queued.truncate(unbroken.count());
                }
                let is_known_to_exist = line.queued > 0 && (first == line.head || !line.has_gaps());
                if is_known_to_exist && queued.first().is_none_or(|row| row.progress.position != first) {
                    return Err(lost_delivery(webhook, first));
                }
                plan.rows.extend(queued);
            }
            let may_have_more = plan.rows.len() >= plan.most(read_ahead) || !line.has_gaps() && line.queued > 0;
            if let Some(last) = plan.rows.last().filter(|_| may_have_more) {
                plan.reach.through = last.progress.position;
            }
        }
        Ok(())
    }

    fn find_parked(&mut self, plans: &mut [Plan], read_ahead: usize) -> Result<()> {
        let is_for = |plan: &Plan, scope| plan.scope == scope && plan.state.line.ready() > 0;
        if !plans.iter().any(|plan| is_for(plan, Scope::Free) || is_for(plan, Scope::Probe)) {
            return Ok(());
        }
        let ready = format!("{DELIVERIES} WHERE p.webhook = ?1 AND p.turn = 2 AND p.turn > 0");
        let oldest = format!(
            "{DELIVERIES} WHERE p.webhook = ?1 AND p.turn = 2 AND p.sequence > ?2 ORDER BY p.sequence LIMIT ?3"
        );
        let free = plans.iter().filter(|plan| is_for(plan, Scope::Free));
        let free = free.map(|plan| params![plan.state.webhook, plan.query.after, plan.most(read_ahead)]);
        let mut rows = self.sql.query_each(&oldest, free, DeliveryRow::read).map_err(in_parked)?;

        for order in ["AND p.retry_at = 0 ORDER BY p.retry_at DESC, p.sequence DESC", "ORDER BY p.retry_at, p.sequence"]
        {
            let lacks_one =
                |plan: &&Plan| is_for(plan, Scope::Probe) && rows.iter().all(|row| row.webhook != plan.state.webhook);
            let probing = Vec::from_iter(plans.iter().filter(lacks_one).map(|plan| params![plan.state.webhook]));
            rows.extend(
                self.sql
                    .query_each(&format!("{ready} {order} LIMIT 1"), probing, DeliveryRow::read)
                    .map_err(in_parked)?,
            );
        }
        for plan in plans {
            plan.rows.extend(rows.iter().filter(|row| row.webhook == plan.state.webhook));
            if is_for(plan, Scope::Probe) && plan.rows.is_empty() {
                return Err(in_parked(Error::damaged("parked delivery")));
            }
        }
        Ok(())
    }

    /// What a line in strict order still has parked from another ordering.
    fn find_left_over(&mut self, plans: &mut [Plan], read_ahead: usize) -> Result<()> {
        let has_some =
            |plan: &&mut Plan| matches!(plan.scope, Scope::Strict | Scope::Batch(_)) && plan.state.line.parked > 0;
        for plan in plans.iter_mut().filter(has_some) {
            let select = format!(
                "{DELIVERIES} WHERE p.webhook = ?1 AND p.sequence > ?2 AND p.sequence <= ?3 ORDER BY p.sequence LIMIT ?4"
            );
            let (webhook, line) = (plan.state.webhook, plan.state.line);
            let asked = params![webhook, plan.query.after, line.pin().unwrap_or(i64::MAX), plan.most(read_ahead)];
            plan.rows = isolate(self.sql.all(&select, &asked, DeliveryRow::read))?
                .map_err(|_| lost_delivery(webhook, line.first()))?;
        }
        Ok(())
    }

    fn next_redelivery(&mut self, webhook: WebhookKey) -> Result<DeliveryRow> {
        let select = "SELECT delivery FROM redeliveries WHERE webhook = ?1 ORDER BY key LIMIT 1";
        let id = self.sql.one(select, &params![webhook], |row| row.get())?;
        self.deliveries_by_id(id)?.pop().ok_or_else(|| Error::damaged("redelivery"))
    }
}

fn in_parked(error: Error) -> Error {
    error.in_row(format_args!("the first delivery that is ready in `parked`"))
}

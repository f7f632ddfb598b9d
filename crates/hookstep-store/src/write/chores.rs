//! The [`Chore`]s that the scheduler asks for. Any server may do one, and at any time, so they need no fence.

use crate::delivery::repair::STEP_DELIVERIES;
use crate::engine::sql::Durability;
use crate::error::{Error, Result};
use crate::lines::deliveries::lost_delivery;
use crate::tx::Tx;
use crate::write::GroupCommit;
use crate::write::report::Report;
use hookstep_core::id::WebhookKey;
use hookstep_core::line::{Chore, Line, LineState, Notice, Revival, parking};
use hookstep_core::retry::RetryPolicy;
use hookstep_core::scheduler::Errand;
use std::sync::Arc;

impl GroupCommit {
    /// Returns the line as it is afterwards.
    pub async fn tend(&self, errand: Errand, own_api_version: Arc<str>) -> Result<LineState> {
        let (Errand { org, webhook, chore, .. }, policy) = (errand, self.policy.clone());
        let durability = if chore == Chore::GiveUp { Durability::Synced } else { Durability::Written };
        let work = move |tx: &mut Tx<'_>| {
            if tx.change_line(webhook, |tx, line| tx.do_chore(line, errand, &policy))?.is_some() {
                tx.report(Report::of_giving_up(webhook, &own_api_version))?;
            }
            tx.line(webhook)?.ok_or(Error::NotFound("webhook"))
        };
        self.store.write_for(org, durability, work).await
    }
}

impl Tx<'_> {
    fn do_chore(&mut self, line: &mut Line, errand: Errand, policy: &RetryPolicy) -> Result<Option<Notice>> {
        let Errand { webhook, chore, seen, .. } = errand;
        match chore {
            Chore::Park(through) => {
                if !parking::park(self, (webhook, line), through, STEP_DELIVERIES)? {
                    return Err(lost_delivery(webhook, line.head));
                }
            }
            Chore::Ripen => parking::ripen(self, (webhook, line), (seen.due, self.now), STEP_DELIVERIES)?,
            Chore::Reorder => parking::reorder(self, (webhook, line), STEP_DELIVERIES)?,
            Chore::Pin(through) => line.set_pin(through),
            Chore::GiveUp => return Ok(line.give_up(seen)),
            Chore::Try => {
                if line.plan_try(seen, &policy.with_schedule(self.options(webhook)?.retry_schedule.as_ref()), self.now)
                {
                    self.ask_for_a_try(webhook, line)?;
                }
            }
            Chore::Resume if line.has_earned_a_resume() => {
                let (revival, pending) = (Revival::SinceLastSuccess, line.pending());
                line.revives_from(revival).map(|from| self.revive(webhook, line, from, revival)).transpose()?;
                if line.pending() - pending < STEP_DELIVERIES as i64 {
                    let before = *line;
                    line.resume();
                    self.follow_up(webhook, &before, line)?;
                }
            }
            Chore::Resume => {}
        }
        Ok(None)
    }

    /// Of what a resume would send first.
    fn ask_for_a_try(&mut self, webhook: WebhookKey, line: &mut Line) -> Result<()> {
        let mut first = self.oldest_pending(webhook, line, 1)?;
        if let Some(from) = line.revives_from(Revival::SinceLastSuccess) {
            first.extend(self.exhausted(webhook, from, 1)?);
        }
        let first = first.into_iter().min_by_key(|stored| stored.progress.position);
        first.map_or(Ok(()), |first| self.ask_redelivery(line, first, true))
    }
}

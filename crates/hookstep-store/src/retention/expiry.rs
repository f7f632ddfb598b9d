//! Ending the deliveries that have waited too long. It looks at each line's oldest, and not through the deliveries.

use super::damage::{pass_over, read_past_damage, unless_damaged};
use super::throttled;
use crate::engine::Watermark;
use crate::engine::sql::{Durability, SqlExt, params};
use crate::error::{Error, Result};
use crate::lines::parked::OLDEST;
use crate::retention::periods::Cutoffs;
use crate::tx::Tx;
use crate::tx::store::Store;
use crate::write::report::Report;
use hookstep_core::id::{OrgKey, WebhookKey};
use hookstep_core::{line::Notice, time::Timestamp};
use std::{collections::BTreeSet, sync::Arc, time::Duration};

const STEP_LINES: usize = 1024;
const STEP_DELIVERIES: usize = 4096;
/// A line is left until its head is this far overdue, or a hundredth of its age if that is less. A webhook that stays
/// paused then raises a notice an hour, and not one for each delivery.
const GATHER_FOR: Duration = Duration::from_secs(60 * 60);

type LineKey = (OrgKey, WebhookKey);

impl Store {
    /// `api_version` is for the events that tell of it.
    pub async fn expire_deliveries(&self, cutoffs: Cutoffs, api_version: Arc<str>) -> Result<()> {
        let (Some(age), overdue) = (cutoffs.periods.max_pending_age, cutoffs.overdue()) else { return Ok(()) };
        for line in self.lines_waiting_since(overdue - GATHER_FOR.min(age / 100)).await? {
            loop {
                let api_version = api_version.clone();
                let step =
                    self.write_for(line.0, Durability::Synced, move |tx| tx.expire_some(line, overdue, &api_version));
                let ended = match throttled(step).await {
                    Err(Error::NotFound(_)) => Ok(0),
                    ended => ended,
                };
                match unless_damaged(ended)? {
                    Some(STEP_DELIVERIES) => continue,
                    Some(_) => {}
                    None => pass_over(format_args!("the deliveries in {}", name(line.1.0))),
                }
                break;
            }
        }
        Ok(())
    }

    async fn lines_waiting_since(&self, instant: Timestamp) -> Result<BTreeSet<LineKey>> {
        let heads = |after: i64, limit: usize| {
            let select = format!(
                "SELECT org, webhook,
                 (SELECT created_at FROM deliveries_by_line d WHERE d.webhook = l.webhook AND d.sequence = {OLDEST})
                 FROM lines l WHERE webhook > ?1 AND pending + parked > 0 ORDER BY webhook LIMIT ?2"
            );
            self.read(move |tx| {
                tx.sql.all(&select, &params![after, limit], |row| Ok(((row.get()?, row.get()?), row.get_optional()?)))
            })
        };
        let unindexed = unless_damaged(self.read(move |tx| tx.unindexed_lines_waiting_since(instant)).await)?;
        let (mut lines, mut after) = (BTreeSet::<LineKey>::from_iter(unindexed.unwrap_or_default()), 0);
        loop {
            let some: Vec<(LineKey, Option<Timestamp>)> =
                read_past_damage(after..i64::MAX, STEP_LINES, name, heads).await?.unwrap_or_default();
            let Some(&((_, last), _)) = some.last() else { return Ok(lines) };
            lines.extend(some.iter().filter(|(_, head)| head.is_some_and(|at| at < instant)).map(|&(line, _)| line));
            after = last.0;
        }
    }
}

fn name(key: i64) -> String {
    format!("row {key} of `lines`")
}

impl Tx<'_> {
    fn unindexed_lines_waiting_since(&mut self, instant: Timestamp) -> Result<Vec<LineKey>> {
        const SELECT: &str = "SELECT DISTINCT org, webhook FROM deliveries d WHERE id > ?1 AND status = 0
            AND created_at < ?2 AND EXISTS (SELECT 1 FROM lines l WHERE l.webhook = d.webhook)";
        match self.sql.watermark()? {
            Watermark::COMPLETE => Ok(Vec::new()),
            indexed => self.sql.all(SELECT, &params![indexed.delivery, instant], |row| Ok((row.get()?, row.get()?))),
        }
    }

    /// Returns how many it ended.
    fn expire_some(&mut self, (org, webhook): LineKey, overdue: Timestamp, api_version: &str) -> Result<usize> {
        let Some(state) = self.line(webhook)? else { return Ok(0) };
        let mut expired = self.oldest_pending(webhook, &state.line, STEP_DELIVERIES)?;
        expired.retain(|stored| stored.created_at < overdue);
        self.change_line(webhook, |tx, line| {
            expired.iter_mut().for_each(|stored| line.expire(&mut stored.progress));
            tx.save_departures(line, &expired)
        })?;

        // Two paused webhooks that listen for each other's notices would otherwise go on for ever.
        let notice = Notice::DeliveriesExpired.event_type();
        let echoes = self.sql.query_each(
            "SELECT org FROM events WHERE org + 0 = ?1 AND created_at = ?2 AND type = ?3",
            expired.iter().map(|stored| params![org, stored.event_at, notice.as_str()]),
            |_| Ok(()),
        )?;
        if echoes.len() < expired.len() {
            self.report(Report::of_expiry(webhook, expired.len() as i64, api_version))?;
        }
        Ok(expired.len())
    }
}

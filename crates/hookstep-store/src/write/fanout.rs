//! A wide publish on SQLite, whose deliveries would keep the one writer from everybody else.
//!
//! Its commit stores the events, with the list of each webhook's. Further commits turn those into deliveries. The
//! organisation's gate stays shut until the last, and a start finishes what a crash left, so nothing else has to know.

use crate::engine::sql::{Durability, SqlExt, params};
use crate::error::{Error, Result};
use crate::lines::Lines;
use crate::lines::deliveries::NEW_DELIVERIES;
use crate::tx::Tx;
use crate::tx::batcher::GROUP_COST;
use crate::tx::damage::isolate;
use crate::tx::session::Session;
use crate::tx::store::Store;
use crate::write::request::Request;
use hookstep_core::id::{OrgKey, WebhookKey};
use hookstep_core::time::Timestamp;
use std::collections::BTreeMap;
use std::time::Duration;

const STEP_DELIVERIES: usize = 2048;
const STEP_WEBHOOKS: usize = 256;
const AFTER_A_FAULT: Duration = Duration::from_millis(250);

pub(super) fn is_wide(request: &Request) -> bool {
    request.deliveries() > GROUP_COST
}

/// Takes the webhooks off the request's offers, and stores them.
pub(super) fn put_off(tx: &mut Tx<'_>, request: &mut Request, stamps: &[Timestamp]) -> Result<()> {
    let (org, mut events) = (request.org, BTreeMap::<_, Vec<u8>>::new());
    for (offer, at) in request.offers_mut().zip(stamps) {
        offer
            .webhooks
            .drain(..)
            .for_each(|webhook| events.entry(webhook).or_default().extend(at.micros().to_be_bytes()));
    }
    let rows = events.iter().map(|(&webhook, events)| params![webhook, org, events.as_slice()]);
    tx.sql.insert_each("fanouts (webhook, org, events)", rows)
}

fn times(events: &[u8]) -> impl Iterator<Item = Timestamp> {
    events.as_chunks().0.iter().map(|&micros| Timestamp::from_micros(i64::from_be_bytes(micros)))
}

pub(super) fn finish_all(session: &mut Session) -> Result<()> {
    for org in session.transact(Durability::Written, |tx| tx.unfinished_fan_outs())?.into_keys() {
        while step(session, org)? {}
    }
    Ok(())
}

/// Returns whether any are left. Synced, since a position that a receiver has seen must never go to another delivery.
fn step(session: &mut Session, org: OrgKey) -> Result<bool> {
    isolate(session.transact(Durability::Synced, |tx| tx.make_some_deliveries(org)))?.or_else(|damage| {
        let error = Error::from(damage);
        tracing::error!(%error, org = org.0, "the deliveries of a batch cannot be made; replay its events");
        let give_up = |tx: &mut Tx<'_>| tx.sql.execute("DELETE FROM fanouts WHERE org = ?1", &params![org]);
        session.transact(Durability::Synced, give_up).map(|_| false)
    })
}

impl Store {
    /// Insists while the store is failing, since nothing else may write to the organisation first.
    pub(super) async fn fan_out(&self, org: OrgKey) -> Result<()> {
        loop {
            match self.0.writer.run(move |session| step(session, org)).await? {
                Ok(true) => {}
                Ok(false) => return Ok(()),
                Err(error) => {
                    tracing::warn!(%error, "the deliveries of a batch are held up");
                    tokio::time::sleep(AFTER_A_FAULT).await;
                }
            }
        }
    }
}

impl Tx<'_> {
    /// The time of the first event of each.
    pub(crate) fn unfinished_fan_outs(&mut self) -> Result<BTreeMap<OrgKey, Timestamp>> {
        if self.sql.shared().is_some() {
            return Ok(BTreeMap::new());
        }
        let firsts = self.sql.all("SELECT org, min(substr(events, 1, 8)) FROM fanouts GROUP BY org", &[], |row| {
            Ok((row.get()?, times(&row.get::<Vec<u8>>()?).next().unwrap_or_default()))
        });
        Ok(firsts?.into_iter().collect())
    }

    fn make_some_deliveries(&mut self, org: OrgKey) -> Result<bool> {
        let select = "SELECT webhook, events FROM fanouts WHERE org = ?1 ORDER BY webhook LIMIT ?2";
        let left: Vec<(WebhookKey, Vec<u8>)> =
            self.sql.all(select, &params![org, STEP_WEBHOOKS], |row| Ok((row.get()?, row.get()?)))?;
        let (mut lines, mut rows, mut missed, mut done) = (Lines::default(), Vec::new(), Vec::new(), 0);
        while let Some((webhook, events)) = left.get(done).filter(|_| rows.len() + missed.len() < STEP_DELIVERIES) {
            lines.load(self, [*webhook])?;
            match lines.get_mut(*webhook) {
                Some(open) if open.line.collects() => {
                    for at in times(events) {
                        rows.push(params![self.sql.next_delivery_id()?, org, *webhook, open.line.enqueue(), at, at]);
                    }
                }
                Some(open) if open.line.misses() => missed.extend(times(events).map(|at| (*webhook, at, org))),
                Some(_) | None => {}
            }
            done += 1;
        }
        self.sql.insert_each(NEW_DELIVERIES, rows)?;
        self.mark_undelivered(missed)?;
        self.sql.delete_each("fanouts", "webhook = ?1", left[..done].iter().map(|(webhook, _)| params![*webhook]))?;
        lines.save(self)?;
        Ok(done < left.len() || done == STEP_WEBHOOKS)
    }
}

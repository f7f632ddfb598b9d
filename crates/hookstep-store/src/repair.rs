//! What an admin does to a line: pause, resume, redeliver and skip.

use crate::{Claim, Delivery, Result, Store, Webhook, page::Order, sql::params, tx::Tx};
use hookstep_core::id::{DeliveryId, OrgKey, WebhookId};
use hookstep_core::line::DeliveryStatus;
use serde::Serialize;
use utoipa::ToSchema;

const SKIPS_PER_COMMIT: usize = 2000;

#[derive(Serialize, ToSchema)]
pub struct Skipped {
    /// How many deliveries there were.
    pub skipped: usize,
}

impl Store {
    pub async fn pause(&self, org: OrgKey, id: WebhookId, claim: Option<Claim>) -> Result<Webhook> {
        self.change(org, claim, move |tx| {
            let key = tx.webhook_key(org, id)?;
            tx.change_line(key, |_, line| Ok(line.pause()?))?;
            tx.updated_webhook(key)
        })
        .await
    }

    pub async fn resume(
        &self,
        org: OrgKey,
        id: WebhookId,
        redeliver_exhausted: bool,
        claim: Option<Claim>,
    ) -> Result<Webhook> {
        self.change(org, claim, move |tx| {
            let key = tx.webhook_key(org, id)?;
            tx.change_line(key, |tx, line| {
                line.resume();
                if redeliver_exhausted {
                    let status = Some(DeliveryStatus::Exhausted);
                    let mut exhausted = tx.walk(key, 0..=i64::MAX, status, Order::OldestFirst, usize::MAX)?;
                    exhausted.iter_mut().for_each(|kept| line.revive(&mut kept.progress));
                    tx.save_progress(exhausted.iter().map(|kept| (kept.id, kept.progress)))?;
                }
                Ok(())
            })?;
            tx.updated_webhook(key)
        })
        .await
    }

    pub async fn redeliver(
        &self,
        org: OrgKey,
        webhook: WebhookId,
        id: DeliveryId,
        claim: Option<Claim>,
    ) -> Result<Delivery> {
        self.change(org, claim, move |tx| {
            let key = tx.webhook_key(org, webhook)?;
            let kept = tx.kept(key, id)?;
            tx.change_line(key, |_, line| Ok(line.ask_redelivery(&kept.progress)?))?;
            tx.sql.execute("INSERT INTO redeliveries (webhook, delivery) VALUES (?1, ?2)", &params![key, id])?;
            tx.delivery(org, webhook, id)
        })
        .await
    }

    /// Works in small commits. If it is cut short, asking again skips the rest.
    pub async fn skip_through(
        &self,
        org: OrgKey,
        id: WebhookId,
        through: i64,
        claim: Option<Claim>,
    ) -> Result<Skipped> {
        self.check_claim(org, claim.as_ref()).await?;
        let step = move |tx: &mut Tx<'_>| {
            let key = tx.webhook_key(org, id)?;
            tx.change_line(key, |tx, line| {
                let status = Some(DeliveryStatus::Pending);
                let mut some = tx.walk(key, line.head..=through, status, Order::OldestFirst, SKIPS_PER_COMMIT)?;
                some.iter_mut().try_for_each(|kept| line.skip(&mut kept.progress))?;
                tx.save_progress(some.iter().map(|kept| (kept.id, kept.progress)))?;
                Ok(some.len())
            })
        };
        let mut skipped = 0;
        loop {
            let count = self.change(org, None, step).await?;
            skipped += count;
            if count < SKIPS_PER_COMMIT {
                return self.conclude(org, claim, Skipped { skipped }).await;
            }
        }
    }

    pub async fn skip(
        &self,
        org: OrgKey,
        webhook: WebhookId,
        id: DeliveryId,
        claim: Option<Claim>,
    ) -> Result<Delivery> {
        self.change(org, claim, move |tx| {
            let key = tx.webhook_key(org, webhook)?;
            let mut progress = tx.kept(key, id)?.progress;
            tx.change_line(key, |tx, line| {
                line.skip(&mut progress)?;
                tx.save_progress([(id, progress)])
            })?;
            tx.delivery(org, webhook, id)
        })
        .await
    }
}

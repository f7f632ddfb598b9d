//! What an admin does to a line: pause, resume, redeliver and skip.

use crate::{Claim, Delivery, Result, Store, Webhook, page::Order, sql::params};
use hookstep_core::id::{DeliveryId, OrgKey, WebhookId};
use hookstep_core::line::DeliveryStatus;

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

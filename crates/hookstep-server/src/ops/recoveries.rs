//! Resending exactly what webhooks have missed, in one organisation or in all.

use super::{Caller, Error, Manage, OrgChoice, Result, Right};
use hookstep_core::id::{OrgKey, RecoveryId, WebhookId, WebhookRef};
use hookstep_store::{IdempotencyKey, NO_ORG, Orders, Recovery, Shortfall};
use std::marker::PhantomData;

pub(crate) struct Recoveries<R = Manage>(Caller, PhantomData<R>);

impl Caller {
    pub(crate) async fn recoveries<R: Right>(self) -> Result<Recoveries<R>> {
        self.require(R::PERMISSION).map(|()| Recoveries(self, PhantomData))
    }
}

impl<R: Right> Recoveries<R> {
    pub(crate) async fn webhook_id(&self, name: WebhookRef) -> Result<WebhookId> {
        self.0.webhook_id(name).await
    }

    pub(crate) async fn preview(&self, orders: Orders) -> Result<Vec<Shortfall>> {
        Ok(self.0.app.store.shortfalls(self.covered(&orders).await?, orders).await?)
    }

    pub(crate) async fn get(&self, id: RecoveryId) -> Result<Recovery> {
        Ok(self.0.app.store.recovery(self.owner().await?, id).await?)
    }

    async fn covered(&self, orders: &Orders) -> Result<OrgKey> {
        if orders.before.is_some_and(|before| before < orders.since) {
            return Err(Error::invalid("created_before", "is earlier than the start of the range"));
        }
        if orders.dismiss && orders.resume {
            return Err(Error::invalid("resume", "cannot go with `dismiss`, which sends nothing"));
        }
        let caller = match orders.webhook {
            Some(id) => &self.0.clone().at_webhook(id).await?,
            None => &self.0,
        };
        Ok(caller.orgs_for(R::PERMISSION).await?.unwrap_or(NO_ORG))
    }

    /// A key for all organisations that names none finds any recovery.
    async fn owner(&self) -> Result<OrgKey> {
        match self.0.choice {
            OrgChoice::One(Some(_)) => Ok(self.0.org_for(R::PERMISSION).await?.key),
            OrgChoice::One(None) | OrgChoice::All => Ok(self.0.home()),
        }
    }
}

impl Recoveries {
    pub(crate) async fn start(&self, orders: Orders, once: Option<IdempotencyKey<Recovery>>) -> Result<Recovery> {
        let recovery = self.0.store().recover(self.covered(&orders).await?, orders, once).await?;
        self.0.app.replay_started.notify_one();
        Ok(recovery)
    }

    pub(crate) async fn cancel(&self, id: RecoveryId) -> Result<()> {
        Ok(self.0.store().cancel_recovery(self.owner().await?, id).await?)
    }
}

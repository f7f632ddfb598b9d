//! Erasing events.

use super::{Caller, Result};
use hookstep_core::access::Permission;
use hookstep_core::id::{DeliveryId, EventId};
use hookstep_store::{Erasable, Erased, Erasure, Extent, IdempotencyKey, Org, Store};
use std::sync::Arc;

pub(crate) struct Eraser {
    store: Store,
    org: Arc<Org>,
}

impl Caller {
    pub(crate) async fn eraser(self) -> Result<Eraser> {
        Ok(Eraser { org: self.org_for(Permission::Erase).await?, store: self.store() })
    }
}

impl Eraser {
    pub(crate) async fn erase(
        &self,
        what: Erasure,
        extent: Extent,
        once: Option<IdempotencyKey<Erased>>,
    ) -> Result<Erased> {
        Ok(self.store.erase(self.org.key, what, extent, once).await?)
    }

    pub(crate) async fn erase_answer(&self, event: EventId, delivery: DeliveryId, attempt: u32) -> Result<()> {
        Ok(self.store.erase_answer(self.org.key, event, delivery, attempt).await?)
    }

    pub(crate) async fn erasable(&self, what: Erasure) -> Result<Erasable> {
        Ok(self.store.erasable(self.org.key, what).await?)
    }
}

//! Erasing events.

use super::{Caller, Result};
use hookstep_core::access::Permission;
use hookstep_store::{Erasable, Erased, Erasure, IdempotencyKey, Org, Store};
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
    pub(crate) async fn erase(&self, what: Erasure, once: Option<IdempotencyKey<Erased>>) -> Result<Erased> {
        Ok(self.store.erase(self.org.key, what, once).await?)
    }

    pub(crate) async fn erasable(&self, what: Erasure) -> Result<Erasable> {
        Ok(self.store.erasable(self.org.key, what).await?)
    }
}

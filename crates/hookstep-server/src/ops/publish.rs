//! Publishing events.

use super::{App, Caller, Error, Result};
use hookstep_core::access::Permission;
use hookstep_store::{Draft, IdempotencyKey, Org, Published};
use std::sync::Arc;

pub(crate) struct Publisher {
    app: Arc<App>,
    org: Arc<Org>,
}

impl Caller {
    pub(crate) async fn publisher(self) -> Result<Publisher> {
        Ok(Publisher { org: self.org_for(Permission::Publish).await?, app: self.app })
    }
}

impl Publisher {
    pub(crate) async fn publish(&self, draft: Draft, once: Option<IdempotencyKey<Published>>) -> Result<Published> {
        self.check(std::slice::from_ref(&draft), once, |_| "data".into()).await?;
        let published = self.app.commits.publish(&self.org, draft, once).await?;
        self.app.metrics.events.inc();
        Ok(published)
    }

    pub(crate) async fn publish_batch(
        &self,
        drafts: Vec<Draft>,
        once: Option<IdempotencyKey<Published>>,
    ) -> Result<Published> {
        self.check(&drafts, once, |index| format!("events[{index}].data")).await?;
        let count = drafts.len() as u64;
        let published = self.app.commits.publish_batch(&self.org, drafts, once).await?;
        self.app.metrics.events.inc_by(count);
        Ok(published)
    }

    /// Checks each event against its type's schema, if the catalog has one.
    async fn check(
        &self,
        drafts: &[Draft],
        once: Option<IdempotencyKey<Published>>,
        field: fn(usize) -> String,
    ) -> Result<()> {
        let (store, org) = (&self.app.store, self.org.key);
        let schemas = self.app.schemas.get(store).await?;
        for (index, draft) in drafts.iter().enumerate() {
            let Some(Err(cause)) = schemas.get(&draft.r#type).map(|schema| schema.check(&draft.data)) else { continue };
            // A repeat gets its first answer, even if the schema has changed since.
            store.check_first(org, once).await?;
            if !store.has_event_key(org, draft.idempotency_key.clone()).await? {
                return Err(Error::invalid(field(index), cause));
            }
        }
        Ok(())
    }
}

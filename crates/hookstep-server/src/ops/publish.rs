//! Publishing events.

use super::{App, Caller, Error, Result, optional::present};
use hookstep_core::event::{Data, EventObject, EventType};
use hookstep_core::{access::Permission, text::Name};
use hookstep_store::{Claim, Draft, Org, Published};
use serde::{Deserialize, Deserializer, de};
use std::sync::Arc;
use utoipa::ToSchema;

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct PublishEvent {
    #[serde(deserialize_with = "publishable")]
    pub r#type: EventType,
    pub object: Option<EventObject>,
    /// Any JSON value, delivered byte for byte. By default `{}`.
    #[serde(default, deserialize_with = "present")]
    #[schema(value_type = Value)]
    pub data: Option<Data>,
    /// By default the server's `--api-version`.
    #[schema(value_type = Option<String>, min_length = 1, max_length = 255)]
    pub api_version: Option<Name>,
    /// For as long as the first event with this key is kept, a repeat answers with it, and an event with another
    /// `type`, `object` or `data` gets 422 `idempotency_mismatch`.
    #[schema(value_type = Option<String>, min_length = 1, max_length = 255)]
    pub idempotency_key: Option<Name>,
}

fn publishable<'de, D: Deserializer<'de>>(deserializer: D) -> Result<EventType, D::Error> {
    EventType::deserialize(deserializer)?.publishable().map_err(de::Error::custom)
}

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
    pub(crate) async fn publish(&self, event: PublishEvent, claim: Option<Claim>) -> Result<Published> {
        let draft = self.draft(event);
        self.check(std::slice::from_ref(&draft), &claim, |_| "data".into()).await?;
        let published = self.app.store.publish(&self.org, draft, claim).await?;
        self.app.metrics.events.inc();
        Ok(published)
    }

    pub(crate) async fn publish_batch(&self, events: Vec<PublishEvent>, claim: Option<Claim>) -> Result<Published> {
        let drafts = Vec::from_iter(events.into_iter().map(|event| self.draft(event)));
        self.check(&drafts, &claim, |index| format!("events[{index}].data")).await?;
        let count = drafts.len() as u64;
        let published = self.app.store.publish_batch(&self.org, drafts, claim).await?;
        self.app.metrics.events.inc_by(count);
        Ok(published)
    }

    /// Checks each event against its type's schema, if the catalog has one.
    async fn check(&self, drafts: &[Draft], claim: &Option<Claim>, field: fn(usize) -> String) -> Result<()> {
        let (store, org) = (&self.app.store, self.org.key);
        let schemas = self.app.schemas.get(store).await?;
        for (index, draft) in drafts.iter().enumerate() {
            let Some(Err(cause)) = schemas.get(&draft.r#type).map(|schema| schema.check(&draft.data)) else { continue };
            // A repeat gets its first answer, even if the schema has changed since.
            store.check_claim(org, claim.as_ref()).await?;
            if !store.has_event_key(org, draft.idempotency_key.clone()).await? {
                return Err(Error::invalid(field(index), cause));
            }
        }
        Ok(())
    }

    fn draft(&self, event: PublishEvent) -> Draft {
        Draft {
            r#type: event.r#type,
            object: event.object,
            api_version: event.api_version.map_or_else(|| self.app.config.api_version.clone(), Into::into),
            data: event.data.unwrap_or_else(Data::empty),
            idempotency_key: event.idempotency_key.map(Into::into),
        }
    }
}

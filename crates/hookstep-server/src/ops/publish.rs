//! Publishing events.

use super::{App, Caller, Result, optional::present};
use hookstep_core::event::{Data, EventType, Object};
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
    pub object: Option<Object>,
    /// Any JSON value, delivered byte for byte. By default `{}`.
    #[serde(default, deserialize_with = "present")]
    #[schema(value_type = Value)]
    pub data: Option<Data>,
    /// By default the server's `--api-version`.
    #[schema(value_type = Option<String>, min_length = 1, max_length = 255)]
    pub api_version: Option<Name>,
    /// Publishing the same key again answers with the first event, for as long as that is kept.
    #[schema(value_type = Option<String>, min_length = 1, max_length = 255)]
    pub idempotency_key: Option<Name>,
}

fn publishable<'de, D: Deserializer<'de>>(deserializer: D) -> Result<EventType, D::Error> {
    match EventType::deserialize(deserializer)? {
        own if own.is_own() => Err(de::Error::custom("the prefix `webhook.` is kept for Hookstep's own events")),
        event_type => Ok(event_type),
    }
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
        Ok(self.app.store.publish(&self.org, self.draft(event), claim).await?)
    }

    pub(crate) async fn publish_batch(&self, events: Vec<PublishEvent>, claim: Option<Claim>) -> Result<Published> {
        let drafts = events.into_iter().map(|event| self.draft(event)).collect();
        Ok(self.app.store.publish_batch(&self.org, drafts, claim).await?)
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

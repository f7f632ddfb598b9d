//! The catalog of event types, which any key may read.

use super::{App, Caller, Error, Result, schema::Schema};
use hookstep_core::event::{Data, EventType};
use hookstep_core::{access::Permission, text::Description};
use hookstep_store::{CatalogEntry, MAX_EVENT_TYPES, Page, Paging};
use serde::Deserialize;
use std::sync::Arc;
use utoipa::ToSchema;

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct PutEventType {
    #[schema(value_type = Option<String>, max_length = 1000)]
    pub description: Option<Description>,
    /// A JSON Schema that the `data` of each event of this type must satisfy. It can refer to no URL or file.
    #[serde(default)]
    #[schema(value_type = Value)]
    pub schema: Option<Data>,
    /// An example of `data`, which a test event can carry.
    #[serde(default)]
    #[schema(value_type = Value)]
    pub example: Option<Data>,
}

pub(crate) struct CatalogEditor(Arc<App>);

impl Caller {
    pub(crate) async fn event_types(&self, paging: Paging) -> Result<Page<CatalogEntry>> {
        Ok(self.app.store.event_types(paging).await?)
    }

    /// All of it, by name.
    pub(crate) async fn catalog(&self) -> Result<Vec<CatalogEntry>> {
        let mut entries = self.event_types(Paging { limit: MAX_EVENT_TYPES, cursor: None }).await?.data;
        entries.sort_by(|a, b| a.r#type.as_str().cmp(b.r#type.as_str()));
        Ok(entries)
    }

    pub(crate) async fn event_type(&self, name: EventType) -> Result<CatalogEntry> {
        Ok(self.app.store.event_type(name).await?)
    }

    pub(crate) async fn catalog_editor(self) -> Result<CatalogEditor> {
        self.require(Permission::ManageOrgs)?;
        Ok(CatalogEditor(self.app))
    }
}

impl CatalogEditor {
    pub(crate) async fn put(
        &self,
        name: &str,
        PutEventType { description, schema, example }: PutEventType,
    ) -> Result<CatalogEntry> {
        let r#type = name.parse().and_then(EventType::publishable).map_err(|cause| Error::invalid("type", cause))?;
        let compiled =
            schema.as_ref().map(Schema::compile).transpose().map_err(|cause| Error::invalid("schema", cause))?;
        if let Some((schema, example)) = compiled.as_ref().zip(example.as_ref()) {
            schema.check(example).map_err(|cause| Error::invalid("example", cause))?;
        }
        // Random, since a count could come round again after a failover.
        let version = rand::random();
        if let Some((text, compiled)) = schema.clone().zip(compiled) {
            self.0.schemas.offer(r#type.clone(), version, text, compiled);
        }
        let entry = CatalogEntry { r#type, description: description.map(Into::into), schema, example };
        Ok(self.0.store.put_event_type(entry, version).await?)
    }

    /// The webhooks of all organisations that ask for a type.
    pub(crate) async fn count_subscribers(&self, name: EventType) -> Result<usize> {
        Ok(self.0.store.count_subscribers(name).await?)
    }

    pub(crate) async fn delete(&self, name: EventType) -> Result<()> {
        Ok(self.0.store.delete_event_type(name).await?)
    }
}

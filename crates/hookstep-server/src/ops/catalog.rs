//! The catalog of event types, which any key may read but for its hidden entries.

use super::{App, Caller, Error, OrgChoice, Result, schema::Schema};
use hookstep_core::event::{Data, EventType};
use hookstep_core::{access::Permission, text::Description};
use hookstep_store::{
    CatalogEntry, Error as StoreError, IdempotencyKey, MAX_EVENT_TYPES, Notes, Page, Paging, Seek, Step, Store,
};
use std::sync::Arc;

/// What the catalog says of a type.
pub(crate) struct Definition {
    pub description: Option<Description>,
    pub schema: Option<Data>,
    pub example: Option<Data>,
    pub hidden: bool,
    pub notes: Notes,
}

pub(crate) struct CatalogEditor {
    app: Arc<App>,
    store: Store,
}

impl Caller {
    pub(crate) async fn event_types(&self, paging: Paging) -> Result<Page<CatalogEntry>> {
        Ok(self.app.store.event_types(self.serves_all_orgs(), paging).await?)
    }

    /// All of it, by name.
    pub(crate) async fn catalog(&self) -> Result<Vec<CatalogEntry>> {
        let mut entries = self.event_types(Paging { limit: MAX_EVENT_TYPES, cursor: None }).await?.data;
        entries.sort_by(|a, b| a.r#type.as_str().cmp(b.r#type.as_str()));
        Ok(entries)
    }

    pub(crate) async fn event_type(&self, name: EventType) -> Result<CatalogEntry> {
        let entry =
            Some(self.app.store.event_type(name).await?).filter(|entry| !entry.hidden || self.serves_all_orgs());
        Ok(entry.ok_or(StoreError::NotFound("event type"))?)
    }

    pub(crate) async fn seek_event_types(&self, seek: Seek<EventType>) -> Result<Step<CatalogEntry, EventType>> {
        let mut step = self.app.store.seek_event_types(seek).await?;
        step.items.retain(|(_, entry)| !entry.hidden || self.serves_all_orgs());
        Ok(step)
    }

    /// Those of these types that have no entry, or an archived one. It counts hidden entries too.
    pub(crate) async fn unlisted_types(&self, mut names: Vec<EventType>) -> Result<Vec<EventType>> {
        self.clone().choose(OrgChoice::All)?;
        let archived = self.app.store.listed_types(names.clone()).await?;
        names.retain(|name| archived.get(name) != Some(&false));
        Ok(names)
    }

    pub(crate) async fn catalog_editor(self) -> Result<CatalogEditor> {
        self.require(Permission::ManageOrgs)?;
        Ok(CatalogEditor { store: self.store(), app: self.app })
    }
}

fn publishable(name: &str) -> Result<EventType> {
    name.parse().and_then(EventType::publishable).map_err(|cause| Error::invalid("type", cause))
}

impl CatalogEditor {
    pub(crate) async fn put(
        &self,
        name: &str,
        Definition { description, schema, example, hidden, notes }: Definition,
    ) -> Result<CatalogEntry> {
        let r#type = publishable(name)?;
        let compiled =
            schema.as_ref().map(Schema::compile).transpose().map_err(|cause| Error::invalid("schema", cause))?;
        if let Some((schema, example)) = compiled.as_ref().zip(example.as_ref()) {
            schema.check(example).map_err(|cause| Error::invalid("example", cause))?;
        }
        // Random, since a count could come round again after a failover.
        let version = rand::random();
        if let Some((text, compiled)) = schema.clone().zip(compiled) {
            self.app.schemas.offer(r#type.clone(), version, text, compiled);
        }
        let description = description.map(Into::into);
        let replace = move |old, _| Ok(CatalogEntry { description, schema, example, hidden, notes, ..old });
        Ok(self.store.edit_event_type(r#type, version, None, replace).await?)
    }

    /// Changes an entry in one commit. `edit` is told whether the type is new, and may drop a schema but not set one.
    pub(crate) async fn annotate(
        &self,
        name: &str,
        once: Option<IdempotencyKey<CatalogEntry>>,
        edit: impl FnOnce(CatalogEntry, bool) -> Result<CatalogEntry, StoreError> + Send + 'static,
    ) -> Result<CatalogEntry> {
        let edit = move |entry: CatalogEntry, is_new| {
            let checked = entry.schema.clone();
            let entry = edit(entry, is_new)?;
            Ok(CatalogEntry { schema: entry.schema.and(checked), ..entry })
        };
        Ok(self.store.edit_event_type(publishable(name)?, rand::random(), once, edit).await?)
    }

    /// The webhooks of all organisations that ask for a type.
    pub(crate) async fn count_subscribers(&self, name: EventType) -> Result<usize> {
        Ok(self.store.count_subscribers(name).await?)
    }

    pub(crate) async fn delete(&self, name: EventType) -> Result<()> {
        Ok(self.store.delete_event_type(name).await?)
    }
}

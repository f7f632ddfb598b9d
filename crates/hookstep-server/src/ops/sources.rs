//! Managing an organisation's sources.

use super::secrets::overlap;
use super::{App, Caller, Error, Result};
use hookstep_core::Invalid;
use hookstep_core::access::Permission;
use hookstep_core::event::EventType;
use hookstep_core::id::{OrgKey, SourceId};
use hookstep_core::options::SigningScheme;
use hookstep_core::provider::{Place, Recipe};
use hookstep_store::{IdempotencyKey, NewSource, Page, Paging, Source, SourcePatch, Store};
use serde::Deserialize;
use std::sync::Arc;
use utoipa::ToSchema;

const MAX_NAME_CHARS: usize = 64;

/// The first part of the types of its events: letters, digits, `_` and `-`.
#[derive(Deserialize, ToSchema)]
#[serde(try_from = "String")]
#[schema(min_length = 1, max_length = 64, pattern = "^[A-Za-z0-9_-]+$", example = "github")]
pub(crate) struct SourceName(String);

impl TryFrom<String> for SourceName {
    type Error = Invalid;

    fn try_from(name: String) -> Result<Self, Invalid> {
        let is_one_part = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte));
        if !is_one_part || !(1..=MAX_NAME_CHARS).contains(&name.len()) {
            return Err(Invalid(format!(
                "must be 1 to {MAX_NAME_CHARS} letters, digits, `_` or `-`, since it starts each event's type"
            )));
        }
        format!("{name}.").parse::<EventType>()?.publishable().map(|_| Self(name))
    }
}

/// `None` leaves a part as it is.
pub(crate) struct SourceChanges {
    pub name: Option<SourceName>,
    pub secret: Option<String>,
    pub overlap_hours: Option<f64>,
    pub signing: Option<SigningScheme>,
    pub id_from: Option<Option<Place>>,
    pub type_from: Option<Option<Place>>,
}

#[derive(Clone)]
pub(crate) struct ShownSource {
    pub source: Source,
    pub url: String,
}

#[derive(Clone)]
pub(crate) struct Sources {
    app: Arc<App>,
    store: Store,
    org: OrgKey,
}

impl Caller {
    pub(crate) async fn sources(self) -> Result<Sources> {
        Ok(Sources { org: self.org_for(Permission::ManageWebhooks).await?.key, store: self.store(), app: self.app })
    }
}

impl Sources {
    pub(crate) async fn create(
        &self,
        name: SourceName,
        recipe: Recipe,
        secret: Option<String>,
        once: Option<IdempotencyKey<ShownSource>>,
    ) -> Result<ShownSource> {
        let (new, this) = (NewSource { name: name.0, recipe, secret: secret.map(pasted) }, self.clone());
        Ok(self.store.create_source(self.org, new, once, move |source| this.shown(source)).await?)
    }

    pub(crate) async fn list(&self, paging: Paging) -> Result<Page<ShownSource>> {
        self.app.traffic.save().await;
        Ok(self.store.sources(self.org, paging).await?.map(|source| self.shown(source)))
    }

    pub(crate) async fn get(&self, id: SourceId) -> Result<ShownSource> {
        self.app.traffic.save().await;
        Ok(self.shown(self.store.source(self.org, id).await?))
    }

    pub(crate) async fn update(&self, id: SourceId, changes: SourceChanges) -> Result<ShownSource> {
        let SourceChanges { name, secret, overlap_hours, signing, id_from, type_from } = changes;
        if overlap_hours.is_some() && secret.is_none() {
            return Err(Error::invalid("overlap_hours", "needs a new `secret`"));
        }
        let (name, secret) = (name.map(|name| name.0), secret.map(pasted).zip(Some(overlap(overlap_hours)?)));
        self.app.traffic.save().await;
        Ok(self.shown(
            self.store.update_source(self.org, id, SourcePatch { name, secret, signing, id_from, type_from }).await?,
        ))
    }

    pub(crate) async fn delete(&self, id: SourceId) -> Result<()> {
        Ok(self.store.delete_source(self.org, id).await?)
    }

    fn shown(&self, source: Source) -> ShownSource {
        ShownSource { url: format!("{}/in/{}", self.app.rules.public_url, source.token), source }
    }
}

/// A secret is copied from the provider's page, and no provider keeps the space around one.
fn pasted(secret: String) -> String {
    secret.trim().to_owned()
}

//! Sources.

use crate::api::shapes::optional::present;
use crate::ops::{ShownSource, SourceChanges, SourceName};
use hookstep_core::id::{OrgId, SourceId};
use hookstep_core::options::{SigningScheme, WrittenScheme};
use hookstep_core::provider::{Place, Provider};
use hookstep_core::time::Timestamp;
use serde::{Deserialize, Deserializer, Serialize, de};
use serde_json::Value;
use utoipa::ToSchema;

/// One scheme, which may stand in a list, as it does for a webhook.
pub(crate) struct OneScheme(pub SigningScheme);

impl<'de> Deserialize<'de> for OneScheme {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let scheme = match Value::deserialize(deserializer)? {
            Value::Array(list) => {
                <[_; 1]>::try_from(list).map(|[one]| one).map_err(|_| de::Error::custom("must be one scheme"))?
            }
            one => one,
        };
        SigningScheme::deserialize(scheme).map(Self).map_err(de::Error::custom)
    }
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct CreateSource {
    pub name: SourceName,
    pub provider: Provider,
    /// As the provider shows it. Until the source has one, it answers 503.
    pub secret: Option<String>,
    /// For `hmac`, which needs it.
    #[schema(value_type = Option<WrittenScheme>)]
    pub signing: Option<OneScheme>,
    /// For `hmac`: the header or the JSON Pointer by which a repeat is known.
    #[schema(value_type = Option<String>)]
    pub id_from: Option<Place>,
    /// For `hmac`: the header or the JSON Pointer that gives the type.
    #[schema(value_type = Option<String>)]
    pub type_from: Option<Place>,
}

/// A member that is left out stays as it is.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct UpdateSource {
    /// It starts the types of later events.
    #[serde(default, deserialize_with = "present")]
    #[schema(nullable = false)]
    name: Option<SourceName>,
    #[serde(default, deserialize_with = "present")]
    #[schema(nullable = false)]
    secret: Option<String>,
    /// With `secret`: how long the previous one stays valid.
    #[schema(minimum = 0, maximum = 168, default = 24)]
    overlap_hours: Option<f64>,
    #[serde(default, deserialize_with = "present")]
    #[schema(value_type = WrittenScheme)]
    signing: Option<OneScheme>,
    #[serde(default, deserialize_with = "present")]
    #[schema(value_type = Option<String>)]
    id_from: Option<Option<Place>>,
    #[serde(default, deserialize_with = "present")]
    #[schema(value_type = Option<String>)]
    type_from: Option<Option<Place>>,
}

impl From<UpdateSource> for SourceChanges {
    fn from(UpdateSource { name, secret, overlap_hours, signing, id_from, type_from }: UpdateSource) -> Self {
        Self { name, secret, overlap_hours, signing: signing.map(|one| one.0), id_from, type_from }
    }
}

/// An address at which another company's webhooks are taken.
#[derive(Serialize, ToSchema)]
pub(crate) struct Source {
    id: SourceId,
    org_id: OrgId,
    name: String,
    provider: Provider,
    /// For the provider to post to.
    url: String,
    has_secret: bool,
    previous_secret_expires_at: Option<Timestamp>,
    #[schema(value_type = Option<WrittenScheme>)]
    signing: Option<SigningScheme>,
    #[schema(value_type = Option<String>)]
    id_from: Option<Place>,
    #[schema(value_type = Option<String>)]
    type_from: Option<Place>,
    last_accepted_at: Option<Timestamp>,
    /// How many requests it has refused.
    refusals: i64,
    last_refusal: Option<SourceRefusal>,
    created_at: Timestamp,
    updated_at: Timestamp,
}

#[derive(Serialize, ToSchema)]
struct SourceRefusal {
    at: Timestamp,
    cause: String,
}

impl From<ShownSource> for Source {
    fn from(ShownSource { source, url }: ShownSource) -> Self {
        Self {
            id: source.id,
            org_id: source.org_id,
            name: source.name,
            provider: source.recipe.provider,
            url,
            has_secret: source.secrets.present().is_some(),
            previous_secret_expires_at: source.previous_secret_expires_at,
            signing: source.recipe.signing,
            id_from: source.recipe.id_from,
            type_from: source.recipe.type_from,
            last_accepted_at: source.traffic.last_accepted_at,
            refusals: source.traffic.refusals,
            last_refusal: source.traffic.last_refusal.map(|(at, cause)| SourceRefusal { at, cause }),
            created_at: source.created_at,
            updated_at: source.updated_at,
        }
    }
}

//! Events: as they are published, acknowledged, read from the feed and erased.

use crate::api::shapes::optional::present;
use crate::api::shapes::page::{Cursor, Page};
use crate::api::shapes::webhooks::WebhookStatus;
use crate::ops::{Error, Result};
use hookstep_core::channels::Channels;
use hookstep_core::event::{Data, EventObject, EventType};
use hookstep_core::extras::{Extras, SourceHeaders};
use hookstep_core::id::{EventId, OrgId, OrgRef, Slug};
use hookstep_core::options::{Ordering, Payload};
use hookstep_core::outgoing::Event;
use hookstep_core::text::{EventKey, Name};
use hookstep_core::time::Timestamp;
use hookstep_store as store;
use hookstep_store::{Draft, Erasure, Org};
use serde::{Deserialize, Deserializer, Serialize, de};
use serde_json::Value;
use utoipa::ToSchema;
use utoipa::openapi::schema::{ObjectBuilder, SchemaType, Type};

/// Declares an event to publish, with members of its own. `flatten` could keep neither `data`'s text nor unknown members out.
macro_rules! event_to_publish {
    ($(#[$about:meta])* $name:ident { $($own:tt)* }) => {
        $(#[$about])*
        #[derive(Deserialize, ToSchema)]
        #[serde(deny_unknown_fields)]
        pub(crate) struct $name {
            $($own)*
            #[serde(deserialize_with = "publishable")]
            pub r#type: EventType,
            pub object: Option<EventObject>,
            /// Any JSON value, delivered byte for byte. By default `{}`.
            #[serde(default, deserialize_with = "present")]
            #[schema(value_type = Value)]
            pub data: Option<Data>,
            pub channels: Option<Channels>,
            /// By default the server's `--api-version`.
            #[schema(value_type = Option<String>, min_length = 1, max_length = 255)]
            pub api_version: Option<Name>,
            /// For as long as the first event with this key is kept, a repeat answers with it, and an event with another
            /// `type`, `object`, `data` or `channels` gets 422 `idempotency_mismatch`.
            #[schema(value_type = Option<String>, min_length = 1, max_length = 256)]
            pub idempotency_key: Option<EventKey>,
        }

        impl $name {
            pub(crate) fn into_draft(self, default_api_version: &str) -> Draft {
                Draft {
                    r#type: self.r#type,
                    object: self.object,
                    api_version: self.api_version.map_or_else(|| default_api_version.into(), Into::into),
                    data: self.data.unwrap_or_else(Data::empty),
                    idempotency_key: self.idempotency_key.map(Into::into),
                    extras: self.channels.and_then(|channels| Extras { channels, ..Extras::default() }.boxed()),
                }
            }
        }
    };
}

event_to_publish!(PublishEvent {});

event_to_publish!(
    /// With neither `org_slug` nor `org_id`, it goes to the organisation of the request.
    BulkEvent {
        pub org_slug: Option<Slug>,
        #[schema(schema_with = number_or_text)]
        pub org_id: Option<OrgName>,
    }
);

pub(crate) struct OrgName(pub OrgRef);

impl<'de> Deserialize<'de> for OrgName {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let name = match Value::deserialize(deserializer)? {
            Value::String(text) => text.parse().map_err(de::Error::custom)?,
            other => OrgRef::Id(OrgId::deserialize(other).map_err(de::Error::custom)?),
        };
        Ok(Self(name))
    }
}

fn number_or_text() -> ObjectBuilder {
    let types = SchemaType::from_iter([Type::Integer, Type::String, Type::Null]);
    ObjectBuilder::new().schema_type(types).description(Some("The organisation's id, or a text as in `X-Org-Id`."))
}

fn publishable<'de, D: Deserializer<'de>>(deserializer: D) -> Result<EventType, D::Error> {
    EventType::deserialize(deserializer)?.publishable().map_err(de::Error::custom)
}

/// An event that is safely stored.
#[derive(Serialize, ToSchema)]
pub(crate) struct Receipt {
    pub id: EventId,
    pub r#type: EventType,
    pub created_at: Timestamp,
    pub org_id: OrgId,
    pub api_version: String,
    pub object: Option<EventObject>,
}

impl From<store::Receipt> for Receipt {
    fn from(receipt: store::Receipt) -> Self {
        Self {
            id: receipt.id,
            r#type: receipt.r#type,
            created_at: receipt.created_at,
            org_id: receipt.org_id,
            api_version: receipt.api_version,
            object: receipt.object,
        }
    }
}

#[derive(Serialize, ToSchema)]
pub(crate) struct Receipts {
    data: Vec<Receipt>,
}

#[derive(Serialize)]
#[serde(untagged)]
pub(crate) enum Published {
    One(Receipt),
    Batch(Receipts),
}

impl From<store::Published> for Published {
    fn from(published: store::Published) -> Self {
        match published {
            store::Published::One(receipt) => Self::One(receipt.into()),
            store::Published::Batch { data } => {
                Self::Batch(Receipts { data: data.into_iter().map(Into::into).collect() })
            }
        }
    }
}

#[derive(Serialize, ToSchema)]
#[schema(as = Event)]
pub(crate) struct FeedEvent {
    pub id: EventId,
    pub r#type: EventType,
    pub created_at: Timestamp,
    org_id: OrgId,
    #[serde(skip_serializing_if = "Option::is_none")]
    org_slug: Option<Slug>,
    pub api_version: String,
    pub object: Option<EventObject>,
    /// Absent if it has none.
    #[serde(skip_serializing_if = "Channels::is_empty")]
    #[schema(required = false)]
    channels: Channels,
    /// For an event from a source, the provider's headers that were kept. Absent if there are none.
    #[serde(skip_serializing_if = "SourceHeaders::is_empty")]
    #[schema(value_type = HashMap<String, String>, required = false)]
    source_headers: SourceHeaders,
    /// `thin` where `data` is left out, and otherwise absent.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    payload: Option<Payload>,
    /// The publisher's JSON, byte for byte. It is left out only for the `webhook_id` of a thin webhook.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Value, required = false)]
    pub data: Option<Data>,
    /// Present only if its `data` was erased, which is then null.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    #[schema(required = false)]
    pub data_erased: bool,
}

impl FeedEvent {
    pub(crate) fn new(org: &Org, Event { id, r#type, api_version, object, data, extras }: Event) -> Self {
        let Extras { source_headers, channels, is_erased, .. } = *extras.unwrap_or_default();
        let (org_id, org_slug) = (org.id, org.slug.clone());
        Self {
            data_erased: is_erased,
            id,
            r#type,
            created_at: id.created_at(),
            org_id,
            org_slug,
            api_version,
            object,
            channels,
            source_headers,
            payload: None,
            data: Some(data),
        }
    }

    pub(crate) fn sent_as(self, payload: Payload) -> Self {
        match payload {
            Payload::Full | Payload::Data | Payload::Cloudevents => self,
            Payload::Thin => Self { payload: Some(payload), data: None, source_headers: SourceHeaders::new(), ..self },
        }
    }
}

#[derive(Serialize, ToSchema)]
pub(crate) struct FeedPage {
    pub data: Vec<FeedEvent>,
    pub has_more: bool,
    pub next_cursor: Option<Cursor>,
    /// Names each item that the page lacks because the store has damage there. Absent if there is none.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[schema(required = false)]
    pub damaged: Vec<String>,
    /// Of the webhook, with `webhook_id`.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    pub status: Option<WebhookStatus>,
    /// Of the webhook, with `webhook_id`.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    pub ordering: Option<Ordering>,
}

impl FeedPage {
    pub(crate) fn new(
        Page { data, has_more, next_cursor, damaged }: Page<FeedEvent>,
        of: Option<hookstep_store::Webhook>,
    ) -> Self {
        let line = of.map(|webhook| webhook.state.line);
        let (status, ordering) = (line.map(|line| line.status.into()), line.map(|line| line.ordering()));
        Self { data, has_more, next_cursor, damaged, status, ordering }
    }
}

/// Give one of the two.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Erase {
    /// Keep the events and their logs, and erase only their `data`.
    pub only_data: Option<bool>,
    pub event_id: Option<EventId>,
    pub object: Option<EventObject>,
}

impl Erase {
    pub(crate) fn extent(&self) -> store::Extent {
        if self.only_data == Some(true) { store::Extent::Data } else { store::Extent::Whole }
    }

    pub(crate) fn what(self) -> Result<Erasure> {
        match (self.event_id, self.object) {
            (Some(id), None) => Ok(Erasure::Event(id)),
            (None, Some(object)) => Ok(Erasure::About(object)),
            _ => Err(Error::invalid("the body", "must have either `event_id` or `object`")),
        }
    }
}

#[derive(Serialize, ToSchema)]
pub(crate) struct Erased {
    /// How many events there were.
    pub erased: usize,
}

impl From<store::Erased> for Erased {
    fn from(result: store::Erased) -> Self {
        Self { erased: result.erased }
    }
}

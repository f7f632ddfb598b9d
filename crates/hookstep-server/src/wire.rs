//! An event as JSON, for the feed and for deliveries. Receivers may rely on the order of the members.

use hookstep_core::event::{Data, EventObject, EventType, Payload};
use hookstep_core::id::{DeliveryId, EventId, OrgId, Slug};
use hookstep_core::time::Timestamp;
use hookstep_store::{Event, Org, Target};
use serde::Serialize;
use utoipa::ToSchema;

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
    /// `thin` where `data` is left out, and otherwise absent.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    payload: Option<Payload>,
    /// The publisher's JSON, byte for byte. It is left out only for the `webhook_id` of a thin webhook.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Value, required = false)]
    pub data: Option<Data>,
}

impl FeedEvent {
    pub(crate) fn new(org: &Org, Event { id, r#type, api_version, object, data }: Event) -> Self {
        let (org_id, org_slug) = (org.id, org.slug.clone());
        Self {
            id,
            r#type,
            created_at: id.created_at(),
            org_id,
            org_slug,
            api_version,
            object,
            payload: None,
            data: Some(data),
        }
    }

    pub(crate) fn sent_as(self, payload: Payload) -> Self {
        match payload {
            Payload::Full => self,
            Payload::Thin => Self { payload: Some(payload), data: None, ..self },
        }
    }
}

#[derive(Serialize)]
struct Body<'a> {
    id: EventId,
    r#type: &'a EventType,
    created_at: Timestamp,
    org_id: OrgId,
    #[serde(skip_serializing_if = "Option::is_none")]
    org_slug: Option<&'a Slug>,
    api_version: &'a str,
    sequence: i64,
    object: Option<&'a EventObject>,
    payload: Payload,
    #[serde(skip_serializing_if = "Option::is_none")]
    data: Option<&'a Data>,
    test: bool,
}

/// The sequence and the delivery id of a test, which stands outside the line.
pub(crate) const OUTSIDE_THE_LINE: i64 = 0;

pub(crate) fn delivery_body(
    target: &Target,
    id: DeliveryId,
    event: &Event,
    sequence: i64,
) -> serde_json::Result<Vec<u8>> {
    let body = Body {
        id: event.id,
        r#type: &event.r#type,
        created_at: event.id.created_at(),
        org_id: target.org_id,
        org_slug: target.org_slug.as_ref(),
        api_version: &event.api_version,
        sequence,
        object: event.object.as_ref(),
        payload: target.payload,
        data: (target.payload == Payload::Full).then_some(&event.data),
        test: id.0 == OUTSIDE_THE_LINE,
    };
    let mut json = Vec::with_capacity(512 + body.data.map_or(0, |data| data.as_str().len()));
    serde_json::to_writer(&mut json, &body)?;
    Ok(json)
}

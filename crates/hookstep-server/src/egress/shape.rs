//! Shape: from a delivery to the message that carries it. Receivers may rely on the order of the members.

use crate::egress::failure::Failure;
use bytes::Bytes;
use hookstep_core::event::{Data, EventType, Object};
use hookstep_core::id::{EventId, OrgId, Slug};
use hookstep_core::options::Payload;
use hookstep_core::outgoing::{Event, Outgoing};
use hookstep_core::time::Timestamp;
use hookstep_protocol::header;
use hookstep_store::Target;
use hyper::header::{HeaderName, HeaderValue};
use serde::Serialize;
use std::ops::Range;
use std::sync::Arc;

pub(super) type Headers = Vec<(HeaderName, HeaderValue)>;

pub(super) struct Message {
    /// The same in every attempt.
    pub id: String,
    pub content_type: HeaderValue,
    /// Tell a receiver what the body holds, without its being read.
    pub labels: Headers,
    pub body: Bytes,
    /// Where the body repeats the data of a large event.
    pub quotes: Option<(Range<usize>, Arc<Event>)>,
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
    object: Option<&'a Object>,
    payload: Payload,
    #[serde(skip_serializing_if = "Option::is_none")]
    data: Option<&'a Data>,
    /// The last member, so the last comma ends `data`.
    test: bool,
}

pub(super) fn shape(delivery: &Outgoing, target: &Target) -> Result<Message, Failure> {
    let (id, text) = (delivery.event.id.to_string(), |text| HeaderValue::from_str(text).map_err(Failure::unbuildable));
    let labels = vec![
        (const { HeaderName::from_static(header::KB_EVENT_ID) }, text(&id)?),
        (const { HeaderName::from_static(header::KB_EVENT) }, text(delivery.event.r#type.as_str())?),
        (const { HeaderName::from_static(header::KB_DELIVERY) }, delivery.id.0.into()),
        (const { HeaderName::from_static(header::KB_ATTEMPT) }, (delivery.attempts + 1).into()),
        (const { HeaderName::from_static(header::KB_SEQUENCE) }, delivery.sequence.into()),
    ];
    let body = body(delivery, target).map_err(Failure::unbuildable)?;
    let quotes = (delivery.event.is_large() && target.options.payload == Payload::Full).then(|| {
        let end = body.iter().rposition(|&byte| byte == b',').unwrap_or_default();
        (end.saturating_sub(delivery.event.data.as_str().len())..end, delivery.event.clone())
    });
    Ok(Message {
        id,
        content_type: const { HeaderValue::from_static("application/json") },
        labels,
        body: body.into(),
        quotes,
    })
}

pub(crate) fn body(delivery: &Outgoing, target: &Target) -> serde_json::Result<Vec<u8>> {
    let (event, payload) = (&delivery.event, target.options.payload);
    let body = Body {
        id: event.id,
        r#type: &event.r#type,
        created_at: event.id.created_at(),
        org_id: target.org_id,
        org_slug: target.org_slug.as_ref(),
        api_version: &event.api_version,
        sequence: delivery.sequence,
        object: event.object.as_ref(),
        payload,
        data: (payload == Payload::Full).then_some(&event.data),
        test: delivery.is_test(),
    };
    let mut json = Vec::with_capacity(512 + body.data.map_or(0, |data| data.as_str().len()));
    serde_json::to_writer(&mut json, &body)?;
    Ok(json)
}

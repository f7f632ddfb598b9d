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
use sha2::{Digest, Sha256};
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

impl Body<'_> {
    fn usual_bytes(&self) -> usize {
        512 + self.data.map_or(0, |data| data.as_str().len())
    }
}

pub(super) fn shape(delivery: &Outgoing, rest: &[Outgoing], target: &Target) -> Result<Message, Failure> {
    let text = |text| HeaderValue::from_str(text).map_err(Failure::unbuildable);
    let is_batch = target.options.batch.is_some();
    let id = if is_batch { batch_id(std::iter::once(delivery).chain(rest)) } else { delivery.event.id.to_string() };
    let mut labels = Vec::with_capacity(5);
    labels.push((const { HeaderName::from_static(header::KB_EVENT_ID) }, text(&id)?));
    if is_batch {
        labels.push((const { HeaderName::from_static(header::BATCH_SIZE) }, (1 + rest.len()).into()));
    } else {
        labels.push((const { HeaderName::from_static(header::KB_EVENT) }, text(delivery.event.r#type.as_str())?));
        labels.push((const { HeaderName::from_static(header::KB_DELIVERY) }, delivery.id.0.into()));
    }
    labels.push((const { HeaderName::from_static(header::KB_ATTEMPT) }, (delivery.attempts + 1).into()));
    labels.push((const { HeaderName::from_static(header::KB_SEQUENCE) }, delivery.sequence.into()));

    let body =
        if is_batch { batch(delivery, rest, target) } else { body(delivery, target) }.map_err(Failure::unbuildable)?;
    let quotes = (rest.is_empty() && delivery.event.is_large() && target.options.payload == Payload::Full).then(|| {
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

/// The same for the same deliveries, and for no others.
fn batch_id<'a>(deliveries: impl Iterator<Item = &'a Outgoing>) -> String {
    let hash = deliveries.fold(Sha256::new(), |hash, delivery| {
        hash.chain_update(delivery.id.0.to_be_bytes()).chain_update(delivery.event.id.to_string())
    });
    format!("batch_{:032x}", hash.finalize().first_chunk().copied().map_or(0, u128::from_be_bytes))
}

fn batch(first: &Outgoing, rest: &[Outgoing], target: &Target) -> serde_json::Result<Vec<u8>> {
    #[derive(Serialize)]
    struct Batch<'a> {
        events: Vec<Body<'a>>,
    }
    let events = Vec::from_iter(std::iter::once(first).chain(rest).map(|delivery| item(delivery, target)));
    let mut json = Vec::with_capacity(events.iter().map(Body::usual_bytes).sum());
    serde_json::to_writer(&mut json, &Batch { events })?;
    Ok(json)
}

pub(crate) fn body(delivery: &Outgoing, target: &Target) -> serde_json::Result<Vec<u8>> {
    let body = item(delivery, target);
    let mut json = Vec::with_capacity(body.usual_bytes());
    serde_json::to_writer(&mut json, &body)?;
    Ok(json)
}

/// A new member must be allowed for in [`Event::envelope_bytes`].
fn item<'a>(delivery: &'a Outgoing, target: &'a Target) -> Body<'a> {
    let (event, payload) = (&delivery.event, target.options.payload);
    Body {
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
    }
}

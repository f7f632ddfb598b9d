//! Shape: from a delivery to the message that carries it. Receivers may rely on the order of the members.

use crate::egress::failure::Failure;
use crate::egress::transform::Reshaped;
use bytes::Bytes;
use hookstep_core::event::{Data, EventType, Object};
use hookstep_core::extras::{SourceHeaders, Verbatim};
use hookstep_core::id::{EventId, OrgId, Slug};
use hookstep_core::options::{Options, Payload};
use hookstep_core::outgoing::{Event, Outgoing};
use hookstep_core::time::Timestamp;
use hookstep_protocol::header;
use hookstep_store::{Org, Target};
use hyper::header::{HeaderName, HeaderValue};
use serde::Serialize;
use sha2::{Digest, Sha256};
use std::ops::Range;
use std::sync::Arc;

/// Enough for all but the data of most events.
const ENVELOPE_BYTES: usize = 512;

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
    #[serde(skip_serializing_if = "Option::is_none")]
    source_headers: Option<&'a SourceHeaders>,
    payload: Payload,
    #[serde(skip_serializing_if = "Option::is_none")]
    data: Option<&'a Data>,
    /// The last member, so the last comma ends `data`.
    test: bool,
}

impl Body<'_> {
    fn usual_bytes(&self) -> usize {
        ENVELOPE_BYTES + self.data.map_or(0, |data| data.as_str().len())
    }
}

#[derive(Serialize)]
struct CloudEvent<'a> {
    specversion: &'static str,
    id: EventId,
    r#type: &'a EventType,
    time: Timestamp,
    source: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    subject: Option<String>,
    /// The last member.
    data: &'a Data,
}

pub(super) fn shape(delivery: &Outgoing, rest: &[Outgoing], target: &Target) -> Result<Message, Failure> {
    let (event, options) = (&delivery.event, &target.options);
    let is_batch = options.batch.is_some();
    let id = if is_batch { batch_id(std::iter::once(delivery).chain(rest)) } else { event.id.to_string() };
    let labels = labels(&id, delivery, is_batch.then_some(1 + rest.len()), options)?;
    let body =
        if is_batch { batch(delivery, rest, target) } else { body(delivery, target) }.map_err(Failure::unbuildable)?;
    let quotes = (rest.is_empty() && event.is_large()).then(|| place_of_data(&body, event, options.payload)).flatten();
    let content_type = match (options.payload, event.extras.as_ref().and_then(|it| it.content_type.as_deref())) {
        (Payload::Cloudevents, _) => const { HeaderValue::from_static("application/cloudevents+json") },
        (Payload::Data, Some(own)) => text(own)?,
        _ => const { HeaderValue::from_static("application/json") },
    };
    Ok(Message { id, content_type, labels, body: body.into(), quotes: quotes.map(|place| (place, event.clone())) })
}

/// The message for what a script has made of a delivery.
pub(super) fn reshaped(
    delivery: &Outgoing,
    Reshaped { body, headers }: Reshaped,
    target: &Target,
) -> Result<Message, Failure> {
    let id = delivery.event.id.to_string();
    let mut labels = labels(&id, delivery, None, &target.options)?;
    for (name, value) in headers {
        labels.push((name.try_into().map_err(Failure::unbuildable)?, text(&value)?));
    }
    Ok(Message {
        id,
        content_type: HeaderValue::from_static("application/json"),
        labels,
        body: body.into(),
        quotes: None,
    })
}

fn text(text: &str) -> Result<HeaderValue, Failure> {
    HeaderValue::from_str(text).map_err(Failure::unbuildable)
}

fn labels(id: &str, delivery: &Outgoing, batch_size: Option<usize>, options: &Options) -> Result<Headers, Failure> {
    let mut labels = Vec::with_capacity(5);
    if options.signing.is_none() {
        labels.push((const { HeaderName::from_static(header::KB_EVENT_ID) }, text(id)?));
        if batch_size.is_none() {
            labels.push((const { HeaderName::from_static(header::KB_EVENT) }, text(delivery.event.r#type.as_str())?));
            labels.push((const { HeaderName::from_static(header::KB_DELIVERY) }, delivery.id.0.into()));
        }
        labels.push((const { HeaderName::from_static(header::KB_ATTEMPT) }, (delivery.attempts + 1).into()));
        labels.push((const { HeaderName::from_static(header::KB_SEQUENCE) }, delivery.sequence.into()));
    }
    labels.extend(batch_size.map(|size| (const { HeaderName::from_static(header::BATCH_SIZE) }, size.into())));
    if delivery.is_test() && (!options.payload.is_envelope() || options.transformation.is_some()) {
        labels.push((const { HeaderName::from_static(header::TEST) }, const { HeaderValue::from_static("true") }));
    }
    let passed_on = delivery.event.source_headers().filter(|_| payload(options) == Payload::Data);
    for (name, value) in passed_on.into_iter().flatten() {
        if options.signing.as_ref().is_none_or(|signing| !signing.writes(name)) {
            labels.push((name.try_into().map_err(Failure::unbuildable)?, text(value)?));
        }
    }
    Ok(labels)
}

/// Where the body of one event holds its data unchanged, if it does.
fn place_of_data(body: &[u8], event: &Event, payload: Payload) -> Option<Range<usize>> {
    let end = match (payload, event.verbatim()) {
        (Payload::Full, _) => body.iter().rposition(|&byte| byte == b',')?,
        (Payload::Cloudevents, _) => body.len().checked_sub("}".len())?,
        (Payload::Data, None) => body.len(),
        (Payload::Data, Some(Verbatim::Margins(_, after))) => body.len().checked_sub(after.len())?,
        (Payload::Data, Some(Verbatim::Text)) | (Payload::Thin, _) => return None,
    };
    Some(end.checked_sub(event.data.as_str().len())?..end)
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
    let usual_bytes = events.iter().map(Body::usual_bytes).sum();
    json(&Batch { events }, usual_bytes)
}

/// With a transformation, it is what the script gets.
pub(crate) fn body(delivery: &Outgoing, target: &Target) -> serde_json::Result<Vec<u8>> {
    let event = &delivery.event;
    match payload(&target.options) {
        Payload::Full | Payload::Thin => {
            let body = item(delivery, target);
            json(&body, body.usual_bytes())
        }
        Payload::Data => Ok(event.body().into_owned().into_bytes()),
        Payload::Cloudevents => json(&cloud_event(event, target.org_id), ENVELOPE_BYTES + event.data.as_str().len()),
    }
}

/// What a script would get, with no webhook.
pub(crate) fn full_body(delivery: &Outgoing, org: &Org) -> serde_json::Result<Vec<u8>> {
    serde_json::to_vec(&envelope(delivery, (org.id, org.slug.as_ref()), Payload::Full))
}

fn payload(options: &Options) -> Payload {
    if options.transformation.is_some() { Payload::Full } else { options.payload }
}

fn json(body: &impl Serialize, usual_bytes: usize) -> serde_json::Result<Vec<u8>> {
    let mut json = Vec::with_capacity(usual_bytes);
    serde_json::to_writer(&mut json, body).map(|()| json)
}

fn cloud_event(event: &Event, org: OrgId) -> CloudEvent<'_> {
    CloudEvent {
        specversion: "1.0",
        id: event.id,
        r#type: &event.r#type,
        time: event.id.created_at(),
        source: format!("/orgs/{}", org.0),
        subject: event.object.as_ref().map(|object| format!("{}/{}", object.r#type, object.id)),
        data: &event.data,
    }
}

fn item<'a>(delivery: &'a Outgoing, target: &'a Target) -> Body<'a> {
    envelope(delivery, (target.org_id, target.org_slug.as_ref()), payload(&target.options))
}

/// A new member must be allowed for in [`Event::envelope_bytes`].
fn envelope<'a>(delivery: &'a Outgoing, (org_id, org_slug): (OrgId, Option<&'a Slug>), payload: Payload) -> Body<'a> {
    let event = &delivery.event;
    Body {
        id: event.id,
        r#type: &event.r#type,
        created_at: event.id.created_at(),
        org_id,
        org_slug,
        api_version: &event.api_version,
        sequence: delivery.sequence,
        object: event.object.as_ref(),
        source_headers: event.source_headers().filter(|_| payload == Payload::Full),
        payload,
        data: (payload == Payload::Full).then_some(&event.data),
        test: delivery.is_test(),
    }
}

//! What the inbox reads from an event's body. Any JSON will do, and only an id is required, so that any sender's events are taken.

use bytes::Bytes;
use hookstep_core::extras::SourceHeaders;
use hookstep_core::provider::Reading;
use hookstep_core::{event::Object, id::EventId, time::Timestamp};
use serde::de::DeserializeOwned;
use serde_json::value::RawValue;
use std::{collections::HashMap, ops::Range};

const MAX_ID_BYTES: usize = 1024;
const MAX_TYPE_CHARS: usize = 256;

#[derive(Debug, thiserror::Error)]
pub(crate) enum Unfit {
    #[error("the body is not a JSON object, nor any other JSON")]
    NotJson,
    #[error("the event has no id: there is no signed webhook-id header, and no `id` in the body")]
    NoId,
    #[error("the event's id is over {MAX_ID_BYTES} bytes, or holds a control character")]
    BadId,
    #[error("webhook-batch-size is set, but the body is not an object with that many `events`")]
    NotThatBatch,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Source {
    Delivery,
    Feed,
}

impl Source {
    pub(crate) fn as_str(self) -> &'static str {
        match self {
            Self::Delivery => "delivery",
            Self::Feed => "feed",
        }
    }
}

/// Where an event stands among those about the same object.
#[derive(Clone)]
pub(crate) struct Version {
    /// The organisation and the object.
    pub subject: String,
    pub created_at: Timestamp,
    /// Events from the feed have none.
    pub sequence: Option<i64>,
}

pub(crate) struct Arrival {
    pub id: String,
    /// Its type is safe in a header and in a variable.
    pub envelope: Envelope,
    pub source: Source,
    pub body: Bytes,
}

/// The members of a body that mean something to the inbox.
#[derive(Default)]
pub(crate) struct Envelope {
    pub id: Option<String>,
    /// Empty if the event has none.
    pub r#type: String,
    pub is_test: bool,
    pub created_at: Option<Timestamp>,
    pub sequence: Option<i64>,
    pub object: Option<Object>,
    pub version: Option<Version>,
    /// Where the body has its `payload`, if that says that it lacks its data.
    pub thin_mark: Option<Range<usize>>,
    /// Set if the body is another provider's, and so says none of this itself.
    pub source_headers: Option<SourceHeaders>,
}

#[derive(Default)]
struct Members<'a>(HashMap<String, &'a RawValue>);

impl<'a> Members<'a> {
    fn of(json: &'a [u8]) -> Option<Self> {
        serde_json::from_slice(json).ok().map(Self)
    }

    /// A member of another shape counts as absent.
    fn get<T: DeserializeOwned>(&self, name: &str) -> Option<T> {
        serde_json::from_str(self.0.get(name)?.get()).ok()
    }

    /// A string's text, or an integer's digits.
    fn name(&self, name: &str) -> Option<String> {
        let json = self.0.get(name)?.get();
        if json.bytes().all(|byte| byte == b'-' || byte.is_ascii_digit()) {
            Some(json.to_owned())
        } else {
            self.get(name)
        }
    }

    fn object(&self) -> Option<(Option<String>, String)> {
        let object = Members::of(self.0.get("object")?.get().as_bytes())?;
        Some((object.name("type"), object.name("id")?))
    }
}

impl Envelope {
    /// `None` if the body is not JSON. JSON that is no object has no members.
    pub(crate) fn of(body: &[u8]) -> Option<Self> {
        let members = Members::of(body).or_else(|| is_json(body).then(Members::default))?;
        let (id, r#type) = (members.name("id"), members.get("type").unwrap_or_default());
        let (is_test, object) = (members.get("test") == Some(true), members.object());
        let (created_at, sequence) = (members.get("created_at"), members.get("sequence"));
        let version = object.as_ref().zip(created_at).filter(|_| !is_test).map(|((r#type, id), created_at)| Version {
            subject: serde_json::json!([members.name("org_id"), r#type, id]).to_string(),
            created_at,
            sequence,
        });
        let object = object.map(|(r#type, id)| Object { r#type: r#type.unwrap_or_default(), id });
        let thin_mark =
            members.0.get("payload").map(|mark| mark.get()).filter(|&mark| mark == r#""thin""#).map(|mark| {
                let start = mark.as_ptr().addr() - body.as_ptr().addr();
                start..start + mark.len()
            });
        Some(Self { id, r#type, is_test, created_at, sequence, object, version, thin_mark, source_headers: None })
    }
}

pub(crate) fn is_json(body: &[u8]) -> bool {
    serde_json::from_slice::<&RawValue>(body).is_ok()
}

/// The `data` of an event of the feed.
pub(crate) fn data_of(body: &[u8]) -> Option<&str> {
    Some(Members::of(body)?.0.remove("data")?.get())
}

/// The id that Hookstep gives a batch. Unlike the header with its size, it is signed.
fn is_a_batchs(id: &str) -> bool {
    id.strip_prefix("batch_").is_some_and(|hex| hex.len() == 32 && hex.bytes().all(|byte| byte.is_ascii_hexdigit()))
}

impl Arrival {
    /// The events of a delivery, which is a batch if it has the header with its `size`.
    pub(crate) fn all_in(signed_id: Option<&str>, size: Option<&str>, body: Bytes) -> Result<Vec<Self>, Unfit> {
        let items = || serde_json::from_str::<Vec<&RawValue>>(Members::of(&body)?.0.get("events")?.get()).ok();
        let items = match size {
            Some(size) => {
                Some(items().filter(|items| size.trim().parse() == Ok(items.len())).ok_or(Unfit::NotThatBatch)?)
            }
            // Something on the way has dropped the header.
            None => signed_id.filter(|id| is_a_batchs(id)).and_then(|_| items()),
        };
        let Some(items) = items else { return Ok(vec![Self::read(signed_id, body, Source::Delivery)?]) };
        items.iter().map(|item| Self::read(None, body.slice_ref(item.get().as_bytes()), Source::Delivery)).collect()
    }

    /// `signed_id` is the `webhook-id` header, if the signature covers it.
    pub(crate) fn read(signed_id: Option<&str>, body: Bytes, source: Source) -> Result<Self, Unfit> {
        let mut envelope = Envelope::of(&body).ok_or(Unfit::NotJson)?;
        let id = signed_id.map(str::to_owned).or(envelope.id.take()).filter(|id| !id.is_empty());
        Self::new(id.ok_or(Unfit::NoId)?, envelope, source, body)
    }

    /// Another provider's request. One that gives no id cannot be told from a repeat, and gets a new one.
    pub(crate) fn of_provider(Reading { body, id, r#type, object, headers, .. }: Reading<'_>) -> Result<Self, Unfit> {
        if !is_json(body.as_bytes()) {
            return Err(Unfit::NotJson);
        }
        let r#type = r#type.unwrap_or_else(|| "unknown".into());
        let envelope = Envelope { r#type, object, source_headers: Some(headers), ..Envelope::default() };
        let id = id.unwrap_or_else(|| EventId::new(crate::now(), rand::random()).to_string());
        Self::new(id, envelope, Source::Delivery, body.into_owned().into())
    }

    fn new(id: String, mut envelope: Envelope, source: Source, body: Bytes) -> Result<Self, Unfit> {
        if id.len() > MAX_ID_BYTES || id.contains(char::is_control) {
            return Err(Unfit::BadId);
        }
        let printable = envelope.r#type.chars().map(|c| if c.is_control() { ' ' } else { c });
        envelope.r#type = printable.take(MAX_TYPE_CHARS).collect();
        Ok(Self { id, envelope, source, body })
    }
}

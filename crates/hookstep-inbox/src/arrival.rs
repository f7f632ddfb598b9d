//! What the inbox reads from an event's body. Only the id is required, so that any sender's events are taken.

use bytes::Bytes;
use hookstep_core::time::Timestamp;
use serde::de::DeserializeOwned;
use serde_json::value::RawValue;
use std::collections::HashMap;

const MAX_ID_BYTES: usize = 1024;
const MAX_TYPE_CHARS: usize = 255;

#[derive(Debug, thiserror::Error)]
pub(crate) enum Unfit {
    #[error("the body is not a JSON object")]
    NotAnObject,
    #[error("the event has no id: there is no signed webhook-id header, and no `id` in the body")]
    NoId,
    #[error("the event's id is over {MAX_ID_BYTES} bytes, or holds a control character")]
    BadId,
}

#[derive(Clone, Copy)]
pub(crate) enum Source {
    Delivery,
    Feed,
}

/// Where an event stands among those about the same object.
pub(crate) struct Version {
    /// The organisation and the object.
    pub subject: String,
    pub created_at: Timestamp,
    /// Events from the feed have none.
    pub sequence: Option<i64>,
}

pub(crate) struct Arrival {
    pub id: String,
    /// Safe in a header and in a variable. Empty if the event has none.
    pub r#type: String,
    pub version: Option<Version>,
    pub source: Source,
    pub body: Bytes,
}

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

    fn version(&self) -> Option<Version> {
        let object = Members::of(self.0.get("object").filter(|_| self.get("test") != Some(true))?.get().as_bytes())?;
        let subject = serde_json::json!([self.name("org_id"), object.name("type"), object.name("id")?]).to_string();
        Some(Version { subject, created_at: self.get("created_at")?, sequence: self.get("sequence") })
    }
}

impl Arrival {
    /// `signed_id` is the `webhook-id` header, if the signature covers it.
    pub(crate) fn read(signed_id: Option<&str>, body: Bytes, source: Source) -> Result<Self, Unfit> {
        let members = Members::of(&body).ok_or(Unfit::NotAnObject)?;
        let id = signed_id.map(str::to_owned).or_else(|| members.name("id")).filter(|id| !id.is_empty());
        let id = id.ok_or(Unfit::NoId)?;
        if id.len() > MAX_ID_BYTES || id.contains(char::is_control) {
            return Err(Unfit::BadId);
        }
        let r#type: String = members.get("type").unwrap_or_default();
        let r#type = r#type.chars().map(|c| if c.is_control() { ' ' } else { c }).take(MAX_TYPE_CHARS).collect();
        Ok(Self { id, r#type, version: members.version(), source, body })
    }
}

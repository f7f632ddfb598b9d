//! A delivery's body, or an item of the feed, as a type.

use std::collections::BTreeMap;

use serde::de::{self, DeserializeOwned};
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;

/// An event. Members that this version does not know are kept, and are no error.
///
/// ```
/// use hookstep_protocol::Event;
///
/// let event: Event = serde_json::from_str(
///     r#"{"id":"evt_1","type":"invoice.paid","created_at":"2026-10-05T10:00:00Z","org_id":1,
///         "api_version":"1.0.0","object":{"type":"invoice","id":"7"},"data":{"total":1.10},"region":"eu"}"#,
/// )?;
///
/// assert_eq!(event.r#type, "invoice.paid");
/// assert_eq!(event.data.as_ref().map(|data| data.get()), Some(r#"{"total":1.10}"#));
/// assert_eq!(event.unknown["region"].get(), r#""eu""#);
/// # Ok::<(), serde_json::Error>(())
/// ```
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Event {
    /// The same on every attempt, so it tells a duplicate.
    pub id: String,
    /// What happened, such as `invoice.paid`.
    pub r#type: String,
    /// When the sender accepted the event, in RFC 3339.
    pub created_at: String,
    /// The organisation that it happened in.
    pub org_id: i64,
    /// That organisation's text key, if it has one.
    pub org_slug: Option<String>,
    /// The version of the shape of `data`.
    pub api_version: String,
    /// Never lower for a newer event of the same webhook. A replay may repeat a number or carry 0, so order equal ones
    /// by [`created_at`](Self::created_at), and tell a duplicate by [`id`](Self::id). An item of the feed has none.
    pub sequence: Option<u64>,
    /// What the event is about.
    pub object: Option<Object>,
    /// `full` or `thin`. An item of the feed has it only if it is `thin`.
    pub payload: Option<String>,
    /// The publisher's JSON, byte for byte. A thin delivery has none.
    pub data: Option<Box<RawValue>>,
    /// Whether an admin sent it to try the webhook out.
    pub test: bool,
    /// Every other member, as it was written.
    pub unknown: BTreeMap<String, Box<RawValue>>,
}

/// The body of a request that has the header [`BATCH_SIZE`](crate::header::BATCH_SIZE). It is verified like any other.
///
/// ```
/// use hookstep_protocol::Batch;
///
/// let batch: Batch = serde_json::from_str(
///     r#"{"events":[{"id":"evt_1","type":"a.b","created_at":"2026-10-05T10:00:00Z","org_id":1,"api_version":"1"}]}"#,
/// )?;
///
/// assert_eq!(batch.events[0].id, "evt_1");
/// # Ok::<(), serde_json::Error>(())
/// ```
#[derive(Clone, Debug, Deserialize)]
#[non_exhaustive]
pub struct Batch {
    /// In order. One may come again in another batch, so tell a duplicate by its own `id`.
    pub events: Vec<Event>,
}

/// The thing that an event is about.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Deserialize)]
#[non_exhaustive]
pub struct Object {
    /// Its kind, such as `invoice`.
    pub r#type: String,
    /// Its id in the publishing application.
    pub id: String,
}

impl Event {
    /// Reads `data` as a type of your own. A thin delivery's counts as `null`.
    ///
    /// # Errors
    ///
    /// When `data` does not have the shape of `T`.
    pub fn data_as<'a, T: Deserialize<'a>>(&'a self) -> serde_json::Result<T> {
        serde_json::from_str(self.data.as_deref().map_or("null", RawValue::get))
    }
}

// Written out, because `#[serde(flatten)]` cannot keep a member's text.
impl<'de> Deserialize<'de> for Event {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let mut members = Members(BTreeMap::deserialize(deserializer)?);
        Ok(Self {
            id: members.required("id")?,
            r#type: members.required("type")?,
            created_at: members.required("created_at")?,
            org_id: members.required("org_id")?,
            org_slug: members.optional("org_slug")?,
            api_version: members.required("api_version")?,
            sequence: members.optional("sequence")?,
            object: members.optional("object")?,
            payload: members.optional("payload")?,
            data: members.0.remove("data"),
            test: members.optional("test")?.unwrap_or_default(),
            unknown: members.0,
        })
    }
}

struct Members(BTreeMap<String, Box<RawValue>>);

impl Members {
    fn optional<T: DeserializeOwned, E: de::Error>(&mut self, name: &'static str) -> Result<Option<T>, E> {
        let Some(json) = self.0.remove(name) else { return Ok(None) };
        serde_json::from_str(json.get()).map_err(|_| E::custom(format_args!("`{name}` has the wrong type")))
    }

    fn required<T: DeserializeOwned, E: de::Error>(&mut self, name: &'static str) -> Result<T, E> {
        self.optional(name)?.ok_or_else(|| E::missing_field(name))
    }
}

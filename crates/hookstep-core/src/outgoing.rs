//! A stored event, and a delivery that is ready to carry it.

use crate::channels::Channels;
use crate::event::{Data, EventType, Object};
use crate::extras::{Extras, SourceHeaders, Verbatim};
use crate::filter::Subject;
use crate::id::{DeliveryId, EventId};
use crate::scheduler::Queued;
use crate::time::Timestamp;
use crate::trace::Trace;
use std::borrow::Cow;
use std::sync::Arc;

#[derive(Clone, Debug)]
pub struct Event {
    pub id: EventId,
    pub r#type: EventType,
    pub api_version: String,
    pub object: Option<Object>,
    pub data: Data,
    pub extras: Option<Box<Extras>>,
}

impl Event {
    /// Allowed for all but its data.
    pub const OVERHEAD_BYTES: usize = 256;

    /// Data beyond this is held once, for all the requests that carry it.
    pub const LARGE_BYTES: usize = 16 << 10;

    pub fn is_large(&self) -> bool {
        self.data.as_str().len() > Self::LARGE_BYTES
    }

    /// Roughly what it takes in memory or in a reply.
    pub fn size_bytes(&self) -> usize {
        Self::OVERHEAD_BYTES + self.data.as_str().len()
    }

    /// What an event takes in the body of a batch, without its data and what it has from its webhook. It may be a little less.
    pub fn envelope_bytes(
        r#type: &EventType,
        api_version: &str,
        object: Option<&Object>,
        extras: Option<&Extras>,
    ) -> usize {
        /// The names of the members, their punctuation, and the values that have a fixed length.
        const FIXED_BYTES: usize = 184;
        let headers = Extras::source_headers(extras).map(|headers| ("source_headers", headers));
        FIXED_BYTES
            + serde_json::to_vec(&(r#type, api_version, object)).map_or(0, |json| json.len())
            + headers.and_then(|it| serde_json::to_vec(&it).ok()).map_or(0, |json| json.len())
    }

    pub fn is_erased(&self) -> bool {
        self.extras.as_ref().is_some_and(|extras| extras.is_erased)
    }

    pub fn channels(&self) -> &Channels {
        Extras::channels(self.extras.as_deref())
    }

    pub fn source_headers(&self) -> Option<&SourceHeaders> {
        Extras::source_headers(self.extras.as_deref())
    }

    pub fn trace(&self) -> Option<&Trace> {
        self.extras.as_ref()?.trace.as_ref()
    }

    pub fn verbatim(&self) -> Option<&Verbatim> {
        self.extras.as_ref()?.verbatim.as_ref()
    }

    /// Its data as a request's whole body.
    pub fn body(&self) -> Cow<'_, str> {
        self.verbatim().map_or(self.data.as_str().into(), |how| how.restore(&self.data))
    }

    pub fn subject(&self) -> Subject<'_> {
        Subject::new(&self.r#type, self.object.as_ref(), &self.api_version, &self.data)
    }
}

#[derive(Clone, Debug)]
pub struct Outgoing {
    pub id: DeliveryId,
    /// Its place in the line.
    pub position: i64,
    /// What the receiver is told. It is the position, unless the event was replayed.
    pub sequence: i64,
    /// Attempts so far.
    pub attempts: u32,
    pub event: Arc<Event>,
}

impl Outgoing {
    /// The id, position and sequence of a test, which stands outside the line.
    const OUTSIDE_THE_LINE: i64 = 0;

    pub fn test(event: Event) -> Self {
        let number = Self::OUTSIDE_THE_LINE;
        Self { id: DeliveryId(number), position: number, sequence: number, attempts: 0, event: Arc::new(event) }
    }

    pub fn is_test(&self) -> bool {
        self.id.0 == Self::OUTSIDE_THE_LINE
    }
}

impl Queued for Outgoing {
    fn position(&self) -> i64 {
        self.position
    }

    fn object(&self) -> Option<&Object> {
        self.event.object.as_ref()
    }

    fn created_at(&self) -> Timestamp {
        self.event.id.created_at()
    }

    fn size_bytes(&self) -> usize {
        self.event.size_bytes()
    }

    fn is_large(&self) -> bool {
        self.event.is_large()
    }
}

//! Sign: the headers by which a receiver knows that a message is ours, and whole.

use crate::egress::failure::Failure;
use crate::egress::shape::{Headers, Message};
use bytes::Bytes;
use hookstep_core::outgoing::Event;
use hookstep_core::time::Timestamp;
use hookstep_protocol::header;
use hookstep_store::Secrets;
use hyper::header::{HeaderName, HeaderValue};
use std::sync::Arc;

pub(super) struct Signed {
    pub content_type: HeaderValue,
    pub headers: Headers,
    /// In pieces, so that a thousand requests for one large event hold its data once.
    pub body: [Bytes; 3],
}

struct DataOf(Arc<Event>);

impl AsRef<[u8]> for DataOf {
    fn as_ref(&self) -> &[u8] {
        self.0.data.as_str().as_bytes()
    }
}

pub(super) fn sign(message: Message, secrets: &Secrets, now: Timestamp) -> Result<Signed, Failure> {
    let signatures = hookstep_protocol::sign(secrets.valid_at(now), &message.id, now.seconds(), &message.body);
    let text = |text: String| HeaderValue::try_from(text).map_err(Failure::unbuildable);
    let mut headers = vec![
        (const { HeaderName::from_static(header::ID) }, text(message.id)?),
        (const { HeaderName::from_static(header::TIMESTAMP) }, now.seconds().into()),
        (const { HeaderName::from_static(header::SIGNATURE) }, text(signatures.standard)?),
        (const { HeaderName::from_static(header::KB_SIGNATURE) }, text(signatures.kb)?),
    ];
    headers.extend(message.labels);
    let body = match message.quotes {
        Some((data, event)) => [
            Bytes::copy_from_slice(&message.body[..data.start]),
            Bytes::from_owner(DataOf(event)),
            Bytes::copy_from_slice(&message.body[data.end..]),
        ],
        None => [message.body, Bytes::new(), Bytes::new()],
    };
    Ok(Signed { content_type: message.content_type, headers, body })
}

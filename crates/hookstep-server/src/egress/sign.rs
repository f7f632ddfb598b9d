//! Sign: the headers by which a receiver knows that a message is ours, and whole.

use crate::egress::failure::Failure;
use crate::egress::shape::{Headers, Message};
use bytes::Bytes;
use hookstep_core::options::Signing;
use hookstep_core::outgoing::Event;
use hookstep_core::time::Timestamp;
use hookstep_core::trace::{TRACEPARENT, TRACESTATE, Trace};
use hookstep_protocol::{Scheme, header};
use hookstep_store::Target;
use hyper::header::{HeaderName, HeaderValue};
use std::sync::Arc;

const USUAL_HEADERS: usize = 9;

pub(super) struct Signed {
    pub content_type: HeaderValue,
    pub headers: Headers,
    /// In pieces, so that a thousand requests for one large event hold its data once.
    pub body: [Bytes; 3],
}

impl Signed {
    /// No signature covers these headers. A webhook that sets either of them itself gets neither.
    pub(super) fn in_trace(mut self, trace: Option<Trace>, target: &Target) -> Result<Self, Failure> {
        let Some(Trace { parent, state }) = trace else { return Ok(self) };
        let fixed = target.credentials.headers.iter().map(|(name, _)| name);
        let is_taken = |name: &str| [TRACEPARENT, TRACESTATE].iter().any(|own| name.eq_ignore_ascii_case(own));
        if fixed.chain(self.headers.iter().map(|(name, _)| name.as_str())).any(is_taken) {
            return Ok(self);
        }
        for (name, value) in [(TRACEPARENT, parent.to_string()), (TRACESTATE, state)] {
            if !value.is_empty() {
                self.headers.push((HeaderName::from_static(name), value.try_into().map_err(Failure::unbuildable)?));
            }
        }
        Ok(self)
    }
}

struct DataOf(Arc<Event>);

impl AsRef<[u8]> for DataOf {
    fn as_ref(&self) -> &[u8] {
        self.0.data.as_str().as_bytes()
    }
}

pub(super) fn sign(message: Message, target: &Target, now: Timestamp) -> Result<Signed, Failure> {
    let secrets = || target.secrets.valid_at(now);
    let endpoint_id = secrets().any(|secret| secret.public_key().is_some()).then(|| target.id.to_string());
    let content = hookstep_protocol::Message::new(&message.id, now.seconds(), &message.body);
    let content = endpoint_id.as_ref().map_or(content, |id| content.for_endpoint(id));
    let mut headers = Headers::with_capacity(USUAL_HEADERS);
    let mut add = |name: &str, value: String| {
        let name = HeaderName::try_from(name).map_err(Failure::unbuildable)?;
        HeaderValue::try_from(value).map(|value| headers.push((name, value))).map_err(Failure::unbuildable)
    };

    let signing = target.options.signing.as_ref();
    if signing.is_some_and(|signing| !signing.writes(header::ID)) {
        add(header::ID, message.id.clone())?;
    }
    let usual = if signing.is_none() { Scheme::USUAL } else { &[] };
    for scheme in usual.iter().chain(signing.into_iter().flat_map(Signing::schemes)) {
        scheme.sign(secrets(), &content).try_for_each(|(name, value)| add(name, value))?;
    }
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

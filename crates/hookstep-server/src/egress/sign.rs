//! Sign: the headers by which a receiver knows that a message is ours, and whole.

use crate::egress::failure::Failure;
use crate::egress::shape::{Headers, Message};
use hookstep_core::time::Timestamp;
use hookstep_protocol::header;
use hookstep_store::Secrets;
use hyper::header::{HeaderName, HeaderValue};

pub(super) struct Signed {
    pub message: Message,
    pub signature: Headers,
}

pub(super) fn sign(message: Message, secrets: &Secrets, now: Timestamp) -> Result<Signed, Failure> {
    let signatures = hookstep_protocol::sign(secrets.valid_at(now), &message.id, now.seconds(), &message.body);
    let text = |text: String| HeaderValue::try_from(text).map_err(Failure::unbuildable);
    let signature = vec![
        (const { HeaderName::from_static(header::ID) }, text(message.id.clone())?),
        (const { HeaderName::from_static(header::TIMESTAMP) }, now.seconds().into()),
        (const { HeaderName::from_static(header::SIGNATURE) }, text(signatures.standard)?),
        (const { HeaderName::from_static(header::KB_SIGNATURE) }, text(signatures.kb)?),
    ];
    Ok(Signed { message, signature })
}

//! The request of one attempt.

use super::LocalFault;
use crate::wire;
use bytes::Bytes;
use hookstep_core::time::Timestamp;
use hookstep_protocol::{header, sign};
use hookstep_store::{Parcel, Target};
use http_body_util::Full;
use hyper::header::{CONTENT_TYPE, HOST, HeaderName, HeaderValue, USER_AGENT};

pub(super) type Request = hyper::Request<Full<Bytes>>;

pub(super) fn build(target: &Target, parcel: &Parcel, now: Timestamp) -> Result<Request, LocalFault> {
    let body = wire::delivery_body(target, &parcel.event, parcel.sequence).map_err(LocalFault::new)?;
    let id = parcel.event.id.to_string();
    let signatures = sign(target.secrets.valid_at(now), &id, now.seconds(), &body);
    let mut request = hyper::Request::post(target.url.target())
        .header(HOST, target.url.authority())
        .header(USER_AGENT, const { HeaderValue::from_static(concat!("Hookstep/", env!("CARGO_PKG_VERSION"))) })
        .header(CONTENT_TYPE, const { HeaderValue::from_static("application/json") })
        .header(const { HeaderName::from_static(header::ID) }, &id)
        .header(const { HeaderName::from_static(header::TIMESTAMP) }, now.seconds())
        .header(const { HeaderName::from_static(header::SIGNATURE) }, signatures.standard)
        .header(const { HeaderName::from_static(header::KB_SIGNATURE) }, signatures.kb)
        .header(const { HeaderName::from_static(header::KB_EVENT_ID) }, id)
        .header(const { HeaderName::from_static(header::KB_EVENT) }, parcel.event.r#type.as_str())
        .header(const { HeaderName::from_static(header::KB_DELIVERY) }, parcel.id.0)
        .header(const { HeaderName::from_static(header::KB_ATTEMPT) }, parcel.attempts + 1)
        .header(const { HeaderName::from_static(header::KB_SEQUENCE) }, parcel.sequence)
        .body(Full::from(body))
        .map_err(LocalFault::new)?;
    for (name, value) in target.headers.iter() {
        let name = HeaderName::try_from(name).map_err(LocalFault::new)?;
        request.headers_mut().insert(name, value.try_into().map_err(LocalFault::new)?);
    }
    Ok(request)
}

//! The request of one attempt.

use super::Failure;
use crate::wire;
use bytes::Bytes;
use hookstep_core::time::Timestamp;
use hookstep_protocol::{header, sign};
use hookstep_store::{Parcel, Target};
use http_body_util::Full;
use hyper::header::{ACCEPT, CONTENT_TYPE, HOST, HeaderName, HeaderValue, USER_AGENT};

pub(super) type Request = hyper::Request<Full<Bytes>>;

pub(super) fn build(target: &Target, parcel: &Parcel, now: Timestamp) -> Result<Request, Failure> {
    let body = wire::delivery_body(target, parcel.id, &parcel.event, parcel.sequence).map_err(Failure::unbuildable)?;
    let id = parcel.event.id.to_string();
    let signatures = sign(target.secrets.valid_at(now), &id, now.seconds(), &body);
    let mut request = hyper::Request::post(target.url.target())
        .header(HOST, target.url.authority())
        .header(USER_AGENT, const { HeaderValue::from_static(concat!("Hookstep/", env!("CARGO_PKG_VERSION"))) })
        .header(ACCEPT, const { HeaderValue::from_static("*/*") })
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
        .map_err(Failure::unbuildable)?;
    set_headers(&mut request, target.headers.iter())?;
    Ok(request)
}

/// No error quotes a value, since most are credentials.
fn set_headers<'a>(request: &mut Request, headers: impl Iterator<Item = (&'a str, &'a str)>) -> Result<(), Failure> {
    for (name, value) in headers {
        let Some((name, value)) = HeaderName::try_from(name).ok().zip(value.try_into().ok()) else {
            return Err(Failure::unbuildable(format_args!("HTTP does not allow the header `{name}` or its value")));
        };
        request.headers_mut().insert(name, value);
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use hookstep_store::ErrorCode;

    #[test]
    fn a_request_that_cannot_be_built_is_a_failed_attempt_with_its_cause() {
        let failure = set_headers(&mut Request::default(), [("X-Token", "hush\n")].into_iter()).unwrap_err();

        let cause = "the request cannot be built: HTTP does not allow the header `X-Token` or its value";
        assert_eq!(failure.for_the_log().unwrap(), (ErrorCode::InvalidRequest, cause.to_owned()));
    }
}

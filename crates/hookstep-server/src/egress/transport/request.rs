//! A signed message as an HTTP request.

use super::Access;
use crate::egress::failure::Failure;
use crate::egress::sign::Signed;
use bytes::{Buf, Bytes, buf::Chain};
use hookstep_core::destination::Destination;
use hookstep_store::Target;
use http_body_util::Full;
use hyper::header::{ACCEPT, AUTHORIZATION, CONTENT_TYPE, HOST, HeaderName, HeaderValue, USER_AGENT};

pub(super) type Body = Full<Chain<Chain<Bytes, Bytes>, Bytes>>;
pub(super) type Request = hyper::Request<Body>;

/// Of two headers with one name, the later counts.
pub(super) fn build(message: &Signed, target: &Target, access: Access<'_>) -> Result<Request, Failure> {
    let mut request = post(&target.url, &message.content_type, message.body.clone())?;
    request.headers_mut().reserve(message.headers.len());
    for (name, value) in &message.headers {
        request.headers_mut().insert(name, value.clone());
    }
    set_headers(&mut request, target.credentials.headers.iter())?;
    Ok(authorised(request, access))
}

/// It has none of the webhook's fixed headers, which are for the receiver alone.
pub(super) fn form(url: &Destination, form: String, access: Access<'_>) -> Result<Request, Failure> {
    let content_type = HeaderValue::from_static("application/x-www-form-urlencoded");
    let mut request = post(url, &content_type, [form.into(), Bytes::new(), Bytes::new()])?;
    request.headers_mut().insert(ACCEPT, HeaderValue::from_static("application/json"));
    Ok(authorised(request, access))
}

fn post(url: &Destination, content_type: &HeaderValue, [first, second, third]: [Bytes; 3]) -> Result<Request, Failure> {
    hyper::Request::post(url.target())
        .header(HOST, url.authority())
        .header(USER_AGENT, const { HeaderValue::from_static(concat!("Hookstep/", env!("CARGO_PKG_VERSION"))) })
        .header(ACCEPT, const { HeaderValue::from_static("*/*") })
        .header(CONTENT_TYPE, content_type)
        .body(Full::new(first.chain(second).chain(third)))
        .map_err(Failure::unbuildable)
}

fn authorised(mut request: Request, access: Access<'_>) -> Request {
    if let Some(authorization) = access.authorization {
        request.headers_mut().insert(AUTHORIZATION, authorization.clone());
    }
    request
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

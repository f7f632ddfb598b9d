//! A signed message as an HTTP request.

use crate::egress::failure::Failure;
use crate::egress::sign::Signed;
use bytes::{Buf, Bytes, buf::Chain};
use hookstep_store::Target;
use http_body_util::Full;
use hyper::header::{ACCEPT, CONTENT_TYPE, HOST, HeaderName, HeaderValue, USER_AGENT};

pub(super) type Body = Full<Chain<Chain<Bytes, Bytes>, Bytes>>;
pub(super) type Request = hyper::Request<Body>;

pub(super) fn build(message: &Signed, target: &Target) -> Result<Request, Failure> {
    let [first, second, third] = message.body.clone();
    let mut request = hyper::Request::post(target.url.target())
        .header(HOST, target.url.authority())
        .header(USER_AGENT, const { HeaderValue::from_static(concat!("Hookstep/", env!("CARGO_PKG_VERSION"))) })
        .header(ACCEPT, const { HeaderValue::from_static("*/*") })
        .header(CONTENT_TYPE, &message.content_type)
        .body(Full::new(first.chain(second).chain(third)))
        .map_err(Failure::unbuildable)?;
    request.headers_mut().extend(message.headers.iter().cloned());
    set_headers(&mut request, target.credentials.headers.iter())?;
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

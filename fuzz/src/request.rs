//! What a customer's text puts into a request. Whatever is accepted must be sendable, and must add nothing to it.

use hookstep_core::{destination::Destination, options::Headers};
use http::{HeaderName, HeaderValue};
use std::collections::HashSet;

pub(crate) fn destinations(text: &str) -> Option<()> {
    let url: Destination = text.parse().ok()?;
    assert!(url.as_str().parse::<Destination>().unwrap() == url);
    for part in [url.host(), url.authority(), url.target()] {
        assert!(!part.is_empty() && part.bytes().all(|byte| byte.is_ascii_graphic() && byte != b'#'), "{part:?}");
    }
    assert!(url.target().starts_with('/'));
    http::Uri::try_from(url.target()).unwrap();

    // The `Host` header must name the very host and port that are checked and connected to.
    let scheme = if url.is_https() { "https" } else { "http" };
    if let Ok(named) = format!("{scheme}://{}/", url.authority()).parse::<Destination>() {
        assert_eq!((named.host(), named.port(), named.authority()), (url.host(), url.port(), url.authority()));
    } else {
        assert!(url.authority().len() > Destination::MAX_CHARS / 2, "only Punycode's length may refuse it");
    }
    Some(())
}

pub(crate) fn headers(json: &str) -> Option<()> {
    let headers: Headers = serde_json::from_str(json).ok()?;
    let mut names = HashSet::new();
    for (name, value) in headers.iter() {
        let name = HeaderName::try_from(name).unwrap();
        HeaderValue::try_from(value).unwrap();
        let is_ours = ["webhook-", "x-kb-", "content-"].iter().any(|prefix| name.as_str().starts_with(prefix));
        assert!(!is_ours && !["host", "connection", "transfer-encoding"].contains(&name.as_str()), "{name}");
        assert!(names.insert(name));
    }
    let stored: Headers = serde_json::from_slice(&serde_json::to_vec(&headers).unwrap()).unwrap();
    assert!(stored.iter().eq(headers.iter()));
    Some(())
}

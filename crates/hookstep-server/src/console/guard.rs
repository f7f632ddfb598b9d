//! What holds for every request and answer of the console, whichever page it is for.

use crate::console::failure::Failure;
use crate::ops::App;
use axum::extract::{Request, State};
use axum::http::{HeaderMap, HeaderName, HeaderValue, StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use cookie::{Cookie, SameSite};
use std::sync::Arc;

const CONTENT_POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; \
    connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors";

const HEADERS: [(HeaderName, &str); 3] = [
    (header::CACHE_CONTROL, "no-store"),
    // Under `no-referrer`, browsers would blank the `Origin` of the console's own forms too.
    (header::REFERRER_POLICY, "same-origin"),
    (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
];

pub(super) async fn protect(State(app): State<Arc<App>>, request: Request, next: Next) -> Response {
    let ancestors = &app.rules.frame_ancestors;
    let is_framed =
        !ancestors.is_empty() && request.headers().get("sec-fetch-dest").is_some_and(|dest| dest == "iframe");
    let mut response = if request.method().is_safe() || is_same_origin(request.headers(), app.rules.public_url.origin())
    {
        next.run(request).await
    } else {
        let cause = "This form was not sent from one of the console's own pages, so nothing was done.";
        Failure::new(StatusCode::FORBIDDEN, cause).into_response()
    };
    for (name, value) in HEADERS {
        response.headers_mut().entry(name).or_insert(HeaderValue::from_static(value));
    }
    let ancestors = if ancestors.is_empty() { "'none'".into() } else { ancestors.join(" ") };
    if let Ok(policy) = format!("{CONTENT_POLICY} {ancestors}").try_into() {
        response.headers_mut().insert(header::CONTENT_SECURITY_POLICY, policy);
    }
    if is_framed {
        response
            .headers_mut()
            .iter_mut()
            .filter(|(name, _)| *name == header::SET_COOKIE)
            .for_each(|(_, cookie)| partition(cookie));
    }
    response
}

/// Browsers that block third-party cookies still keep one that is tied to the site around the frame.
fn partition(header: &mut HeaderValue) {
    let cookie = header.to_str().ok().and_then(|text| Cookie::parse(text).ok());
    let cookie = cookie.map(|cookie| Cookie::build(cookie).same_site(SameSite::None).secure(true).partitioned(true));
    if let Some(partitioned) = cookie.and_then(|cookie| cookie.to_string().try_into().ok()) {
        *header = partitioned;
    }
}

/// No page can set either header. Browsers send `Origin` with every POST, and `Sec-Fetch-Site` only over https or to
/// localhost. A request with neither is refused.
fn is_same_origin(headers: &HeaderMap, own_origin: &str) -> bool {
    let text = |name| headers.get(name).and_then(|value| value.to_str().ok());
    match (text("sec-fetch-site"), text("origin")) {
        (Some(site), _) => site == "same-origin",
        (None, Some(origin)) if origin == own_origin => true,
        (None, Some(origin)) => origin.split_once("://").is_some_and(|(_, host)| Some(host) == text("host")),
        (None, None) => false,
    }
}

//! Gives each request an id, which is in its reply and on every line that is logged for it.

use axum::http::{HeaderName, HeaderValue, Request};
use axum::response::Response;
use hyper::{body::Incoming, service::Service};
use std::time::Instant;
use tracing::Instrument;

const HEADER: HeaderName = HeaderName::from_static("x-request-id");
const MAX_ID_BYTES: usize = 128;

/// It wraps a whole service, since a layer of the router would be boxed and cloned for every request.
pub(super) async fn identify<S>(request: Request<Incoming>, prefix: &str, next: &S) -> Result<Response, S::Error>
where
    S: Service<Request<Incoming>, Response = Response>,
{
    let given = request.headers().get(HEADER).and_then(|id| id.to_str().ok()).filter(|id| is_plain(id));
    let id = given.map_or_else(|| format!("{:032x}", rand::random::<u128>()), str::to_owned);
    let (method, uri, started) = (request.method().clone(), request.uri().clone(), Instant::now());

    // At this level, so that no --log-level strips the id from a line.
    let span = tracing::error_span!("request", request_id = id);
    let mut response = next.call(request).instrument(span.clone()).await?;

    let (status, duration_ms) = (response.status().as_u16(), started.elapsed().as_millis() as u64);
    macro_rules! log {
        ($level:ident) => {
            span.in_scope(|| tracing::$level!(%method, resource = resource(uri.path(), prefix), status, duration_ms, "answered"))
        };
    }
    match status {
        500.. => log!(warn),
        400.. => log!(info),
        _ => log!(debug),
    }
    response.headers_mut().extend(HeaderValue::try_from(id).ok().map(|id| (HEADER, id)));
    Ok(response)
}

/// A proxy's or a caller's own id is kept, if it cannot be mistaken for anything else in a log.
fn is_plain(id: &str) -> bool {
    (1..=MAX_ID_BYTES).contains(&id.len()) && id.bytes().all(|b| b.is_ascii_alphanumeric() || b"-_.:/+=".contains(&b))
}

/// The start of a path, such as `/v1/webhooks`. The rest, and any path that is not Hookstep's, may hold a token.
fn resource<'a>(path: &'a str, prefix: &str) -> Option<&'a str> {
    let path = path.strip_prefix(prefix).unwrap_or(path);
    let is_own = path.starts_with("/v1/") || path.starts_with("/console/");
    match path {
        "/healthz" | "/readyz" | "/metrics" | "/openapi.json" | "/console" => Some(path),
        _ if path.starts_with("/api/v1/") => Some(path.match_indices('/').nth(3).map_or(path, |(end, _)| &path[..end])),
        _ => is_own.then(|| path.match_indices('/').nth(2).map_or(path, |(end, _)| &path[..end])),
    }
}

//! `/metrics`, and the counting of requests for it.

use super::{Result, Routes};
use crate::metrics::CONTENT_TYPE;
use crate::ops::{App, Caller};
use axum::extract::{Request, State};
use axum::http::header;
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use std::{sync::Arc, time::Instant};
use utoipa_axum::routes;

pub(super) fn routes() -> Routes {
    Routes::new().routes(routes!(read_metrics))
}

/// Read the metrics, in Prometheus's text format
#[utoipa::path(get, path = "/metrics", tag = "Health", responses(
    (status = 200, description = "The metrics.", body = str),
    (status = 401, description = "The key is missing or unknown."),
    (status = 403, description = "The key lacks `all_orgs` or the scope `metrics:read`."),
))]
async fn read_metrics(caller: Caller) -> Result<impl IntoResponse> {
    Ok(([(header::CONTENT_TYPE, CONTENT_TYPE)], caller.metrics()?.render().await))
}

pub(crate) async fn measure(State(app): State<Arc<App>>, request: Request, next: Next) -> Response {
    let route = match request.uri().path() {
        "/v1/events" | "/v1/events/batch" | "/v1/events/bulk" => "publish",
        // Apart, because its readers ask to be kept waiting.
        "/v1/webhook-events" => "feed",
        path if path.starts_with("/api/v1/")
            && path.trim_end_matches('/').ends_with("/msg")
            && request.method() == "POST" =>
        {
            "publish"
        }
        path if path.starts_with("/in/") => "source",
        path if path.starts_with("/v1/") || path.starts_with("/api/v1/") => "api",
        path if path.starts_with("/console") => "console",
        _ => "other",
    };
    let started = Instant::now();
    let response = next.run(request).await;
    app.metrics.answered(route, response.status().as_u16(), started.elapsed());
    response
}

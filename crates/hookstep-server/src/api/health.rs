//! `/healthz` and `/readyz`, which need no key.

use super::problem::Details;
use super::{Result, Routes};
use crate::api::problem::Problem;
use crate::ops::App;
use axum::{extract::State, http::StatusCode};
use std::sync::Arc;
use utoipa_axum::routes;

pub(super) fn routes() -> Routes {
    Routes::new().routes(routes!(check_health)).routes(routes!(check_readiness))
}

/// Check that the process is alive
#[utoipa::path(get, path = "/healthz", tag = "Health", responses((status = 200, description = "Alive.", body = str)))]
async fn check_health() -> &'static str {
    "ok\n"
}

/// Check that the server should be sent requests
#[utoipa::path(get, path = "/readyz", tag = "Health", responses(
    (status = 200, description = "A publish can succeed.", body = str),
    (status = 503, description = "Shutting down, or the store cannot take a publish. `detail` says why.",
        body = Details, content_type = "application/problem+json"),
))]
pub(crate) async fn check_readiness(State(app): State<Arc<App>>) -> Result<&'static str> {
    let unready = |why: String| Problem::new(StatusCode::SERVICE_UNAVAILABLE, "unavailable", why);
    if app.draining.is_cancelled() {
        return Err(unready("the server is shutting down".into()));
    }
    app.readiness.check().await.map_err(|why| unready(why.to_string()))?;
    Ok("ready\n")
}

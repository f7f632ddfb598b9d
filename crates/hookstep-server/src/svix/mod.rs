//! Svix's API, under `/api/v1`, for programs that use its SDKs: a translation onto `ops`, with one resource a file.

mod access;
mod applications;
mod attempts;
mod credentials;
mod deliveries;
mod endpoint_shapes;
mod endpoints;
mod event_types;
mod examples;
mod messages;
mod page;
mod params;
mod portal;
mod refusal;

use crate::api::{count_page, health};
use crate::ops::App;
use axum::routing::{MethodRouter, get};
use axum::{Router, extract::State, http::StatusCode, middleware};
use refusal::Refusal;
use std::sync::Arc;

pub use endpoints::starting_values;

type Routes = Vec<(&'static str, MethodRouter<Arc<App>>)>;
type Result<T, E = Refusal> = std::result::Result<T, E>;

pub(crate) fn router(app: Arc<App>) -> Router {
    let resources = [
        applications::routes(),
        endpoints::routes(),
        credentials::routes(),
        examples::routes(),
        messages::routes(),
        attempts::routes(),
        deliveries::routes(),
        event_types::routes(),
        portal::routes(),
        vec![("/health", get(check_health)), ("/health/ping", get(async || StatusCode::NO_CONTENT))],
    ];
    // Early SDKs end each path with a slash.
    let add = |all: Router<_>, (path, methods): (&str, MethodRouter<_>)| {
        all.route(path, methods.clone()).route(&format!("{path}/"), methods)
    };
    let routes = resources.into_iter().flatten().fold(Router::new(), add);
    let routes = routes.fallback(no_route).method_not_allowed_fallback(no_route);
    let count_page = async |app, method, reply| count_page(app, method, reply).await.map_err(Refusal::from);
    Router::new()
        .nest("/api/v1", routes.layer(middleware::map_response_with_state(app.clone(), count_page)))
        .with_state(app)
}

async fn check_health(app: State<Arc<App>>) -> Result<StatusCode> {
    health::check_readiness(app).await?;
    Ok(StatusCode::NO_CONTENT)
}

async fn no_route() -> Refusal {
    let detail = "there is no such route; Hookstep has those of Svix's open-source server, and none that only its hosted service has";
    Refusal::new(StatusCode::NOT_FOUND, "not_found", detail)
}

//! The HTTP API: one file for each resource, with its OpenAPI description beside each handler.

mod api_keys;
mod auth;
mod body;
mod console_links;
mod deliveries;
mod event_types;
mod events;
mod feed;
mod health;
mod json;
mod metrics;
mod openapi;
mod orgs;
mod params;
mod problem;
mod repair;
mod webhooks;

use crate::ops::App;
use axum::http::{Method, StatusCode};
use axum::{Json, routing::get};
use problem::Problem;
use std::sync::Arc;
use utoipa_axum::router::OpenApiRouter;

type Routes = OpenApiRouter<Arc<App>>;
type Result<T, E = Problem> = std::result::Result<T, E>;

pub(crate) use metrics::measure;
pub(crate) use openapi::document;

fn routes() -> Routes {
    let resources = [
        events::routes,
        feed::routes,
        webhooks::routes,
        deliveries::routes,
        repair::routes,
        event_types::routes,
        orgs::routes,
        api_keys::routes,
        console_links::routes,
        health::routes,
        metrics::routes,
    ];
    resources.into_iter().fold(openapi::base(), |all, routes| all.merge(routes()))
}

pub(crate) fn router(app: Arc<App>) -> axum::Router {
    axum::Router::from(routes())
        .route("/openapi.json", get(async || Json(document())))
        .fallback(no_route)
        .method_not_allowed_fallback(no_method)
        .with_state(app)
}

async fn no_route() -> Problem {
    Problem::new(StatusCode::NOT_FOUND, "not_found", "there is no such route; /openapi.json lists them")
}

async fn no_method(method: Method) -> Problem {
    Problem::new(StatusCode::METHOD_NOT_ALLOWED, "method_not_allowed", format!("this route does not take {method}"))
}

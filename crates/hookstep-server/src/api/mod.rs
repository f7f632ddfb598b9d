//! The HTTP API: one file for each resource, with its OpenAPI description beside each handler.

mod api_keys;
mod audit;
pub(crate) mod auth;
pub(crate) mod body;
mod bulk;
mod console_links;
mod defaults;
mod deliveries;
mod event_types;
mod events;
mod examples;
mod feed;
pub(crate) mod health;
mod intake;
mod json;
mod metrics;
mod openapi;
mod orgs;
mod params;
pub(crate) mod problem;
mod recoveries;
mod repair;
pub(crate) mod shapes;
mod sources;
mod transformations;
mod webhooks;

use crate::ops::{App, Error};
use axum::http::{Method, StatusCode};
use axum::{Json, body::to_bytes, extract::State, middleware, response::Response, routing::get};
use problem::Problem;
use std::sync::Arc;
use utoipa_axum::router::OpenApiRouter;

type Routes = OpenApiRouter<Arc<App>>;
type Result<T, E = Problem> = std::result::Result<T, E>;

pub(crate) use metrics::measure;
pub(crate) use openapi::document;

/// All but publishing, which has no pages and is spared the cost of their layer.
fn resources() -> Routes {
    let resources = [
        feed::routes,
        webhooks::routes,
        deliveries::routes,
        repair::routes,
        recoveries::routes,
        sources::routes,
        transformations::routes,
        audit::routes,
        event_types::routes,
        orgs::routes,
        api_keys::routes,
        console_links::routes,
        health::routes,
        metrics::routes,
    ];
    resources.into_iter().fold(Routes::default(), |all, routes| all.merge(routes()))
}

fn publishing() -> Routes {
    events::routes().merge(bulk::routes()).merge(intake::routes())
}

fn routes() -> Routes {
    openapi::base().merge(publishing()).merge(resources())
}

pub(crate) fn router(app: Arc<App>) -> axum::Router {
    axum::Router::from(resources())
        .route("/openapi.json", get(async |State(app): State<Arc<App>>| Json(document(&app.rules.public_url))))
        .layer(middleware::map_response_with_state(app.clone(), count_page))
        .merge(publishing())
        .fallback(no_route)
        .method_not_allowed_fallback(no_method)
        .with_state(app)
}

/// What is outside the path of the public URL. The probes are there too, since a supervisor does not know that URL.
pub(crate) fn beside_the_prefix(app: Arc<App>) -> axum::Router {
    let elsewhere = async |State(app): State<Arc<App>>| {
        let prefix = app.rules.public_url.prefix();
        let cause = format!("every route is under {prefix}, the path of --public-url; a proxy must not remove it");
        Problem::new(StatusCode::NOT_FOUND, "not_found", cause)
    };
    axum::Router::from(health::routes()).fallback(elsewhere).method_not_allowed_fallback(no_method).with_state(app)
}

/// Holds a page to the budget until its client has read it. The reply to a change is never withheld.
pub(crate) async fn count_page(State(app): State<Arc<App>>, method: Method, response: Response) -> Result<Response> {
    if method != Method::GET {
        return Ok(response);
    }
    let (head, body) = response.into_parts();
    let page = to_bytes(body, usize::MAX).await.map_err(|error| Error::Local(error.to_string()))?;
    let page = app.pages.hold(page).map_err(|_| Error::Busy("large replies"))?;
    Ok(Response::from_parts(head, page.into()))
}

async fn no_route(State(app): State<Arc<App>>) -> Problem {
    let cause = format!("there is no such route; {}/openapi.json lists them", app.rules.public_url.prefix());
    Problem::new(StatusCode::NOT_FOUND, "not_found", cause)
}

async fn no_method(method: Method) -> Problem {
    Problem::new(StatusCode::METHOD_NOT_ALLOWED, "method_not_allowed", format!("this route does not take {method}"))
}

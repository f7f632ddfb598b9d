//! The console: pages for admins, rendered on the server from the same operations as the API.
//!
//! Each page is one file in `pages`, with its template in `templates/`. The other modules are what the pages share:
//! `once` carries out every form, `opened` notices what has changed under one, and `confirm` asks first.

mod address;
mod assets;
mod chart;
mod confirm;
mod credential_fields;
mod done;
mod failure;
mod form;
mod frame;
mod guard;
mod held;
mod indent;
mod on_webhook;
mod once;
mod opened;
mod pages;
mod params;
mod secret_fields;
mod visitor;
mod webhook_fields;
mod words;

use crate::ops::App;
use askama::Template;
use axum::http::StatusCode;
use axum::response::{Html, IntoResponse, Response};
use axum::{Router, middleware, routing::any};
use failure::Failure;
use std::sync::Arc;

pub(crate) use address::adopt_prefix;
use address::{prefix, public};

type Routes = Router<Arc<App>>;
type Result<T = Response, E = Failure> = std::result::Result<T, E>;

pub(crate) fn router(app: Arc<App>) -> Router {
    pages::routes()
        .merge(assets::routes())
        .route("/console/{*unknown}", any(async || Failure::no_such_page()))
        .method_not_allowed_fallback(async || {
            Failure::new(StatusCode::METHOD_NOT_ALLOWED, "This address cannot be opened that way.")
        })
        .route_layer(middleware::from_fn_with_state(app.clone(), once::carry_out))
        .route_layer(middleware::from_fn(done::forget))
        .route_layer(middleware::from_fn_with_state(app.clone(), guard::protect))
        .with_state(app)
}

fn show(page: impl Template) -> Result {
    Ok(Html(page.render()?).into_response())
}

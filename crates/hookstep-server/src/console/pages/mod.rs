//! One file a page, each with its routes.

mod attention;
mod audit;
mod catalog;
mod deliveries;
mod delivery;
mod erasure;
mod event_type;
mod feed;
mod guide;
mod home;
mod keys;
mod link;
mod orgs;
mod pausing;
mod recovery;
mod reference;
mod repair;
mod search;
mod secrets;
mod settings;
mod sign_in;
mod source_settings;
mod sources;
mod transformation;
mod webhook;
mod webhooks;

use super::Routes;
use crate::ops::App;
use axum::routing::MethodRouter;
use std::sync::Arc;

const PAGES: &[fn() -> Routes] = &[
    attention::routes,
    audit::routes,
    catalog::routes,
    deliveries::routes,
    delivery::routes,
    erasure::routes,
    event_type::routes,
    feed::routes,
    guide::routes,
    home::routes,
    keys::routes,
    link::routes,
    orgs::routes,
    pausing::routes,
    recovery::routes,
    reference::routes,
    repair::routes,
    search::routes,
    secrets::routes,
    settings::routes,
    sign_in::routes,
    source_settings::routes,
    sources::routes,
    transformation::routes,
    webhook::routes,
    webhooks::routes,
];

pub(super) fn routes() -> Routes {
    PAGES.iter().fold(Routes::new(), |all, routes| all.merge(routes()))
}

/// For pages about the whole server, which keep the organisation that was chosen, if there is one.
fn with_or_without_org(pages: impl IntoIterator<Item = (&'static str, MethodRouter<Arc<App>>)>) -> Routes {
    pages.into_iter().fold(Routes::new(), |routes, (path, page)| {
        routes.route(&format!("/console/{path}"), page.clone()).route(&format!("/console/orgs/{{org}}/{path}"), page)
    })
}

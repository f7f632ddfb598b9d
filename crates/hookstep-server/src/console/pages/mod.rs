//! One file a page, each with its routes.

mod attention;
mod catalog;
mod deliveries;
mod delivery;
mod erasure;
mod feed;
mod home;
mod keys;
mod orgs;
mod pausing;
mod reference;
mod repair;
mod secrets;
mod settings;
mod sign_in;
mod webhook;
mod webhooks;

use super::Routes;

const PAGES: &[fn() -> Routes] = &[
    attention::routes,
    catalog::routes,
    deliveries::routes,
    delivery::routes,
    erasure::routes,
    feed::routes,
    home::routes,
    keys::routes,
    orgs::routes,
    pausing::routes,
    reference::routes,
    repair::routes,
    secrets::routes,
    settings::routes,
    sign_in::routes,
    webhook::routes,
    webhooks::routes,
];

pub(super) fn routes() -> Routes {
    PAGES.iter().fold(Routes::new(), |all, routes| all.merge(routes()))
}

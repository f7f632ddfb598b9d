//! One file a page, each with its routes.

mod home;
mod sign_in;

use super::Routes;

const PAGES: &[fn() -> Routes] = &[home::routes, sign_in::routes];

pub(super) fn routes() -> Routes {
    PAGES.iter().fold(Routes::new(), |all, routes| all.merge(routes()))
}

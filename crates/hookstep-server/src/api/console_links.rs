//! `/v1/console-links`.

use super::Routes;
use super::body::Body;
use crate::api::body::Answer;
use crate::api::shapes::access::ConsoleLink;
use crate::ops::Webhooks;
use axum::http::StatusCode;
use utoipa_axum::routes;

pub(super) fn routes() -> Routes {
    Routes::new().routes(routes!(create_console_link))
}

/// Create a link into the console
///
/// It works once, within 15 minutes, and signs in as an admin of this one organisation who can manage webhooks and
/// read its feed.
#[utoipa::path(post, path = "/v1/console-links", tag = "Console",
    responses((status = 201, description = "The link, to hand to the customer.", body = ConsoleLink)))]
async fn create_console_link(webhooks: Webhooks, body: Body) -> Answer<ConsoleLink> {
    body.expect_empty()?;
    body.answer(StatusCode::CREATED, |once| webhooks.console_link(once)).await
}

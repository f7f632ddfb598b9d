//! `/v1/console-links`.

use super::Routes;
use super::body::Body;
use crate::api::body::Answer;
use crate::api::shapes::access::{ConsoleLink, CreateConsoleLink};
use crate::ops::Links;
use axum::http::StatusCode;
use utoipa_axum::routes;

pub(super) fn routes() -> Routes {
    Routes::new().routes(routes!(create_console_link))
}

/// Create a link into the console
///
/// It works once, within 15 minutes. By default it signs in as an admin of this one organisation, who can manage
/// webhooks and read its feed.
#[utoipa::path(post, path = "/v1/console-links", tag = "Console", request_body = Option<CreateConsoleLink>,
    responses((status = 201, description = "The link, to hand to the customer.", body = ConsoleLink)))]
async fn create_console_link(links: Links, body: Body) -> Answer<ConsoleLink> {
    let input = body.json::<CreateConsoleLink>()?.into();
    body.answer(StatusCode::CREATED, |once| links.create(input, once)).await
}

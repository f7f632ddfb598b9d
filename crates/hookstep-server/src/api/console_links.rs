//! `/v1/console-links`.

use super::{Result, Routes, body::Body};
use crate::ops::Webhooks;
use axum::{Json, http::StatusCode};
use hookstep_store::ConsoleLink;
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
async fn create_console_link(webhooks: Webhooks, body: Body) -> Result<(StatusCode, Json<ConsoleLink>)> {
    body.expect_empty()?;
    Ok((StatusCode::CREATED, Json(webhooks.console_link(body.claim(StatusCode::CREATED)).await?)))
}

//! `/in/TOKEN`: where providers post. It is open to the world, so a refusal touches nothing but memory.

use super::body::unread;
use super::params::Path;
use super::{Result, Routes};
use crate::ops::{App, Error, Intake, Taken};
use axum::Json;
use axum::extract::{Request, State};
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use hookstep_core::provider::MAX_BODY_BYTES;
use hookstep_store::Error as StoreError;
use serde_json::json;
use std::sync::Arc;

const TOKEN_DIGITS: usize = 32;

pub(super) fn routes() -> Routes {
    Routes::new().route("/in/{token}", axum::routing::post(take))
}

async fn take(State(app): State<Arc<App>>, Path(token): Path<String>, request: Request) -> Result<Response> {
    if token.len() != TOKEN_DIGITS || !token.bytes().all(|byte| byte.is_ascii_hexdigit()) {
        return Err(Error::from(StoreError::NotFound("source")).into());
    }
    let intake = app.directory.source(&token).await?;
    match read_and_take(&app, &intake, request).await {
        Ok(Taken::Event(())) => Ok(StatusCode::NO_CONTENT.into_response()),
        Ok(Taken::Challenge(challenge)) => Ok(Json(json!({"challenge": challenge})).into_response()),
        Err(problem) => {
            app.traffic.refused(intake.source.key, problem.detail().to_owned());
            Err(problem)
        }
    }
}

async fn read_and_take(app: &App, intake: &Intake, request: Request) -> Result<Taken> {
    let ((head, stream), timeout) = (request.into_parts(), app.rules.body_timeout());
    intake.admit(&head.headers)?;
    let own = app.budget_of(&intake.source);
    let body = app.source_bodies.read_within(Some(&own), intake.org.key, stream, MAX_BODY_BYTES, timeout).await;
    Ok(intake.take(app, &head.headers, &body.map_err(|refusal| unread(refusal, MAX_BODY_BYTES, timeout))?).await?)
}

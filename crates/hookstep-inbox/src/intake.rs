//! Taking a delivery over HTTP: verify the raw bytes, store, and only then answer.

use crate::arrival::{Arrival, Unfit};
use crate::db::{Db, DbError};
use axum::body::{Body, HttpBody};
use axum::extract::{Request, State};
use axum::http::{HeaderMap, StatusCode, header::RETRY_AFTER};
use axum::response::{IntoResponse, Response};
use axum::{Json, Router, routing::get, routing::post};
use hookstep_core::provider::{self, Recipe, rejoined};
use hookstep_protocol::{Scheme, Verifier, VerifyError, header};
use http_body_util::BodyExt;
use serde_json::json;
use std::{sync::Arc, time::Duration};
use tokio::sync::{Semaphore, SemaphorePermit};

/// The most that a source takes, in its envelope.
const MAX_BODY_BYTES: usize = provider::MAX_BODY_BYTES + (1 << 20);
/// The bytes past this in each body share [`LARGE_BYTES_IN_ALL`], so large bodies can never crowd out ordinary ones.
const ORDINARY_BODY_BYTES: usize = 64 << 10;
const LARGE_BYTES_IN_ALL: usize = 64 << 20;
/// A sender gives up after this long itself.
const READ_TIMEOUT: Duration = Duration::from_secs(10);
const RETRY_AFTER_SECONDS: &str = "30";

#[derive(Debug, thiserror::Error)]
enum Refusal {
    #[error(transparent)]
    Unverified(#[from] VerifyError),
    #[error(transparent)]
    Unfit(#[from] Unfit),
    #[error("the body was cut off")]
    CutOff,
    #[error("the body did not arrive within {READ_TIMEOUT:?}")]
    TooSlow,
    #[error("the body is over {MAX_BODY_BYTES} bytes")]
    TooLarge,
    #[error("too many large deliveries are arriving at once")]
    Crowded,
    #[error(transparent)]
    NotStored(#[from] DbError),
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let status = match self {
            Self::Unverified(_) | Self::Unfit(_) | Self::CutOff => StatusCode::BAD_REQUEST,
            Self::TooSlow => StatusCode::REQUEST_TIMEOUT,
            Self::TooLarge => StatusCode::PAYLOAD_TOO_LARGE,
            Self::Crowded | Self::NotStored(_) => StatusCode::SERVICE_UNAVAILABLE,
        };
        tracing::warn!("refused a delivery: {self}");
        let slow_down = status.is_server_error().then_some([(RETRY_AFTER, RETRY_AFTER_SECONDS)]);
        (status, slow_down, format!("{self}\n")).into_response()
    }
}

struct Intake {
    db: Db,
    verifier: Verifier,
    recipe: Option<Recipe>,
    large_bytes: Semaphore,
}

pub(crate) fn router(db: Db, verifier: Verifier, recipe: Option<Recipe>) -> Router {
    let intake = Arc::new(Intake { db, verifier, recipe, large_bytes: Semaphore::new(LARGE_BYTES_IN_ALL) });
    Router::new().route("/healthz", get(alive).post(take)).fallback(post(take)).with_state(intake)
}

pub(crate) async fn alive() -> &'static str {
    "ok\n"
}

async fn take(State(intake): State<Arc<Intake>>, request: Request) -> Result<Response, Refusal> {
    let (parts, body) = request.into_parts();
    if body.size_hint().lower() > MAX_BODY_BYTES as u64 {
        return Err(Refusal::TooLarge);
    }
    let read = tokio::time::timeout(READ_TIMEOUT, read(body, &intake.large_bytes)).await;
    let (body, _share) = read.map_err(|_| Refusal::TooSlow)??;
    let Some(recipe) = &intake.recipe else { return intake.take_envelope(&parts.headers, body).await };
    let signed_id = recipe.verify(&intake.verifier, &parts.headers, &body, crate::now().seconds())?;
    let reading = recipe.read(signed_id, &parts.headers, &body).or(Err(Unfit::NotJson))?;
    if let Some(challenge) = &reading.challenge {
        return Ok(Json(json!({"challenge": challenge})).into_response());
    }
    intake.store(vec![Arrival::of_provider(reading)?]).await
}

impl Intake {
    async fn take_envelope(&self, headers: &HeaderMap, body: Vec<u8>) -> Result<Response, Refusal> {
        let headers = rejoined(headers, Scheme::ACCEPTED);
        let verified = self.verifier.verify(|name| headers.get(name), &body)?;
        let size = headers.get(header::BATCH_SIZE).map(|size| size.to_str().unwrap_or_default());
        let mut arrivals = Arrival::all_in(verified.id, size, body.into())?;
        if headers.get(header::TEST).is_some_and(|value| value == "true") {
            arrivals.iter_mut().for_each(|arrival| (arrival.envelope.is_test, arrival.envelope.version) = (true, None));
        }
        self.store(arrivals).await
    }

    async fn store(&self, arrivals: Vec<Arrival>) -> Result<Response, Refusal> {
        self.db.store(arrivals).await?;
        Ok(StatusCode::NO_CONTENT.into_response())
    }
}

async fn read(mut stream: Body, large_bytes: &Semaphore) -> Result<(Vec<u8>, Vec<SemaphorePermit<'_>>), Refusal> {
    let (mut body, mut share) = (Vec::new(), Vec::new());
    while let Some(frame) = stream.frame().await {
        body.extend_from_slice(&frame.map_err(|_| Refusal::CutOff)?.into_data().unwrap_or_default());
        if body.len() > MAX_BODY_BYTES {
            return Err(Refusal::TooLarge);
        }
        while (share.len() + 1) * ORDINARY_BODY_BYTES < body.len() {
            share.push(large_bytes.try_acquire_many(ORDINARY_BODY_BYTES as u32).map_err(|_| Refusal::Crowded)?);
        }
    }
    Ok((body, share))
}

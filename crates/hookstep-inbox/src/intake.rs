//! Taking a delivery over HTTP: verify the raw bytes, store, and only then answer.

use crate::arrival::{Arrival, Unfit};
use crate::db::{Db, DbError};
use axum::body::{Body, HttpBody};
use axum::extract::{Request, State};
use axum::http::{StatusCode, header::RETRY_AFTER};
use axum::response::{IntoResponse, Response};
use axum::{Router, routing::get, routing::post};
use hookstep_protocol::{Verifier, VerifyError, header};
use http_body_util::BodyExt;
use std::{sync::Arc, time::Duration};
use tokio::sync::{Semaphore, SemaphorePermit};

const MAX_BODY_BYTES: usize = 17 << 20;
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
    large_bytes: Semaphore,
}

pub(crate) fn router(db: Db, verifier: Verifier) -> Router {
    let intake = Arc::new(Intake { db, verifier, large_bytes: Semaphore::new(LARGE_BYTES_IN_ALL) });
    Router::new().route("/healthz", get(alive).post(take)).fallback(post(take)).with_state(intake)
}

pub(crate) async fn alive() -> &'static str {
    "ok\n"
}

async fn take(State(intake): State<Arc<Intake>>, request: Request) -> Result<StatusCode, Refusal> {
    let (parts, body) = request.into_parts();
    if body.size_hint().lower() > MAX_BODY_BYTES as u64 {
        return Err(Refusal::TooLarge);
    }
    let read = tokio::time::timeout(READ_TIMEOUT, read(body, &intake.large_bytes)).await;
    let (body, _share) = read.map_err(|_| Refusal::TooSlow)??;
    let verified = intake.verifier.verify(|name| parts.headers.get(name), &body)?;
    let size = parts.headers.get(header::BATCH_SIZE).map(|size| size.to_str().unwrap_or_default());
    let mut arrivals = Arrival::all_in(verified.id, size, body.into())?;
    if parts.headers.get(header::TEST).is_some_and(|value| value == "true") {
        arrivals.iter_mut().for_each(|arrival| (arrival.envelope.is_test, arrival.envelope.version) = (true, None));
    }
    intake.db.store(arrivals).await?;
    Ok(StatusCode::NO_CONTENT)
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

//! Extractors for axum.

use axum_core::extract::{FromRef, FromRequest, Request};
use axum_core::response::{IntoResponse, Response};
use bytes::Bytes;
use http::StatusCode;

use crate::{Batch, Event, Verifier, header};

/// A delivery that the [`Verifier`] in the router's state has accepted. Any other request is answered 400, with the cause.
///
/// axum refuses a body over 2 MB unless its `DefaultBodyLimit` is raised.
///
/// ```
/// use axum::{Router, http::StatusCode, routing::post};
/// use hookstep_protocol::{Delivery, Secret, Verifier};
///
/// async fn receive(delivery: Delivery) -> StatusCode {
///     println!("{} is a {}", delivery.event.id, delivery.event.r#type);
///     StatusCode::NO_CONTENT
/// }
///
/// let verifier = Verifier::new([Secret::generate()?]);
/// let app: Router = Router::new().route("/hooks", post(receive)).with_state(verifier);
/// # Ok::<(), std::io::Error>(())
/// ```
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Delivery {
    /// What the body says.
    pub event: Event,
    /// The bytes that were signed.
    pub body: Bytes,
}

/// As [`Delivery`], for a webhook that may be sent batches. A request that is none has one event.
///
/// ```
/// use axum::{Router, http::StatusCode, routing::post};
/// use hookstep_protocol::{Deliveries, Secret, Verifier};
///
/// async fn receive(deliveries: Deliveries) -> StatusCode {
///     deliveries.events.iter().for_each(|event| println!("{} is a {}", event.id, event.r#type));
///     StatusCode::NO_CONTENT
/// }
///
/// let verifier = Verifier::new([Secret::generate()?]);
/// let app: Router = Router::new().route("/hooks", post(receive)).with_state(verifier);
/// # Ok::<(), std::io::Error>(())
/// ```
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Deliveries {
    /// In order.
    pub events: Vec<Event>,
    /// The bytes that were signed.
    pub body: Bytes,
}

impl<S: Send + Sync> FromRequest<S> for Delivery
where
    Verifier: FromRef<S>,
{
    type Rejection = Response;

    async fn from_request(request: Request, state: &S) -> Result<Self, Response> {
        match verify(request, Verifier::from_ref(state)).await? {
            (_, true) => Err(refuse("the body is a batch, and this receiver takes one event at a time")),
            (body, false) => Ok(Self { event: serde_json::from_slice(&body).map_err(no("event"))?, body }),
        }
    }
}

impl<S: Send + Sync> FromRequest<S> for Deliveries
where
    Verifier: FromRef<S>,
{
    type Rejection = Response;

    async fn from_request(request: Request, state: &S) -> Result<Self, Response> {
        let (body, is_batch) = verify(request, Verifier::from_ref(state)).await?;
        let events = match is_batch {
            true => serde_json::from_slice::<Batch>(&body).map_err(no("batch"))?.events,
            false => vec![serde_json::from_slice(&body).map_err(no("event"))?],
        };
        Ok(Self { events, body })
    }
}

/// Returns the body, and whether it is a batch.
async fn verify(request: Request, verifier: Verifier) -> Result<(Bytes, bool), Response> {
    let headers = request.headers().clone();
    let body = Bytes::from_request(request, &()).await.map_err(IntoResponse::into_response)?;
    verifier.verify(|name| headers.get(name), &body).map_err(refuse)?;
    Ok((body, headers.contains_key(header::BATCH_SIZE)))
}

fn refuse(cause: impl ToString) -> Response {
    (StatusCode::BAD_REQUEST, cause.to_string()).into_response()
}

fn no(kind: &'static str) -> impl Fn(serde_json::Error) -> Response {
    move |cause| refuse(format!("the body is no {kind}: {cause}"))
}

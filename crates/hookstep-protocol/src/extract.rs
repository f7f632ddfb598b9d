//! An extractor for axum.

use axum_core::extract::{FromRef, FromRequest, Request};
use axum_core::response::{IntoResponse, Response};
use bytes::Bytes;
use http::StatusCode;

use crate::{Event, Verifier};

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

impl<S: Send + Sync> FromRequest<S> for Delivery
where
    Verifier: FromRef<S>,
{
    type Rejection = Response;

    async fn from_request(request: Request, state: &S) -> Result<Self, Response> {
        let refuse = |cause: String| (StatusCode::BAD_REQUEST, cause).into_response();
        let headers = request.headers().clone();
        let body = Bytes::from_request(request, state).await.map_err(IntoResponse::into_response)?;
        Verifier::from_ref(state).verify(|name| headers.get(name), &body).map_err(|cause| refuse(cause.to_string()))?;
        let event = serde_json::from_slice(&body).map_err(|cause| refuse(format!("the body is no event: {cause}")))?;
        Ok(Self { event, body })
    }
}

//! Errors as RFC 9457 problem details.

use crate::ops::Error;
use axum::Json;
use axum::http::header::{CONTENT_TYPE, RETRY_AFTER, WWW_AUTHENTICATE};
use axum::http::{HeaderValue, StatusCode};
use axum::response::{IntoResponse, Response};
use hookstep_store::{Error as StoreError, Reply};
use serde::Serialize;
use std::fmt::Display;
use std::time::Duration;
use utoipa::ToSchema;

/// A detail may quote what the caller sent, and that may be a megabyte.
const MAX_DETAIL_CHARS: usize = 600;

/// Every `code`, with its status and its cause.
pub(super) const CODES: [(u16, &str, &str); 19] = [
    (400, "invalid_json", "The body does not parse."),
    (401, "unauthorized", "The key is missing, unknown or revoked."),
    (401, "unverified", "A request to a source has a wrong signature or a stale timestamp."),
    (403, "forbidden", "The key's role, scopes or organisation do not cover the call."),
    (404, "not_found", "The route does not exist, or the organisation has nothing with that id."),
    (405, "method_not_allowed", "The route takes other methods."),
    (408, "request_timeout", "The body took too long to arrive."),
    (409, "conflict", "The present state forbids it, such as a slug in use or a disabled webhook."),
    (410, "cursor_expired", "A feed cursor is older than the retention."),
    (413, "too_large", "A body or an event is too big."),
    (415, "unsupported_encoding", "The body has a `Content-Encoding` other than gzip."),
    (422, "invalid_value", "A member, parameter or header is missing, unknown or wrong, or `data` fails its schema."),
    (422, "url_refused", "The URL is not an allowed destination."),
    (422, "idempotency_mismatch", "The idempotency key was used with another body or event."),
    (424, "held_back", "In a bulk, an earlier event about the same object was refused."),
    (429, "overloaded", "The server is busy. Try again after `Retry-After`."),
    (429, "rate_limited", "The organisation is past its `publish_rate_limit`. Try again after `Retry-After`."),
    (500, "damaged", "A row of the store cannot be read, and trying again will not help."),
    (503, "unavailable", "The store failed. Try again after `Retry-After`, with the same idempotency key."),
];

#[derive(Serialize, ToSchema)]
#[schema(as = Problem)]
pub(super) struct Details {
    status: u16,
    title: &'static str,
    /// Stable, for programs to test.
    #[schema(example = "invalid_value")]
    code: &'static str,
    /// Names the field and the cause.
    detail: String,
}

impl Details {
    pub(super) fn new(status: StatusCode, code: &'static str, detail: String) -> Self {
        Self { status: status.as_u16(), title: status.canonical_reason().unwrap_or_default(), code, detail }
    }
}

/// Why a handler ended early.
pub(crate) enum Problem {
    Refused(StatusCode, &'static str, String),
    /// The request is a repeat, and gets the first one's reply.
    Repeated(Reply),
    RateLimited {
        detail: String,
        wait: Duration,
    },
}

impl Problem {
    pub(crate) fn new(status: StatusCode, code: &'static str, detail: impl Display) -> Self {
        Self::Refused(status, code, format!("{:.MAX_DETAIL_CHARS$}", detail.to_string()))
    }

    pub(crate) fn invalid(field: impl Into<String>, cause: impl Display) -> Self {
        Error::invalid(field, cause).into()
    }

    pub(super) fn too_large(what: impl Display, limit_bytes: usize) -> Self {
        Error::TooLarge { what: what.to_string(), limit_bytes }.into()
    }

    pub(super) fn detail(&self) -> &str {
        match self {
            Self::Refused(.., detail) | Self::RateLimited { detail, .. } => detail,
            Self::Repeated(_) => "",
        }
    }

    /// As it stands inside a reply.
    pub(super) fn into_details(self) -> Details {
        match self {
            Self::Refused(status, code, detail) => Details::new(status, code, detail),
            Self::RateLimited { detail, .. } => Details::new(StatusCode::TOO_MANY_REQUESTS, "rate_limited", detail),
            Self::Repeated(_) => Details::new(StatusCode::CONFLICT, "conflict", "this was answered before".into()),
        }
    }
}

impl From<Error> for Problem {
    fn from(error: Error) -> Self {
        let (status, code) = match error {
            Error::Store(StoreError::Repeated(reply)) => return Self::Repeated(reply),
            Error::RateLimited { cause, wait } => return Self::RateLimited { detail: cause, wait },
            Error::UnknownKey => (StatusCode::UNAUTHORIZED, "unauthorized"),
            Error::Forbidden(_) => (StatusCode::FORBIDDEN, "forbidden"),
            Error::Store(StoreError::NotFound(_) | StoreError::UnknownOrg(_)) => (StatusCode::NOT_FOUND, "not_found"),
            Error::Store(StoreError::Conflict(_)) => (StatusCode::CONFLICT, "conflict"),
            Error::Store(StoreError::CursorExpired) => (StatusCode::GONE, "cursor_expired"),
            Error::Invalid { .. } | Error::Store(StoreError::Invalid(_)) => {
                (StatusCode::UNPROCESSABLE_ENTITY, "invalid_value")
            }
            Error::HeldBack(_) => (StatusCode::FAILED_DEPENDENCY, "held_back"),
            Error::TooLarge { .. } => (StatusCode::PAYLOAD_TOO_LARGE, "too_large"),
            Error::Unverified(_) => (StatusCode::UNAUTHORIZED, "unverified"),
            Error::NoSecretYet => (StatusCode::SERVICE_UNAVAILABLE, "unavailable"),
            Error::UrlRefused(_) | Error::TokenUrlRefused(_) => (StatusCode::UNPROCESSABLE_ENTITY, "url_refused"),
            Error::Store(StoreError::IdempotencyMismatch(_)) => {
                (StatusCode::UNPROCESSABLE_ENTITY, "idempotency_mismatch")
            }
            Error::Busy(_) | Error::Store(StoreError::Overloaded) => (StatusCode::TOO_MANY_REQUESTS, "overloaded"),
            Error::Store(StoreError::Damaged(_)) => {
                tracing::error!(%error, "a request failed");
                (StatusCode::INTERNAL_SERVER_ERROR, "damaged")
            }
            Error::Local(_) | Error::Store(StoreError::Unavailable(_) | StoreError::Fenced) => {
                tracing::error!(%error, "a request failed");
                return Self::new(
                    StatusCode::SERVICE_UNAVAILABLE,
                    "unavailable",
                    "the server cannot do this now; try again",
                );
            }
        };
        Self::new(status, code, error)
    }
}

impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        match self {
            Self::Repeated(Reply { status, body }) => {
                let headers = [(CONTENT_TYPE.as_str(), "application/json"), ("idempotent-replayed", "true")];
                (StatusCode::from_u16(status).unwrap_or_default(), headers, body).into_response()
            }
            Self::RateLimited { detail, wait } => {
                let mut response = Self::Refused(StatusCode::TOO_MANY_REQUESTS, "rate_limited", detail).into_response();
                response.headers_mut().insert(RETRY_AFTER, (wait.as_secs_f64().ceil() as u64).into());
                response
            }
            Self::Refused(status, code, detail) => {
                let details = Json(Details::new(status, code, detail));
                let hint = match status {
                    StatusCode::UNAUTHORIZED => Some([(WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"))]),
                    StatusCode::TOO_MANY_REQUESTS | StatusCode::SERVICE_UNAVAILABLE => Some([(RETRY_AFTER, 1.into())]),
                    _ => None,
                };
                (status, [(CONTENT_TYPE, "application/problem+json")], hint, details).into_response()
            }
        }
    }
}

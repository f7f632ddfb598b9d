//! Errors in Svix's shape: a `code` and a `detail`, which in a 422 is a list.

use super::Result;
use crate::api::problem::Problem;
use crate::ops::Error;
use axum::response::{IntoResponse, Response};
use axum::{Json, http::StatusCode, http::header::RETRY_AFTER};
use hookstep_store::Error as StoreError;
use serde_json::json;
use std::fmt::Display;

pub(super) struct Refusal {
    problem: Problem,
    /// The part of the request in which a 422 has found its fault.
    part: &'static str,
}

impl Refusal {
    pub(super) fn new(status: StatusCode, code: &'static str, detail: impl Display) -> Self {
        Problem::new(status, code, detail).into()
    }

    pub(super) fn invalid(member: &str, cause: impl Display) -> Self {
        Problem::invalid(member, cause).into()
    }

    pub(super) fn in_query(self) -> Self {
        Self { part: "query", ..self }
    }

    pub(super) fn is_not_found(&self) -> bool {
        matches!(self.problem, Problem::Refused(StatusCode::NOT_FOUND, ..))
    }
}

/// Refuses the first of these members that was given, with the reason why it cannot be honoured.
pub(super) fn refuse_any<const N: usize>(members: [(&str, bool, &str); N]) -> Result<()> {
    match members.into_iter().find(|(_, is_given, _)| *is_given) {
        Some((member, _, reason)) => Err(Refusal::invalid(member, format_args!("cannot be honoured, since {reason}"))),
        None => Ok(()),
    }
}

pub(super) fn if_found<T>(result: Result<T, impl Into<Refusal>>) -> Result<Option<T>> {
    match result.map_err(Into::into) {
        Err(refusal) if refusal.is_not_found() => Ok(None),
        result => result.map(Some),
    }
}

impl From<Problem> for Refusal {
    fn from(problem: Problem) -> Self {
        Self { problem, part: "body" }
    }
}

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        let missing = match error {
            Error::Store(StoreError::UnknownOrg(_) | StoreError::NotFound("organisation")) => "application",
            Error::Store(StoreError::NotFound("webhook")) => "endpoint",
            Error::Store(StoreError::NotFound("event")) => "message",
            other => return Problem::from(other).into(),
        };
        Problem::from(Error::from(StoreError::NotFound(missing))).into()
    }
}

impl From<StoreError> for Refusal {
    fn from(error: StoreError) -> Self {
        Error::from(error).into()
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let (status, code, detail, wait_seconds) = match self.problem {
            Problem::Repeated(_) => return self.problem.into_response(),
            Problem::RateLimited { detail, wait } => {
                (StatusCode::TOO_MANY_REQUESTS, "rate_limited", detail, wait.as_secs_f64().ceil() as u64)
            }
            Problem::Refused(_, code @ "invalid_json", detail) => (StatusCode::UNPROCESSABLE_ENTITY, code, detail, 0),
            Problem::Refused(status, code, detail) => (status, code, detail, 1),
        };
        let body = match status {
            StatusCode::UNPROCESSABLE_ENTITY => json!({"code": code, "detail": [fault(self.part, &detail)]}),
            StatusCode::UNAUTHORIZED => json!({"code": "authentication_failed", "detail": detail}),
            StatusCode::FORBIDDEN => json!({"code": "insufficient access", "detail": detail}),
            _ => json!({"code": code, "detail": detail}),
        };
        let may_pass = matches!(status, StatusCode::TOO_MANY_REQUESTS | StatusCode::SERVICE_UNAVAILABLE);
        (status, may_pass.then_some([(RETRY_AFTER, wait_seconds)]), Json(body)).into_response()
    }
}

/// From a detail that begins with the field.
fn fault(part: &str, detail: &str) -> serde_json::Value {
    let named = detail.split_once(": ").filter(|(field, _)| !field.contains(' '));
    let path = named.into_iter().flat_map(|(field, _)| if field == "data" { "payload" } else { field }.split('.'));
    let location = Vec::from_iter(std::iter::once(part).chain(path));
    json!({"loc": location, "msg": named.map_or(detail, |(_, cause)| cause), "type": "value_error"})
}

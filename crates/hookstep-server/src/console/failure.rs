//! Why a page cannot be shown, told as a page of its own.

use super::public;
use super::words::{about_a_member, sentence};
use crate::ops::Error;
use askama::Template;
use axum::Extension;
use axum::http::{StatusCode, header::RETRY_AFTER};
use axum::response::{Html, IntoResponse, Redirect, Response};
use hookstep_store::Error as StoreError;
use std::fmt::Display;

pub(super) enum Failure {
    /// With the page to return to after signing in.
    SignedOut(Option<String>),
    /// With the address of the page that has taken its place.
    Moved(String),
    Refused(Refusal),
}

/// Also an extension of its own answer, so that a form's values can be shown with it.
#[derive(Clone, Template)]
#[template(path = "failure.html")]
pub(super) struct Refusal {
    pub status: StatusCode,
    pub title: &'static str,
    pub cause: String,
}

impl Failure {
    pub(super) fn new(status: StatusCode, cause: impl Display) -> Self {
        let title = match status {
            StatusCode::FORBIDDEN => "Not allowed",
            StatusCode::NOT_FOUND => "Not found",
            StatusCode::SERVICE_UNAVAILABLE | StatusCode::TOO_MANY_REQUESTS => "Try again in a moment",
            _ => "That did not work",
        };
        Self::titled(status, title, cause)
    }

    pub(super) fn titled(status: StatusCode, title: &'static str, cause: impl Display) -> Self {
        Self::Refused(Refusal { status, title, cause: sentence(cause) })
    }

    pub(super) fn no_such_page() -> Self {
        Self::new(StatusCode::NOT_FOUND, "There is no page at this address.")
    }

    pub(super) fn unavailable(error: impl Display) -> Self {
        tracing::error!(%error, "a page of the console failed");
        Self::new(StatusCode::SERVICE_UNAVAILABLE, "The server cannot do this now.")
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        let status = match error {
            Error::UnknownKey => return Self::SignedOut(None),
            Error::Local(_) | Error::Store(StoreError::Unavailable(_) | StoreError::Fenced) => {
                return Self::unavailable(error);
            }
            Error::Store(StoreError::Damaged(_)) => {
                tracing::error!(%error, "a page of the console failed");
                StatusCode::INTERNAL_SERVER_ERROR
            }
            Error::Forbidden(_) => StatusCode::FORBIDDEN,
            Error::Store(StoreError::NotFound(_) | StoreError::UnknownOrg(_)) => StatusCode::NOT_FOUND,
            Error::Store(StoreError::Conflict(_)) => StatusCode::CONFLICT,
            Error::Busy(_) | Error::RateLimited { .. } | Error::Store(StoreError::Overloaded) => {
                StatusCode::TOO_MANY_REQUESTS
            }
            Error::Invalid { .. }
            | Error::HeldBack(_)
            | Error::Unverified(_)
            | Error::NoSecretYet
            | Error::TooLarge { .. }
            | Error::UrlRefused(_)
            | Error::TokenUrlRefused(_)
            | Error::Store(_) => StatusCode::UNPROCESSABLE_ENTITY,
        };
        let text = error.to_string();
        Self::new(status, about_a_member(&text).map_or(text.as_str(), |(_, cause)| cause))
    }
}

impl From<StoreError> for Failure {
    fn from(error: StoreError) -> Self {
        Error::from(error).into()
    }
}

impl From<askama::Error> for Failure {
    fn from(error: askama::Error) -> Self {
        Self::unavailable(error)
    }
}

impl IntoResponse for Failure {
    fn into_response(self) -> Response {
        match self {
            Self::SignedOut(None) => Redirect::to(&public("/console/sign-in")).into_response(),
            Self::SignedOut(Some(page)) => {
                let query = serde_html_form::to_string([("next", page)]).unwrap_or_default();
                Redirect::to(&public(format_args!("/console/sign-in?{query}"))).into_response()
            }
            Self::Moved(page) => Redirect::to(&page).into_response(),
            Self::Refused(refusal) => {
                let is_passing =
                    matches!(refusal.status, StatusCode::TOO_MANY_REQUESTS | StatusCode::SERVICE_UNAVAILABLE);
                let hint = is_passing.then_some([(RETRY_AFTER, "1")]);
                let page = Html(refusal.render().unwrap_or_default());
                (refusal.status, hint, Extension(refusal), page).into_response()
            }
        }
    }
}

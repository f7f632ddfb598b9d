//! Forms: reading one, and saying beside each field what is wrong with it.

use super::opened::Stamp;
use super::words::{about_a_member, sentence};
use super::{Result, show};
use crate::console::failure::Failure;
use crate::ops::Error;
use askama::Template;
use axum::body::to_bytes;
use axum::extract::{FromRequest, Request};
use axum::http::StatusCode;
use axum::response::IntoResponse;
use hookstep_core::pattern::{Pattern, Patterns};
use hookstep_core::{Invalid, json::explain};
use hookstep_store::Error as StoreError;
use serde::de::{DeserializeOwned, IgnoredAny};
use std::fmt::Display;

/// A form's fields, and the stamp of what it was opened on.
pub(super) struct Form<T>(pub T, pub Stamp);

impl<T: DeserializeOwned, S: Sync> FromRequest<S> for Form<T> {
    type Rejection = Failure;

    async fn from_request(request: Request, state: &S) -> Result<Self> {
        FormInParts::from_request(request, state)
            .await
            .map(|FormInParts(fields, IgnoredAny, stamp)| Self(fields, stamp))
    }
}

/// A [`Form`] that is read in two parts, since its encoding cannot nest one in the other.
pub(super) struct FormInParts<T, U>(pub T, pub U, pub Stamp);

impl<T: DeserializeOwned, U: DeserializeOwned, S: Sync> FromRequest<S> for FormInParts<T, U> {
    type Rejection = Failure;

    async fn from_request(request: Request, _: &S) -> Result<Self> {
        // `once` has read it, within its limits.
        let bytes = to_bytes(request.into_body(), usize::MAX).await.map_err(Failure::unavailable)?;
        Ok(Self(parse(&bytes)?, parse(&bytes)?, parse(&bytes)?))
    }
}

pub(super) fn parse<T: DeserializeOwned>(body: &[u8]) -> Result<T> {
    serde_html_form::from_bytes(body)
        .map_err(|cause| Failure::new(StatusCode::BAD_REQUEST, format_args!("the form is malformed: {cause}")))
}

/// What is wrong with a form, by the name of the field. Under no name is what concerns the whole form.
#[derive(Default)]
pub(super) struct Faults(Vec<(String, String)>);

impl Faults {
    pub(super) fn add(&mut self, field: &str, cause: impl Display) {
        self.0.push((field.into(), sentence(cause)));
    }

    /// The field's value, or `None` with its fault noted.
    pub(super) fn check<T>(&mut self, field: &str, value: Result<T, impl Display>) -> Option<T> {
        value.map_err(|cause| self.add(field, cause)).ok()
    }

    /// As [`check`](Self::check), for a field that may be left empty.
    pub(super) fn optional<T, E: Display>(
        &mut self,
        field: &str,
        text: &str,
        read: impl FnOnce(String) -> Result<T, E>,
    ) -> Option<Option<T>> {
        // Browsers send each line break as CR LF.
        self.check(field, filled(text).map(|text| read(text.replace("\r\n", "\n"))).transpose())
    }

    /// Notes an operation's refusal if the form can be put right, and passes any other on.
    pub(super) fn note(&mut self, error: Error) -> Result<()> {
        match error {
            Error::Invalid { field, cause } => self.add(&field, cause),
            Error::TokenUrlRefused(cause) => self.add("oauth2.token_url", cause),
            Error::UrlRefused(cause) => self.add("url", cause),
            Error::Store(StoreError::Conflict(cause) | StoreError::Invalid(cause)) => {
                let (field, cause) = about_a_member(&cause).unwrap_or(("", &cause));
                self.add(field, cause);
            }
            other => return Err(other.into()),
        }
        Ok(())
    }

    pub(super) fn of(&self, field: &str) -> Option<&str> {
        self.0.iter().find(|(name, _)| name == field).map(|(_, cause)| cause.as_str())
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

/// Shows a form again, with its faults.
pub(super) fn send_back(page: impl Template) -> Result {
    Ok((StatusCode::UNPROCESSABLE_ENTITY, show(page)?).into_response())
}

/// A field's text without the space around it, or `None` if it was left empty.
pub(super) fn filled(text: &str) -> Option<&str> {
    Some(text.trim()).filter(|text| !text.is_empty())
}

/// The items of a list that was typed with commas, spaces or line breaks between them.
pub(super) fn items(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| c == ',' || c.is_whitespace()).filter(|item| !item.is_empty())
}

pub(super) fn json<T: DeserializeOwned>(text: String) -> Result<T, String> {
    serde_json::from_str(&text).map_err(|cause| {
        if cause.is_data() { cause.to_string() } else { format!("is not JSON: {}", explain(&text, &cause)) }
    })
}

pub(super) fn patterns(text: &str) -> Result<Patterns, Invalid> {
    items(text).map(str::parse).collect::<Result<Vec<Pattern>, _>>()?.try_into()
}

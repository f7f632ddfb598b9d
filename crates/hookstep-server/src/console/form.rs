//! Forms: reading one within its limits, and saying beside each field what is wrong with it.

use super::{Failure, Result, show, words::sentence};
use crate::budget::Refusal;
use crate::ops::{App, Error};
use askama::Template;
use axum::extract::{FromRequest, Request};
use axum::http::StatusCode;
use axum::response::IntoResponse;
use hookstep_core::pattern::{Pattern, Patterns};
use hookstep_core::{Invalid, json::explain};
use hookstep_store::{Claim, Error as StoreError};
use serde::de::DeserializeOwned;
use std::{fmt::Display, sync::Arc};

const MAX_BYTES: usize = 256 << 10;

/// A form's fields, and its claim to be carried out once.
///
/// The claim is for a form whose answer shows a secret, and so cannot be a redirect. Such a form holds a [`nonce`]:
/// reloading its answer sends the same bytes, and filling it in again does not.
pub(super) struct Form<T>(pub T, pub Claim);

pub(super) fn nonce() -> u128 {
    rand::random()
}

impl<T: DeserializeOwned> FromRequest<Arc<App>> for Form<T> {
    type Rejection = Failure;

    async fn from_request(request: Request, app: &Arc<App>) -> Result<Self> {
        let (parts, body) = request.into_parts();
        let bytes =
            app.forms.read(body, MAX_BYTES, app.config.body_timeout()).await.map_err(|refusal| match refusal {
                Refusal::TooLarge => {
                    let cause = format_args!("The form is over its limit of {} KiB.", MAX_BYTES >> 10);
                    Failure::new(StatusCode::PAYLOAD_TOO_LARGE, cause)
                }
                Refusal::TooSlow => Failure::new(StatusCode::REQUEST_TIMEOUT, "The form took too long to arrive."),
                Refusal::CutOff => Failure::new(StatusCode::BAD_REQUEST, "The form was cut off."),
                Refusal::Crowded => Error::Busy("large forms").into(),
            })?;
        let fields = serde_html_form::from_bytes(&bytes)
            .map_err(|cause| Failure::new(StatusCode::BAD_REQUEST, format_args!("the form is malformed: {cause}")))?;
        Ok(Self(fields, Claim::new(parts.uri.path(), &bytes, &[], StatusCode::OK.as_u16())))
    }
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
            Error::UrlRefused(cause) => self.add("url", cause),
            Error::Store(StoreError::Conflict(cause) | StoreError::Invalid(cause)) => self.add("", cause),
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

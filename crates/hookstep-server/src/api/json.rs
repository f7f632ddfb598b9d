//! Reading JSON, with errors that name the field.

use super::Result;
use crate::api::problem::Problem;
use crate::ops::Error;
use axum::http::StatusCode;
use hookstep_core::json::explain;
use serde::{Deserialize, de::IgnoredAny};
use std::{borrow::Cow, fmt::Display};

pub(super) fn malformed(cause: impl Display) -> Problem {
    Problem::new(StatusCode::BAD_REQUEST, "invalid_json", format!("the body is not JSON: {cause}"))
}

/// UTF-8, unless a byte-order mark says otherwise.
pub(super) fn text(bytes: &[u8]) -> Result<Cow<'_, str>> {
    match encoding_rs::UTF_8.decode(bytes) {
        (text, _, false) => Ok(text),
        (_, encoding, true) => Err(malformed(format_args!("it is not valid {}", encoding.name()))),
    }
}

/// Reads an object. No text at all will do if every member is optional. `within` is the place of `text` in the body.
pub(super) fn parse<'a, T: Deserialize<'a>>(text: &'a str, within: Option<&dyn Display>) -> Result<T> {
    let start = text.trim_start().bytes().next();
    if start.is_none() {
        return serde_json::from_str("{}").map_err(|error| malformed(format!("it is empty, with a {}", cause(&error))));
    }
    if start == Some(b'{')
        && let Ok(value) = serde_json::from_str(text)
    {
        return Ok(value);
    }

    // Finding out what is wrong takes two more passes, which a good body is spared.
    serde_json::from_str::<IgnoredAny>(text).map_err(|error| malformed(explain(text, &error)))?;
    Ok(parse_object(text, "the body", within)?)
}

/// As [`parse`], for text that is known to be JSON. `whole` is what to call it if it is not `within` anything.
pub(super) fn parse_object<'a, T: Deserialize<'a>>(
    text: &'a str,
    whole: &str,
    within: Option<&dyn Display>,
) -> Result<T, Error> {
    let whole = within.map_or_else(|| whole.to_owned(), ToString::to_string);
    if !text.trim_start().starts_with('{') {
        return Err(Error::invalid(whole, "must be a JSON object"));
    }
    serde_path_to_error::deserialize(&mut serde_json::Deserializer::from_str(text)).map_err(|error| {
        let field = match within {
            _ if error.path().iter().len() == 0 => whole,
            Some(within) => format!("{within}.{}", error.path()),
            None => error.path().to_string(),
        };
        Error::invalid(field, cause(error.inner()))
    })
}

/// Without the line and column, which add nothing to a field's name, and without a value of the wrong type, which may be
/// a secret.
fn cause(error: &serde_json::Error) -> String {
    let text = error.to_string();
    let text = text.rsplit_once(" at line ").map_or(&*text, |(cause, _)| cause);
    let text = match text.rsplit_once(", expected ").filter(|_| text.starts_with("invalid type: ")) {
        Some((found, wanted)) => {
            format!("{}, expected {wanted}", found.split(['"', '`']).next().unwrap_or_default().trim_end())
        }
        None => text.to_owned(),
    };
    text.replace("expected a sequence", "expected a list")
}

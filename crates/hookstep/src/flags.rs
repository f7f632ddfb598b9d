//! Readers of flag values that several commands share. Each trims what was pasted around the value.

use crate::exit;
use anyhow::Context;
use clap::builder::{BoolishValueParser, TypedValueParser};
use clap::{Arg, Command, error::ErrorKind};
use hookstep_core::pattern::{Pattern, Patterns};
use hookstep_protocol::Secret;
use std::path::PathBuf;
use std::{ffi::OsStr, fmt::Display, str::FromStr, time::Duration};
use url::Url;

/// Keeps every sum of an instant and a flag's duration far from overflowing.
const LONGEST: Duration = Duration::from_secs(100 * 365 * 24 * 60 * 60);

pub(crate) fn trimmed<T: FromStr<Err: Display>>(text: &str) -> Result<T, String> {
    text.trim().parse().map_err(|error: T::Err| error.to_string())
}

/// Refuses quotes that no shell has removed. They would become part of a folder's name, or of a key.
pub(crate) fn unquoted(text: &str) -> Result<&str, String> {
    let text = text.trim();
    let is_within = |(open, close)| {
        text.strip_prefix(open).and_then(|rest| rest.strip_suffix(close)).is_some_and(|inner| !inner.contains(close))
    };
    if [('"', '"'), ('\'', '\''), ('“', '”'), ('‘', '’')].into_iter().any(is_within) {
        return Err("is in quotes; remove them, since `docker run --env-file` and the like keep them".into());
    }
    Ok(text)
}

pub(crate) fn path(text: &str) -> Result<PathBuf, String> {
    match unquoted(text)? {
        "" => Err("must not be empty".into()),
        path if path == "~" || path.starts_with("~/") || path.starts_with('$') => {
            Err("starts with a `~` or a `$` that no shell has expanded; write the path in full".into())
        }
        path => Ok(path.into()),
    }
}

/// A file that cannot be a stream.
pub(crate) fn file(text: &str) -> Result<PathBuf, String> {
    match text.trim() {
        "-" => Err("must name a file, and cannot be standard input or output".into()),
        text => path(text),
    }
}

/// The value of a switch's variable.
pub(crate) fn switch(text: &str) -> Result<bool, String> {
    let parsed = BoolishValueParser::new().parse_ref(&Command::default(), None, text.trim().as_ref());
    parsed.map_err(|_| "write true or false".into())
}

/// A whole number from 1 to `MAX`.
pub(crate) fn count<const MAX: u32>(text: &str) -> Result<u32, String> {
    let count = text.trim().parse().ok().filter(|count| (1..=MAX).contains(count));
    count.ok_or_else(|| format!("must be a whole number from 1 to {MAX}"))
}

pub(crate) fn duration(text: &str) -> Result<Duration, String> {
    let duration = hookstep_core::time::parse_duration(text).map_err(|invalid| invalid.0)?;
    if duration <= LONGEST { Ok(duration) } else { Err("must be at most 100 years".into()) }
}

pub(crate) fn positive_duration(text: &str) -> Result<Duration, String> {
    Some(duration(text)?).filter(|duration| !duration.is_zero()).ok_or_else(|| "must be more than zero".into())
}

/// Reads a secret. Unlike clap's own, its error does not repeat the value.
#[derive(Clone)]
pub(crate) struct Hidden<T>(pub fn(&str) -> Result<T, String>);

impl<T: Clone + Send + Sync + 'static> TypedValueParser for Hidden<T> {
    type Value = T;

    fn parse_ref(&self, command: &Command, arg: Option<&Arg>, value: &OsStr) -> Result<T, clap::Error> {
        self.0(value.to_string_lossy().trim()).map_err(|cause| {
            let flag = arg.map(ToString::to_string).unwrap_or_default();
            command.clone().error(ErrorKind::ValueValidation, format!("invalid value for '{flag}': {cause}"))
        })
    }
}

/// A host or an address, and a port.
pub(crate) fn listen_address(text: &str) -> Result<String, String> {
    match text.trim().rsplit_once(':') {
        Some((host, port)) if !host.is_empty() && port.parse::<u16>().is_ok() => Ok(text.trim().to_owned()),
        _ => Err("write it like 127.0.0.1:8080, or 0.0.0.0:8080 for every interface".into()),
    }
}

/// The delimiter of a flag whose values may hold commas: they part a list only in its variable.
pub(crate) fn comma_in_variable(flag: &str) -> Option<char> {
    let is_given = std::env::args_os().any(|arg| arg.to_string_lossy().starts_with(flag));
    (!is_given).then_some(',')
}

pub(crate) fn http_url(text: &str) -> Result<Url, String> {
    let url = Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    url.ok_or_else(|| "must be a URL that starts with http:// or https://".into())
}

/// The name is checked here because errors quote it, and without its colon it could be part of a secret.
pub(crate) fn header(text: &str) -> Result<(String, String), String> {
    match text.split_once(':').map(|(name, value)| (name.trim(), value.trim())) {
        Some((name, value)) if reqwest::header::HeaderName::try_from(name).is_ok() => {
            Ok((name.to_owned(), value.to_owned()))
        }
        _ => Err("write it like 'Name: value'".into()),
    }
}

/// An API key, which must fit in a header.
pub(crate) fn key(text: &str) -> Result<String, String> {
    let is_fit = !text.is_empty() && !text.contains(char::is_control);
    is_fit.then(|| text.to_owned()).ok_or_else(|| "must be an API key, on one line".into())
}

/// The values of `--events`. None at all means every type.
pub(crate) fn patterns(patterns: Vec<Pattern>) -> anyhow::Result<Option<Patterns>> {
    (!patterns.is_empty()).then(|| patterns.try_into()).transpose().context("--events").map_err(exit::wrong_setting)
}

/// A duration means so long ago.
pub(crate) fn time_or_age(text: &str) -> Result<hookstep_core::time::Timestamp, String> {
    trimmed(text).or_else(|fault| positive_duration(text).map(|age| hookstep_store::now() - age).map_err(|_| fault))
}

pub(crate) fn secret_text(text: &str) -> Result<Secret, String> {
    Secret::from_text(text).map_err(|error| error.to_string())
}

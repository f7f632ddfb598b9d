//! Paths as a browser must ask for them: under the prefix that the public URL may have. Routes are without it.
//!
//! Like the brand, it is the process's own, since a page that says why a request failed has no state at hand.

use std::{fmt::Display, sync::OnceLock};

static PREFIX: OnceLock<String> = OnceLock::new();

pub(crate) fn adopt_prefix(prefix: &str) {
    PREFIX.get_or_init(|| prefix.into());
}

pub(super) fn prefix() -> &'static str {
    PREFIX.get().map_or("", String::as_str)
}

/// From a route's path, which starts with a slash.
pub(super) fn public(path: impl Display) -> String {
    format!("{}{path}", prefix())
}

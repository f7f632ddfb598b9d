//! The address under which callers and browsers reach a server.

use crate::Invalid;
use crate::destination::Destination;
use std::{fmt, str::FromStr};

/// Spelled as a browser spells it, and with no slash at its end.
#[derive(Clone, Debug)]
pub struct PublicUrl {
    origin: String,
    prefix: String,
}

impl PublicUrl {
    pub fn origin(&self) -> &str {
        &self.origin
    }

    /// What the path of every route starts with. It is empty, or like `/hooks`, and needs escaping nowhere.
    pub fn prefix(&self) -> &str {
        &self.prefix
    }

    pub fn is_https(&self) -> bool {
        self.origin.starts_with("https:")
    }
}

impl FromStr for PublicUrl {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        let url = text.parse::<Destination>().map_err(|cause| Invalid(cause.to_string()))?;
        if text.contains(['?', '#']) {
            return Err(Invalid::new("must not have a query or a fragment"));
        }
        let prefix = url.target().trim_end_matches('/');
        let is_plain = |segment: &str| {
            !matches!(segment, "" | "." | "..")
                && segment.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.~".contains(&byte))
        };
        if !prefix.split('/').skip(1).all(is_plain) {
            return Err(Invalid::new("may have only letters, digits and - _ . ~ between the slashes of its path"));
        }
        Ok(Self { origin: url.origin(), prefix: prefix.into() })
    }
}

impl fmt::Display for PublicUrl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.origin, self.prefix)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_prefix_is_the_path_without_its_last_slash() {
        for (text, prefix) in [("", ""), ("/", ""), ("/hooks", "/hooks"), ("/a/v1.0_~-/", "/a/v1.0_~-")] {
            let url: PublicUrl = format!("HTTPS://Example.com:443{text}").parse().unwrap();
            assert_eq!((url.origin(), url.prefix()), ("https://example.com", prefix));
        }
    }

    #[test]
    fn a_path_that_a_router_or_a_cookie_would_misread_is_refused() {
        for path in ["//evil.example", "/a//b", "/{org}", "/*rest", "/:id", "/a;b", "/a b", "/ü", "/a%2Fb", "/a?b"] {
            assert!(format!("https://example.com{path}").parse::<PublicUrl>().is_err(), "{path}");
        }
    }
}

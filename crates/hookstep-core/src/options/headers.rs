//! `headers`: fixed headers that go with each of a webhook's requests.

use crate::{Invalid, text::check_name};
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, HashSet};
use utoipa::ToSchema;

const MAX_HEADERS: usize = 20;
const MAX_NAME_CHARS: usize = 128;
const MAX_VALUE_BYTES: usize = 4096;
const OWN_PREFIXES: [&str; 2] = ["webhook-", "x-kb-"];
const RESERVED_PREFIXES: [&str; 2] = ["content-", "proxy-"];
const RESERVED: [&str; 8] =
    ["host", "connection", "keep-alive", "te", "trailer", "transfer-encoding", "upgrade", "expect"];

pub(crate) fn check_header_name(name: &str) -> Result<(), Invalid> {
    check_name(name, "!#$%&'*+-.^_|~", MAX_NAME_CHARS).map_err(|cause| Invalid(format!("a name {cause}")))
}

/// Whether HTTP itself gives a meaning to this name, in lower case.
pub(super) fn is_the_connections(name: &str) -> bool {
    RESERVED.contains(&name) || RESERVED_PREFIXES.iter().any(|prefix| name.starts_with(prefix))
}

/// Whether HTTP or Hookstep gives a meaning to this name, in lower case.
pub(crate) fn is_reserved(name: &str) -> bool {
    is_the_connections(name) || OWN_PREFIXES.iter().any(|prefix| name.starts_with(prefix))
}

/// Up to 20 fixed headers, such as the receiver's own `Authorization`. The values are never shown again.
// No `Debug`, and no error quotes a value, since most are credentials.
#[derive(Clone, Default, Serialize, Deserialize, ToSchema)]
#[serde(try_from = "BTreeMap<String, String>")]
pub struct Headers(BTreeMap<String, String>);

impl Headers {
    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().map(|(name, value)| (name.as_str(), value.as_str()))
    }

    pub fn names(&self) -> Vec<String> {
        self.0.keys().cloned().collect()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// With these set, or removed if they have no value, in whatever letter case they were named.
    pub fn patched<'a>(
        &'a self,
        changes: impl IntoIterator<Item = (&'a str, Option<&'a str>)>,
    ) -> Result<Self, Invalid> {
        let changes = Vec::from_iter(changes);
        let kept =
            self.iter().filter(|(old, _)| changes.iter().all(|(name, _)| !name.trim().eq_ignore_ascii_case(old)));
        Self::new(kept.chain(changes.iter().filter_map(|&(name, value)| Some((name, value?)))))
    }

    pub fn new<'a>(given: impl IntoIterator<Item = (&'a str, &'a str)>) -> Result<Self, Invalid> {
        let (mut headers, mut seen) = (BTreeMap::new(), HashSet::new());
        for (name, value) in given.into_iter().map(|(name, value)| (name.trim(), value.trim())) {
            check_header_name(name)?;
            let lower = name.to_ascii_lowercase();
            let refuse = |cause: &str| Err(Invalid(format!("`{name}` {cause}")));
            if is_reserved(&lower) {
                return refuse("is Hookstep's or the connection's own, and cannot be set");
            }
            if !seen.insert(lower) {
                return refuse("is given twice");
            }
            if value.len() > MAX_VALUE_BYTES || !value.bytes().all(|byte| byte.is_ascii_graphic() || byte == b' ') {
                return refuse(&format!("must have a value of at most {MAX_VALUE_BYTES} visible ASCII characters"));
            }
            headers.insert(name.to_owned(), value.to_owned());
        }
        match headers.len() {
            ..=MAX_HEADERS => Ok(Self(headers)),
            count => Err(Invalid(format!("has {count} headers; the limit is {MAX_HEADERS}"))),
        }
    }
}

impl TryFrom<BTreeMap<String, String>> for Headers {
    type Error = Invalid;

    fn try_from(given: BTreeMap<String, String>) -> Result<Self, Invalid> {
        Self::new(given.iter().map(|(name, value)| (name.as_str(), value.as_str())))
    }
}

//! An application's own notes on an organisation or a webhook.

use crate::Invalid;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::fmt;
use utoipa::ToSchema;

const MAX_BYTES: usize = 4096;

/// Strings by name, of up to 4 KiB in all. Hookstep keeps them and shows them, and sends them to no receiver.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(try_from = "BTreeMap<String, String>")]
pub struct Metadata(BTreeMap<String, String>);

impl Metadata {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().map(|(name, value)| (name.as_str(), value.as_str()))
    }
}

impl TryFrom<BTreeMap<String, String>> for Metadata {
    type Error = Invalid;

    fn try_from(members: BTreeMap<String, String>) -> Result<Self, Invalid> {
        match members.iter().map(|(name, value)| name.len() + value.len()).sum() {
            ..=MAX_BYTES => Ok(Self(members)),
            bytes => Err(Invalid(format!("has {bytes} bytes of names and values; the limit is {MAX_BYTES}"))),
        }
    }
}

/// As JSON, or nothing if it is empty.
impl fmt::Display for Metadata {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_empty() { Ok(()) } else { f.write_str(&serde_json::to_string(self).map_err(|_| fmt::Error)?) }
    }
}

//! Channels, by which a publisher sends an event to only some of an organisation's webhooks.

use crate::Invalid;
use crate::text::{check_length, list};
use serde::{Deserialize, Serialize};
use std::{fmt, str::FromStr};
use utoipa::ToSchema;

const MAX_NAMES: usize = 10;
const MAX_CHARS: usize = 256;

/// Up to 10 names. A webhook that has any gets only the events that share one.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(try_from = "Vec<String>")]
#[schema(max_items = 10, example = json!(["project-7"]))]
pub struct Channels(Vec<String>);

impl Channels {
    pub(crate) fn none() -> &'static Self {
        static NONE: Channels = Channels(Vec::new());
        &NONE
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn names(&self) -> &[String] {
        &self.0
    }

    /// Whether a webhook with these gets an event with those.
    pub fn admit(&self, of_event: &Self) -> bool {
        self.is_empty() || of_event.0.iter().any(|name| self.0.contains(name))
    }
}

impl TryFrom<Vec<String>> for Channels {
    type Error = Invalid;

    fn try_from(mut names: Vec<String>) -> Result<Self, Invalid> {
        if names.len() > MAX_NAMES {
            return Err(Invalid(format!("has {} names; the limit is {MAX_NAMES}", names.len())));
        }
        for name in &names {
            check_length(name, 1, MAX_CHARS).map_err(|cause| Invalid(format!("a name {cause}")))?;
            if name.trim() != name || name.contains(|c: char| c == ',' || c.is_control()) {
                return Err(Invalid(format!(
                    "{name:?} holds a comma or a control character, or has a space at an end"
                )));
            }
        }
        names.sort_unstable();
        names.dedup();
        Ok(Self(names))
    }
}

impl FromStr for Channels {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        Vec::from_iter(list(text).map(str::to_owned)).try_into()
    }
}

impl fmt::Display for Channels {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.join(", "))
    }
}

//! `ordering`: which of a webhook's deliveries wait for each other.

use crate::Invalid;
use serde::{Deserialize, Serialize};
use std::{fmt, str::FromStr};
use utoipa::ToSchema;

/// A delivery waits for all earlier ones (`strict`), for those about its `object`, or for `none`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Ordering {
    #[default]
    Strict,
    Object,
    None,
}

impl Ordering {
    pub fn is_strict(self) -> bool {
        self == Self::Strict
    }

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Strict => "strict",
            Self::Object => "object",
            Self::None => "none",
        }
    }
}

impl FromStr for Ordering {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        let is_it = |ordering: &Self| ordering.as_str().eq_ignore_ascii_case(text.trim());
        let found = [Self::Strict, Self::Object, Self::None].into_iter().find(is_it);
        found.ok_or_else(|| Invalid::new("must be strict, object or none"))
    }
}

impl fmt::Display for Ordering {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.as_str())
    }
}

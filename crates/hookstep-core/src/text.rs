//! Callers' text, checked once against its limit.

use crate::Invalid;
use serde::{Deserialize, Serialize};

/// Free text of `MIN` to `MAX` characters. It holds no NUL, which not every database can store.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct Text<const MIN: usize, const MAX: usize>(String);

pub type Name = Text<1, 255>;
pub type EventKey = Text<1, 256>;
pub type Description = Text<0, 1000>;

impl<const MIN: usize, const MAX: usize> Text<MIN, MAX> {
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl<const MIN: usize, const MAX: usize> TryFrom<String> for Text<MIN, MAX> {
    type Error = Invalid;

    fn try_from(text: String) -> Result<Self, Invalid> {
        check_length(&text, MIN, MAX)?;
        if text.contains('\0') {
            return Err(Invalid::new("must not hold a NUL character"));
        }
        Ok(Self(text))
    }
}

impl<const MIN: usize, const MAX: usize> From<Text<MIN, MAX>> for String {
    fn from(text: Text<MIN, MAX>) -> Self {
        text.0
    }
}

/// The items of a list as a person types it, with commas or line ends between them.
pub(crate) fn list(text: &str) -> impl Iterator<Item = &str> {
    text.split([',', '\n']).map(str::trim).filter(|item| !item.is_empty())
}

pub(crate) fn check_length(text: &str, min: usize, max: usize) -> Result<(), Invalid> {
    match text.chars().count() {
        0 if min > 0 => Err(Invalid::new("must not be empty")),
        chars if chars < min => Err(Invalid(format!("has {chars} characters; it needs {min}"))),
        chars if chars > max => Err(Invalid(format!("has {chars} characters; the limit is {max}"))),
        _ => Ok(()),
    }
}

/// Checks a name that must be safe in a header and a URL: ASCII letters, digits and the given punctuation.
pub(crate) fn check_name(text: &str, punctuation: &str, max: usize) -> Result<(), Invalid> {
    check_length(text, 1, max)?;
    match text.chars().find(|&c| !c.is_ascii_alphanumeric() && !punctuation.contains(c)) {
        Some(c) => Err(Invalid(format!("{text:?} holds {c:?}; use only letters, digits and any of `{punctuation}`"))),
        None => Ok(()),
    }
}

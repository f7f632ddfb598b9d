//! A place in a request.

use crate::options::check_header_name;
use crate::text::check_length;
use crate::{Invalid, json_as_text};
use std::{borrow::Cow, fmt, str::FromStr};

const MAX_POINTER_CHARS: usize = 256;
/// Each level is one more pass over a body that may be large.
const MAX_POINTER_LEVELS: usize = 8;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Place {
    /// In lower case.
    Header(Cow<'static, str>),
    /// Into the body.
    Pointer(Cow<'static, str>),
}

impl Place {
    pub(super) const fn header(name: &'static str) -> Self {
        Self::Header(Cow::Borrowed(name))
    }

    pub(super) const fn pointer(pointer: &'static str) -> Self {
        Self::Pointer(Cow::Borrowed(pointer))
    }
}

impl FromStr for Place {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        let text = text.trim();
        if text.starts_with('/') {
            check_length(text, 1, MAX_POINTER_CHARS)?;
            if text.matches('/').count() > MAX_POINTER_LEVELS {
                return Err(Invalid(format!("leads more than {MAX_POINTER_LEVELS} levels deep")));
            }
            return Ok(Self::Pointer(text.to_owned().into()));
        }
        // A dotted path is a slip far more often than it is a header's name.
        if check_header_name(text).is_err() || text.contains('.') {
            return Err(Invalid::new("must be a header's name, or a JSON Pointer such as /data/id"));
        }
        Ok(Self::Header(text.to_ascii_lowercase().into()))
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (Self::Header(text) | Self::Pointer(text)) = self;
        f.write_str(text)
    }
}

json_as_text!(Place);

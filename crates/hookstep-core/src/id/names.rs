//! An application's own names for organisations and webhooks, and the places that take a name or an id.

use super::{OrgId, WebhookId};
use crate::text::check_length;
use crate::{Invalid, json_as_text};
use std::{fmt, str::FromStr};
use utoipa::openapi::{ObjectBuilder, RefOr, Schema, Type};
use utoipa::{PartialSchema, ToSchema};

const MAX_CHARS: usize = 256;
const SLUG_ALONE: &str = "slug:";
const ID_ALONE: &str = "id:";

/// It must be able to stand in a header and, escaped, in a path.
fn check(name: &str) -> Result<String, Invalid> {
    check_length(name, 1, MAX_CHARS)?;
    match name.chars().find(|c| !c.is_ascii_graphic()) {
        Some(c) => Err(Invalid(format!("{name:?} holds {c:?}; use only visible ASCII characters"))),
        None if matches!(name, "*" | "." | "..") => Err(Invalid::new("must not be `*`, `.` or `..`")),
        None => Ok(name.to_owned()),
    }
}

macro_rules! own_name {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Debug, PartialEq, Eq, Hash, ToSchema)]
        #[schema(min_length = 1, max_length = 256, pattern = "^[!-~]+$")]
        pub struct $name(String);

        impl $name {
            pub fn as_str(&self) -> &str {
                &self.0
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str(&self.0)
            }
        }

        json_as_text!($name);
    };
}

own_name!(
    /// Your own name for an organisation: any visible ASCII characters, but not `*`, `.` or `..`.
    Slug
);

impl FromStr for Slug {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        check(text).map(Self)
    }
}

own_name!(
    /// Your own name for a webhook, which works wherever its id does: any visible ASCII characters, but not `*`, `.` or `..`.
    Uid
);

impl FromStr for Uid {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        match text.parse::<WebhookId>() {
            Ok(_) => Err(Invalid::new("must not have the form of a webhook's id")),
            Err(_) => check(text).map(Self),
        }
    }
}

/// An organisation as a caller names it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum OrgRef {
    /// `id:42`.
    Id(OrgId),
    /// `slug:42`, or any text that is not all digits.
    Slug(Slug),
    /// `42`. It means the id, and is refused if it is also another organisation's slug.
    Digits(OrgId, Slug),
}

impl OrgRef {
    /// For digits that Hookstep itself wrote, as in the console's links.
    pub fn with_digits_as_id(self) -> Self {
        if let Self::Digits(id, _) = self { Self::Id(id) } else { self }
    }
}

fn is_digits(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

impl FromStr for OrgRef {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        let id = |digits: &str| {
            let id = digits.parse::<i64>().ok().and_then(|id| id.try_into().ok());
            id.ok_or_else(|| Invalid(format!("{digits} is no organisation's id; write a slug as {SLUG_ALONE}{digits}")))
        };
        match (text.strip_prefix(SLUG_ALONE), text.strip_prefix(ID_ALONE)) {
            (Some(slug), _) => slug.parse().map(Self::Slug),
            (_, Some(digits)) if is_digits(digits) => id(digits).map(Self::Id),
            _ if is_digits(text) => Ok(Self::Digits(id(text)?, text.parse()?)),
            _ => text.parse().map(Self::Slug),
        }
    }
}

/// In the shortest form that reads back the same.
impl fmt::Display for OrgRef {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Id(id) => write!(f, "{ID_ALONE}{}", id.0),
            Self::Slug(slug) if slug.0.parse().as_ref() != Ok(self) => write!(f, "{SLUG_ALONE}{slug}"),
            Self::Slug(text) | Self::Digits(_, text) => text.fmt(f),
        }
    }
}

json_as_text!(OrgRef);

/// A webhook as a caller names it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum WebhookRef {
    Id(WebhookId),
    Uid(Uid),
}

impl PartialSchema for WebhookRef {
    fn schema() -> RefOr<Schema> {
        let text = ObjectBuilder::new().schema_type(Type::String).min_length(Some(1)).max_length(Some(MAX_CHARS));
        text.description(Some("A webhook's id, or its `uid`.")).into()
    }
}

impl ToSchema for WebhookRef {}

impl FromStr for WebhookRef {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        text.parse().map(Self::Id).or_else(|_| text.parse().map(Self::Uid))
    }
}

impl fmt::Display for WebhookRef {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Id(id) => id.fmt(f),
            Self::Uid(uid) => uid.fmt(f),
        }
    }
}

json_as_text!(WebhookRef);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn digits_mean_an_id_unless_they_are_marked_as_a_slug() {
        let slug = |text: &str| Slug(text.into());
        for (text, name) in [
            ("42", OrgRef::Digits(OrgId(42), slug("42"))),
            ("id:42", OrgRef::Id(OrgId(42))),
            ("slug:42", OrgRef::Slug(slug("42"))),
            ("slug:slug:a", OrgRef::Slug(slug("slug:a"))),
            ("auth0|5f7c", OrgRef::Slug(slug("auth0|5f7c"))),
            ("id:x", OrgRef::Slug(slug("id:x"))),
            ("-42", OrgRef::Slug(slug("-42"))),
        ] {
            assert_eq!((text.parse(), name.to_string()), (Ok(name.clone()), text.to_owned()));
        }
        for text in ["", "0", "a b", "..", "*", "slug:", "é", "99999999999999999999"] {
            assert!(text.parse::<OrgRef>().is_err(), "{text}");
        }
    }
}

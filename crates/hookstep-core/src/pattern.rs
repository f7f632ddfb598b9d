//! Which event types a webhook or a feed reader wants.

use crate::{Invalid, event::EventType, json_as_text};
use serde::{Deserialize, Serialize};
use std::{fmt, str::FromStr};

/// What may stand before the `*` of a prefix.
pub(crate) const SEPARATORS: [char; 3] = ['.', '/', ':'];

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Pattern {
    /// `*`: every type but Hookstep's own.
    Any,
    /// `card.*`, held as `card.`.
    Prefix(EventType),
    Exact(EventType),
}

impl Pattern {
    fn matches(&self, name: &str) -> bool {
        match self {
            Self::Any => !name.starts_with(EventType::OWN_PREFIX),
            Self::Prefix(prefix) => name.starts_with(prefix.as_str()),
            Self::Exact(exact) => name == exact.as_str(),
        }
    }
}

impl FromStr for Pattern {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        let text = text.trim();
        match text.split_once('*') {
            None => text.parse().map(Self::Exact),
            Some(("", "")) => Ok(Self::Any),
            Some((prefix, "")) if prefix.len() > 1 && prefix.ends_with(SEPARATORS) => prefix.parse().map(Self::Prefix),
            Some(_) => {
                Err(Invalid::new("`*` may only stand alone or at the end after `.`, `/` or `:`, as in `card.*`"))
            }
        }
    }
}

impl fmt::Display for Pattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Any => f.write_str("*"),
            Self::Prefix(prefix) => write!(f, "{prefix}*"),
            Self::Exact(exact) => exact.fmt(f),
        }
    }
}

json_as_text!(Pattern);

/// Patterns of event types: an exact type, `card.*` for every type that starts with `card.`, or `*`. A `*` may also
/// follow `/` or `:`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, utoipa::ToSchema)]
#[serde(try_from = "Vec<Pattern>")]
#[schema(value_type = Vec<String>, min_items = 1, max_items = 500, example = json!(["card.*"]))]
pub struct Patterns(Vec<Pattern>);

impl Patterns {
    pub const MAX: usize = 500;

    pub fn any() -> Self {
        Self(vec![Pattern::Any])
    }

    pub fn matches(&self, event_type: &EventType) -> bool {
        self.matches_name(event_type.as_str())
    }

    /// For another sender's type, which may be any text.
    pub fn matches_name(&self, name: &str) -> bool {
        self.0.iter().any(|pattern| pattern.matches(name))
    }

    pub fn iter(&self) -> impl Iterator<Item = &Pattern> {
        self.0.iter()
    }
}

impl TryFrom<Vec<Pattern>> for Patterns {
    type Error = Invalid;

    fn try_from(patterns: Vec<Pattern>) -> Result<Self, Invalid> {
        match patterns.len() {
            0 => Err(Invalid::new("needs at least one pattern; `*` matches every type")),
            1..=Self::MAX => Ok(Self(patterns)),
            count => Err(Invalid(format!("has {count} patterns; the limit is {}", Self::MAX))),
        }
    }
}

/// Reads patterns separated by commas.
impl FromStr for Patterns {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        text.split(',').map(str::parse).collect::<Result<Vec<_>, _>>()?.try_into()
    }
}

impl fmt::Display for Patterns {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.iter().map(Pattern::to_string).collect::<Vec<_>>().join(","))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn matches(pattern: &str, event_type: &str) -> bool {
        pattern.parse::<Pattern>().unwrap().matches(event_type)
    }

    #[test]
    fn a_prefix_matches_at_any_depth_and_only_in_its_own_case() {
        assert!(matches("card.*", "card.a") && matches("card.*", "card.a.b"));
        assert!(!matches("card.*", "card") && !matches("card.*", "cards.a") && !matches("card.*", "Card.a"));
        assert!(matches("orders/*", "orders/paid") && matches("a:*", "a:b.c") && !matches("a:*", "a.b"));
    }

    #[test]
    fn own_events_must_be_asked_for_by_name() {
        assert!(!matches("*", "webhook.paused"));
        assert!(matches("webhook.*", "webhook.paused") && matches("webhook.paused", "webhook.paused"));
    }

    #[test]
    fn a_star_anywhere_else_is_refused() {
        for text in ["card*", "*.updated", "card.*.x", "**", ".*", "card.**"] {
            assert!(text.parse::<Pattern>().is_err(), "{text}");
        }
    }
}

//! The parts of an event, each checked once.

use crate::json::{canonical, whole};
use crate::text::{Name, check_name};
use crate::{Invalid, destination::Destination, json_as_text};
use serde::de::{self, Deserializer};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use std::{fmt, str::FromStr};
use utoipa::ToSchema;
use utoipa::openapi::schema::{ObjectBuilder, SchemaType, Type};

/// What happened, such as `card.updated`: letters, digits and `_ . - : /`.
#[derive(Clone, Debug, PartialEq, Eq, Hash, ToSchema)]
#[schema(min_length = 1, max_length = 256, pattern = "^[A-Za-z0-9_.:/-]+$", example = "card.updated")]
pub struct EventType(String);

impl EventType {
    pub const MAX_CHARS: usize = 256;
    /// Starts the types of Hookstep's own events, and no publisher's.
    pub const OWN_PREFIX: &str = "webhook.";

    pub(crate) fn own(name: &str) -> Self {
        Self([Self::OWN_PREFIX, name].concat())
    }

    pub fn test() -> Self {
        Self::own("test")
    }

    pub fn is_own(&self) -> bool {
        self.0.starts_with(Self::OWN_PREFIX)
    }

    pub fn publishable(self) -> Result<Self, Invalid> {
        if self.is_own() {
            Err(Invalid::new("the prefix `webhook.` is kept for Hookstep's own events"))
        } else {
            Ok(self)
        }
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl FromStr for EventType {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        check_name(text, "_.-:/", Self::MAX_CHARS)?;
        Ok(Self(text.to_owned()))
    }
}

impl fmt::Display for EventType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

json_as_text!(EventType);

/// The thing that an event is about.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields, expecting = "an object with `type` and `id`")]
#[schema(as = EventObject)]
pub struct Object {
    #[serde(deserialize_with = "name")]
    #[schema(min_length = 1, max_length = 255, example = "card")]
    pub r#type: String,
    #[serde(deserialize_with = "name_or_integer")]
    #[schema(schema_with = text_or_integer)]
    pub id: String,
}

/// What a described field calls an [`Object`], since utoipa takes that name to mean any JSON object.
pub type EventObject = Object;

fn text_or_integer() -> ObjectBuilder {
    ObjectBuilder::new()
        .schema_type(SchemaType::from_iter([Type::String, Type::Integer]))
        .min_length(Some(1))
        .max_length(Some(255))
        .description(Some("An integer is accepted too, and becomes text."))
}

fn name<'de, D: Deserializer<'de>>(deserializer: D) -> Result<String, D::Error> {
    Name::deserialize(deserializer).map(String::from)
}

/// Goes by the JSON text, so that an integer of any size keeps its digits.
fn name_or_integer<'de, D: Deserializer<'de>>(deserializer: D) -> Result<String, D::Error> {
    let json = <&RawValue>::deserialize(deserializer)?.get();
    let text = integer_id(json).or_else(|| serde_json::from_str(json).ok());
    let text = text.ok_or_else(|| de::Error::custom("must be a string or an integer"))?;
    Name::try_from(text).map(String::from).map_err(de::Error::custom)
}

/// The id that a whole number stands for. `json` must be well formed.
pub(crate) fn integer_id(json: &str) -> Option<String> {
    if json.bytes().all(|byte| byte == b'-' || byte.is_ascii_digit()) {
        return Some(json.to_owned());
    }
    Some(whole(&json.parse().ok()?)?.to_string())
}

/// The publisher's JSON text, byte for byte. It is checked, and never parsed into values.
#[derive(Clone, Serialize)]
pub struct Data(Box<RawValue>);

impl Data {
    pub const MAX_DEPTH: usize = 128;

    pub fn empty() -> Self {
        Self::of(&serde_json::Map::new())
    }

    /// Data that Hookstep itself wrote.
    pub fn of(members: &serde_json::Map<String, serde_json::Value>) -> Self {
        Self(serde_json::value::to_raw_value(members).unwrap_or_default())
    }

    /// A JSON string.
    pub fn text(text: &str) -> Self {
        Self(serde_json::value::to_raw_value(text).unwrap_or_default())
    }

    /// Data that was accepted earlier.
    pub fn stored(json: Vec<u8>) -> Option<Self> {
        RawValue::from_string(String::from_utf8(json).ok()?).ok().map(Self)
    }

    /// The same for two that are one value, although a client may have serialised it twice.
    pub fn canonical(&self) -> String {
        canonical(self.as_str())
    }

    /// For Hookstep's own events, which show no more of a webhook's URL than its origin, whatever was stored.
    pub fn with_url_cut_to_origin(self) -> Self {
        let cut = || {
            let mut members: serde_json::Map<_, _> = serde_json::from_str(self.as_str()).ok()?;
            let url = members.get_mut("url")?;
            *url = url.as_str()?.parse::<Destination>().ok()?.origin().into();
            Some(Self::of(&members))
        };
        cut().unwrap_or(self)
    }

    pub fn as_str(&self) -> &str {
        self.0.get()
    }
}

/// Shows only the size, so that no payload reaches a log.
impl fmt::Debug for Data {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Data({} bytes)", self.as_str().len())
    }
}

impl<'de> Deserialize<'de> for Data {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let json = Box::<RawValue>::deserialize(deserializer)?;
        if nests_too_deep(json.get().as_bytes()) {
            return Err(de::Error::custom(format!("is nested more than {} levels deep", Self::MAX_DEPTH)));
        }
        Ok(Self(json))
    }
}

/// `json` must be well formed.
fn nests_too_deep(json: &[u8]) -> bool {
    // Counting is many times faster than following strings, and settles nearly every event.
    if memchr::memchr2_iter(b'[', b'{', json).nth(Data::MAX_DEPTH).is_none() {
        return false;
    }
    let (mut depth, mut in_string) = (0, false);
    let mut bytes = json.iter();
    while let Some(byte) = bytes.next() {
        match (byte, in_string) {
            (b'"', _) => in_string = !in_string,
            (b'\\', true) => _ = bytes.next(),
            (b'[' | b'{', false) if depth == Data::MAX_DEPTH => return true,
            (b'[' | b'{', false) => depth += 1,
            (b']' | b'}', false) => depth -= 1,
            _ => {}
        }
    }
    false
}

#[cfg(test)]
mod tests {
    use super::*;

    fn nested(levels: usize, inner: &str) -> serde_json::Result<Data> {
        serde_json::from_str(&format!("{}{inner}{}", "[".repeat(levels), "]".repeat(levels)))
    }

    #[test]
    fn data_may_nest_to_the_limit_and_no_further() {
        assert!(nested(127, "{},{}").is_ok());
        assert!(nested(128, "{}").unwrap_err().to_string().contains("128 levels"));
    }

    #[test]
    fn brackets_in_strings_are_not_nesting() {
        assert!(nested(128, r#""\\", "\"[[{{""#).is_ok());
    }

    #[test]
    fn an_integer_object_id_keeps_its_digits() {
        let id = |json: &str| serde_json::from_str::<Object>(&format!(r#"{{"type":"t","id":{json}}}"#)).map(|o| o.id);
        assert_eq!(id("123456789012345678901234567890").unwrap(), "123456789012345678901234567890");
        assert_eq!(id(r#""c\u0031""#).unwrap(), "c1");
        assert_eq!(id("7.0").unwrap(), "7");
        for json in ["1.5", "1e30", "null", "true", r#""""#, r#""a\u0000""#] {
            assert!(id(json).is_err(), "{json}");
        }
    }
}

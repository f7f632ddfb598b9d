//! Identifiers. An *id* is what callers see; a *key* is the store's own number for the same thing.

use crate::{Invalid, json_as_text, time::Timestamp};
use serde::{Deserialize, Serialize};
use std::{fmt, str::FromStr};
use utoipa::ToSchema;

mod names;

pub use names::{OrgRef, Slug, Uid, WebhookRef};

/// The largest integer that every JSON reader keeps exact.
pub const MAX_SAFE_INTEGER: i64 = (1 << 53) - 1;

/// The store's number for an organisation. It is never reused, so an organisation that takes the id of a deleted one
/// cannot see what that one left behind.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct OrgKey(pub i64);

/// The store's number for a webhook and its line.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct WebhookKey(pub i64);

/// An organisation's number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, ToSchema)]
#[schema(minimum = 1, maximum = 9007199254740991.0)]
pub struct OrgId(pub i64);

impl<'de> Deserialize<'de> for OrgId {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        crate::json::whole_number(deserializer)?.try_into().map_err(serde::de::Error::custom)
    }
}

impl TryFrom<i64> for OrgId {
    type Error = Invalid;

    fn try_from(id: i64) -> Result<Self, Invalid> {
        match id {
            1..=MAX_SAFE_INTEGER => Ok(Self(id)),
            _ => Err(Invalid(format!("{id} is not between 1 and {MAX_SAFE_INTEGER}"))),
        }
    }
}

/// A delivery's number, the same on every attempt.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, ToSchema)]
pub struct DeliveryId(pub i64);

macro_rules! prefixed_id {
    ($(#[$doc:meta])* $name:ident, $prefix:literal) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, ToSchema)]
        #[schema(value_type = String)]
        pub struct $name(pub u128);

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                write!(f, concat!($prefix, "{:032x}"), self.0)
            }
        }

        impl FromStr for $name {
            type Err = Invalid;

            fn from_str(text: &str) -> Result<Self, Invalid> {
                let mut bytes = [0; 16];
                match text.strip_prefix($prefix).map(|digits| hex::decode_to_slice(digits, &mut bytes)) {
                    Some(Ok(())) => Ok(Self(u128::from_be_bytes(bytes))),
                    _ => Err(Invalid::new(concat!("is not `", $prefix, "` and 32 hex digits"))),
                }
            }
        }

        json_as_text!($name);
    };
}

prefixed_id!(
    /// A webhook's id: `wh_` and 32 hex digits.
    WebhookId,
    "wh_"
);
prefixed_id!(
    /// An API key's id, which is not the key itself: `key_` and 32 hex digits.
    ApiKeyId,
    "key_"
);
prefixed_id!(
    /// A source's id: `src_` and 32 hex digits.
    SourceId,
    "src_"
);
prefixed_id!(
    /// A recovery's id: `rec_` and 32 hex digits.
    RecoveryId,
    "rec_"
);
prefixed_id!(
    /// An event's id: `evt_` and 32 hex digits.
    EventId,
    "evt_"
);

/// An event's id leads with its `created_at`, by which events are stored, so ids need no index of their own.
impl EventId {
    pub fn new(created_at: Timestamp, nonce: i64) -> Self {
        Self(u128::from(created_at.micros().cast_unsigned()) << 64 | u128::from(nonce.cast_unsigned()))
    }

    pub fn created_at(self) -> Timestamp {
        Timestamp::from_micros((self.0 >> 64) as i64)
    }

    pub fn nonce(self) -> i64 {
        self.0 as i64
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_event_id_gives_back_its_parts_through_its_text() {
        let created_at = Timestamp::from_micros(1_791_194_400_000_000);
        let id: EventId = EventId::new(created_at, -2).to_string().parse().unwrap();
        assert_eq!((id.created_at(), id.nonce()), (created_at, -2));
    }
}

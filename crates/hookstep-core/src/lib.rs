//! The rules of delivery, with no I/O and no clock: time and chance come in as arguments.
//!
//! This crate is internal to Hookstep, and its interface may change in any release.

pub mod access;
pub mod address;
pub mod channels;
pub mod clock;
pub mod destination;
pub mod event;
pub mod extras;
pub mod fairness;
pub mod filter;
pub mod id;
pub mod json;
pub mod lease;
pub mod line;
pub mod metadata;
pub mod options;
pub mod outgoing;
pub mod pattern;
pub mod provider;
pub mod public_url;
pub mod publish_rate;
pub mod retry;
pub mod routes;
pub mod scheduler;
pub mod tally;
pub mod text;
pub mod time;
pub mod tls;
pub mod trace;
pub mod verdict;

/// A value that breaks a rule. The message gives the cause; whoever read the value adds the name of its field.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Invalid(pub String);

impl Invalid {
    pub fn new(cause: impl Into<String>) -> Self {
        Self(cause.into())
    }
}

/// Lets a type with `Display` and `FromStr` travel as a JSON string, so that reading it also checks it.
macro_rules! json_as_text {
    ($name:ty) => {
        impl serde::Serialize for $name {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.collect_str(self)
            }
        }

        impl<'de> serde::Deserialize<'de> for $name {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                String::deserialize(deserializer)?.parse().map_err(serde::de::Error::custom)
            }
        }
    };
}
use json_as_text;

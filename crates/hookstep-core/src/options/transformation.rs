//! `transformation`: a script that reshapes each delivery.

use crate::Invalid;
use serde::{Deserialize, Serialize, Serializer};
use std::sync::Arc;
use utoipa::ToSchema;

const MAX_BYTES: usize = 64 << 10;

/// JavaScript of up to 64 KiB. Its `transform(event)` gets the `full` body, and returns `{ body, headers }`, or `null` to skip.
#[derive(Clone, PartialEq, Eq, Deserialize, ToSchema)]
#[serde(try_from = "String")]
#[schema(value_type = String, example = "function transform(event) { return { body: { text: event.type } }; }")]
pub struct Transformation(Arc<str>);

impl Transformation {
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl TryFrom<String> for Transformation {
    type Error = Invalid;

    fn try_from(script: String) -> Result<Self, Invalid> {
        match script.len() {
            ..=MAX_BYTES => Ok(Self(script.into())),
            bytes => Err(Invalid(format!("has {bytes} bytes; the limit is {MAX_BYTES}"))),
        }
    }
}

impl Serialize for Transformation {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&self.0)
    }
}

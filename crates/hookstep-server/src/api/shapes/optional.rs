//! Members for which `null` does not mean the same as leaving them out.

use serde::{Deserialize, Deserializer};

/// With `#[serde(default)]`, gives `None` only for a member that is absent. A `null` is read as a `T`.
pub(crate) fn present<'de, T: Deserialize<'de>, D: Deserializer<'de>>(deserializer: D) -> Result<Option<T>, D::Error> {
    T::deserialize(deserializer).map(Some)
}

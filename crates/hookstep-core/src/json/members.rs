//! Looking into JSON by many pointers, without building its values.
//!
//! It keeps an entry for each member that it passes, which suits filters. For a provider's far larger body, use `find`.

use serde::de::{Deserialize, Deserializer, Visitor};
use serde_json::value::RawValue;
use std::{collections::HashMap, fmt};

/// Each object or list is read once at most, and only if some pointer leads through it.
pub(crate) struct Members<'a> {
    json: &'a str,
    /// The members of each that was read, under its pointer.
    opened: HashMap<String, HashMap<Name, &'a RawValue>>,
}

impl<'a> Members<'a> {
    /// Text that is not JSON has none.
    pub(crate) fn of(json: &'a str) -> Self {
        Self { json: json.trim_ascii_start(), opened: HashMap::new() }
    }

    /// The JSON text that a JSON Pointer leads to.
    pub(crate) fn at(&mut self, pointer: &str) -> Option<&'a str> {
        let (mut json, mut end) = (self.json, 0);
        for token in pointer.split('/').skip(1) {
            let members = self.opened.entry(pointer[..end].to_owned()).or_insert_with(|| open(json));
            json = members.get(&Name(token.replace("~1", "/").replace("~0", "~").into()))?.get();
            end += "/".len() + token.len();
        }
        Some(json)
    }
}

fn open(json: &str) -> HashMap<Name, &RawValue> {
    if !json.starts_with('[') {
        return serde_json::from_str(json).unwrap_or_default();
    }
    let items: Vec<&RawValue> = serde_json::from_str(json).unwrap_or_default();
    items.into_iter().enumerate().map(|(index, item)| (Name(index.to_string().into()), item)).collect()
}

/// Not a `String`, since a name with a lone surrogate would then hide all the other members.
#[derive(PartialEq, Eq, Hash)]
struct Name(Vec<u8>);

impl<'de> Deserialize<'de> for Name {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Bytes;

        impl Visitor<'_> for Bytes {
            type Value = Name;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("a name")
            }

            fn visit_bytes<E>(self, name: &[u8]) -> Result<Name, E> {
                Ok(Name(name.into()))
            }
        }

        deserializer.deserialize_bytes(Bytes)
    }
}

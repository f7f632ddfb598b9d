//! Finding one value in JSON of any size, with no memory spent on the others.

use serde::de::{DeserializeSeed, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_json::value::RawValue;
use std::fmt;

/// The JSON text that a JSON Pointer leads to. Each level is one pass.
pub(crate) fn find<'a>(json: &'a str, pointer: &str) -> Option<&'a str> {
    pointer.split('/').skip(1).try_fold(json, |json, token| {
        let token = token.replace("~1", "/").replace("~0", "~");
        Some(serde_json::Deserializer::from_str(json).deserialize_any(Member(&token)).ok()??.get())
    })
}

/// Picks the member or the item that has this name.
struct Member<'t>(&'t str);

impl<'a> Visitor<'a> for Member<'_> {
    type Value = Option<&'a RawValue>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object or a list")
    }

    fn visit_map<A: MapAccess<'a>>(self, mut members: A) -> Result<Self::Value, A::Error> {
        let mut last = None;
        while let Some((is_wanted, value)) = members.next_entry_seed(Equals(self.0), std::marker::PhantomData)? {
            last = if is_wanted { Some(value) } else { last };
        }
        Ok(last)
    }

    fn visit_seq<A: SeqAccess<'a>>(self, mut items: A) -> Result<Self::Value, A::Error> {
        let Ok(index) = self.0.parse::<usize>() else { return Err(serde::de::Error::custom("a list has no names")) };
        let (mut wanted, mut place) = (None, 0);
        while let Some(item) = items.next_element()? {
            (wanted, place) = (if place == index { Some(item) } else { wanted }, place + 1);
        }
        Ok(wanted)
    }
}

/// Compares a name without keeping it.
struct Equals<'t>(&'t str);

impl<'a> DeserializeSeed<'a> for Equals<'_> {
    type Value = bool;

    fn deserialize<D: Deserializer<'a>>(self, deserializer: D) -> Result<bool, D::Error> {
        deserializer.deserialize_bytes(self)
    }
}

impl Visitor<'_> for Equals<'_> {
    type Value = bool;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a name")
    }

    fn visit_bytes<E>(self, name: &[u8]) -> Result<bool, E> {
        Ok(name == self.0.as_bytes())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_finds_what_a_parsed_value_has() {
        let json = r#" {"a": 1, "\u0061": [7, {"b/c": "x"}, null], "d": {}} "#;
        let parsed: serde_json::Value = serde_json::from_str(json).unwrap();

        for pointer in ["/a", "/a/0", "/a/1/b~1c", "/a/2", "/a/3", "/a/b", "/a/0/0", "/d/e", "/x"] {
            assert_eq!(
                find(json, pointer).map(|found| serde_json::from_str(found).unwrap()).as_ref(),
                parsed.pointer(pointer),
                "{pointer}"
            );
        }
        assert_eq!([find("no JSON", "/a"), find("[1, x", "/1"), find("[x", "/9999999999")], [None; 3]);
    }
}

//! Which events a webhook wants, by the values in them.

use crate::event::{Data, EventType, Object, integer_id};
use crate::json::Members;
use crate::{Invalid, text::Name};
use serde::de::{self, Deserializer, MapAccess, Visitor};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fmt;
use utoipa::ToSchema;

const MAX_POINTERS: usize = 20;
const MAX_VALUES: usize = 1000;
const MAX_BYTES: usize = 64 << 10;
const FIXED_POINTERS: [&str; 6] = ["/type", "/api_version", "/object", "/object/type", "/object/id", "/data"];

/// JSON Pointers into the event, each with the values that pass: a list, or one alone. All must match.
#[derive(Clone, Debug, Serialize, ToSchema)]
#[schema(value_type = HashMap<String, Value>, example = json!({"/data/card/space": ["hr", "it"]}))]
pub struct Filter(BTreeMap<String, Values>);

/// Read once and sorted, since they are compared with every event.
#[derive(Clone, Debug, Serialize)]
#[serde(transparent)]
struct Values {
    written: Vec<Box<RawValue>>,
    #[serde(skip)]
    passing: BTreeSet<Scalar>,
}

impl Filter {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(crate) fn pointers(&self) -> impl Iterator<Item = &String> {
        self.0.keys()
    }

    pub fn passes(&self, event: &mut Subject<'_>) -> bool {
        self.0.iter().all(|(pointer, values)| event.find(pointer).is_some_and(|found| values.passing.contains(found)))
    }

    /// Refuses a part that no event could match. Reading a filter does not, so that any that is stored can be opened.
    pub fn check_matchable(&self) -> Result<(), Invalid> {
        for (pointer, Values { passing, .. }) in &self.0 {
            if let Some(cause) = passing.iter().find_map(|value| why_unmatchable(pointer, value)) {
                return Err(Invalid(format!("{pointer:?} {cause}")));
            }
        }
        if self.0.contains_key("/object") && self.0.keys().any(|pointer| pointer.starts_with("/object/")) {
            return Err(Invalid::new(r#""/object" asks for events with no object, so none has its type or id"#));
        }
        Ok(())
    }
}

fn why_unmatchable(pointer: &str, value: &Scalar) -> Option<String> {
    let unlike = |cause: Invalid| format!("lists a value that no event can have: {cause}");
    match (pointer, value) {
        _ if pointer.split('/').any(|token| token == "*") => {
            Some("holds `*`, but a JSON Pointer has no wildcards; name a member, or an item by its index".into())
        }
        _ if pointer.starts_with("/data") => None,
        ("/object", Scalar::Word(b'n')) => None,
        ("/object", _) => Some("can only be null, for events with no object; use /object/type or /object/id".into()),
        ("/type", Scalar::Text(text)) if text.contains('*') => {
            Some("takes exact types; patterns go in `events`".into())
        }
        ("/type", Scalar::Text(text)) => text.parse::<EventType>().err().map(unlike),
        (_, Scalar::Text(text)) => Name::try_from(text.clone()).err().map(unlike),
        _ => Some("is always a string; write its values in quotes".into()),
    }
}

/// As JSON.
impl fmt::Display for Filter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&serde_json::to_string(self).map_err(|_| fmt::Error)?)
    }
}

type Rules = BTreeMap<String, Vec<Box<RawValue>>>;

impl<'de> Deserialize<'de> for Filter {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(ReadRules)?.try_into().map_err(de::Error::custom)
    }
}

struct ReadRules;

impl<'de> Visitor<'de> for ReadRules {
    type Value = Rules;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(r#"an object like {"/data/space": ["hr", "it"]}"#)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut members: A) -> Result<Rules, A::Error> {
        let mut rules = Rules::new();
        while let Some((pointer, json)) = members.next_entry::<String, Box<RawValue>>()? {
            if rules.contains_key(&pointer) {
                return Err(de::Error::custom(format_args!("{pointer:?} is given twice; put its values in one list")));
            }
            let values = match json.get().starts_with('[') {
                true => serde_json::from_str(json.get()).map_err(de::Error::custom)?,
                false => vec![json],
            };
            rules.insert(pointer, values);
        }
        Ok(rules)
    }
}

impl TryFrom<Rules> for Filter {
    type Error = Invalid;

    fn try_from(rules: Rules) -> Result<Self, Invalid> {
        if rules.len() > MAX_POINTERS {
            return Err(Invalid(format!("has {} pointers; the limit is {MAX_POINTERS}", rules.len())));
        }
        let values = || rules.values().flatten();
        if values().count() > MAX_VALUES {
            return Err(Invalid(format!("has {} values; the limit is {MAX_VALUES}", values().count())));
        }
        let bytes: usize = rules.keys().map(String::len).chain(values().map(|value| value.get().len())).sum();
        if bytes > MAX_BYTES {
            return Err(Invalid(format!("has {bytes} bytes; the limit is {MAX_BYTES}")));
        }
        let read = |(pointer, written): (String, Vec<Box<RawValue>>)| {
            let cause = if !(FIXED_POINTERS.contains(&&*pointer) || pointer.starts_with("/data/")) {
                format!("must be a JSON Pointer that starts with /data/, or one of {}", FIXED_POINTERS.join(", "))
            } else if pointer.split('~').skip(1).any(|after| !after.starts_with(['0', '1'])) {
                "holds a bare `~`; in a JSON Pointer, write `~0` for `~` and `~1` for `/`".into()
            } else if written.is_empty() {
                "needs at least one value".into()
            } else if let Some(passing) = written.iter().map(|value| Scalar::listed(&pointer, value.get())).collect() {
                return Ok((pointer, Values { written, passing }));
            } else {
                "may list only strings, numbers, true, false and null".into()
            };
            Err(Invalid(format!("{pointer:?} {cause}")))
        };
        rules.into_iter().map(read).collect::<Result<_, _>>().map(Self)
    }
}

/// A value apart from how it was written: `1.0` is `1`, and `"\u0061"` is `"a"`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Scalar {
    Text(String),
    /// Exact where a float would not be.
    Integer(i128),
    FloatBits(u64),
    /// `true`, `false` or `null`, by its first letter.
    Word(u8),
}

impl Scalar {
    /// An integer that is an object's id becomes text, as it does when it is published.
    fn listed(pointer: &str, json: &str) -> Option<Self> {
        integer_id(json).filter(|_| pointer == "/object/id").map(Self::Text).or_else(|| Self::read(json))
    }

    fn read(json: &str) -> Option<Self> {
        match json.bytes().next()? {
            b'{' | b'[' => None,
            b'"' => serde_json::from_str(json).ok().map(Self::Text),
            letter @ (b't' | b'f' | b'n') => Some(Self::Word(letter)),
            _ => json.parse().ok().map(Self::Integer).or_else(|| {
                let float: f64 = json.parse().ok()?;
                let is_whole = float == float as i64 as f64;
                Some(if is_whole { Self::Integer(float as i128) } else { Self::FloatBits(float.to_bits()) })
            }),
        }
    }
}

/// An event as filters look into it. Each part is read once at most, and only if some pointer leads through it.
pub struct Subject<'a> {
    pub r#type: &'a EventType,
    object: Option<&'a Object>,
    api_version: &'a str,
    data: Members<'a>,
    found: HashMap<String, Option<Scalar>>,
}

impl<'a> Subject<'a> {
    pub fn new(r#type: &'a EventType, object: Option<&'a Object>, api_version: &'a str, data: &'a Data) -> Self {
        Self { r#type, object, api_version, data: Members::of(data.as_str()), found: HashMap::new() }
    }

    fn find(&mut self, pointer: &str) -> Option<&Scalar> {
        if !self.found.contains_key(pointer) {
            let value = self.read(pointer);
            self.found.insert(pointer.to_owned(), value);
        }
        self.found.get(pointer)?.as_ref()
    }

    fn read(&mut self, pointer: &str) -> Option<Scalar> {
        let text = match pointer {
            "/type" => self.r#type.as_str(),
            "/api_version" => self.api_version,
            "/object/type" => &self.object?.r#type,
            "/object/id" => &self.object?.id,
            "/object" => return Scalar::read("null").filter(|_| self.object.is_none()),
            _ => return Scalar::read(self.data.at(pointer.strip_prefix("/data")?)?),
        };
        Some(Scalar::Text(text.to_owned()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const DATA: &str = r#"{"card": {"space": "h\u0072", "a/b~": [true, null]}, "n": 1.0, "id": 9007199254740993,
        "huge": 1e400, "broken": "\ud83d", "\ud83d": 1, "": 0.5}"#;

    fn passes(filter: &str) -> bool {
        let (r#type, data) = ("card.updated".parse().unwrap(), serde_json::from_str(DATA).unwrap());
        let object = Object { r#type: "card".into(), id: "7".into() };
        serde_json::from_str::<Filter>(filter).unwrap().passes(&mut Subject::new(&r#type, Some(&object), "2", &data))
    }

    #[test]
    fn values_are_compared_apart_from_their_spelling() {
        for filter in [
            r#"{"/data/card/space": ["it", "hr"], "/type": ["card.updated"], "/object/id": ["7"], "/api_version": ["2"]}"#,
            r#"{"/data/card/a~1b~0/0": [true], "/data/card/a~1b~0/1": [null]}"#,
            r#"{"/data/n": [1], "/data/id": [9007199254740993], "/data/": [5e-1]}"#,
        ] {
            assert!(passes(filter), "{filter}");
        }
    }

    #[test]
    fn every_pointer_must_find_one_of_its_values() {
        for filter in [
            r#"{"/data/card/space": ["hr"], "/data/n": [2]}"#,
            r#"{"/data/card/space": ["HR"]}"#,
            r#"{"/data/n": ["1"]}"#,
            r#"{"/data/id": [9007199254740992]}"#,
            r#"{"/data/missing": [null]}"#,
            r#"{"/data/n/deeper": [1]}"#,
            r#"{"/data/card": [null]}"#,
            r#"{"/data/broken": [""]}"#,
            r#"{"/object": [null]}"#,
        ] {
            assert!(!passes(filter), "{filter}");
        }
    }
}

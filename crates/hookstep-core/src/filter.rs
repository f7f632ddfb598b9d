//! Which events a webhook wants, by the values in them.

use crate::Invalid;
use crate::event::{Data, EventType, Object};
use serde::{Deserialize, Serialize};
use serde_json::value::{RawValue, to_raw_value};
use std::collections::{BTreeMap, HashMap};
use std::fmt;
use utoipa::ToSchema;

const MAX_POINTERS: usize = 20;
const MAX_VALUES: usize = 1000;
const MEMBERS: [&str; 4] = ["type", "object", "api_version", "data"];

type Rules = BTreeMap<String, Vec<Box<RawValue>>>;

/// JSON Pointers into the event, each with the values that pass. All must match.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(try_from = "Rules")]
#[schema(value_type = HashMap<String, Vec<Value>>, example = json!({"/data/card/space": ["hr", "it"]}))]
pub struct Filter(Rules);

impl Filter {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn passes(&self, event: &mut Subject<'_>) -> bool {
        self.0.iter().all(|(pointer, values)| {
            let found = event.find(pointer).and_then(Scalar::read);
            found.is_some() && values.iter().any(|value| Scalar::read(value.get()) == found)
        })
    }
}

/// As JSON.
impl fmt::Display for Filter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&serde_json::to_string(self).map_err(|_| fmt::Error)?)
    }
}

impl TryFrom<Rules> for Filter {
    type Error = Invalid;

    fn try_from(rules: Rules) -> Result<Self, Invalid> {
        if rules.len() > MAX_POINTERS {
            return Err(Invalid(format!("has {} pointers; the limit is {MAX_POINTERS}", rules.len())));
        }
        for (pointer, values) in &rules {
            let member = pointer.strip_prefix('/').and_then(|path| path.split('/').next());
            let cause = if !member.is_some_and(|member| MEMBERS.contains(&member)) {
                "must be a JSON Pointer that starts with /data, /object, /type or /api_version".into()
            } else if pointer.split('~').skip(1).any(|after| !after.starts_with(['0', '1'])) {
                "holds a bare `~`; in a JSON Pointer, write `~0` for `~` and `~1` for `/`".into()
            } else if !(1..=MAX_VALUES).contains(&values.len()) {
                format!("needs a list of 1 to {MAX_VALUES} values")
            } else if values.iter().any(|value| Scalar::read(value.get()).is_none()) {
                "may list only strings, numbers, true, false and null".into()
            } else {
                continue;
            };
            return Err(Invalid(format!("{pointer:?} {cause}")));
        }
        Ok(Self(rules))
    }
}

/// A value apart from how it was written: `1.0` is `1`, and `"\u0061"` is `"a"`.
#[derive(PartialEq)]
enum Scalar<'a> {
    Text(String),
    /// Exact where a float would not be.
    Integer(i128),
    Float(f64),
    Word(&'a str),
}

impl<'a> Scalar<'a> {
    fn read(json: &'a str) -> Option<Self> {
        match json.bytes().next()? {
            b'{' | b'[' => None,
            b'"' => serde_json::from_str(json).ok().map(Self::Text),
            b't' | b'f' | b'n' => Some(Self::Word(json)),
            _ => json.parse().ok().map(Self::Integer).or_else(|| {
                let float: f64 = json.parse().ok()?;
                Some(if float == float as i64 as f64 { Self::Integer(float as i128) } else { Self::Float(float) })
            }),
        }
    }
}

/// An event as filters look into it. Each part is read once at most, and only if some pointer leads through it.
pub struct Subject<'a> {
    pub r#type: &'a EventType,
    object: Option<&'a Object>,
    api_version: &'a str,
    data: &'a Data,
    /// The members of each object or list that was read, under its pointer.
    opened: HashMap<String, HashMap<String, &'a RawValue>>,
    scratch: Option<Box<RawValue>>,
}

impl<'a> Subject<'a> {
    pub fn new(r#type: &'a EventType, object: Option<&'a Object>, api_version: &'a str, data: &'a Data) -> Self {
        Self { r#type, object, api_version, data, opened: HashMap::new(), scratch: None }
    }

    /// The JSON text at a pointer.
    fn find(&mut self, pointer: &str) -> Option<&str> {
        let json = match pointer {
            "/type" => to_raw_value(self.r#type),
            "/api_version" => to_raw_value(self.api_version),
            "/object" => to_raw_value(&self.object),
            "/object/type" => to_raw_value(&self.object?.r#type),
            "/object/id" => to_raw_value(&self.object?.id),
            _ => return self.find_in_data(pointer.strip_prefix("/data")?),
        };
        Some(self.scratch.insert(json.ok()?).get())
    }

    fn find_in_data(&mut self, pointer: &str) -> Option<&'a str> {
        let (mut json, mut reached) = (self.data.as_str(), 0);
        for token in pointer.split('/').skip(1) {
            let members = self.opened.entry(pointer[..reached].to_owned()).or_insert_with(|| members(json));
            json = members.get(&token.replace("~1", "/").replace("~0", "~"))?.get();
            reached += 1 + token.len();
        }
        Some(json)
    }
}

fn members(json: &str) -> HashMap<String, &RawValue> {
    if !json.starts_with('[') {
        return serde_json::from_str(json).unwrap_or_default();
    }
    let items: Vec<_> = serde_json::from_str(json).unwrap_or_default();
    items.into_iter().enumerate().map(|(index, item)| (index.to_string(), item)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    const DATA: &str = r#"{"card": {"space": "h\u0072", "a/b~": [true, null]}, "n": 1.0, "id": 9007199254740993,
        "huge": 1e400, "broken": "\ud83d", "": 0.5}"#;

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
            r#"{"/object/name": ["card"]}"#,
        ] {
            assert!(!passes(filter), "{filter}");
        }
    }
}

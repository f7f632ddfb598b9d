//! Looking into JSON by pointer, without building its values.

use serde_json::value::RawValue;
use std::collections::HashMap;

/// Each object or list is read once at most, and only if some pointer leads through it.
pub(crate) struct Members<'a> {
    json: &'a str,
    /// The members of each that was read, under its pointer.
    opened: HashMap<String, HashMap<String, &'a RawValue>>,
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
            json = members.get(&token.replace("~1", "/").replace("~0", "~"))?.get();
            end += "/".len() + token.len();
        }
        Some(json)
    }
}

fn open(json: &str) -> HashMap<String, &RawValue> {
    if !json.starts_with('[') {
        return serde_json::from_str(json).unwrap_or_default();
    }
    let items: Vec<&RawValue> = serde_json::from_str(json).unwrap_or_default();
    items.into_iter().enumerate().map(|(index, item)| (index.to_string(), item)).collect()
}

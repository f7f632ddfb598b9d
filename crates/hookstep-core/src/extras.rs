//! What only some events have. It is stored as one JSON document, and costs the others a null.

use crate::channels::Channels;
use crate::event::Data;
use crate::trace::Trace;
use serde::{Deserialize, Serialize};
use std::borrow::Cow;
use std::collections::BTreeMap;

/// Those of a provider's headers that are kept with its event, by their names in lower case.
pub type SourceHeaders = BTreeMap<String, String>;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Extras {
    #[serde(skip_serializing_if = "Channels::is_empty")]
    pub channels: Channels,
    #[serde(skip_serializing_if = "SourceHeaders::is_empty")]
    pub source_headers: SourceHeaders,
    /// How to get a body back from the event's data, if the two differ.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub verbatim: Option<Verbatim>,
    /// Of that body, if it is not `application/json`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub content_type: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub trace: Option<Trace>,
    /// Whether its data was erased. It is then sent to nobody.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_erased: bool,
}

impl Extras {
    pub fn channels(extras: Option<&Self>) -> &Channels {
        extras.map_or(Channels::none(), |extras| &extras.channels)
    }

    pub fn source_headers(extras: Option<&Self>) -> Option<&SourceHeaders> {
        extras.map(|extras| &extras.source_headers).filter(|headers| !headers.is_empty())
    }

    /// As an event holds them.
    pub fn boxed(self) -> Option<Box<Self>> {
        (self != Self::default()).then(|| Box::new(self))
    }
}

/// A body that must reach the receiver as it came, although data is always one JSON value.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Verbatim {
    /// The body is the data, with this white space or byte-order mark before and after it.
    Margins(String, String),
    /// The body is the text of the data, which is a string.
    Text,
}

impl Verbatim {
    pub fn keep(body: &str) -> (Data, Option<Self>) {
        let json = body.trim_start_matches('\u{feff}');
        let Ok(data) = serde_json::from_str::<Data>(json) else { return (Data::text(body), Some(Self::Text)) };
        let (before, after) = (&body[..body.len() - json.trim_start().len()], &body[body.trim_end().len()..]);
        (data, (before.len() + after.len() > 0).then(|| Self::Margins(before.into(), after.into())))
    }

    pub fn restore<'a>(&self, data: &'a Data) -> Cow<'a, str> {
        match self {
            Self::Margins(before, after) => [before, data.as_str(), after].concat().into(),
            Self::Text => serde_json::from_str::<String>(data.as_str()).map_or(data.as_str().into(), Cow::Owned),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_body_comes_back_byte_for_byte() {
        let deep = format!("{}{}", "[".repeat(200), "]".repeat(200));
        for body in ["{}", " {\"a\": 1.10}\r\n", "\"text\"\n", "<xml/>", "", " ", "\u{feff}{}", "{}\u{a0}", &deep] {
            let (data, verbatim) = Verbatim::keep(body);
            assert_eq!(verbatim.map_or(data.as_str().into(), |how| how.restore(&data)), body);
        }
    }
}

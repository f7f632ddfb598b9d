//! W3C Trace Context: the trace that an event belongs to.

use crate::{Invalid, json_as_text};
use serde::{Deserialize, Serialize};
use std::{fmt, str::FromStr};

pub const TRACEPARENT: &str = "traceparent";
pub const TRACESTATE: &str = "tracestate";

/// What the standard asks everyone to pass on. It is stored with each event.
const MAX_STATE_BYTES: usize = 512;
const MAX_STATE_ENTRIES: usize = 32;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Trace {
    pub parent: TraceParent,
    /// Printable ASCII, and empty if there is none.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub state: String,
}

/// Neither id is zero.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TraceParent {
    pub trace_id: u128,
    pub span_id: u64,
    pub flags: u8,
}

impl Trace {
    /// From the lines of each header. `None` unless there is one `traceparent`, and it is valid.
    pub fn read<'a>(
        mut parents: impl Iterator<Item = &'a [u8]>,
        states: impl Iterator<Item = &'a [u8]>,
    ) -> Option<Self> {
        let parent = parents.next().filter(|_| parents.next().is_none())?;
        let parent = str::from_utf8(parent).ok()?.parse().ok()?;
        let entries = states.flat_map(|line| line.split(|&byte| byte == b',')).filter_map(entry);
        let mut state = String::new();
        for entry in entries.take(MAX_STATE_ENTRIES) {
            let comma = if state.is_empty() { "" } else { "," };
            if state.len() + comma.len() + entry.len() <= MAX_STATE_BYTES {
                state.extend([comma, entry]);
            }
        }
        Some(Self { parent, state })
    }
}

fn entry(bytes: &[u8]) -> Option<&str> {
    let entry = str::from_utf8(bytes.trim_ascii()).ok()?;
    let (key, value) = entry.split_once('=').filter(|(key, value)| !key.is_empty() && !value.is_empty())?;
    let is_valid = key.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'_' | b'-' | b'*' | b'/' | b'@'))
        && value.bytes().all(|byte| matches!(byte, b' '..=b'~') && byte != b'=');
    is_valid.then_some(entry)
}

impl FromStr for TraceParent {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        let mut fields = text.trim().split('-');
        let mut hex = |digits: usize| {
            let is_hex = |field: &&str| field.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'));
            u128::from_str_radix(fields.next().filter(|field| field.len() == digits).filter(is_hex)?, 16).ok()
        };
        // A later version may add fields.
        match (hex(2), hex(32), hex(16), hex(2), fields.next()) {
            (Some(version @ ..0xff), Some(trace_id @ 1..), Some(span_id @ 1..), Some(flags), more)
                if version > 0 || more.is_none() =>
            {
                Ok(Self { trace_id, span_id: span_id as u64, flags: flags as u8 })
            }
            _ => Err(Invalid::new("is not a traceparent")),
        }
    }
}

impl fmt::Display for TraceParent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "00-{:032x}-{:016x}-{:02x}", self.trace_id, self.span_id, self.flags)
    }
}

json_as_text!(TraceParent);

#[cfg(test)]
mod tests {
    use super::*;

    const VALID: &str = "00-0af7651916cd43dd8448eb211c80319c-00f067aa0ba902b7-01";

    fn read(parents: &[&str], states: &[&str]) -> Option<Trace> {
        Trace::read(parents.iter().map(|line| line.as_bytes()), states.iter().map(|line| line.as_bytes()))
    }

    #[test]
    fn a_later_version_is_read_as_far_as_it_is_known() {
        for given in [VALID.to_owned(), VALID.replacen("00", "cc", 1) + "-more"] {
            assert_eq!(read(&[&given], &[]).unwrap().parent.to_string(), VALID);
        }
    }

    #[test]
    fn an_invalid_parent_is_no_trace() {
        let invalid = [
            VALID.to_uppercase(),
            VALID.replacen("00", "ff", 1),
            VALID.replacen("0af7", "af7", 1),
            VALID.replacen("0af7", "+af7", 1),
            VALID.replace("0af7651916cd43dd8448eb211c80319c", &"0".repeat(32)),
            VALID.replace("00f067aa0ba902b7", &"0".repeat(16)),
            format!("{VALID}-more"),
            String::new(),
        ];
        for given in invalid {
            assert_eq!(read(&[&given], &["a=b"]), None, "{given}");
        }
        assert_eq!(read(&[VALID, VALID], &[]), None);
    }

    #[test]
    fn a_state_keeps_its_valid_entries_that_fit() {
        let long = format!("long={}", "x".repeat(MAX_STATE_BYTES));
        let trace = read(&[VALID], &[" a=1 ,, B=2,c=ü", &long, "t@d=x y,e"]).unwrap();
        assert_eq!(trace.state, "a=1,t@d=x y");
    }
}

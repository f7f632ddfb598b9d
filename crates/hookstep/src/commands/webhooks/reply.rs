//! Showing what the server replied. Replies stay plain JSON, so that `--json` passes on members of newer servers too.

use crate::output;
use anyhow::Result;
use serde::Serialize;
use serde_json::Value;
use std::fmt::Write;

/// A member as text for a terminal, which would obey the control characters of whoever wrote it.
pub(super) fn text(member: &Value) -> String {
    match member {
        Value::Null => String::new(),
        Value::String(text) => text.replace(char::is_control, " "),
        Value::Array(items) => Vec::from_iter(items.iter().map(text)).join(","),
        other => other.to_string().replace(char::is_control, " "),
    }
}

pub(super) fn time(member: &Value) -> String {
    text(member).parse().map(output::time).unwrap_or_default()
}

/// A webhook's status, with the reason for it.
pub(super) fn status(webhook: &Value) -> String {
    match &webhook["status_reason"] {
        Value::Null => text(&webhook["status"]),
        reason => format!("{} ({})", text(&webhook["status"]), text(reason)),
    }
}

/// Also escapes DEL and the C1 controls, which JSON allows in a string as they are.
pub(super) fn print_json(reply: &impl Serialize) -> Result<()> {
    let mut escaped = String::new();
    for c in serde_json::to_string_pretty(reply)?.chars() {
        match c {
            '\u{7f}'..='\u{9f}' => write!(escaped, "\\u{:04x}", u32::from(c))?,
            _ => escaped.push(c),
        }
    }
    output::line(escaped)
}

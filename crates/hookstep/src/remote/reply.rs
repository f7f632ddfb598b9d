//! Showing what the server replied. Replies stay plain JSON, so that `--json` passes on members of newer servers too.

use crate::output;
use serde_json::Value;

/// A member as text for a terminal, which would obey the control characters of whoever wrote it.
pub(crate) fn text(member: &Value) -> String {
    match member {
        Value::Null => String::new(),
        Value::String(text) => text.replace(char::is_control, " "),
        Value::Array(items) => Vec::from_iter(items.iter().map(text)).join(","),
        other => other.to_string().replace(char::is_control, " "),
    }
}

pub(crate) fn time(member: &Value) -> String {
    text(member).parse().map(output::time).unwrap_or_default()
}

/// A webhook's status, with the reason for it.
pub(crate) fn status(webhook: &Value) -> String {
    match &webhook["status_reason"] {
        Value::Null => text(&webhook["status"]),
        reason => format!("{} ({})", text(&webhook["status"]), text(reason)),
    }
}

//! A row of the outbox: what it is about, where it stands, and its event.

use hookstep_core::id::OrgRef;
use serde_json::{json, value::RawValue};

/// `None` leaves it to the server, which takes the key's own.
pub(super) type Org = Option<OrgRef>;

/// Begins the `error` of a row whose event exists, so that nothing waits for it.
pub(super) const UNDELETABLE: &str = "published, but cannot be deleted";

/// Text is kept as bytes, since a database with the encoding `SQL_ASCII` may hold any.
pub(super) type Text = Option<Vec<u8>>;

/// What decides a row's place in the order.
pub(super) struct Head {
    pub id: i64,
    /// Or why it names none.
    pub org: Result<Org, String>,
    pub object: (Text, Text),
    pub error: Option<String>,
}

/// Read from a row's `error`, which for a refusal by the server is the status, the field and the cause.
#[derive(Debug, PartialEq, Eq)]
pub(super) enum Standing {
    Waiting,
    Published,
    /// It passes once the organisation exists, or the key serves it.
    OrgRefused,
    /// It passes if the catalog's schema or a limit on size changes.
    DataRefused,
    /// It passes only once the row is mended.
    Refused,
}

impl Standing {
    pub(super) fn of(error: Option<&str>) -> Self {
        let Some(error) = error else { return Self::Waiting };
        let detail = error.split_once(": ").map_or("", |(_status, detail)| detail);
        match error.split(' ').next() {
            Some("403" | "404") => Self::OrgRefused,
            Some("422") if detail.starts_with("X-Org-") || detail.starts_with("org:") => Self::OrgRefused,
            Some("413") => Self::DataRefused,
            Some("422") if detail.starts_with("data") => Self::DataRefused,
            _ if error.starts_with(UNDELETABLE) => Self::Published,
            _ => Self::Refused,
        }
    }
}

pub(super) struct Row {
    pub head: Head,
    /// As JSON, or why it cannot be sent.
    pub event: Result<String, String>,
}

/// The organisation that a row names, or else the relay's.
pub(super) fn org(named: &Text, default: &Org) -> Result<Org, String> {
    match text("org", named)? {
        Some(name) => name.trim().parse().map(Some).map_err(|cause| format!("org: {cause}")),
        None => Ok(default.clone()),
    }
}

/// `data` is put in as the text that it is. It is `None` if it is larger than any event may be.
pub(super) fn event(Head { org, object, .. }: &Head, key: &Text, r#type: &Text, data: &Text) -> Result<String, String> {
    let org = match org.as_ref()? {
        Some(OrgRef::Slug(slug)) => format!(r#""org_slug":{}"#, json!(slug)),
        other => format!(r#""org_id":{}"#, json!(other)),
    };
    let key = json!(format!("outbox:{}", text("key", key)?.ok_or("key: is null")?));
    let object = (text("object_type", &object.0)?, text("object_id", &object.1)?);
    let object = json!((object != (None, None)).then(|| json!({"type": object.0, "id": object.1})));
    let (r#type, data) = (json!(text("type", r#type)?), text("data", data)?.ok_or("data: is over 16 MiB")?);
    let data: &RawValue = serde_json::from_str(data).map_err(|_| "data: is not JSON")?;
    Ok(format!(r#"{{{org},"idempotency_key":{key},"type":{type},"object":{object},"data":{data}}}"#))
}

fn text<'a>(column: &str, value: &'a Text) -> Result<Option<&'a str>, String> {
    value.as_deref().map(str::from_utf8).transpose().map_err(|_| format!("{column}: is not UTF-8 text"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_refusal_that_may_pass_by_itself_is_tried_again() {
        for (error, standing) in [
            ("403 Forbidden: X-Org-Id: this key belongs to another organisation", Standing::OrgRefused),
            ("422 Unprocessable Entity: X-Org-Id: is missing", Standing::OrgRefused),
            ("413 Payload Too Large", Standing::DataRefused),
            ("422 Unprocessable Entity: type: data is no type", Standing::Refused),
            ("data: is over 16 MiB", Standing::Refused),
            ("held back by hand", Standing::Refused),
        ] {
            assert_eq!(Standing::of(Some(error)), standing, "{error}");
        }
    }
}

//! The log of attempts.

use crate::engine::sql::{Row, SqlExt, numbered, params};
use crate::error::Result;
use crate::tx::Tx;
use hookstep_core::{id::DeliveryId, time::Timestamp};
use serde::Serialize;
use std::borrow::Cow;
use std::fmt;

/// Attempts kept in one delivery's log.
const MAX_LOGGED: u32 = 100;

const SHORT_BODY_BYTES: usize = 256;

/// Parts a body from its note in the column `detail`, so that both are erased as one. No UTF-8 text holds this byte.
const BEFORE_NOTE: u8 = 0xff;

/// One request, with its answer or the reason that none came.
#[derive(Clone)]
pub struct Attempt {
    pub number: u32,
    pub started_at: Timestamp,
    pub duration_ms: u32,
    pub status_code: Option<u16>,
    /// The first 4 KiB, unpacked and decoded. A byte that is not text is written like `\xff`.
    pub response_body: Option<String>,
    /// What the status and body of a refusal leave unsaid, such as where a redirect leads. A success has none.
    pub note: Option<String>,
    pub error_code: Option<ErrorCode>,
    pub error: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum ErrorCode {
    Dns,
    AddressRefused,
    Connect,
    Tls,
    Timeout,
    ConnectionClosed,
    InvalidRequest,
    Auth,
    Transformation,
}

numbered!(ErrorCode { Dns = 1, AddressRefused = 2, Connect = 3, Tls = 4, Timeout = 5, ConnectionClosed = 6, InvalidRequest = 7, Auth = 8, Transformation = 9 });

impl fmt::Display for ErrorCode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

impl Attempt {
    pub(crate) fn read(row: &mut Row<'_>) -> Result<Self> {
        let (number, started_at, duration_ms) = (row.get()?, row.get()?, row.get()?);
        let (status_code, error_code) = (row.get_optional()?, row.get_optional()?);
        let stored = row.get::<Vec<u8>>()?;
        let mut parts = stored.splitn(2, |byte| *byte == BEFORE_NOTE).map(|part| String::from_utf8_lossy(part).into());
        let (detail, note) = (parts.next(), parts.next());
        let (response_body, error) =
            if status_code.is_some() { (detail, None) } else { (None, detail.filter(|_| error_code.is_some())) };
        Ok(Self { number, started_at, duration_ms, status_code, response_body, note, error_code, error })
    }

    /// Whether the webhook's transformation chose to send nothing.
    pub fn is_skipped(&self) -> bool {
        self.status_code.is_none() && self.error_code.is_none()
    }

    /// The answer's status and the start of its body, or the error.
    pub fn summary(&self) -> String {
        self.summary_with(self.detail())
    }

    /// With another text for the body or the error. It is cut short, so conceal a secret in it beforehand.
    pub(crate) fn summary_with(&self, detail: &str) -> String {
        match (self.status_code, detail.trim()) {
            _ if self.is_skipped() => "skipped by the transformation".into(),
            (None, error) => error.to_owned(),
            // Its body tends to repeat the target, whose path may be a secret.
            (Some(status @ (301..=303 | 307 | 308)), _) => format!("HTTP {status}: redirects are not followed"),
            (Some(status), "") => format!("HTTP {status}"),
            (Some(status), body) => format!("HTTP {status}: {body:.200}"),
        }
    }

    /// For all but the first of a batch, so that one answer is not stored a thousand times over.
    pub(crate) fn shortened(&self) -> Self {
        let start = |text: &String| text[..text.floor_char_boundary(SHORT_BODY_BYTES)].to_owned();
        Self { response_body: self.response_body.as_ref().map(start), ..self.clone() }
    }

    pub(crate) fn detail(&self) -> &str {
        self.response_body.as_deref().or(self.error.as_deref()).unwrap_or_default()
    }

    fn detail_with_note(&self) -> Cow<'_, [u8]> {
        let detail = self.detail().as_bytes();
        self.note.as_ref().map_or(detail.into(), |note| [detail, &[BEFORE_NOTE], note.as_bytes()].concat().into())
    }
}

/// Each with the number that it has for that delivery, as those of a batch share one.
pub(crate) fn log<'a>(tx: &mut Tx<'_>, attempts: impl Iterator<Item = (DeliveryId, u32, &'a Attempt)>) -> Result<()> {
    let attempts = Vec::from_iter(attempts.map(|(id, number, a)| (id, number, a, a.detail_with_note())));
    tx.sql.insert_each(
        "attempts (delivery, number, started_at, duration_ms, status_code, error_code, detail)",
        attempts.iter().map(|(id, number, a, detail)| {
            params![*id, *number, a.started_at, a.duration_ms, a.status_code, a.error_code, &**detail]
        }),
    )?;
    let beyond = attempts.iter().filter(|(_, number, ..)| *number > MAX_LOGGED);
    let beyond = beyond.map(|(id, number, ..)| params![*id, number - MAX_LOGGED]);
    tx.sql.delete_each("attempts", "delivery = ?1 AND number <= ?2", beyond)
}

pub(crate) fn mark_as_redeliveries(tx: &mut Tx<'_>, attempts: impl Iterator<Item = (DeliveryId, u32)>) -> Result<()> {
    let rows = attempts.map(|(id, number)| params![id, number]);
    tx.sql.update_each("attempts", "is_redelivery = 1", "delivery = ?1 AND number = ?2", rows)
}

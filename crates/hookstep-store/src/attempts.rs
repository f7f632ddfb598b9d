//! The log of attempts.

use crate::sql::{Row, params};
use crate::{Result, tx::Tx};
use hookstep_core::{id::DeliveryId, time::Timestamp};
use serde::Serialize;
use utoipa::ToSchema;

/// One request, with its answer or the reason that none came.
#[derive(Clone, Serialize, ToSchema)]
pub struct Attempt {
    pub number: u32,
    pub started_at: Timestamp,
    pub duration_ms: u32,
    pub status_code: Option<u16>,
    /// The first 4 KiB.
    pub response_body: Option<String>,
    pub error_code: Option<ErrorCode>,
    pub error: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum ErrorCode {
    Dns,
    AddressRefused,
    Connect,
    Tls,
    Timeout,
    ConnectionClosed,
}

impl Attempt {
    pub(crate) fn read(row: &mut Row<'_>) -> Result<Self> {
        let (number, started_at, duration_ms) = (row.get()?, row.get()?, row.get()?);
        let (status_code, error_code) = (row.get_optional()?, row.get_optional()?);
        let detail = Some(String::from_utf8_lossy(&row.get::<Vec<u8>>()?).into_owned());
        let (response_body, error) = if status_code.is_some() { (detail, None) } else { (None, detail) };
        Ok(Self { number, started_at, duration_ms, status_code, response_body, error_code, error })
    }

    /// The answer's status and the start of its body, or the error.
    pub fn summary(&self) -> String {
        match (self.status_code, self.detail().trim()) {
            (None, error) => error.to_owned(),
            (Some(status), "") => format!("HTTP {status}"),
            (Some(status), body) => format!("HTTP {status}: {body:.200}"),
        }
    }

    pub(crate) fn detail(&self) -> &str {
        self.response_body.as_deref().or(self.error.as_deref()).unwrap_or_default()
    }
}

pub(crate) fn log<'a>(tx: &mut Tx<'_>, attempts: impl Iterator<Item = (DeliveryId, &'a Attempt)>) -> Result<()> {
    tx.sql.execute_each(
        "INSERT INTO attempts (delivery, number, started_at, duration_ms, status_code, error_code, detail)
         VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7)",
        attempts.map(|(id, a)| {
            params![id, a.number, a.started_at, a.duration_ms, a.status_code, a.error_code, a.detail().as_bytes()]
        }),
    )
}

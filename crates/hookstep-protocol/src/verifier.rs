//! Decides whether a delivery was signed by a holder of the secret, and recently.

use std::fmt;
use std::sync::Arc;
use std::time::{SystemTime, UNIX_EPOCH};

use base64::Engine;
use base64::engine::general_purpose::STANDARD_PAD_INDIFFERENT;
use hex::FromHex;

use crate::secret::{DIGEST_BYTES, Digest};
use crate::{Secret, header};

const TOLERANCE_SECONDS: u64 = 300;

/// Checks deliveries against the secrets that a receiver holds.
///
/// A delivery is valid if any of its signatures matches any of the secrets, and its timestamp is within 300 seconds of
/// the receiver's clock. `webhook-signature` decides when it is present; otherwise `X-KB-Signature` does.
///
/// ```
/// use std::collections::HashMap;
///
/// use hookstep_protocol::{Secret, Verifier, header, sign};
///
/// let (new, old) = (Secret::generate()?, Secret::generate()?);
/// let headers = HashMap::from([(header::KB_SIGNATURE, sign([&old], "evt_1", 1_000, b"{}").kb)]);
/// let verifier = Verifier::new([new, old]);
///
/// assert!(verifier.verify_at(|name| headers.get(name), b"{}", 1_300).is_ok());
///
/// let late = verifier.verify_at(|name| headers.get(name), b"{}", 1_301).unwrap_err();
/// assert_eq!(late.to_string(), "the timestamp in x-kb-signature is 301 seconds old, and at most 300 are allowed");
/// # Ok::<(), std::io::Error>(())
/// ```
#[derive(Clone)]
pub struct Verifier {
    secrets: Arc<[Secret]>,
    clock: Arc<dyn Fn() -> SystemTime + Send + Sync>,
}

impl fmt::Debug for Verifier {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Verifier").field("secrets", &self.secrets).finish_non_exhaustive()
    }
}

/// What a valid signature vouches for, beside the body.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Verified<'h> {
    /// The `webhook-id`. `None` when `X-KB-Signature` decided, which does not sign it: take the id from the body then.
    pub id: Option<&'h str>,
    /// When the attempt was sent, in Unix seconds.
    pub timestamp: i64,
}

impl Verifier {
    /// Accepts deliveries signed with any of `secrets`; with none, it accepts nothing.
    #[must_use]
    pub fn new(secrets: impl IntoIterator<Item = Secret>) -> Self {
        Self { secrets: secrets.into_iter().collect(), clock: Arc::new(SystemTime::now) }
    }

    /// Reads the time from `clock` in place of the system's, so that a test can replay a recorded delivery.
    ///
    /// ```
    /// use std::time::{Duration, UNIX_EPOCH};
    ///
    /// use hookstep_protocol::{Secret, Verifier, header, sign};
    ///
    /// let secret = Secret::generate()?;
    /// let recorded = sign([&secret], "evt_1", 1_000, b"{}").kb;
    /// let headers = |name| (name == header::KB_SIGNATURE).then_some(&recorded);
    ///
    /// let verifier = Verifier::new([secret]);
    /// assert!(verifier.verify(headers, b"{}").is_err());
    /// assert!(verifier.with_clock(|| UNIX_EPOCH + Duration::from_secs(1_000)).verify(headers, b"{}").is_ok());
    /// # Ok::<(), std::io::Error>(())
    /// ```
    #[must_use]
    pub fn with_clock(self, clock: impl Fn() -> SystemTime + Send + Sync + 'static) -> Self {
        Self { clock: Arc::new(clock), ..self }
    }

    /// Verifies a delivery.
    ///
    /// `headers` finds a header by its lower-case name: for an `http::HeaderMap`, `|name| map.get(name)`.
    /// `body` must be the bytes that arrived, not JSON that was parsed and written again.
    ///
    /// # Errors
    ///
    /// When the delivery must not be trusted. Answer such a request with status 400.
    pub fn verify<'h, V: AsRef<[u8]> + ?Sized + 'h>(
        &self,
        headers: impl Fn(&'static str) -> Option<&'h V>,
        body: &[u8],
    ) -> Result<Verified<'h>, VerifyError> {
        let now = (self.clock)().duration_since(UNIX_EPOCH).unwrap_or_default();
        self.verify_at(headers, body, now.as_secs().cast_signed())
    }

    /// Like [`verify`](Self::verify), at the time `now` in Unix seconds.
    ///
    /// # Errors
    ///
    /// When the delivery must not be trusted.
    pub fn verify_at<'h, V: AsRef<[u8]> + ?Sized + 'h>(
        &self,
        headers: impl Fn(&'static str) -> Option<&'h V>,
        body: &[u8],
        now: i64,
    ) -> Result<Verified<'h>, VerifyError> {
        let optional = |header| {
            let text = headers(header).map(|value| str::from_utf8(value.as_ref()).map(str::trim));
            text.transpose().or(Err(VerifyError::MalformedHeader { header }))
        };
        let required = |header| optional(header)?.ok_or(VerifyError::MissingHeader { header });

        if let Some(signatures) = optional(header::SIGNATURE)? {
            self.verify_standard(signatures, required(header::ID)?, required(header::TIMESTAMP)?, body, now)
        } else if let Some(fields) = optional(header::KB_SIGNATURE)? {
            self.verify_kb(fields, body, now)
        } else {
            Err(VerifyError::Unsigned)
        }
    }

    fn verify_standard<'h>(
        &self,
        signatures: &str,
        id: &'h str,
        sent: &str,
        body: &[u8],
        now: i64,
    ) -> Result<Verified<'h>, VerifyError> {
        let timestamp = parse_timestamp(header::TIMESTAMP, sent)?;
        let offered = signatures
            .split_ascii_whitespace()
            .filter_map(|entry| STANDARD_PAD_INDIFFERENT.decode(entry.strip_prefix("v1,")?).ok()?.try_into().ok());

        self.find_match(header::SIGNATURE, offered, |secret| secret.standard_digest(id, sent, body))?;
        check_age(header::TIMESTAMP, timestamp, now)?;
        Ok(Verified { id: Some(id), timestamp })
    }

    fn verify_kb(&self, fields: &str, body: &[u8], now: i64) -> Result<Verified<'static>, VerifyError> {
        let header = header::KB_SIGNATURE;
        let values = |label| fields.split(',').filter_map(move |field| field.trim().strip_prefix(label));
        let sent = values("t=").next().unwrap_or_default();
        let timestamp = parse_timestamp(header, sent)?;
        let offered = values("v1=").filter_map(|digest| FromHex::from_hex(digest).ok());

        self.find_match(header, offered, |secret| secret.kb_digest(sent, body))?;
        check_age(header, timestamp, now)?;
        Ok(Verified { id: None, timestamp })
    }

    /// Hashes the body once for each secret, however many signatures the request offers.
    fn find_match(
        &self,
        header: &'static str,
        offered: impl Iterator<Item = [u8; DIGEST_BYTES]>,
        digest: impl Fn(&Secret) -> Digest,
    ) -> Result<(), VerifyError> {
        let expected: Vec<Digest> = self.secrets.iter().map(digest).collect();
        let found = offered.map(|bytes| Digest::new(bytes.into())).any(|offer| expected.contains(&offer));
        found.then_some(()).ok_or(VerifyError::NoMatchingSignature { header })
    }
}

fn parse_timestamp(header: &'static str, text: &str) -> Result<i64, VerifyError> {
    text.parse().or(Err(VerifyError::MalformedTimestamp { header }))
}

fn check_age(header: &'static str, timestamp: i64, now: i64) -> Result<(), VerifyError> {
    match now.abs_diff(timestamp) {
        ..=TOLERANCE_SECONDS => Ok(()),
        seconds if timestamp < now => Err(VerifyError::TooOld { header, seconds }),
        seconds => Err(VerifyError::TooNew { header, seconds }),
    }
}

/// Why a delivery must not be trusted. It quotes nothing from the request, so it is safe to log and to answer with.
///
/// The signature is checked before the age: [`TooOld`](Self::TooOld) and [`TooNew`](Self::TooNew) mean a genuine
/// delivery, and so a wrong clock or a replay.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum VerifyError {
    /// Neither signature header is present.
    #[error("the request has neither a {} nor an {} header", header::SIGNATURE, header::KB_SIGNATURE)]
    Unsigned,

    /// A header that `webhook-signature` covers is absent.
    #[error("the {header} header is missing")]
    #[non_exhaustive]
    MissingHeader {
        /// The header's name.
        header: &'static str,
    },

    /// A header's value is not UTF-8.
    #[error("the {header} header is not UTF-8 text")]
    #[non_exhaustive]
    MalformedHeader {
        /// The header's name.
        header: &'static str,
    },

    /// The timestamp is not a whole number.
    #[error("the {header} header holds no timestamp in whole Unix seconds")]
    #[non_exhaustive]
    MalformedTimestamp {
        /// The header that should hold the timestamp.
        header: &'static str,
    },

    /// The secret is wrong, or something that was signed has changed.
    #[error("no signature in {header} matches: check the secret, and that the body is the exact bytes that were sent")]
    #[non_exhaustive]
    NoMatchingSignature {
        /// The header that decided.
        header: &'static str,
    },

    /// The timestamp is too far in the past.
    #[error("the timestamp in {header} is {seconds} seconds old, and at most {TOLERANCE_SECONDS} are allowed")]
    #[non_exhaustive]
    TooOld {
        /// The header that holds the timestamp.
        header: &'static str,
        /// How far it is behind the receiver's clock.
        seconds: u64,
    },

    /// The timestamp is too far in the future.
    #[error("the timestamp in {header} is {seconds} seconds ahead, and at most {TOLERANCE_SECONDS} are allowed")]
    #[non_exhaustive]
    TooNew {
        /// The header that holds the timestamp.
        header: &'static str,
        /// How far it is ahead of the receiver's clock.
        seconds: u64,
    },
}

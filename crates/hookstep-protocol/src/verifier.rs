//! Decides whether a delivery was signed by a holder of the secret, and recently.

use std::borrow::Cow;
use std::fmt;
use std::sync::Arc;
use std::time::{SystemTime, UNIX_EPOCH};

use base64::Engine;
use base64::engine::general_purpose::STANDARD_PAD_INDIFFERENT;
use hex::FromHex;

use crate::scheme::{Encoding, Form, Name};
use crate::secret::{DIGEST_BYTES, Digest};
use crate::{PublicKey, Scheme, Secret, VerifyError, ed25519};

pub(crate) const TOLERANCE_SECONDS: u64 = 300;

/// Of each version. Every one that is tried costs a pass over the body.
const MAX_ED25519_SIGNATURES: usize = 8;

/// Checks deliveries against the secrets that a receiver holds.
///
/// A delivery is valid if any of its signatures matches any of the secrets, and its timestamp is within 300 seconds of
/// the receiver's clock. The first that is present decides: `webhook-signature`, `svix-signature` or `X-KB-Signature`.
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
    public_keys: Arc<[PublicKey]>,
    endpoint_id: Option<Arc<str>>,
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
    /// The `webhook-id`. `None` in a scheme that does not sign one, such as `X-KB-Signature`: take the id from the body then.
    pub id: Option<&'h str>,
    /// When the attempt was sent, in Unix seconds. In a scheme that does not say, when it was verified.
    pub timestamp: i64,
}

impl Verifier {
    /// Accepts deliveries signed with any of `secrets`; with none, it accepts nothing.
    #[must_use]
    pub fn new(secrets: impl IntoIterator<Item = Secret>) -> Self {
        let secrets: Arc<[Secret]> = secrets.into_iter().collect();
        let public_keys = secrets.iter().filter_map(Secret::public_key).collect();
        Self { secrets, public_keys, endpoint_id: None, clock: Arc::new(SystemTime::now) }
    }

    /// Also accepts deliveries with a `v1a` signature by any of these Ed25519 keys.
    #[must_use]
    pub fn with_public_keys(self, keys: impl IntoIterator<Item = PublicKey>) -> Self {
        Self { public_keys: self.public_keys.iter().copied().chain(keys).collect(), ..self }
    }

    /// Also accepts a `v2a` signature for this endpoint, whose id the sender shows beside its public key.
    #[must_use]
    pub fn for_endpoint(self, id: &str) -> Self {
        Self { endpoint_id: Some(id.into()), ..self }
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
        let lookup = |name: &Name| if let Cow::Borrowed(name) = name { headers(name).map(V::as_ref) } else { None };
        self.decide(Scheme::ACCEPTED, &lookup, body, now).unwrap_or(Err(VerifyError::Unsigned))
    }

    /// Like [`verify_at`](Self::verify_at), for another sender. The first of `schemes` whose signature is present decides.
    ///
    /// # Errors
    ///
    /// When the request must not be trusted.
    pub fn verify_in<'h, V: AsRef<[u8]> + ?Sized + 'h>(
        &self,
        schemes: &[Scheme],
        headers: impl Fn(&str) -> Option<&'h V>,
        body: &[u8],
        now: i64,
    ) -> Result<Verified<'h>, VerifyError> {
        self.decide(schemes, &|name| headers(name).map(V::as_ref), body, now).unwrap_or_else(|| {
            let header = schemes.first().map_or("signature", |scheme| called(&scheme.signature, "signature"));
            Err(VerifyError::MissingHeader { header })
        })
    }

    /// `None` if the request is signed in none of the schemes.
    fn decide<'h>(
        &self,
        schemes: &[Scheme],
        headers: &Lookup<'_, 'h>,
        body: &[u8],
        now: i64,
    ) -> Option<Result<Verified<'h>, VerifyError>> {
        let scheme = schemes.iter().find(|scheme| headers(&scheme.signature).is_some())?;
        Some(self.check(scheme, headers, body, now))
    }

    fn check<'h>(
        &self,
        scheme: &Scheme,
        headers: &Lookup<'_, 'h>,
        body: &[u8],
        now: i64,
    ) -> Result<Verified<'h>, VerifyError> {
        let read = |name: &Name, part| {
            let header = called(name, part);
            let text = str::from_utf8(headers(name).ok_or(VerifyError::MissingHeader { header })?);
            text.map(|text| (header, text.trim())).or(Err(VerifyError::MalformedHeader { header }))
        };
        let (header, signatures) = read(&scheme.signature, "signature")?;
        let id = match scheme.id.as_ref().map(|name| read(name, "id")).transpose()? {
            Some((header, id)) if holds_a_timestamp(id) => return Err(VerifyError::AmbiguousId { header }),
            id => id.map(|(_, id)| id),
        };
        let sent = match &scheme.timestamp {
            Some(name) => Some(read(name, "timestamp")?),
            None => (scheme.form == Form::Timestamped)
                .then(|| (header, fields(signatures).find_map(|field| field.strip_prefix("t=")).unwrap_or_default())),
        };
        let timestamp = sent.map(|(header, text)| text.parse().or(Err(VerifyError::MalformedTimestamp { header })));
        let timestamp = timestamp.transpose()?.unwrap_or(now);

        let covered = scheme.form.covered(id.unwrap_or_default(), sent.map_or("", |(_, text)| text), body);
        let is_genuine = self.has_a_digest(scheme.form, signatures, &covered)
            || scheme.is_standard() && self.has_an_ed25519_signature(signatures, &covered);
        if !is_genuine {
            return Err(VerifyError::NoMatchingSignature { header });
        }
        check_age(sent.map_or(header, |(header, _)| header), timestamp, now)?;
        Ok(Verified { id, timestamp })
    }

    /// Hashes the body once for each secret, however many signatures the request offers.
    fn has_a_digest(&self, form: Form, signatures: &str, covered: &[&[u8]]) -> bool {
        let layout = form.layout();
        let expected = Vec::from_iter(self.secrets.iter().filter_map(|secret| secret.digest(layout.keyed_by, covered)));
        let matches = |text: &str| {
            let bytes: Option<[u8; DIGEST_BYTES]> = match layout.encoding {
                Encoding::Hex => FromHex::from_hex(text).ok(),
                Encoding::Base64 => STANDARD_PAD_INDIFFERENT.decode(text).ok().and_then(|bytes| bytes.try_into().ok()),
            };
            bytes.is_some_and(|bytes| expected.contains(&Digest::new(bytes.into())))
        };
        match layout.label.strip_suffix(',') {
            Some(version) => of_version(signatures, version).any(matches),
            None => fields(signatures).filter_map(|field| field.strip_prefix(layout.label)).any(matches),
        }
    }

    fn has_an_ed25519_signature(&self, signatures: &str, covered: &[&[u8]]) -> bool {
        !self.public_keys.is_empty()
            && ed25519::contents(covered, self.endpoint_id.as_deref()).any(|(version, content)| {
                let offered = of_version(signatures, version).take(MAX_ED25519_SIGNATURES);
                let mut offered = offered.filter_map(|text| STANDARD_PAD_INDIFFERENT.decode(text).ok());
                offered.any(|signature| self.public_keys.iter().any(|key| key.has_signed(&content, &signature)))
            })
    }
}

type Lookup<'f, 'h> = dyn Fn(&Name) -> Option<&'h [u8]> + 'f;

/// What an error calls a header.
fn called(name: &Name, part: &'static str) -> &'static str {
    if let Cow::Borrowed(name) = name { name } else { part }
}

/// A signature covers `id.timestamp.body`. If a body has a time between two dots, the same text can be cut anew so that
/// the id takes in the true timestamp, and the body's tail passes for a later delivery. Other dots do no harm.
fn holds_a_timestamp(id: &str) -> bool {
    let is_a_time = |part: &str| part.len() == 10 && part.parse::<u64>().is_ok();
    id.rsplit_once('.').is_some_and(|(before_last_dot, _)| before_last_dot.split('.').skip(1).any(is_a_time))
}

/// Commas and spaces count alike, since a gateway may take a header apart at its commas and join it again.
fn fields(header: &str) -> impl Iterator<Item = &str> {
    header.split([',', ' ', '\t']).filter(|field| !field.is_empty())
}

fn of_version<'a>(header: &'a str, version: &str) -> impl Iterator<Item = &'a str> {
    fields(header)
        .zip(fields(header).skip(1))
        .filter(move |&(label, _)| label == version)
        .map(|(_, signature)| signature)
}

fn check_age(header: &'static str, timestamp: i64, now: i64) -> Result<(), VerifyError> {
    match now.abs_diff(timestamp) {
        ..=TOLERANCE_SECONDS => Ok(()),
        seconds if timestamp < now => Err(VerifyError::TooOld { header, seconds }),
        seconds => Err(VerifyError::TooNew { header, seconds }),
    }
}

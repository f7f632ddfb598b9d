//! What a webhook signs with: a secret that it shares with its receiver, or a private key.

use std::ops::RangeInclusive;
use std::str::FromStr;
use std::sync::Arc;
use std::{fmt, io};

use base64::Engine;
use base64::alphabet;
use base64::engine::general_purpose::{GeneralPurpose, PAD_INDIFFERENT, STANDARD};
use hmac::digest::CtOutput;
use hmac::{Hmac, KeyInit, Mac};
use sha2::Sha256;

use crate::ed25519::{KeyPair, PRIVATE_PREFIX, PUBLIC_PREFIX, PublicKey, SEED_BYTES};

const PREFIX: &str = "whsec_";
const KEY_BYTES: RangeInclusive<usize> = 16..=75;
const TEXT_CHARS: RangeInclusive<usize> = 8..=256;

/// A multiple of three, so that its base64 needs no padding.
const GENERATED_KEY_BYTES: usize = 33;

/// A secret drawn as random characters may end in bits that no encoder would write; other verifiers ignore them too.
const KEY_DECODER: GeneralPurpose =
    GeneralPurpose::new(&alphabet::STANDARD, PAD_INDIFFERENT.with_decode_allow_trailing_bits(true));

pub(crate) const DIGEST_BYTES: usize = 32;

/// An HMAC-SHA256 value, whose `==` takes constant time.
pub(crate) type Digest = CtOutput<Hmac<Sha256>>;

/// A signing secret.
///
/// | Written | Is |
/// | --- | --- |
/// | `whsec_`, then 16 to 75 bytes in base64 | A secret that the receiver holds too |
/// | `whsk_`, then a seed of 32 bytes in base64, which the public key may follow | An Ed25519 key. The receiver holds its [`PublicKey`] |
/// | Any text, given to [`from_text`](Self::from_text) | A secret that the receiver holds too |
///
/// Parsing takes either base64 alphabet, with or without padding, and trims white space. The rest is kept as written,
/// since `X-KB-Signature` is keyed with the text: two spellings of the same bytes are different secrets.
///
/// Cloning is cheap, comparing takes constant time, and only [`expose`](Self::expose) gives the text away.
///
/// ```
/// use hookstep_protocol::Secret;
///
/// let secret: Secret = " whsec_sdWGO4jtfxA9cyGo0aLidwpZhSHRsPMY\n".parse()?;
/// assert_eq!(secret.expose(), "whsec_sdWGO4jtfxA9cyGo0aLidwpZhSHRsPMY");
/// assert_eq!(format!("{secret:?}"), "Secret(..)");
/// # Ok::<(), hookstep_protocol::SecretError>(())
/// ```
#[derive(Clone)]
pub struct Secret(Arc<Keys>);

/// Each HMAC state is keyed once, here, and copied for each digest.
struct Keys {
    text: Box<str>,
    by_text: Hmac<Sha256>,
    kind: Kind,
}

enum Kind {
    Encoded(Box<Hmac<Sha256>>),
    Text,
    Ed25519(KeyPair),
}

/// Which bytes of a shared secret key an HMAC.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum KeyedBy {
    DecodedBytes,
    Text,
}

impl Secret {
    /// Makes a random secret: `whsec_` and 44 letters and digits.
    ///
    /// It holds no character on which the two base64 alphabets differ, so every receiver's library reads the same key.
    ///
    /// # Errors
    ///
    /// When the operating system gives no random bytes.
    pub fn generate() -> io::Result<Self> {
        let mut key = [0; GENERATED_KEY_BYTES];
        loop {
            getrandom::fill(&mut key)?;
            let encoded = STANDARD.encode(key);
            if !encoded.contains(['+', '/']) {
                return format!("{PREFIX}{encoded}").parse().map_err(io::Error::other);
            }
        }
    }

    /// Makes a random Ed25519 key.
    ///
    /// # Errors
    ///
    /// When the operating system gives no random bytes.
    pub fn generate_ed25519() -> io::Result<Self> {
        let mut seed = [0; SEED_BYTES];
        getrandom::fill(&mut seed)?;
        format!("{PRIVATE_PREFIX}{}", STANDARD.encode(seed)).parse().map_err(io::Error::other)
    }

    /// A secret in no special form, such as GitHub's. Its bytes are the key in every scheme, and nothing is trimmed.
    ///
    /// # Errors
    ///
    /// Unless it is 8 to 256 printable characters.
    pub fn from_text(text: &str) -> Result<Self, SecretError> {
        if !TEXT_CHARS.contains(&text.chars().count()) || text.contains(char::is_control) {
            return Err(SecretError::UnfitText);
        }
        Self::new(text, Kind::Text)
    }

    /// As `parse`, and also takes a secret that was copied without its `whsec_`.
    ///
    /// # Errors
    ///
    /// When it is no secret even with that prefix.
    pub fn parse_leniently(text: &str) -> Result<Self, SecretError> {
        match text.parse() {
            Err(missing @ SecretError::MissingPrefix) => format!("{PREFIX}{}", text.trim()).parse().or(Err(missing)),
            parsed => parsed,
        }
    }

    fn new(text: &str, kind: Kind) -> Result<Self, SecretError> {
        Ok(Self(Arc::new(Keys { text: text.into(), by_text: keyed(text.as_bytes())?, kind })))
    }

    /// The secret's text, with its prefix. Keep it out of logs.
    #[must_use]
    pub fn expose(&self) -> &str {
        &self.0.text
    }

    /// Whether it was made by [`from_text`](Self::from_text).
    #[must_use]
    pub fn is_text(&self) -> bool {
        matches!(self.0.kind, Kind::Text)
    }

    /// What receivers verify with, if this is an Ed25519 key.
    #[must_use]
    pub fn public_key(&self) -> Option<PublicKey> {
        self.key_pair().map(KeyPair::public_key)
    }

    pub(crate) fn key_pair(&self) -> Option<&KeyPair> {
        if let Kind::Ed25519(pair) = &self.0.kind { Some(pair) } else { None }
    }

    /// `None` for an Ed25519 key, which keys no HMAC.
    pub(crate) fn digest(&self, keyed_by: KeyedBy, parts: &[&[u8]]) -> Option<Digest> {
        let mac = match &self.0.kind {
            Kind::Ed25519(_) => return None,
            Kind::Encoded(by_bytes) if keyed_by == KeyedBy::DecodedBytes => by_bytes,
            Kind::Encoded(_) | Kind::Text => &self.0.by_text,
        };
        Some(parts.iter().fold(mac.clone(), Mac::chain_update).finalize())
    }
}

fn keyed(key: &[u8]) -> Result<Hmac<Sha256>, SecretError> {
    Hmac::new_from_slice(key).or(Err(SecretError::WrongLength { bytes: key.len() }))
}

pub(crate) fn decode(encoded: &str) -> Option<Vec<u8>> {
    KEY_DECODER.decode(encoded.replace('-', "+").replace('_', "/")).ok()
}

impl FromStr for Secret {
    type Err = SecretError;

    fn from_str(text: &str) -> Result<Self, SecretError> {
        let text = text.trim();
        if let Some(encoded) = text.strip_prefix(PRIVATE_PREFIX) {
            let pair = decode(encoded).and_then(|bytes| KeyPair::new(&bytes));
            return Self::new(text, Kind::Ed25519(pair.ok_or(SecretError::BadPrivateKey)?));
        }
        if text.starts_with(PUBLIC_PREFIX) {
            return Err(SecretError::IsPublic);
        }
        let key = decode(text.strip_prefix(PREFIX).ok_or(SecretError::MissingPrefix)?).ok_or(SecretError::NotBase64)?;
        if !KEY_BYTES.contains(&key.len()) {
            return Err(SecretError::WrongLength { bytes: key.len() });
        }
        Self::new(text, Kind::Encoded(Box::new(keyed(&key)?)))
    }
}

impl PartialEq for Secret {
    /// Compares digests keyed with the two texts, so the time taken tells neither a length nor a common prefix.
    fn eq(&self, other: &Self) -> bool {
        self.0.by_text.clone().finalize() == other.0.by_text.clone().finalize() && self.is_text() == other.is_text()
    }
}

impl Eq for Secret {}

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Secret(..)")
    }
}

/// Why a text is not a [`Secret`]. It holds no part of the text, so it is safe to log.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum SecretError {
    /// The text does not start with `whsec_`.
    #[error("the secret is malformed: it must start with `{PREFIX}`")]
    MissingPrefix,

    /// What follows `whsec_` is not base64.
    #[error("the secret is malformed: what follows `{PREFIX}` is not base64; check that it was copied whole")]
    NotBase64,

    /// The key is shorter than 16 bytes or longer than 75.
    #[error(
        "the secret is malformed: what follows `{PREFIX}` holds {bytes} bytes, and must hold {} to {}",
        KEY_BYTES.start(),
        KEY_BYTES.end()
    )]
    #[non_exhaustive]
    WrongLength {
        /// The length of the decoded key.
        bytes: usize,
    },

    /// A secret in no special form is too short, too long or not printable.
    #[error("the secret must be {} to {} printable characters", TEXT_CHARS.start(), TEXT_CHARS.end())]
    UnfitText,

    /// What follows `whsk_` is no Ed25519 key.
    #[error(
        "the key is malformed: `{PRIVATE_PREFIX}` must be followed by a seed of {SEED_BYTES} bytes in base64, \
         or by the seed and its own public key"
    )]
    BadPrivateKey,

    /// The text is no Ed25519 public key.
    #[error("the key is malformed: a public key is `{PUBLIC_PREFIX}` and 32 bytes in base64")]
    BadPublicKey,

    /// A public key was given to sign with.
    #[error("this is a public key, which cannot sign; the private one starts with `{PRIVATE_PREFIX}`")]
    IsPublic,
}

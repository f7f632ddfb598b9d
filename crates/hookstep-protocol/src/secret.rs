//! The secret that a webhook shares with its receiver, and the two digests that it keys.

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

const PREFIX: &str = "whsec_";
const KEY_BYTES: RangeInclusive<usize> = 24..=64;

/// A multiple of three, so that its base64 needs no padding.
const GENERATED_KEY_BYTES: usize = 33;

/// A secret drawn as random characters may end in bits that no encoder would write; other verifiers ignore them too.
const KEY_DECODER: GeneralPurpose =
    GeneralPurpose::new(&alphabet::STANDARD, PAD_INDIFFERENT.with_decode_allow_trailing_bits(true));

pub(crate) const DIGEST_BYTES: usize = 32;

/// An HMAC-SHA256 value, whose `==` takes constant time.
pub(crate) type Digest = CtOutput<Hmac<Sha256>>;

/// A signing secret: `whsec_`, then 24 to 64 bytes in base64.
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

/// Both HMAC states are keyed once, here, and copied for each digest.
struct Keys {
    text: Box<str>,
    standard: Hmac<Sha256>,
    kb: Hmac<Sha256>,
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

    /// The secret's text, `whsec_` included. Keep it out of logs.
    #[must_use]
    pub fn expose(&self) -> &str {
        &self.0.text
    }

    pub(crate) fn standard_digest(&self, id: &str, timestamp: &str, body: &[u8]) -> Digest {
        let mac = self.0.standard.clone().chain_update(id).chain_update(".");
        mac.chain_update(timestamp).chain_update(".").chain_update(body).finalize()
    }

    pub(crate) fn kb_digest(&self, timestamp: &str, body: &[u8]) -> Digest {
        self.0.kb.clone().chain_update(timestamp).chain_update(".").chain_update(body).finalize()
    }
}

impl FromStr for Secret {
    type Err = SecretError;

    fn from_str(text: &str) -> Result<Self, SecretError> {
        let text = text.trim();
        let encoded = text.strip_prefix(PREFIX).ok_or(SecretError::MissingPrefix)?;
        let key = KEY_DECODER.decode(encoded.replace('-', "+").replace('_', "/")).or(Err(SecretError::NotBase64))?;

        let wrong_length = SecretError::WrongLength { bytes: key.len() };
        if !KEY_BYTES.contains(&key.len()) {
            return Err(wrong_length);
        }
        let keyed = |key: &[u8]| Hmac::new_from_slice(key).or(Err(wrong_length));
        Ok(Self(Arc::new(Keys { text: text.into(), standard: keyed(&key)?, kb: keyed(text.as_bytes())? })))
    }
}

impl PartialEq for Secret {
    /// Compares digests keyed with the two texts, so the time taken tells neither a length nor a common prefix.
    fn eq(&self, other: &Self) -> bool {
        self.kb_digest("", &[]) == other.kb_digest("", &[])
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

    /// The key is shorter than 24 bytes or longer than 64.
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
}

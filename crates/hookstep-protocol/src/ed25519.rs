//! Signatures that a receiver can check and cannot make.

use std::fmt;
use std::str::FromStr;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use ring::signature::{self, ED25519, Ed25519KeyPair, KeyPair as _, UnparsedPublicKey};
use sha2::{Digest, Sha256};

use crate::secret::{SecretError, decode};

pub(crate) const PRIVATE_PREFIX: &str = "whsk_";
pub(crate) const PUBLIC_PREFIX: &str = "whpk_";
pub(crate) const SEED_BYTES: usize = 32;

pub(crate) struct KeyPair {
    private: Ed25519KeyPair,
    public: PublicKey,
}

impl KeyPair {
    /// From a seed, which its public key may follow.
    pub(crate) fn new(bytes: &[u8]) -> Option<Self> {
        let private = match bytes.split_at_checked(SEED_BYTES)? {
            (seed, []) => Ed25519KeyPair::from_seed_unchecked(seed).ok()?,
            (seed, public) => Ed25519KeyPair::from_seed_and_public_key(seed, public).ok()?,
        };
        Some(Self { public: PublicKey(private.public_key().as_ref().try_into().ok()?), private })
    }

    pub(crate) fn public_key(&self) -> PublicKey {
        self.public
    }

    pub(crate) fn sign(&self, content: &[u8]) -> signature::Signature {
        self.private.sign(content)
    }
}

/// What each version of signature covers: `v1a` the message, and `v2a` a hash of the endpoint's id and the message.
pub(crate) fn contents(message: &[&[u8]], endpoint_id: Option<&str>) -> impl Iterator<Item = (&'static str, Vec<u8>)> {
    let bound = endpoint_id.map(|id| {
        let hash = message.iter().fold(Sha256::new().chain_update(id).chain_update("."), Digest::chain_update);
        ("v2a", hash.finalize().to_vec())
    });
    [("v1a", message.concat())].into_iter().chain(bound)
}

/// The public half of an Ed25519 key: `whpk_`, then 32 bytes in base64. It is no secret.
///
/// ```
/// use hookstep_protocol::{PublicKey, Secret};
///
/// let shown = Secret::generate_ed25519()?.public_key().unwrap().to_string();
/// assert!(shown.starts_with("whpk_") && shown.parse::<PublicKey>().is_ok());
/// # Ok::<(), std::io::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PublicKey([u8; 32]);

impl PublicKey {
    /// How its text starts.
    pub const PREFIX: &str = PUBLIC_PREFIX;

    pub(crate) fn has_signed(&self, content: &[u8], signature: &[u8]) -> bool {
        UnparsedPublicKey::new(&ED25519, &self.0).verify(content, signature).is_ok()
    }
}

impl FromStr for PublicKey {
    type Err = SecretError;

    fn from_str(text: &str) -> Result<Self, SecretError> {
        let bytes = text.trim().strip_prefix(PUBLIC_PREFIX).and_then(decode);
        bytes.and_then(|bytes| bytes.try_into().ok()).map(Self).ok_or(SecretError::BadPublicKey)
    }
}

impl fmt::Display for PublicKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{PUBLIC_PREFIX}{}", STANDARD.encode(self.0))
    }
}

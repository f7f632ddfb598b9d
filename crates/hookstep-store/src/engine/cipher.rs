//! Encryption of the secrets that must be read back: signing secrets, fixed headers and remembered replies.

use crate::error::{Error, Result};
use base64::prelude::{BASE64_STANDARD, Engine};
use chacha20poly1305::aead::{Aead, KeyInit};
use chacha20poly1305::{XChaCha20Poly1305, XNonce};
use hookstep_core::Invalid;
use std::str::FromStr;

/// Long enough that random nonces never collide.
const NONCE_BYTES: usize = 24;

#[derive(Clone)]
pub struct EncryptionKey([u8; 32]);

impl EncryptionKey {
    pub(crate) fn generate() -> Self {
        Self(rand::random())
    }

    pub(crate) fn expose(&self) -> String {
        BASE64_STANDARD.encode(self.0)
    }
}

impl FromStr for EncryptionKey {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        let bytes = BASE64_STANDARD.decode(text.trim()).ok().and_then(|bytes| bytes.try_into().ok());
        let malformed = "the encryption key must be 32 bytes in base64; make one with `openssl rand -base64 32`";
        bytes.map(Self).ok_or_else(|| Invalid::new(malformed))
    }
}

/// Seals with the first key, and opens with any.
#[derive(Clone)]
pub(crate) struct Cipher {
    first: XChaCha20Poly1305,
    older: Vec<XChaCha20Poly1305>,
}

impl Cipher {
    pub(crate) fn new(first: &EncryptionKey, older: &[EncryptionKey]) -> Self {
        let cipher = |key: &EncryptionKey| XChaCha20Poly1305::new(&key.0.into());
        Self { first: cipher(first), older: older.iter().map(cipher).collect() }
    }

    pub(crate) fn seal(&self, plain: &[u8]) -> Result<Vec<u8>> {
        let nonce: [u8; NONCE_BYTES] = rand::random();
        let sealed = self.first.encrypt(&XNonce::from(nonce), plain).map_err(Error::unavailable)?;
        Ok([nonce.as_slice(), &sealed].concat())
    }

    pub(crate) fn open(&self, sealed: &[u8]) -> Result<Vec<u8>> {
        let plain = [&self.first].into_iter().chain(&self.older).find_map(|key| open(key, sealed));
        plain.ok_or_else(|| Error::Damaged("a stored secret, which the encryption key does not open,".into()))
    }

    pub(crate) fn has_older_keys(&self) -> bool {
        !self.older.is_empty()
    }

    pub(crate) fn is_current(&self, sealed: &[u8]) -> bool {
        open(&self.first, sealed).is_some()
    }
}

fn open(key: &XChaCha20Poly1305, sealed: &[u8]) -> Option<Vec<u8>> {
    let (nonce, sealed) = sealed.split_first_chunk::<NONCE_BYTES>()?;
    key.decrypt(&XNonce::from(*nonce), sealed).ok()
}

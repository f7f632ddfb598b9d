//! What is kept of a key or token that only has to be recognised.

use crate::error::{Error, Result};
use sha2::{Digest, Sha256};

/// A fast hash is enough, since keys are long and random.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct KeyHash([u8; 32]);

impl KeyHash {
    pub fn of(key: &[u8]) -> Self {
        Self(Sha256::digest(key).into())
    }

    pub(crate) fn stored(bytes: &[u8]) -> Result<Self> {
        bytes.try_into().map(Self).map_err(|_| Error::damaged("key"))
    }

    pub(crate) fn as_bytes(&self) -> &[u8] {
        &self.0
    }
}

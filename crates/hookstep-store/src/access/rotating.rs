//! Secrets that overlap while one replaces another.

use crate::engine::cipher::Cipher;
use crate::error::{Error, Result};
use crate::tx::to_json;
use hookstep_core::time::Timestamp;
use std::time::Duration;

const MAX_VALID: usize = 5;

pub trait Sealable: PartialEq + Sized {
    fn written(&self) -> String;
    fn read(text: String) -> Option<Self>;
}

impl Sealable for String {
    fn written(&self) -> String {
        self.clone()
    }

    fn read(text: String) -> Option<Self> {
        Some(text)
    }
}

/// Newest first, each with the instant at which it ends. The present one never does.
#[derive(Clone)]
pub struct Rotating<S>(Vec<(S, Timestamp)>);

impl<S: Sealable> Rotating<S> {
    pub(crate) fn none() -> Self {
        Self(Vec::new())
    }

    pub(crate) fn only(secret: S) -> Self {
        Self(vec![(secret, Timestamp::MAX)])
    }

    pub fn present(&self) -> Option<&S> {
        self.0.first().map(|(secret, _)| secret)
    }

    /// Newest first.
    pub fn valid_at(&self, now: Timestamp) -> impl Iterator<Item = &S> {
        self.with_ends().filter(move |&(_, ends)| ends > now).map(|(secret, _)| secret)
    }

    pub fn with_ends(&self) -> impl Iterator<Item = (&S, Timestamp)> {
        self.0.iter().map(|(secret, ends)| (secret, *ends))
    }

    pub(crate) fn previous_expires_at(&self) -> Option<Timestamp> {
        self.with_ends().skip(1).map(|(_, ends)| ends).max()
    }

    pub(crate) fn revoke_previous(&mut self) {
        self.0.truncate(1);
    }

    pub(crate) fn rotate(&mut self, secret: S, overlap: Duration, now: Timestamp) -> Result<()> {
        if let Some((_, ends)) = self.0.first_mut() {
            *ends = now + overlap;
        }
        self.0.retain(|(previous, ends)| !overlap.is_zero() && *ends > now && *previous != secret);
        self.0.insert(0, (secret, Timestamp::MAX));
        if self.0.len() > MAX_VALID {
            let advice = "revoke the previous ones, or rotate with an overlap_hours of 0";
            return Err(Error::Conflict(format!("it has {MAX_VALID} valid secrets already; {advice}")));
        }
        Ok(())
    }

    pub(crate) fn seal(&self, cipher: &Cipher) -> Result<Vec<u8>> {
        cipher.seal(
            to_json(&Vec::from_iter(self.with_ends().map(|(secret, ends)| (secret.written(), ends.micros()))))?
                .as_bytes(),
        )
    }

    pub(crate) fn open(sealed: &[u8], cipher: &Cipher) -> Result<Self> {
        let plain = serde_json::from_slice::<Vec<(String, i64)>>(&cipher.open(sealed)?).ok();
        let parse = |(text, ends): (String, i64)| Some((S::read(text)?, Timestamp::from_micros(ends)));
        plain.and_then(|plain| plain.into_iter().map(parse).collect()).map(Self).ok_or_else(|| Error::damaged("secret"))
    }
}

//! The fields that ask for a new secret, at registration and at a rotation.

use super::form::filled;
use crate::ops::{NewSecret, SecretType};

/// Nothing typed has one generated.
pub(super) fn new_secret(secret: &str, text: &str, ed25519: bool) -> NewSecret {
    let (secret, text) = (filled(secret).map(Into::into), filled(text).map(Into::into));
    let r#type = (secret.is_none() && text.is_none()).then(|| SecretType::with(ed25519));
    NewSecret { secret, text, r#type }
}

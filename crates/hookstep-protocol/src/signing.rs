//! Writes the two signature headers of an attempt.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use crate::Secret;
use crate::secret::DIGEST_BYTES;

/// The room that one secret takes in each header, with its label and separator.
const STANDARD_ENTRY_BYTES: usize = " v1,".len() + DIGEST_BYTES.div_ceil(3) * 4;
const KB_ENTRY_BYTES: usize = ",v1=".len() + DIGEST_BYTES * 2;

/// The values of an attempt's two signature headers, made by [`sign`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Signatures {
    /// For `webhook-signature`: `v1,<base64>` for each secret, separated by spaces.
    pub standard: String,
    /// For `X-KB-Signature`: `t=<timestamp>`, then `,v1=<hex>` for each secret.
    pub kb: String,
}

/// Signs one attempt with each of `secrets`, in the order given: by convention, the newest first.
///
/// Send `id` as `webhook-id`, `timestamp` (Unix seconds) as `webhook-timestamp`, and `body` unchanged.
/// With no secrets the headers hold no signature, and no receiver accepts them.
///
/// ```
/// use hookstep_protocol::{Secret, sign};
///
/// let (new, old) = (Secret::generate()?, Secret::generate()?);
/// let signatures = sign([&new, &old], "evt_1", 1_791_194_400, b"{}");
///
/// assert_eq!(signatures.standard.split(' ').count(), 2);
/// assert!(signatures.kb.starts_with("t=1791194400,v1="));
/// # Ok::<(), std::io::Error>(())
/// ```
#[must_use]
pub fn sign<'a>(secrets: impl IntoIterator<Item = &'a Secret>, id: &str, timestamp: i64, body: &[u8]) -> Signatures {
    let secrets = secrets.into_iter();
    let expected = secrets.size_hint().0.max(1);
    let timestamp = timestamp.to_string();

    let mut standard = String::with_capacity(expected * STANDARD_ENTRY_BYTES);
    let mut kb = String::with_capacity("t=".len() + timestamp.len() + expected * KB_ENTRY_BYTES);
    kb.extend(["t=", &timestamp]);

    for secret in secrets {
        standard.push_str(if standard.is_empty() { "v1," } else { " v1," });
        STANDARD.encode_string(secret.standard_digest(id, &timestamp, body).as_bytes(), &mut standard);

        kb.push_str(",v1=");
        kb.push_str(&hex::encode(secret.kb_digest(&timestamp, body).as_bytes()));
    }
    Signatures { standard, kb }
}

//! Writes the signature headers of an attempt.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use crate::scheme::{Encoding, Form, Layout};
use crate::{Scheme, Secret, ed25519};

/// Enough for a timestamp and one signature in any scheme.
const USUAL_HEADER_BYTES: usize = 96;

/// What a signature may cover.
#[derive(Clone, Copy, Debug)]
pub struct Message<'a> {
    id: &'a str,
    timestamp: i64,
    body: &'a [u8],
    endpoint_id: Option<&'a str>,
}

impl<'a> Message<'a> {
    /// `timestamp` is in Unix seconds, and `body` must be sent unchanged.
    #[must_use]
    pub fn new(id: &'a str, timestamp: i64, body: &'a [u8]) -> Self {
        Self { id, timestamp, body, endpoint_id: None }
    }

    /// Has an Ed25519 key add a `v2a` signature, which holds only for the receiver that was given this id.
    #[must_use]
    pub fn for_endpoint(self, id: &'a str) -> Self {
        Self { endpoint_id: Some(id), ..self }
    }
}

impl Scheme {
    /// The headers of one attempt, by name. Give the newest secret first.
    ///
    /// A scheme with room for one signature takes the last, which is the one that its receiver is sure to have. If no
    /// secret can sign in this scheme, there are no headers.
    pub fn sign<'a>(
        &self,
        secrets: impl IntoIterator<Item = &'a Secret>,
        message: &Message<'_>,
    ) -> impl Iterator<Item = (&str, String)> {
        let headers = self.form.signatures(secrets, message).map(|signatures| {
            let id = self.id.as_deref().map(|name| (name, message.id.to_owned()));
            let timestamp = self.timestamp.as_deref().map(|name| (name, message.timestamp.to_string()));
            [id, timestamp, Some((&*self.signature, signatures))]
        });
        headers.into_iter().flatten().flatten()
    }
}

impl Form {
    fn signatures<'a>(self, secrets: impl IntoIterator<Item = &'a Secret>, message: &Message<'_>) -> Option<String> {
        let (layout, timestamp) = (self.layout(), message.timestamp.to_string());
        let covered = self.covered(message.id, &timestamp, message.body);
        let mut header = String::with_capacity(USUAL_HEADER_BYTES);
        if self == Self::Timestamped {
            header.extend(["t=", &timestamp]);
        }
        let unsigned = header.len();
        for secret in secrets {
            if let Some(digest) = secret.digest(layout.keyed_by, &covered) {
                layout.write(&mut header, &[layout.label], digest.as_bytes());
            } else if let Some(pair) = secret.key_pair().filter(|_| self == Self::Standard) {
                for (version, content) in ed25519::contents(&covered, message.endpoint_id) {
                    layout.write(&mut header, &[version, ","], pair.sign(&content).as_ref());
                }
            }
        }
        (header.len() > unsigned).then_some(header)
    }
}

impl Layout {
    fn write(&self, header: &mut String, label: &[&str], signature: &[u8]) {
        match self.separator {
            Some(separator) if !header.is_empty() => header.push(separator),
            _ => header.clear(),
        }
        header.extend(label.iter().copied());
        match self.encoding {
            Encoding::Hex => header.push_str(&hex::encode(signature)),
            Encoding::Base64 => STANDARD.encode_string(signature, header),
        }
    }
}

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
    let (secrets, message) = (Vec::from_iter(secrets), Message::new(id, timestamp, body));
    let header = |form: Form| form.signatures(secrets.iter().copied(), &message);
    Signatures {
        standard: header(Form::Standard).unwrap_or_default(),
        kb: header(Form::Timestamped).unwrap_or_else(|| format!("t={timestamp}")),
    }
}

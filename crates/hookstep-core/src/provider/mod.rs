//! Other companies' webhooks: verifying one, and reading what it says. Sources and the inbox share this.

mod place;
mod reading;
mod table;

pub use place::Place;
pub use reading::{Reading, Unreadable};
pub use table::Provider;

use crate::Invalid;
use crate::extras::SourceHeaders;
use crate::options::SigningScheme;
use hookstep_protocol::{PublicKey, Scheme, Secret, SecretError, Verifier, VerifyError};
use http::HeaderMap;
use serde::{Deserialize, Serialize};
use std::{borrow::Cow, slice};

/// The most that GitHub sends, which never tries again.
pub const MAX_BODY_BYTES: usize = 25 << 20;

/// A provider and, for `hmac`, what the table would say of it.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Recipe {
    pub provider: Provider,
    pub signing: Option<SigningScheme>,
    pub id_from: Option<Place>,
    pub type_from: Option<Place>,
}

impl Recipe {
    /// Refuses members that do not go together.
    pub fn checked(self) -> Result<Self, Invalid> {
        let own = [
            ("signing", self.signing.is_some()),
            ("id_from", self.id_from.is_some()),
            ("type_from", self.type_from.is_some()),
        ];
        match (self.provider, own.into_iter().find(|&(_, is_given)| is_given)) {
            (Provider::Hmac, _) if self.signing.is_none() => {
                Err(Invalid::new("signing: the provider `hmac` needs a scheme"))
            }
            (Provider::Hmac, _) | (_, None) => Ok(self),
            (other, Some((member, _))) => {
                Err(Invalid(format!("{member}: is only for the provider `hmac`, and this is `{other}`")))
            }
        }
    }

    /// The first whose signature is present decides.
    pub fn schemes(&self) -> &[Scheme] {
        self.signing.as_ref().map_or(self.provider.row().schemes, |own| slice::from_ref(own.scheme()))
    }

    /// Those in which to sign an event afresh, so that it looks as it did.
    pub fn schemes_for(&self, headers: &SourceHeaders) -> &[Scheme] {
        match self.provider {
            Provider::Shopify if headers.contains_key("shopify-topic") => const { &[Scheme::SHOPIFY_EVENTS] },
            Provider::Shopify => const { &[Scheme::SHOPIFY] },
            _ => self.schemes(),
        }
    }

    /// Whether its secrets are written as Hookstep's are. Others are any text.
    fn has_encoded_secrets(&self) -> bool {
        self.schemes().iter().any(Scheme::is_standard)
    }

    /// The keys that a secret may stand for, as the provider showed it.
    pub fn secrets(&self, text: &str) -> Result<Vec<Secret>, SecretError> {
        match text.parse() {
            _ if !self.has_encoded_secrets() => Ok(vec![Secret::from_text(text)?]),
            // Some senders leave out the prefix, and others use the text itself.
            Err(SecretError::MissingPrefix) => {
                Ok(Secret::parse_leniently(text).into_iter().chain([Secret::from_text(text)?]).collect())
            }
            parsed => Ok(vec![parsed?]),
        }
    }

    pub fn verifier(&self, secret: &str) -> Result<Verifier, SecretError> {
        if self.has_encoded_secrets() && secret.starts_with(PublicKey::PREFIX) {
            return Ok(Verifier::new([]).with_public_keys([secret.parse()?]));
        }
        self.secrets(secret).map(Verifier::new)
    }

    /// Whether a request is worth reading.
    pub fn is_signed(&self, headers: &HeaderMap) -> bool {
        self.schemes().iter().any(|scheme| headers.contains_key(scheme.signature_header()))
    }

    /// Returns the id that the signature covers, if it covers one.
    pub fn verify(
        &self,
        verifier: &Verifier,
        headers: &HeaderMap,
        body: &[u8],
        now: i64,
    ) -> Result<Option<String>, VerifyError> {
        let headers = rejoined(headers, self.schemes());
        Ok(verifier.verify_in(self.schemes(), |name| headers.get(name), body, now)?.id.map(str::to_owned))
    }
}

/// Puts each signature header together again, if a gateway has split it at its commas into several lines.
pub fn rejoined<'a>(headers: &'a HeaderMap, schemes: &[Scheme]) -> Cow<'a, HeaderMap> {
    let mut whole = Cow::Borrowed(headers);
    for (name, lines) in schemes.iter().map(Scheme::signature_header).map(|name| (name, headers.get_all(name))) {
        if lines.iter().nth(1).is_some()
            && let Ok(joined) = Vec::from_iter(lines.iter().map(|line| line.as_bytes())).join(&b',').try_into()
            && let Ok(name) = http::HeaderName::try_from(name)
        {
            whole.to_mut().insert(name, joined);
        }
    }
    whole
}

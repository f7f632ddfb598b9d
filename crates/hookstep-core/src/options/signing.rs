//! `signing`: the schemes in which a webhook's requests are signed, in place of the usual headers.

use super::headers::{check_header_name, is_the_connections};
use crate::Invalid;
use hookstep_protocol::{Scheme, header};
use serde::de::IntoDeserializer;
use serde::de::value::Error as NameError;
use serde::{Deserialize, Serialize, Serializer};
use std::collections::HashSet;
use std::{fmt, str::FromStr};
use utoipa::ToSchema;

const MAX_SCHEMES: usize = 3;
/// What a request holds beside its signatures.
const TAKEN: [&str; 5] = [header::ID, header::TEST, header::BATCH_SIZE, "accept", "user-agent"];

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
enum SchemeName {
    Standard,
    Timestamped,
    Hex,
    Base64,
    Slack,
}

#[derive(Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields, expecting = "an object with `scheme`")]
#[schema(as = SigningScheme)]
pub struct WrittenScheme {
    scheme: SchemeName,
    /// For `standard` a prefix, by default `webhook`. `slack` takes none, and the others need a header's name.
    header: Option<String>,
}

/// One scheme, with its header.
#[derive(Clone, Deserialize)]
#[serde(try_from = "WrittenScheme")]
pub struct SigningScheme {
    written: WrittenScheme,
    scheme: Scheme,
}

impl SigningScheme {
    pub fn scheme(&self) -> &Scheme {
        &self.scheme
    }
}

impl TryFrom<WrittenScheme> for SigningScheme {
    type Error = Invalid;

    fn try_from(WrittenScheme { scheme: name, header }: WrittenScheme) -> Result<Self, Invalid> {
        let header = header.as_deref().map(str::trim);
        header.map(check_header_name).transpose()?;
        let needed =
            |example| header.ok_or_else(|| Invalid(format!("this scheme needs a `header`, such as {example}")));
        let (header, scheme) = match name {
            SchemeName::Standard => {
                let prefix = header.map_or("webhook", |prefix| prefix.strip_suffix('-').unwrap_or(prefix));
                if prefix.is_empty() || prefix.to_ascii_lowercase().ends_with("-signature") {
                    return Err(Invalid::new("for `standard`, `header` is only the prefix, such as webhook or svix"));
                }
                (Some(prefix), Scheme::standard(prefix))
            }
            SchemeName::Timestamped => (header, Scheme::timestamped(needed("Stripe-Signature")?)),
            SchemeName::Hex => (header, Scheme::hex(needed("X-Hub-Signature-256")?)),
            SchemeName::Base64 => (header, Scheme::base64(needed("X-Shopify-Hmac-Sha256")?)),
            SchemeName::Slack if header.is_none() => (None, Scheme::SLACK),
            SchemeName::Slack => return Err(Invalid::new("`slack` takes no `header`, since its names are fixed")),
        };
        let is_taken = |name: &&str| is_the_connections(name) || TAKEN.contains(name) && !scheme.is_standard();
        if let Some(name) = scheme.headers().find(is_taken) {
            return Err(Invalid(format!(
                "`{name}` is Hookstep's or the connection's own, and cannot hold a signature"
            )));
        }
        Ok(Self { written: WrittenScheme { scheme: name, header: header.map(str::to_owned) }, scheme })
    }
}

impl Serialize for SigningScheme {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.written.serialize(serializer)
    }
}

/// Reads `SCHEME` or `SCHEME:HEADER`.
impl FromStr for SigningScheme {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        let (name, header) = text.split_once(':').map_or((text, None), |(name, header)| (name, Some(header.into())));
        let scheme = SchemeName::deserialize(name.trim().to_ascii_lowercase().into_deserializer());
        WrittenScheme { scheme: scheme.map_err(|error: NameError| Invalid(error.to_string()))?, header }.try_into()
    }
}

impl fmt::Display for SigningScheme {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.written.scheme.serialize(&mut *f)?;
        self.written.header.iter().try_for_each(|header| write!(f, ":{header}"))
    }
}

/// One to three schemes to sign in. Apart from `webhook-id`, only their headers are then sent.
#[derive(Clone, Serialize, Deserialize, ToSchema)]
#[serde(try_from = "Vec<SigningScheme>")]
#[schema(value_type = Vec<WrittenScheme>, min_items = 1, max_items = 3, example = json!([{"scheme": "standard", "header": "svix"}]))]
pub struct Signing(Vec<SigningScheme>);

impl Signing {
    pub fn schemes(&self) -> impl Iterator<Item = &Scheme> {
        self.0.iter().map(SigningScheme::scheme)
    }

    /// Refuses what does not go with the rest of a webhook: its kind of secret, and the names of its fixed headers.
    pub fn check_with(&self, has_ed25519_key: bool, fixed_headers: &[String]) -> Result<(), Invalid> {
        if let Some(other) = self.0.iter().find(|it| has_ed25519_key && !it.scheme.is_standard()) {
            return Err(Invalid(format!("an Ed25519 key signs only in the scheme `standard`, and not in `{other}`")));
        }
        match fixed_headers.iter().find(|fixed| self.writes(fixed)) {
            Some(name) => Err(Invalid(format!("`{name}` is also one of the fixed `headers`; remove one of the two"))),
            None => Ok(()),
        }
    }

    pub fn writes(&self, header: &str) -> bool {
        self.schemes().flat_map(Scheme::headers).any(|name| name.eq_ignore_ascii_case(header))
    }
}

impl TryFrom<Vec<SigningScheme>> for Signing {
    type Error = Invalid;

    fn try_from(schemes: Vec<SigningScheme>) -> Result<Self, Invalid> {
        if !(1..=MAX_SCHEMES).contains(&schemes.len()) {
            return Err(Invalid(format!("must list 1 to {MAX_SCHEMES} schemes, or be null for the usual headers")));
        }
        let (signing, mut seen) = (Self(schemes), HashSet::new());
        if let Some(name) = signing.schemes().flat_map(Scheme::headers).find(|&name| !seen.insert(name)) {
            return Err(Invalid(format!("two schemes would write the header `{name}`")));
        }
        Ok(signing)
    }
}

/// Reads schemes separated by commas or line ends.
impl FromStr for Signing {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        crate::text::list(text).map(str::parse).collect::<Result<Vec<_>, _>>()?.try_into()
    }
}

impl fmt::Display for Signing {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&Vec::from_iter(self.0.iter().map(ToString::to_string)).join(", "))
    }
}

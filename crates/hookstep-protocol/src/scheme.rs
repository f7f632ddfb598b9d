//! The table of signature schemes, which signing and verifying both read.

use std::borrow::Cow;

use crate::header;
use crate::secret::KeyedBy;

pub(crate) type Name = Cow<'static, str>;

/// A way to sign a request, with the names of its headers in lower case.
///
/// | Scheme | Sends | Over | Keyed with |
/// | --- | --- | --- | --- |
/// | [`standard`](Self::standard) | `v1,BASE64`, or `v1a` and `v2a` for Ed25519 | `ID.TIMESTAMP.BODY` | The decoded secret |
/// | [`timestamped`](Self::timestamped) | `t=TIMESTAMP,v1=HEX` | `TIMESTAMP.BODY` | The secret's text |
/// | [`hex`](Self::hex) | `sha256=HEX` | The body | The secret's text |
/// | [`base64`](Self::base64) | `BASE64` | The body | The secret's text |
/// | [`SLACK`](Self::SLACK) | `v0=HEX` | `v0:TIMESTAMP:BODY` | The secret's text |
///
/// ```
/// use std::collections::HashMap;
///
/// use hookstep_protocol::{Message, Scheme, Secret, Verifier};
///
/// let (github, secret) = (Scheme::hex("X-Hub-Signature-256"), Secret::from_text("a secret of GitHub's")?);
/// let headers = HashMap::<_, _>::from_iter(github.sign([&secret], &Message::new("evt_1", 1_000, b"{}")));
///
/// assert!(headers["x-hub-signature-256"].starts_with("sha256="));
/// assert!(Verifier::new([secret]).verify_in(&[github.clone()], |name| headers.get(name), b"{}", 1_000).is_ok());
/// # Ok::<(), hookstep_protocol::SecretError>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Scheme {
    pub(crate) form: Form,
    pub(crate) signature: Name,
    pub(crate) timestamp: Option<Name>,
    pub(crate) id: Option<Name>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Form {
    Standard,
    Timestamped,
    Hex,
    Base64,
    Slack,
}

#[derive(Clone, Copy)]
pub(crate) enum Encoding {
    Hex,
    Base64,
}

/// A row of the table.
pub(crate) struct Layout {
    pub keyed_by: KeyedBy,
    /// Stands before a digest.
    pub label: &'static str,
    pub encoding: Encoding,
    /// Stands between the signatures of several secrets. `None` if there is room for one.
    pub separator: Option<char>,
}

impl Form {
    pub(crate) fn layout(self) -> Layout {
        let (keyed_by, label, encoding, separator) = match self {
            Self::Standard => (KeyedBy::DecodedBytes, "v1,", Encoding::Base64, Some(' ')),
            Self::Timestamped => (KeyedBy::Text, "v1=", Encoding::Hex, Some(',')),
            Self::Hex => (KeyedBy::Text, "sha256=", Encoding::Hex, None),
            Self::Base64 => (KeyedBy::Text, "", Encoding::Base64, None),
            Self::Slack => (KeyedBy::Text, "v0=", Encoding::Hex, None),
        };
        Layout { keyed_by, label, encoding, separator }
    }

    /// The bytes that are signed, in pieces.
    pub(crate) fn covered<'a>(self, id: &'a str, timestamp: &'a str, body: &'a [u8]) -> [&'a [u8]; 5] {
        let head = match self {
            Self::Standard => [id, ".", timestamp, "."],
            Self::Timestamped => ["", "", timestamp, "."],
            Self::Hex | Self::Base64 => [""; 4],
            Self::Slack => ["v0", ":", timestamp, ":"],
        };
        let [first, second, third, fourth] = head.map(str::as_bytes);
        [first, second, third, fourth, body]
    }
}

impl Scheme {
    /// Standard Webhooks, in `webhook-id`, `webhook-timestamp` and `webhook-signature`.
    pub const STANDARD: Self = Self::standard_in(header::ID, header::TIMESTAMP, header::SIGNATURE);

    /// The same, under the names that Svix gives them.
    pub const SVIX: Self = Self::standard_in("svix-id", "svix-timestamp", "svix-signature");

    /// Stripe's format, in `X-KB-Signature`.
    pub const KB: Self = Self::fixed(Form::Timestamped, header::KB_SIGNATURE);

    /// Stripe's, in `Stripe-Signature`.
    pub const STRIPE: Self = Self::fixed(Form::Timestamped, "stripe-signature");

    /// GitHub's, in `X-Hub-Signature-256`.
    pub const GITHUB: Self = Self::fixed(Form::Hex, "x-hub-signature-256");

    /// Shopify's, in `X-Shopify-Hmac-Sha256`.
    pub const SHOPIFY: Self = Self::fixed(Form::Base64, "x-shopify-hmac-sha256");

    /// The same in `Shopify-Hmac-Sha256`, among its newer headers.
    pub const SHOPIFY_EVENTS: Self = Self::fixed(Form::Base64, "shopify-hmac-sha256");

    /// Those in which Hookstep signs, unless a webhook says otherwise.
    pub const USUAL: &[Self] = &[Self::STANDARD, Self::KB];

    /// Those that [`Verifier::verify`](crate::Verifier::verify) looks for, in this order.
    pub const ACCEPTED: &[Self] = &[Self::STANDARD, Self::SVIX, Self::KB];

    /// Slack's, in `X-Slack-Signature` and `X-Slack-Request-Timestamp`.
    pub const SLACK: Self = Self {
        form: Form::Slack,
        signature: Cow::Borrowed("x-slack-signature"),
        timestamp: Some(Cow::Borrowed("x-slack-request-timestamp")),
        id: None,
    };

    const fn standard_in(id: &'static str, timestamp: &'static str, signature: &'static str) -> Self {
        let (id, timestamp) = (Some(Cow::Borrowed(id)), Some(Cow::Borrowed(timestamp)));
        Self { form: Form::Standard, signature: Cow::Borrowed(signature), timestamp, id }
    }

    const fn fixed(form: Form, header: &'static str) -> Self {
        Self { form, signature: Cow::Borrowed(header), timestamp: None, id: None }
    }

    fn named(form: Form, header: &str) -> Self {
        Self { form, signature: header.to_ascii_lowercase().into(), timestamp: None, id: None }
    }

    /// Standard Webhooks, in `PREFIX-id`, `PREFIX-timestamp` and `PREFIX-signature`.
    #[must_use]
    pub fn standard(prefix: &str) -> Self {
        let name = |part| Name::from(format!("{prefix}-{part}").to_ascii_lowercase());
        Self {
            form: Form::Standard,
            signature: name("signature"),
            timestamp: Some(name("timestamp")),
            id: Some(name("id")),
        }
    }

    /// Stripe's format, in a header such as `Stripe-Signature`.
    #[must_use]
    pub fn timestamped(header: &str) -> Self {
        Self::named(Form::Timestamped, header)
    }

    /// GitHub's format, in a header such as `X-Hub-Signature-256`.
    #[must_use]
    pub fn hex(header: &str) -> Self {
        Self::named(Form::Hex, header)
    }

    /// Shopify's format, in a header such as `X-Shopify-Hmac-Sha256`.
    #[must_use]
    pub fn base64(header: &str) -> Self {
        Self::named(Form::Base64, header)
    }

    /// The names of the headers that it writes and reads.
    pub fn headers(&self) -> impl Iterator<Item = &str> {
        self.id.iter().chain(&self.timestamp).chain([&self.signature]).map(|name| &**name)
    }

    /// The name of the header that holds the signature.
    #[must_use]
    pub fn signature_header(&self) -> &str {
        &self.signature
    }

    /// Whether it is Standard Webhooks, the one scheme in which an Ed25519 key signs.
    #[must_use]
    pub fn is_standard(&self) -> bool {
        self.form == Form::Standard
    }
}

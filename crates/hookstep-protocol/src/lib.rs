//! Signs and verifies webhook deliveries, with no runtime and for any HTTP library.
//!
//! A delivery carries two signatures, both HMAC-SHA256:
//!
//! | Header | Signed bytes | Key | Encoding |
//! | --- | --- | --- | --- |
//! | `webhook-signature` (Standard Webhooks) | `<id>.<timestamp>.<body>` | the secret after `whsec_`, decoded | base64 |
//! | `X-KB-Signature` (in Stripe's format) | `<timestamp>.<body>` | the whole secret as text | hex |
//!
//! A sender calls [`sign`]; a receiver holds a [`Verifier`]. A [`Scheme`] does both in the formats of Svix, Stripe,
//! GitHub, Shopify and Slack. The feature `event`, which is on by default, adds the body as a type, and the feature
//! `axum` adds extractors.
//!
//! ```
//! use std::collections::HashMap;
//!
//! use hookstep_protocol::{Secret, Verifier, header, sign};
//!
//! let secret = Secret::generate()?;
//! let (id, now, body) = ("evt_1", 1_791_194_400, br#"{"type":"card.verified"}"#);
//!
//! let headers = HashMap::from([
//!     (header::ID, id.to_owned()),
//!     (header::TIMESTAMP, now.to_string()),
//!     (header::SIGNATURE, sign([&secret], id, now, body).standard),
//! ]);
//!
//! let verified = Verifier::new([secret]).verify_at(|name| headers.get(name), body, now)?;
//! assert_eq!(verified.id, Some("evt_1"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

#![warn(missing_docs, missing_debug_implementations)]

mod ed25519;
#[cfg(feature = "event")]
mod event;
#[cfg(feature = "axum")]
mod extract;
pub mod header;
mod scheme;
mod secret;
mod signing;
mod verifier;
mod verify_error;

pub use ed25519::PublicKey;
#[cfg(feature = "event")]
pub use event::{Batch, Event, Object};
#[cfg(feature = "axum")]
pub use extract::{Deliveries, Delivery};
pub use scheme::Scheme;
pub use secret::{Secret, SecretError};
pub use signing::{Message, Signatures, sign};
pub use verifier::{Verified, Verifier};
pub use verify_error::VerifyError;

//! Why an operation was not carried out.

use hookstep_protocol::VerifyError;
use std::fmt::Display;
use std::time::Duration;

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Clone, Debug, thiserror::Error)]
pub(crate) enum Error {
    #[error("the API key is unknown, was revoked or has expired")]
    UnknownKey,
    #[error("{0}")]
    Forbidden(String),
    #[error("{field}: {cause}")]
    Invalid { field: String, cause: String },
    #[error("url: {0}")]
    UrlRefused(String),
    #[error("oauth2.token_url: {0}")]
    TokenUrlRefused(String),
    #[error("events[{0}] was refused, and this one is about the same object; send both again, in order")]
    HeldBack(usize),
    #[error("{what} is over its limit of {limit_bytes} bytes")]
    TooLarge { what: String, limit_bytes: usize },
    /// A request to a source.
    #[error(transparent)]
    Unverified(#[from] VerifyError),
    #[error("the source has no secret yet; give it the one that the provider shows")]
    NoSecretYet,
    #[error("too many {0} at once")]
    Busy(&'static str),
    /// The same request may pass after the wait, unless it is more than a burst.
    #[error("{cause}")]
    RateLimited { cause: String, wait: Duration },
    /// A fault of this server's machine.
    #[error("{0}")]
    Local(String),
    #[error(transparent)]
    Store(#[from] hookstep_store::Error),
}

impl Error {
    pub(crate) fn invalid(field: impl Into<String>, cause: impl Display) -> Self {
        Self::Invalid { field: field.into(), cause: cause.to_string() }
    }

    pub(super) fn local(cause: impl Display) -> Self {
        Self::Local(cause.to_string())
    }
}

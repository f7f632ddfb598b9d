//! Why a signature was refused.

use crate::header;
use crate::verifier::TOLERANCE_SECONDS;

/// Why a delivery must not be trusted. It quotes nothing from the request, so it is safe to log and to answer with.
///
/// The signature is checked before the age: [`TooOld`](Self::TooOld) and [`TooNew`](Self::TooNew) mean a genuine
/// delivery, and so a wrong clock or a replay.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum VerifyError {
    /// Neither signature header is present.
    #[error("the request has neither a {} nor an {} header", header::SIGNATURE, header::KB_SIGNATURE)]
    Unsigned,

    /// A header of the scheme is absent. One whose name was chosen at run time is called by its part, such as `signature`.
    #[error("the {header} header is missing")]
    #[non_exhaustive]
    MissingHeader {
        /// The header's name.
        header: &'static str,
    },

    /// A header's value is not UTF-8.
    #[error("the {header} header is not UTF-8 text")]
    #[non_exhaustive]
    MalformedHeader {
        /// The header's name.
        header: &'static str,
    },

    /// The id has a Unix time between dots, so the signature does not show where the id ends and the body begins.
    #[error("the {header} header has a Unix time between dots, so it may hold a part of another delivery")]
    #[non_exhaustive]
    AmbiguousId {
        /// The header that holds the id.
        header: &'static str,
    },

    /// The timestamp is not a whole number.
    #[error("the {header} header holds no timestamp in whole Unix seconds")]
    #[non_exhaustive]
    MalformedTimestamp {
        /// The header that should hold the timestamp.
        header: &'static str,
    },

    /// The secret is wrong, or something that was signed has changed.
    #[error("no signature in {header} matches: check the secret, and that the body is the exact bytes that were sent")]
    #[non_exhaustive]
    NoMatchingSignature {
        /// The header that decided.
        header: &'static str,
    },

    /// The timestamp is too far in the past.
    #[error("the timestamp in {header} is {seconds} seconds old, and at most {TOLERANCE_SECONDS} are allowed")]
    #[non_exhaustive]
    TooOld {
        /// The header that holds the timestamp.
        header: &'static str,
        /// How far it is behind the receiver's clock.
        seconds: u64,
    },

    /// The timestamp is too far in the future.
    #[error("the timestamp in {header} is {seconds} seconds ahead, and at most {TOLERANCE_SECONDS} are allowed")]
    #[non_exhaustive]
    TooNew {
        /// The header that holds the timestamp.
        header: &'static str,
        /// How far it is ahead of the receiver's clock.
        seconds: u64,
    },
}

//! Why an attempt got no answer, in words that the receiver's owner can act on.

use hookstep_core::destination::Destination;
use hookstep_core::tls::{self, Stage};
use hookstep_store::ErrorCode;
use hyper::StatusCode;
use std::{error::Error, fmt::Display, fs::File, io, time::Duration};

/// `ENFILE` and `EMFILE`, which have these numbers on every Unix.
const OUT_OF_FILES: [i32; 2] = [23, 24];

/// A fault on this side. It is no attempt, and does not count against the receiver.
#[derive(Debug, thiserror::Error)]
#[error("cannot send: {0}")]
pub(crate) struct LocalFault(String);

impl LocalFault {
    pub(super) fn new(cause: impl Display) -> Self {
        Self(cause.to_string())
    }
}

#[derive(Debug)]
pub(super) enum Failure {
    Receiver(ErrorCode, String),
    /// What came in place of an answer is not HTTP.
    Garbled(hyper::Error),
    Local(LocalFault),
}

impl Failure {
    pub(super) fn for_the_log(self) -> Result<(ErrorCode, String), LocalFault> {
        match self {
            Self::Receiver(code, cause) => Ok((code, cause)),
            Self::Garbled(error) => {
                Ok((ErrorCode::ConnectionClosed, format!("the answer is not valid HTTP/1.1: {error}")))
            }
            Self::Local(fault) => Err(fault),
        }
    }

    pub(super) fn local(cause: impl Display) -> Self {
        Self::Local(LocalFault::new(cause))
    }

    /// Waiting would not mend it, so it counts as an attempt, and the line goes on as after any other.
    pub(super) fn unbuildable(cause: impl Display) -> Self {
        Self::Receiver(ErrorCode::InvalidRequest, format!("the request cannot be built: {cause}"))
    }

    pub(super) fn closed_in_mid_request(status: StatusCode) -> Self {
        let cause =
            format!("the receiver answered {status}, but closed the connection before it had the whole request");
        Self::Receiver(ErrorCode::ConnectionClosed, cause)
    }

    pub(super) fn stalled_in_mid_request(status: StatusCode, limit: Duration) -> Self {
        let cause = format!("the receiver answered {status}, but did not read the whole request within {limit:?}");
        Self::Receiver(ErrorCode::Timeout, cause)
    }

    pub(super) fn timeout(awaited: &str, limit: Duration) -> Self {
        Self::Receiver(ErrorCode::Timeout, format!("no {awaited} within {limit:?}"))
    }

    pub(super) fn dns(url: &Destination, error: &io::Error) -> Self {
        // A resolver that cannot open its own files says only that the name is unknown.
        let own = File::open("/dev/null").err().filter(is_out_of_files);
        Self::of_io(
            ErrorCode::Dns,
            format_args!("the host {} does not resolve", url.host()),
            own.as_ref().unwrap_or(error),
        )
    }

    pub(super) fn connect(place: &str, error: io::Error) -> Self {
        Self::of_io(ErrorCode::Connect, format_args!("cannot connect to {place}"), &error)
    }

    pub(super) fn handshake(error: io::Error) -> Self {
        Self::Receiver(ErrorCode::Tls, tls::explain_handshake(&error, "the receiver"))
    }

    fn of_io(code: ErrorCode, what: impl Display, error: &io::Error) -> Self {
        if is_out_of_files(error) {
            return Self::local(error);
        }
        match error.get_ref().and_then(|inner| inner.downcast_ref()) {
            Some(error) => Self::Receiver(ErrorCode::Tls, tls::explain(error, Stage::Established, "the receiver")),
            None => Self::Receiver(code, format!("{what}: {error}")),
        }
    }

    pub(super) fn is_closed(&self) -> bool {
        matches!(self, Self::Receiver(ErrorCode::ConnectionClosed, _))
    }
}

impl From<hyper::Error> for Failure {
    fn from(error: hyper::Error) -> Self {
        const CLOSED: &str = "the connection closed before the answer came";
        let code = ErrorCode::ConnectionClosed;
        match error.source().and_then(|source| source.downcast_ref::<io::Error>()) {
            Some(error) if error.kind() != io::ErrorKind::UnexpectedEof => Self::of_io(code, CLOSED, error),
            _ if error.is_parse() => Self::Garbled(error),
            _ => Self::Receiver(code, CLOSED.into()),
        }
    }
}

fn is_out_of_files(error: &io::Error) -> bool {
    error.raw_os_error().is_some_and(|number| OUT_OF_FILES.contains(&number))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_failed_handshake_on_an_established_connection_is_put_down_to_renegotiation() {
        let error = io::Error::other(rustls::Error::AlertReceived(rustls::AlertDescription::HandshakeFailure));

        let (code, cause) = Failure::of_io(ErrorCode::ConnectionClosed, "closed", &error).for_the_log().unwrap();

        assert!(code == ErrorCode::Tls && cause.contains("tried to renegotiate"), "{cause}");
    }
}

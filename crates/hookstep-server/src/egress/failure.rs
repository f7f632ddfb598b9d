//! Why an attempt got no answer, in words that the receiver's owner can act on.

use hookstep_core::destination::Destination;
use hookstep_store::ErrorCode;
use rustls::CertificateError;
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

pub(super) enum Failure {
    Receiver(ErrorCode, String),
    Local(LocalFault),
}

impl Failure {
    pub(super) fn timeout(awaited: &str, limit: Duration) -> Self {
        Self::Receiver(ErrorCode::Timeout, format!("no {awaited} within {limit:?}"))
    }

    pub(super) fn dns(url: &Destination, error: io::Error) -> Self {
        // A resolver that cannot open its own files says only that the name is unknown.
        let error = File::open("/dev/null").err().filter(is_out_of_files).unwrap_or(error);
        Self::of_io(ErrorCode::Dns, format_args!("the host {} does not resolve", url.host()), &error)
    }

    pub(super) fn connect(place: &str, error: io::Error) -> Self {
        Self::of_io(ErrorCode::Connect, format_args!("cannot connect to {place}"), &error)
    }

    pub(super) fn handshake(error: io::Error) -> Self {
        Self::of_io(ErrorCode::Tls, "the TLS handshake failed", &error)
    }

    fn of_io(code: ErrorCode, what: impl Display, error: &io::Error) -> Self {
        if is_out_of_files(error) {
            return Self::Local(LocalFault::new(error));
        }
        match error.get_ref().and_then(|inner| inner.downcast_ref()) {
            Some(tls) => Self::Receiver(ErrorCode::Tls, explain_tls(tls)),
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
            _ if error.is_parse() => Self::Receiver(code, format!("the answer is not valid HTTP/1.1: {error}")),
            _ => Self::Receiver(code, CLOSED.into()),
        }
    }
}

fn is_out_of_files(error: &io::Error) -> bool {
    error.raw_os_error().is_some_and(|number| OUT_OF_FILES.contains(&number))
}

fn explain_tls(error: &rustls::Error) -> String {
    use CertificateError::*;
    match error {
        rustls::Error::InvalidCertificate(problem) => match problem {
            UnknownIssuer => {
                "the certificate has an unknown issuer: it is self-signed, comes from a private authority, \
                or is sent without its intermediate certificates"
                    .into()
            }
            Expired | ExpiredContext { .. } => "the certificate has expired".into(),
            NotValidYet | NotValidYetContext { .. } => "the certificate is not valid yet".into(),
            NotValidForName | NotValidForNameContext { .. } => {
                format!("the certificate is for another name: {problem}")
            }
            other => format!("the certificate is not accepted: {other}"),
        },
        rustls::Error::InvalidMessage(_) => "the receiver does not speak TLS on this port".into(),
        other => format!("TLS failed: {other}"),
    }
}

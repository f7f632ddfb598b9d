//! TLS failures in words. rustls prints most of its own as the names of Rust types, so none of its text is passed on.

use rustls::{AlertDescription, CertificateError, Error};
use std::io;

const NOTHING_IN_COMMON: &str = "Most likely it offers only TLS 1.1 or older, or only CBC or RSA key exchange ciphers; \
    Hookstep needs TLS 1.3, or TLS 1.2 with ECDHE and either AES-GCM or ChaCha20. \
    It may also have no certificate for this name, or want one from the client";

#[derive(Clone, Copy)]
pub enum Stage {
    Handshake,
    Established,
}

/// The TLS failure among an error's causes, if there is one. `peer` is the other end, such as "the server".
pub fn explain_cause(error: &(dyn std::error::Error + 'static), peer: &str) -> Option<String> {
    // An I/O error does not give what it wraps as its source.
    let causes = std::iter::successors(Some(error), |&error| match error.downcast_ref::<io::Error>() {
        Some(error) => error.get_ref().map(|inner| inner as _),
        None => error.source(),
    });
    causes.filter_map(|cause| cause.downcast_ref()).map(|error| explain(error, Stage::Handshake, peer)).next()
}

pub fn explain_handshake(error: &io::Error, peer: &str) -> String {
    match (error.get_ref().and_then(|inner| inner.downcast_ref()), error.kind()) {
        (Some(error), _) => explain(error, Stage::Handshake, peer),
        (None, io::ErrorKind::UnexpectedEof | io::ErrorKind::ConnectionReset) => {
            format!("{peer} hung up during the TLS handshake. {NOTHING_IN_COMMON}")
        }
        (None, _) => format!("the TLS handshake failed: {error}"),
    }
}

pub fn explain(error: &Error, stage: Stage, peer: &str) -> String {
    match (error, stage) {
        (Error::InvalidCertificate(problem), _) => format!("the certificate {}", about_certificate(problem)),
        (Error::NoCertificatesPresented, _) => format!("{peer} showed no certificate"),
        (Error::AlertReceived(alert), _) => about_alert(*alert, stage, peer),
        (Error::PeerIncompatible(_), _) => format!("{peer}'s TLS is not supported. {NOTHING_IN_COMMON}"),
        (Error::InvalidMessage(_), Stage::Handshake) => format!("{peer} does not speak TLS on this port"),
        _ => format!("{peer}, or something on the way to it, broke the rules of TLS"),
    }
}

fn about_alert(alert: AlertDescription, stage: Stage, peer: &str) -> String {
    use AlertDescription::*;
    match (alert, stage) {
        (CertificateRequired | BadCertificate | NoCertificate, _) => {
            format!("{peer} wants a client certificate, and was shown none")
        }
        (UnrecognisedName, _) => format!("{peer} has no certificate for this name"),
        (HandshakeFailure | ProtocolVersion | InsufficientSecurity, Stage::Handshake) => {
            format!("{peer} refused the TLS handshake. {NOTHING_IN_COMMON}")
        }
        (HandshakeFailure | NoRenegotiation, Stage::Established) => {
            format!(
                "{peer} ended TLS after the handshake. Most likely it tried to renegotiate, which Hookstep refuses; \
            servers do so to ask for a client certificate or other ciphers on some paths"
            )
        }
        (InternalError, Stage::Handshake) => {
            format!("{peer} reported an internal TLS error. It may have no certificate for this name")
        }
        _ => format!("{peer} ended TLS with alert number {}", u8::from(alert)),
    }
}

/// Completes "the certificate …".
fn about_certificate(problem: &CertificateError) -> String {
    use CertificateError::*;
    let words = match problem {
        UnknownIssuer => {
            "has an unknown issuer: it is self-signed, comes from a private authority, \
            or is sent without its intermediate certificates"
        }
        Expired | ExpiredContext { .. } => "has expired",
        NotValidYet | NotValidYetContext { .. } => "is not valid yet",
        NotValidForName => "is for another name",
        NotValidForNameContext { expected, presented } => return about_names(&expected.to_str(), presented),
        BadEncoding => "is malformed",
        BadSignature => "has a signature that does not match, or a key that is too short",
        UnsupportedSignatureAlgorithmContext { .. } | UnsupportedSignatureAlgorithmForPublicKeyContext { .. } => {
            "uses an algorithm that is not supported, such as SHA-1 or the curve P-521"
        }
        InvalidPurpose | InvalidPurposeContext { .. } => "was not issued for a TLS server",
        Other(other) => match other.0.downcast_ref() {
            Some(webpki::Error::CaUsedAsEndEntity) => {
                "is self-signed or an authority's own, and is not among those that are trusted"
            }
            Some(webpki::Error::UnsupportedCertVersion) => "is of X.509 version 1; make one with a subjectAltName",
            Some(webpki::Error::EndEntityUsedAsCa) => "was issued by one that is no authority",
            Some(webpki::Error::NameConstraintViolation) => "has a name that its authority may not issue",
            Some(webpki::Error::UnsupportedCriticalExtension) => "has a critical extension that is not supported",
            _ => "or its chain breaks the rules of X.509",
        },
        _ => "is not accepted",
    };
    words.into()
}

/// rustls gives each presented name in a form like `DnsName("example.com")`.
fn about_names(expected: &str, presented: &[String]) -> String {
    const MAX_SHOWN: usize = 5;
    let names = Vec::from_iter(presented.iter().filter_map(|name| {
        let name = name.strip_prefix("DnsName(").or_else(|| name.strip_prefix("IpAddress("))?;
        Some(format!("{:.253}", name.trim_matches(['"', ')'])))
    }));
    match names.len() {
        0 => format!("is not for the name {expected}: its subjectAltName lists no host"),
        1..=MAX_SHOWN => format!("is not for the name {expected}, but for {}", names.join(", ")),
        _ => format!("is not for the name {expected}, but for {} and others", names[..MAX_SHOWN].join(", ")),
    }
}

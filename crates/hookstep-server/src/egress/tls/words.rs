//! TLS failures in words. rustls prints most of its own as the names of Rust types, so none of its text is passed on.

use rustls::{AlertDescription, CertificateError, Error};
use std::io;

const NOTHING_IN_COMMON: &str = "Most likely it offers only TLS 1.1 or older, or only CBC or RSA key exchange ciphers; \
    Hookstep needs TLS 1.3, or TLS 1.2 with ECDHE and either AES-GCM or ChaCha20. \
    It may also have no certificate for this name, or want one from the client";

#[derive(Clone, Copy)]
pub(in crate::egress) enum Stage {
    Handshake,
    Established,
}

pub(in crate::egress) fn explain_handshake(error: &io::Error) -> String {
    match (error.get_ref().and_then(|inner| inner.downcast_ref()), error.kind()) {
        (Some(error), _) => explain(error, Stage::Handshake),
        (None, io::ErrorKind::UnexpectedEof | io::ErrorKind::ConnectionReset) => {
            format!("the receiver hung up during the TLS handshake. {NOTHING_IN_COMMON}")
        }
        (None, _) => format!("the TLS handshake failed: {error}"),
    }
}

pub(in crate::egress) fn explain(error: &Error, stage: Stage) -> String {
    match (error, stage) {
        (Error::InvalidCertificate(problem), _) => format!("the certificate {}", about_certificate(problem)),
        (Error::NoCertificatesPresented, _) => "the receiver showed no certificate".into(),
        (Error::AlertReceived(alert), _) => about_alert(*alert, stage),
        (Error::PeerIncompatible(_), _) => format!("the receiver's TLS is not supported. {NOTHING_IN_COMMON}"),
        (Error::InvalidMessage(_), Stage::Handshake) => "the receiver does not speak TLS on this port".into(),
        _ => "the receiver, or something on the way to it, broke the rules of TLS".into(),
    }
}

fn about_alert(alert: AlertDescription, stage: Stage) -> String {
    use AlertDescription::*;
    match (alert, stage) {
        (CertificateRequired | BadCertificate | NoCertificate, _) => {
            "the receiver wants a client certificate, and was shown none".into()
        }
        (UnrecognisedName, _) => "the receiver has no certificate for this name".into(),
        (HandshakeFailure | ProtocolVersion | InsufficientSecurity, Stage::Handshake) => {
            format!("the receiver refused the TLS handshake. {NOTHING_IN_COMMON}")
        }
        (HandshakeFailure | NoRenegotiation, Stage::Established) => {
            "the receiver ended TLS after the handshake. Most likely it tried to renegotiate, which Hookstep refuses; \
            servers do so to ask for a client certificate or other ciphers on some paths"
                .into()
        }
        (InternalError, Stage::Handshake) => {
            "the receiver reported an internal TLS error. It may have no certificate for this name".into()
        }
        _ => format!("the receiver ended TLS with alert number {}", u8::from(alert)),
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
                "is self-signed or an authority's own, and is not in the server's --ca-file"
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

//! What `sslmode` and `sslrootcert` ask of the way to the database.

mod certificate;
mod p521;
mod verifier;

use crate::error::Result;
use hookstep_core::Invalid;
use rustls::pki_types::{CertificateDer, pem::PemObject};
use rustls::{CertificateError, ClientConfig, RootCertStore};
use std::{error::Error, io, sync::Arc};
use tokio_postgres::config::SslMode;
use verifier::Verifier;

/// The value of `sslrootcert` that names no file.
const SYSTEM: &str = "system";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Reach {
    Socket,
    Loopback,
    Network,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Check {
    Nothing,
    Issuer,
    IssuerAndName,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Security {
    pub mode: SslMode,
    pub check: Check,
}

impl Security {
    /// As libpq, but for a URL without a mode, which is trusted only as far as this machine.
    pub(super) fn of(sslmode: Option<&str>, sslrootcert: Option<&str>, reach: Reach) -> Result<Self, Invalid> {
        // Anyone can get a certificate from a public authority, so with those the name is always checked.
        let issuer =
            if sslrootcert.is_some_and(|roots| roots != SYSTEM) { Check::Issuer } else { Check::IssuerAndName };
        let if_rooted = if sslrootcert.is_some() { issuer } else { Check::Nothing };
        let (mode, check) = match sslmode {
            Some("disable" | "allow" | "prefer") if sslrootcert == Some(SYSTEM) => {
                return Err(Invalid::new("sslrootcert=system needs sslmode=verify-full, or no sslmode"));
            }
            Some("disable") => (SslMode::Disable, Check::Nothing),
            Some("allow" | "prefer") => (SslMode::Prefer, if_rooted),
            Some("require") => (SslMode::Require, if_rooted),
            Some("verify-ca") => (SslMode::Require, issuer),
            Some("verify-full") => (SslMode::Require, Check::IssuerAndName),
            Some(_) => {
                return Err(Invalid::new("sslmode must be disable, allow, prefer, require, verify-ca or verify-full"));
            }
            None if reach == Reach::Network => (SslMode::Require, Check::IssuerAndName),
            None if sslrootcert.is_some() => (SslMode::Require, issuer),
            None => (SslMode::Prefer, Check::Nothing),
        };
        Ok(match reach {
            // PostgreSQL offers no TLS there.
            Reach::Socket => Self { mode: SslMode::Disable, check: Check::Nothing },
            Reach::Loopback | Reach::Network => Self { mode, check },
        })
    }
}

/// With no file of roots, the system's and Mozilla's are trusted.
pub(super) fn config(check: Check, sslrootcert: Option<&str>) -> Result<ClientConfig, Invalid> {
    let (mut roots, mut named) = (RootCertStore::empty(), Vec::new());
    match sslrootcert.filter(|&roots| roots != SYSTEM) {
        Some(path) => {
            let read = read_roots(path, &mut roots);
            named = read.map_err(|cause| Invalid(format!("cannot use sslrootcert {path}: {cause}")))?;
        }
        None if check == Check::Nothing => {}
        None => {
            roots.extend(webpki_roots::TLS_SERVER_ROOTS.iter().cloned());
            roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
        }
    }
    #[expect(deprecated, reason = "ring has no post-quantum key exchange, but builds quickly with any C compiler")]
    let provider = rustls::crypto::ring::default_provider();
    let algorithms = p521::added_to(provider.signature_verification_algorithms);
    let builder = ClientConfig::builder_with_provider(Arc::new(provider)).with_safe_default_protocol_versions();
    let builder = builder.map_err(|error| Invalid(error.to_string()))?;
    let verifier = Arc::new(Verifier { check, roots, named, algorithms });
    let mut config = builder.dangerous().with_custom_certificate_verifier(verifier).with_no_client_auth();
    // `sslnegotiation=direct` is refused without it.
    config.alpn_protocols = vec![b"postgresql".to_vec()];
    Ok(config)
}

fn read_roots(path: &str, roots: &mut RootCertStore) -> Result<Vec<CertificateDer<'static>>, Box<dyn Error>> {
    let certificates = CertificateDer::pem_file_iter(path)?.collect::<Result<Vec<_>, _>>()?;
    for certificate in &certificates {
        roots.add(certificate.clone()).map_err(|_| "one of its certificates cannot be read")?;
    }
    if certificates.is_empty() { Err("it holds no PEM certificate".into()) } else { Ok(certificates) }
}

/// Why the database's certificate was refused, where rustls has only a variant's name for it.
pub(super) fn refusal(error: &tokio_postgres::Error) -> Option<String> {
    let fault = certificate_fault(error)?;
    let words = match fault {
        CertificateError::ExpiredContext { .. }
        | CertificateError::NotValidYetContext { .. }
        | CertificateError::NotValidForNameContext { .. } => return Some(format!("its {fault}")),
        CertificateError::Expired => "has expired",
        CertificateError::NotValidYet => "is not valid yet",
        CertificateError::NotValidForName => "is for another name",
        CertificateError::BadEncoding => "cannot be read",
        _ => "is not one that a trusted authority issued for a server",
    };
    Some(format!("its certificate {words}"))
}

/// Whether the certificate was refused for more than its dates, which a renewal or a clock may soon mend.
pub(super) fn is_untrusted(error: &tokio_postgres::Error) -> bool {
    use CertificateError::*;
    certificate_fault(error).is_some_and(|fault| {
        !matches!(fault, Expired | ExpiredContext { .. } | NotValidYet | NotValidYetContext { .. })
    })
}

fn certificate_fault(error: &tokio_postgres::Error) -> Option<&CertificateError> {
    match error.source()?.downcast_ref::<io::Error>()?.get_ref()?.downcast_ref()? {
        rustls::Error::InvalidCertificate(fault) => Some(fault),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::{Check::*, Reach::*, SslMode::*, *};

    #[test]
    fn the_mode_the_roots_and_the_host_together_say_what_is_checked() {
        let cases = [
            (None, None, Network, Require, IssuerAndName),
            (None, Some("ca.pem"), Network, Require, IssuerAndName),
            (None, None, Loopback, Prefer, Nothing),
            (None, Some("ca.pem"), Loopback, Require, Issuer),
            (None, Some(SYSTEM), Loopback, Require, IssuerAndName),
            (None, None, Socket, Disable, Nothing),
            (Some("verify-full"), None, Socket, Disable, Nothing),
            (Some("prefer"), None, Network, Prefer, Nothing),
            (Some("prefer"), Some("ca.pem"), Network, Prefer, Issuer),
            (Some("require"), None, Network, Require, Nothing),
            (Some("require"), Some("ca.pem"), Network, Require, Issuer),
            (Some("require"), Some(SYSTEM), Network, Require, IssuerAndName),
            (Some("verify-ca"), None, Network, Require, IssuerAndName),
        ];
        for (sslmode, roots, reach, mode, check) in cases {
            let security = Security::of(sslmode, roots, reach).unwrap();
            assert_eq!(security, Security { mode, check }, "{sslmode:?} {roots:?} {reach:?}");
        }
    }
}

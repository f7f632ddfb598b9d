//! Which certificates a receiver may show, and the one that it may be shown.

use hookstep_core::Invalid;
use hookstep_core::options::{ClientTls, Identity};
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::{WebPkiSupportedAlgorithms, verify_tls12_signature, verify_tls13_signature};
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{CertificateError, ClientConfig, DigitallySignedStruct, Error, RootCertStore, SignatureScheme};
use std::sync::Arc;
use x509_cert::der::{Decode, oid::db::rfc4519::COMMON_NAME};
use x509_cert::{Certificate, TbsCertificate, ext::pkix::SubjectAltName};

/// Trusts Mozilla's authorities, and each of the `given` certificates both as an authority and as itself.
pub(super) fn config(given: &[CertificateDer<'static>], identity: Option<Identity>) -> Result<ClientConfig, Error> {
    let mut roots = RootCertStore { roots: webpki_roots::TLS_SERVER_ROOTS.to_vec() };
    given.iter().try_for_each(|root| roots.add(root.clone()))?;
    #[expect(deprecated, reason = "ring has no post-quantum key exchange, but builds quickly with any C compiler")]
    let provider = rustls::crypto::ring::default_provider();
    let verifier = Verifier { roots, given: given.to_vec(), algorithms: provider.signature_verification_algorithms };
    let builder = ClientConfig::builder_with_provider(Arc::new(provider)).with_safe_default_protocol_versions()?;
    let builder = builder.dangerous().with_custom_certificate_verifier(Arc::new(verifier));
    match identity {
        Some((chain, key)) => builder.with_client_auth_cert(chain, key),
        None => Ok(builder.with_no_client_auth()),
    }
}

/// For one webhook. An error starts with the member's name.
pub(super) fn own_config(extra_roots: &[CertificateDer<'static>], own: &ClientTls) -> Result<ClientConfig, Invalid> {
    let (identity, authorities) = (own.identity()?, own.authorities()?);
    if authorities.iter().any(|root| RootCertStore::empty().add(root.clone()).is_err()) {
        return Err(Invalid::new("ca: holds a certificate that cannot be read"));
    }
    config(&[extra_roots, &authorities].concat(), identity).map_err(|error| match error {
        Error::InconsistentKeys(_) => Invalid::new("client_key: is not the key of the first client_certificate"),
        Error::InvalidCertificate(_) => Invalid::new("client_certificate: is not an X.509 certificate of version 3; issue it with an extension such as extendedKeyUsage=clientAuth"),
        _ => Invalid::new("client_key: is not an RSA key of 2,048 to 4,096 bits, nor one for P-256, P-384 or Ed25519"),
    })
}

#[derive(Debug)]
struct Verifier {
    roots: RootCertStore,
    given: Vec<CertificateDer<'static>>,
    algorithms: WebPkiSupportedAlgorithms,
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        _ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        let parsed = ParsedCertificate::try_from(certificate)?;
        if self.given.contains(certificate) {
            let fields = Certificate::from_der(certificate).map_err(|_| CertificateError::BadEncoding)?.tbs_certificate;
            check_dates(&fields, now)?;
            if is_for_common_name(&fields, &name.to_str()) {
                return Ok(ServerCertVerified::assertion());
            }
        } else {
            verify_server_cert_signed_by_trust_anchor(&parsed, &self.roots, intermediates, now, self.algorithms.all)?;
        }
        verify_server_name(&parsed, name).map(|()| ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        verify_tls12_signature(message, certificate, signature, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        verify_tls13_signature(message, certificate, signature, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}

fn check_dates(fields: &TbsCertificate, now: UnixTime) -> Result<(), CertificateError> {
    if now.as_secs() < fields.validity.not_before.to_unix_duration().as_secs() {
        Err(CertificateError::NotValidYet)
    } else if now.as_secs() > fields.validity.not_after.to_unix_duration().as_secs() {
        Err(CertificateError::Expired)
    } else {
        Ok(())
    }
}

/// Plain `openssl req -x509` names the host only as the common name, which counts if there is no other list of names.
fn is_for_common_name(fields: &TbsCertificate, host: &str) -> bool {
    let wildcard = host.split_once('.').filter(|_| host.parse::<std::net::IpAddr>().is_err());
    let wildcard = wildcard.map(|(_, parent)| format!("*.{parent}"));
    let attributes = fields.subject.0.iter().flat_map(|part| part.0.iter());
    let mut names = attributes.filter(|attribute| attribute.oid == COMMON_NAME).map(|name| name.value.value());
    fields.filter::<SubjectAltName>().next().is_none()
        && names.any(|name| {
            [host].into_iter().chain(wildcard.as_deref()).any(|host| name.eq_ignore_ascii_case(host.as_bytes()))
        })
}

//! Judges the database's certificate as libpq does, which takes some that the rules of the web refuse.
//!
//! PostgreSQL's own manual has people make them: one that signs itself and is its own root, or one of X.509 version 1
//! that has its host only as a common name. Those pass if `sslrootcert` holds them or their issuer.

use super::{Check, certificate::Certificate};
use crate::error::Result;
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::{WebPkiSupportedAlgorithms, verify_tls12_signature, verify_tls13_signature_with_raw_key};
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{CertificateError, DigitallySignedStruct, Error, RootCertStore, SignatureScheme};

#[derive(Debug)]
pub(super) struct Verifier {
    pub check: Check,
    pub roots: RootCertStore,
    /// The certificates in the file `sslrootcert`.
    pub named: Vec<CertificateDer<'static>>,
    pub algorithms: WebPkiSupportedAlgorithms,
}

impl Verifier {
    fn has_named_issuer(&self, certificate: &Certificate) -> bool {
        let mut roots = self.named.iter().filter_map(Certificate::read);
        roots.any(|root| root.has_issued(certificate, self.algorithms.all))
    }
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        der: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        _ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        if self.check == Check::Nothing {
            return Ok(ServerCertVerified::assertion());
        }
        let is_named = self.named.iter().any(|named| named == der);
        let vouched_for = Certificate::read(der).filter(|certificate| is_named || self.has_named_issuer(certificate));
        match &vouched_for {
            Some(certificate) if is_named || certificate.is_version_1() => certificate.check_validity(now)?,
            _ => {
                let parsed = ParsedCertificate::try_from(der)?;
                verify_server_cert_signed_by_trust_anchor(
                    &parsed,
                    &self.roots,
                    intermediates,
                    now,
                    self.algorithms.all,
                )?;
            }
        }
        match vouched_for.filter(|certificate| !certificate.has_alternative_names()) {
            _ if self.check == Check::Issuer => {}
            Some(certificate) if certificate.has_common_name(&name.to_str()) => {}
            Some(_) => return Err(CertificateError::NotValidForName.into()),
            None => verify_server_name(&ParsedCertificate::try_from(der)?, name)?,
        }
        Ok(ServerCertVerified::assertion())
    }

    /// Also where any certificate will do, since channel binding rests on the server's having its key.
    fn verify_tls12_signature(
        &self,
        message: &[u8],
        der: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        let Some(certificate) = Certificate::read(der).filter(Certificate::is_version_1) else {
            return verify_tls12_signature(message, der, signed, &self.algorithms);
        };
        let of_scheme = self.algorithms.mapping.iter().filter(|(scheme, _)| *scheme == signed.scheme);
        let mut algorithms = of_scheme.flat_map(|(_, algorithms)| *algorithms);
        match algorithms.any(|&algorithm| certificate.has_signed(message, signed.signature(), algorithm)) {
            true => Ok(HandshakeSignatureValid::assertion()),
            false => Err(CertificateError::BadSignature.into()),
        }
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        der: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        let key = match Certificate::read(der).and_then(|certificate| certificate.public_key()) {
            Some(key) => key,
            None => ParsedCertificate::try_from(der)?.subject_public_key_info(),
        };
        verify_tls13_signature_with_raw_key(message, &key, signed, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}

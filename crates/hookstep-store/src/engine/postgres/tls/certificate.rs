//! What the verifier asks of a certificate that rustls may refuse to look at.

use crate::error::Result;
use rustls::CertificateError;
use rustls::pki_types::{CertificateDer, SignatureVerificationAlgorithm, SubjectPublicKeyInfoDer, UnixTime};
use x509_cert::der::oid::db::rfc4519::COMMON_NAME;
use x509_cert::der::oid::db::rfc5280::{ID_CE_NAME_CONSTRAINTS, ID_CE_SUBJECT_ALT_NAME};
use x509_cert::der::{Any, Decode, Encode, oid::ObjectIdentifier};
use x509_cert::{Version, spki::AlgorithmIdentifierOwned};

pub(super) struct Certificate(x509_cert::Certificate);

impl Certificate {
    pub(super) fn read(der: &CertificateDer<'_>) -> Option<Self> {
        x509_cert::Certificate::from_der(der).ok().map(Self)
    }

    pub(super) fn is_version_1(&self) -> bool {
        self.0.tbs_certificate.version == Version::V1
    }

    pub(super) fn public_key(&self) -> Option<SubjectPublicKeyInfoDer<'static>> {
        self.0.tbs_certificate.subject_public_key_info.to_der().ok().map(Into::into)
    }

    pub(super) fn check_validity(&self, now: UnixTime) -> Result<(), CertificateError> {
        let validity = self.0.tbs_certificate.validity;
        match now.as_secs() {
            now if now < validity.not_before.to_unix_duration().as_secs() => Err(CertificateError::NotValidYet),
            now if now > validity.not_after.to_unix_duration().as_secs() => Err(CertificateError::Expired),
            _ => Ok(()),
        }
    }

    pub(super) fn has_alternative_names(&self) -> bool {
        self.has_extension(ID_CE_SUBJECT_ALT_NAME)
    }

    /// A leading `*` stands for one label.
    pub(super) fn has_common_name(&self, host: &str) -> bool {
        let wildcard = host.split_once('.').map(|(_, domain)| format!("*.{domain}"));
        let mut attributes = self.0.tbs_certificate.subject.0.iter().flat_map(|names| names.0.iter());
        attributes.find(|attribute| attribute.oid == COMMON_NAME).is_some_and(|name| {
            wildcard
                .as_deref()
                .into_iter()
                .chain([host])
                .any(|fit| name.value.value().eq_ignore_ascii_case(fit.as_bytes()))
        })
    }

    /// Never true of an authority that is bound to certain names, as only rustls checks those.
    pub(super) fn has_issued(&self, other: &Self, algorithms: &[&dyn SignatureVerificationAlgorithm]) -> bool {
        let Ok(body) = other.0.tbs_certificate.to_der() else { return false };
        let mut fitting = algorithms.iter().filter(|known| is(&other.0.signature_algorithm, &known.signature_alg_id()));
        other.0.tbs_certificate.issuer == self.0.tbs_certificate.subject
            && !self.has_extension(ID_CE_NAME_CONSTRAINTS)
            && fitting.any(|&algorithm| self.has_signed(&body, other.0.signature.raw_bytes(), algorithm))
    }

    pub(super) fn has_signed(
        &self,
        message: &[u8],
        signature: &[u8],
        algorithm: &dyn SignatureVerificationAlgorithm,
    ) -> bool {
        let key = &self.0.tbs_certificate.subject_public_key_info;
        is(&key.algorithm, &algorithm.public_key_alg_id())
            && algorithm.verify_signature(key.subject_public_key.raw_bytes(), message, signature).is_ok()
    }

    fn has_extension(&self, id: ObjectIdentifier) -> bool {
        self.0.tbs_certificate.extensions.iter().flatten().any(|extension| extension.extn_id == id)
    }
}

/// rustls names an algorithm by the contents of its identifier's encoding.
fn is(algorithm: &AlgorithmIdentifierOwned, contents: &[u8]) -> bool {
    Any::encode_from(algorithm).is_ok_and(|encoded| encoded.value() == contents)
}

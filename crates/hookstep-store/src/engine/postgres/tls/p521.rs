//! Signatures on the curve P-521, which OpenSSL has and ring lacks.

use crate::error::Result;
use p521::ecdsa::{DerSignature, VerifyingKey, signature::hazmat::PrehashVerifier};
use rustls::pki_types::{AlgorithmIdentifier, InvalidSignature, SignatureVerificationAlgorithm, alg_id};
use rustls::{SignatureScheme, crypto::WebPkiSupportedAlgorithms};
use sha2::{Digest, Sha256, Sha384, Sha512};
use std::sync::OnceLock;

type Algorithms = &'static [&'static dyn SignatureVerificationAlgorithm];

/// `ring` must be the same in every call.
pub(super) fn added_to(ring: WebPkiSupportedAlgorithms) -> WebPkiSupportedAlgorithms {
    const IN_CERTIFICATES: Algorithms = &[&P521::Sha256, &P521::Sha384, &P521::Sha512];
    const IN_HANDSHAKES: (SignatureScheme, Algorithms) = (SignatureScheme::ECDSA_NISTP521_SHA512, &[&P521::Sha512]);
    static BOTH: OnceLock<WebPkiSupportedAlgorithms> = OnceLock::new();
    *BOTH.get_or_init(|| WebPkiSupportedAlgorithms {
        all: [ring.all, IN_CERTIFICATES].concat().leak(),
        mapping: [ring.mapping, &[IN_HANDSHAKES]].concat().leak(),
    })
}

#[derive(Debug)]
enum P521 {
    Sha256,
    Sha384,
    Sha512,
}

impl SignatureVerificationAlgorithm for P521 {
    fn verify_signature(&self, public_key: &[u8], message: &[u8], signature: &[u8]) -> Result<(), InvalidSignature> {
        let digest = match self {
            Self::Sha256 => Sha256::digest(message).to_vec(),
            Self::Sha384 => Sha384::digest(message).to_vec(),
            Self::Sha512 => Sha512::digest(message).to_vec(),
        };
        VerifyingKey::from_sec1_bytes(public_key)
            .and_then(|key| key.verify_prehash(&digest, &DerSignature::from_bytes(signature)?))
            .map_err(|_| InvalidSignature)
    }

    fn public_key_alg_id(&self) -> AlgorithmIdentifier {
        alg_id::ECDSA_P521
    }

    fn signature_alg_id(&self) -> AlgorithmIdentifier {
        match self {
            Self::Sha256 => alg_id::ECDSA_SHA256,
            Self::Sha384 => alg_id::ECDSA_SHA384,
            Self::Sha512 => alg_id::ECDSA_SHA512,
        }
    }
}

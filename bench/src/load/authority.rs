//! A certificate authority that lasts for one run, for receivers that speak HTTPS.

use anyhow::Result;
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use rustls::{ServerConfig, crypto::ring, pki_types::PrivateKeyDer};
use std::sync::Arc;
use tempfile::NamedTempFile;
use tokio_rustls::TlsAcceptor;

pub(crate) struct Authority {
    root: NamedTempFile,
    config: Arc<ServerConfig>,
}

impl Authority {
    #[expect(deprecated, reason = "a receiver on loopback needs no post-quantum key exchange")]
    pub(crate) fn new() -> Result<Self> {
        let mut params = CertificateParams::default();
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        params.distinguished_name.push(DnType::CommonName, "Hookstep benchmark");
        let issuer = CertifiedIssuer::self_signed(params, KeyPair::generate()?)?;
        let root = NamedTempFile::new()?;
        std::fs::write(&root, issuer.pem())?;

        let key = KeyPair::generate()?;
        let certificate = CertificateParams::new(["127.0.0.1".to_owned()])?.signed_by(&key, &issuer)?;
        let config = ServerConfig::builder_with_provider(ring::default_provider().into())
            .with_safe_default_protocol_versions()?
            .with_no_client_auth()
            .with_single_cert(vec![certificate.der().clone()], PrivateKeyDer::Pkcs8(key.serialize_der().into()))?;
        Ok(Self { root, config: config.into() })
    }

    /// The value for `--ca-file`.
    pub(crate) fn file(&self) -> String {
        self.root.path().display().to_string()
    }

    pub(crate) fn acceptor(&self) -> TlsAcceptor {
        self.config.clone().into()
    }
}

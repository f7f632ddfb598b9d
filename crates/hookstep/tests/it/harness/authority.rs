//! A private certificate authority, for receivers that speak HTTPS.

use std::sync::Arc;

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair, date_time_ymd};
use rustls::ServerConfig;
use rustls::pki_types::PrivateKeyDer;
use tempfile::NamedTempFile;
use tokio_rustls::TlsAcceptor;

const LOOPBACK_NAMES: &[&str] = &["127.0.0.1", "localhost"];

pub struct Authority {
    issuer: CertifiedIssuer<'static, KeyPair>,
    pem: NamedTempFile,
}

impl Authority {
    pub fn new() -> Self {
        let mut params = CertificateParams::default();
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        params.distinguished_name.push(DnType::CommonName, "Hookstep test authority");
        let issuer = CertifiedIssuer::self_signed(params, KeyPair::generate().unwrap()).unwrap();
        let pem = NamedTempFile::new().unwrap();
        std::fs::write(&pem, issuer.pem()).unwrap();
        Self { issuer, pem }
    }

    /// The value for `--ca-file`.
    pub fn file(&self) -> &str {
        self.pem.path().to_str().unwrap()
    }

    pub fn valid(&self) -> TlsAcceptor {
        self.issue(named(LOOPBACK_NAMES))
    }

    /// A certificate for loopback and its key, in PEM.
    pub fn pair(&self) -> [String; 2] {
        let key = KeyPair::generate().unwrap();
        [named(LOOPBACK_NAMES).signed_by(&key, &self.issuer).unwrap().pem(), key.serialize_pem()]
    }

    /// It trusts this authority alone, and keeps no connection.
    pub fn client(&self) -> reqwest::Client {
        let _ = hookstep_inbox::crypto_provider().install_default();
        let root = reqwest::Certificate::from_der(self.issuer.der()).unwrap();
        reqwest::Client::builder().no_proxy().tls_certs_only([root]).pool_max_idle_per_host(0).build().unwrap()
    }

    pub fn expired(&self) -> TlsAcceptor {
        let mut params = named(LOOPBACK_NAMES);
        params.not_after = date_time_ymd(2001, 1, 1);
        self.issue(params)
    }

    pub fn for_another_name(&self) -> TlsAcceptor {
        self.issue(named(&["elsewhere.invalid"]))
    }

    #[expect(deprecated, reason = "a receiver in a test needs no post-quantum key exchange")]
    fn issue(&self, params: CertificateParams) -> TlsAcceptor {
        let key = KeyPair::generate().unwrap();
        let chain = vec![params.signed_by(&key, &self.issuer).unwrap().der().clone()];
        let config = ServerConfig::builder_with_provider(rustls::crypto::ring::default_provider().into())
            .with_safe_default_protocol_versions()
            .unwrap()
            .with_no_client_auth()
            .with_single_cert(chain, PrivateKeyDer::Pkcs8(key.serialize_der().into()))
            .unwrap();
        Arc::new(config).into()
    }
}

fn named(names: &[&str]) -> CertificateParams {
    CertificateParams::new(names.iter().map(ToString::to_string).collect::<Vec<_>>()).unwrap()
}

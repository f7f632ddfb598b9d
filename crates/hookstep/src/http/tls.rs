//! The certificate that a listener shows, and its renewal.

use crate::flags::file;
use crate::{exit, input};
use anyhow::{Context, Result, anyhow, ensure};
use rustls::pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject};
use rustls::{Error, ServerConfig};
use std::path::{Path, PathBuf};
use std::{sync::Arc, time::Duration};
use tokio::sync::watch;
use tokio_rustls::TlsAcceptor;

const LOOK_EVERY: Duration = Duration::from_secs(1);

#[derive(clap::Args)]
pub(crate) struct TlsFiles {
    /// Speak HTTPS with this certificate, followed by any intermediates; a renewed file is picked up
    #[arg(long, env = "HOOKSTEP_TLS_CERT", value_name = "PEM", requires = "tls_key", value_parser = file)]
    tls_cert: Option<PathBuf>,

    /// Its private key, with no passphrase
    #[arg(long, env = "HOOKSTEP_TLS_KEY", value_name = "PEM", requires = "tls_cert", value_parser = file)]
    tls_key: Option<PathBuf>,
}

/// The last pair of files that was fit to serve.
pub(crate) struct Certificate(watch::Receiver<TlsAcceptor>);

impl Certificate {
    pub(super) fn acceptor(&self) -> TlsAcceptor {
        self.0.borrow().clone()
    }
}

impl TlsFiles {
    pub(crate) fn watch(self) -> Result<Option<Certificate>> {
        let Some((chain, key)) = self.tls_cert.zip(self.tls_key) else { return Ok(None) };
        let pair = Pair::read(&chain, &key);
        let (renewed, current) = watch::channel(pair.acceptor().map_err(exit::wrong_setting)?);
        // On a thread of its own, since a mounted volume may be slow to answer.
        std::thread::Builder::new().spawn(move || follow(&chain, &key, pair, &renewed))?;
        Ok(Some(Certificate(current)))
    }
}

/// Compares contents, because a renewal may swap a link, or keep the file's time.
fn follow(chain: &Path, key: &Path, mut last: Pair, renewed: &watch::Sender<TlsAcceptor>) {
    while !renewed.is_closed() {
        std::thread::sleep(LOOK_EVERY);
        let pair = Pair::read(chain, key);
        if pair == last {
            continue;
        }
        match pair.acceptor() {
            Ok(acceptor) => {
                renewed.send_replace(acceptor);
                tracing::info!("the renewed certificate is in use");
            }
            Err(error) => tracing::warn!("the certificate is not renewed, and the last one stays in use: {error:#}"),
        }
        last = pair;
    }
}

/// What the two files hold, or why they cannot be read.
#[derive(PartialEq)]
struct Pair {
    chain: Result<String, String>,
    key: Result<String, String>,
}

impl Pair {
    fn read(chain: &Path, key: &Path) -> Self {
        Self { chain: input::text(&chain.to_string_lossy()), key: input::secret_text(&key.to_string_lossy()) }
    }

    fn acceptor(&self) -> Result<TlsAcceptor> {
        let chain = self.chain.as_ref().map_err(|cause| anyhow!("--tls-cert: {cause}"))?;
        let key = self.key.as_ref().map_err(|cause| anyhow!("--tls-key: {cause}"))?;
        ensure!(!key.contains("ENCRYPTED"), "--tls-key has a passphrase; remove it with `openssl pkey`");
        // The parser's errors may quote a line.
        let chain = CertificateDer::pem_slice_iter(chain.as_bytes()).collect::<Result<Vec<_>, _>>().ok();
        let chain = chain.filter(|chain| !chain.is_empty()).context("--tls-cert holds no whole certificate in PEM")?;
        let key = PrivateKeyDer::from_pem_slice(key.as_bytes()).ok().context("--tls-key holds no whole key in PEM")?;

        let config = ServerConfig::builder_with_provider(hookstep_inbox::crypto_provider().into());
        let config = config.with_safe_default_protocol_versions()?.with_no_client_auth().with_single_cert(chain, key);
        let mut config = config.map_err(|error| match error {
            Error::InconsistentKeys(_) => anyhow!("--tls-key is not the key of the first certificate in --tls-cert"),
            Error::InvalidCertificate(_) => anyhow!("--tls-cert does not start with an X.509 certificate of version 3"),
            _ => anyhow!("--tls-key is not an RSA key of 2,048 to 4,096 bits, nor one for P-256, P-384 or Ed25519"),
        })?;
        config.alpn_protocols = vec![b"http/1.1".into()];
        Ok(Arc::new(config).into())
    }
}

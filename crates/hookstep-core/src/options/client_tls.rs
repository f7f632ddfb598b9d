//! `tls`: a certificate to show to the receiver, and an authority to trust for it.

use crate::Invalid;
use rustls::pki_types::pem::{self, PemObject};
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

const MAX_PEM_BYTES: usize = 32 << 10;

/// Each is PEM of up to 32 KiB, and is never shown again.
// No `Debug`, and no error quotes a line, since it holds a key.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ClientTls {
    /// For mutual TLS, followed by any intermediates.
    pub client_certificate: Option<String>,
    /// Its key, with no passphrase.
    pub client_key: Option<String>,
    /// Trusted for this webhook alone, beside the usual authorities.
    pub ca: Option<String>,
}

/// What is shown of `tls`.
#[derive(Clone, Copy, Serialize, Deserialize, ToSchema)]
pub struct TlsSummary {
    pub has_client_certificate: bool,
    pub has_ca: bool,
}

/// A chain of certificates, and the key of its first.
pub type Identity = (Vec<CertificateDer<'static>>, PrivateKeyDer<'static>);

impl ClientTls {
    pub(super) fn summary(&self) -> TlsSummary {
        TlsSummary { has_client_certificate: self.client_certificate.is_some(), has_ca: self.ca.is_some() }
    }

    /// An error starts with the member's name.
    pub fn identity(&self) -> Result<Option<Identity>, Invalid> {
        match (&self.client_certificate, &self.client_key) {
            (None, None) if self.ca.is_none() => {
                Err(Invalid::new("ca: give it, or a client_certificate with its client_key"))
            }
            (None, None) => Ok(None),
            (Some(_), None) => Err(Invalid::new("client_key: must come with the client_certificate")),
            (None, Some(_)) => Err(Invalid::new("client_certificate: must come with the client_key")),
            (_, Some(key)) if key.contains("ENCRYPTED") => {
                Err(Invalid::new("client_key: has a passphrase; remove it with `openssl pkey`"))
            }
            (Some(chain), Some(key)) => Ok(Some((
                read("client_certificate", "certificate", chain)?,
                read("client_key", "private key", key)?.swap_remove(0),
            ))),
        }
    }

    /// An error starts with the member's name.
    pub fn authorities(&self) -> Result<Vec<CertificateDer<'static>>, Invalid> {
        self.ca.as_ref().map_or(Ok(Vec::new()), |text| read("ca", "certificate", text))
    }
}

/// Returns at least one.
fn read<T: PemObject>(member: &str, kind: &str, text: &str) -> Result<Vec<T>, Invalid> {
    if text.len() > MAX_PEM_BYTES {
        return Err(Invalid(format!("{member}: is over the limit of {} KiB", MAX_PEM_BYTES >> 10)));
    }
    // Pasting tends to indent it.
    let text = Vec::from_iter(text.trim_start_matches('\u{feff}').lines().map(str::trim)).join("\n");
    match T::pem_slice_iter(text.as_bytes()).collect::<Result<Vec<_>, pem::Error>>() {
        Ok(items) if !items.is_empty() => Ok(items),
        _ => Err(Invalid(format!(
            "{member}: is not a whole {kind} in PEM, with -----BEGIN and -----END on lines of their own"
        ))),
    }
}

//! What the operator decides.

use hookstep_core::{address::AddressPolicy, time::Timestamp};
use hookstep_store::KeyHash;
use rustls::pki_types::CertificateDer;
use std::time::Duration;

const LONGEST_BODY_TIMEOUT: Duration = Duration::from_secs(30);

pub struct Config {
    pub operator_keys: Vec<KeyHash>,
    pub addresses: AddressPolicy,
    pub proxy: Option<crate::Proxy>,
    /// Trusted beside the built-in roots.
    pub extra_roots: Vec<CertificateDer<'static>>,
    pub delivery_timeout: Duration,
    pub retention: crate::Retention,
    /// Attempts in flight. As many connections again may be kept open between attempts.
    pub max_connections: usize,
    pub client_timeout: Duration,
    pub api_version: String,
    pub max_event_bytes: usize,
    /// The base of links, with no slash at its end.
    pub public_url: String,
    pub smtp: Option<crate::Smtp>,
}

impl Config {
    pub(crate) fn body_timeout(&self) -> Duration {
        self.client_timeout.min(LONGEST_BODY_TIMEOUT)
    }

    /// The feed hides events before this instant. Hiding can be undone, so it goes by the clock as it is.
    pub(crate) fn horizon(&self) -> Timestamp {
        self.retention.periods().horizon(hookstep_store::now())
    }
}

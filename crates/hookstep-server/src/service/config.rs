//! What the operator decides.

use crate::background::mail::Smtp;
use crate::background::periods::Retention;
use crate::brand::Brand;
use crate::egress::transport::proxy::Proxy;
use crate::ops::WebhookDefaults;
use hookstep_core::address::AddressPolicy;
use hookstep_core::id::Slug;
use hookstep_core::public_url::PublicUrl;
use hookstep_core::retry::RetryPolicy;
use hookstep_store::KeyHash;
use opentelemetry::global::BoxedTracer;
use rustls::pki_types::CertificateDer;
use std::time::Duration;

pub struct Config {
    pub operator_keys: Vec<KeyHash>,
    pub addresses: AddressPolicy,
    pub proxy: Option<Proxy>,
    /// Trusted beside the built-in roots.
    pub extra_roots: Vec<CertificateDer<'static>>,
    pub delivery_timeout: Duration,
    pub retry: RetryPolicy,
    pub retention: Retention,
    /// Attempts in flight. As many connections again may be kept open between attempts.
    pub max_connections: usize,
    pub client_timeout: Duration,
    pub api_version: String,
    pub max_event_bytes: usize,
    pub public_url: PublicUrl,
    pub smtp: Option<Smtp>,
    /// The origins that may show the console in a frame.
    pub frame_ancestors: Vec<String>,
    pub brand: Brand,
    /// The organisation that gets every other's `webhook.*` events.
    pub notices_org: Option<Slug>,
    pub webhook_defaults: WebhookDefaults,
    /// Whether a slug that is unknown may make its organisation.
    pub create_orgs: bool,
    /// Whether `/api/v1` answers as Svix does.
    pub svix_api: bool,
    /// Takes the spans of publishes and attempts.
    pub tracer: Option<BoxedTracer>,
}

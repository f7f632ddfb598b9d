//! The export of spans as OTLP over HTTP, which OpenTelemetry's own variables turn on and tune.

use crate::flags::http_url;
use crate::{
    exit,
    variables::{from_file, value},
};
use anyhow::{Context, Result, anyhow};
use hookstep_core::destination::split_login;
use opentelemetry::trace::TracerProvider;
use opentelemetry::{KeyValue, global::BoxedTracer};
use opentelemetry_otlp::{
    OTEL_EXPORTER_OTLP_ENDPOINT as ENDPOINT, OTEL_EXPORTER_OTLP_HEADERS as HEADERS,
    OTEL_EXPORTER_OTLP_TRACES_ENDPOINT as TRACES_ENDPOINT, Protocol, SpanExporter, WithExportConfig, WithHttpConfig,
};
use opentelemetry_sdk::resource::{EnvResourceDetector, Resource};
use opentelemetry_sdk::trace::SdkTracerProvider;
use reqwest::header::{HeaderName, HeaderValue};
use std::{collections::HashMap, time::Duration};
use tokio::task::spawn_blocking;
use url::Url;

const NAME: &str = "hookstep";
const EXPORT_TIMEOUT: Duration = Duration::from_secs(10);
/// How long a stop waits for the collector to take the last spans.
const LAST_CALL: Duration = Duration::from_secs(1);

/// Spans wait in a bounded queue for a thread of their own, and are dropped when it is full.
pub(crate) struct Telemetry(Option<SdkTracerProvider>);

impl Telemetry {
    pub(crate) async fn start() -> Result<Self> {
        let Some(url) = collector().map_err(exit::wrong_setting)? else { return Ok(Self(None)) };
        if is("OTEL_EXPORTER_OTLP_PROTOCOL", "grpc") {
            tracing::warn!("spans are exported over HTTP and not gRPC; name the collector's HTTP port, usually 4318");
        }
        tracing::info!("exporting spans to {}", url.origin().ascii_serialization());
        Ok(Self(Some(spawn_blocking(|| provider(url)).await?.map_err(exit::wrong_setting)?)))
    }

    pub(crate) fn tracer(&self) -> Option<BoxedTracer> {
        self.0.as_ref().map(|provider| BoxedTracer::new(Box::new(provider.tracer(NAME))))
    }

    pub(crate) async fn stop(self) {
        if let Some(provider) = self.0 {
            let _ = spawn_blocking(move || provider.shutdown_with_timeout(LAST_CALL)).await;
        }
    }
}

fn is(variable: &str, word: &str) -> bool {
    value(variable).is_some_and(|value| value.eq_ignore_ascii_case(word))
}

/// Where spans are posted, if anywhere.
fn collector() -> Result<Option<Url>> {
    if is("OTEL_SDK_DISABLED", "true") || is("OTEL_TRACES_EXPORTER", "none") {
        return Ok(None);
    }
    let read = |name| from_file(name).map(|text| text.or_else(|| value(name))).map_err(anyhow::Error::msg);
    let (variable, url) = match (read(TRACES_ENDPOINT)?, read(ENDPOINT)?) {
        (None, None) => return Ok(None),
        (Some(url), _) => (TRACES_ENDPOINT, url),
        (None, Some(base)) => (ENDPOINT, format!("{}/v1/traces", base.trim_end_matches('/'))),
    };
    http_url(&url).map(Some).map_err(|cause| anyhow!("{variable} {cause}"))
}

/// The exporter reads the variable itself, but knows of no twin.
fn headers_from_file() -> Result<HashMap<String, String>, String> {
    let header = |line: &str| {
        let (name, value) = line.split_once('=').map(|(name, value)| (name.trim(), value.trim()))?;
        (HeaderName::try_from(name).is_ok() && HeaderValue::try_from(value).is_ok())
            .then(|| (name.into(), value.into()))
    };
    let text = from_file(HEADERS)?.unwrap_or_default();
    let headers: Option<_> = text.lines().filter(|line| !line.trim().is_empty()).map(header).collect();
    headers.ok_or_else(|| format!("{HEADERS}_FILE must name a file with a header on each line, like x-api-key=KEY"))
}

fn provider(url: Url) -> Result<SdkTracerProvider> {
    let (endpoint, login) = split_login(url.as_str());
    let mut headers = headers_from_file().map_err(anyhow::Error::msg)?;
    headers.extend(login.map(|login| ("authorization".into(), login)));
    let client = reqwest::blocking::ClientBuilder::from(hookstep_inbox::client_builder(&url));
    let exporter = SpanExporter::builder()
        .with_http()
        .with_protocol(Protocol::HttpBinary)
        .with_endpoint(endpoint)
        .with_headers(headers)
        .with_http_client(client.timeout(EXPORT_TIMEOUT).build()?)
        .build()
        .context("cannot export spans")?;
    let resource = Resource::builder_empty()
        .with_service_name(NAME)
        .with_attribute(KeyValue::new("service.version", env!("CARGO_PKG_VERSION")))
        .with_detector(Box::new(EnvResourceDetector::new()))
        .with_attributes(value("OTEL_SERVICE_NAME").map(|name| KeyValue::new("service.name", name)));
    Ok(SdkTracerProvider::builder().with_resource(resource.build()).with_batch_exporter(exporter).build())
}

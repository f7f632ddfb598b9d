//! `hookstep serve`: the sending end.

use crate::flags::{
    Hidden, comma_in_variable, count, duration, http_url, listen_address, path, positive_duration, switch, trimmed,
};
use crate::http::{self, Listener};
use crate::logging::Logging;
use crate::telemetry::Telemetry;
use crate::{exit::wrong_setting, operator_keys, signals};
use anyhow::{Context, Result, anyhow, ensure};
use hookstep_core::address::{AddressPolicy, network};
use hookstep_core::{id::Slug, public_url::PublicUrl, retry::RetryPolicy, text::Name};
use hookstep_server::{
    Brand, Color, Config, Logo, Proxy, Retention, Service, Smtp, SmtpUrl, StartError, WebhookDefaults,
};
use hookstep_store::{DATABASE_FILE, DatabaseUrl, EncryptionKey, Location, OpenError, OpenOptions, Store};
use ipnet::IpNet;
use lettre::message::Mailbox;
use rustls::RootCertStore;
use rustls::pki_types::{CertificateDer, pem::PemObject};
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::path::{Path, PathBuf};
use std::{pin::pin, time::Duration};
use tokio_util::sync::CancellationToken;

const MIN_OPERATOR_KEY_CHARS: usize = 24;
const DEFAULT_MAX_CONNECTIONS: u64 = 4096;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Address of the API and the console
    #[arg(long, env = "HOOKSTEP_LISTEN", value_name = "ADDRESS", default_value = "127.0.0.1:8080")]
    #[arg(value_parser = listen_address)]
    listen: String,

    #[command(flatten)]
    tls: http::TlsFiles,

    /// Folder of the database and the generated encryption key
    #[arg(long, env = "HOOKSTEP_DATA_DIR", value_name = "DIR", default_value = "./hookstep-data")]
    #[arg(value_parser = path)]
    data_dir: PathBuf,

    /// Keep everything in PostgreSQL, which several servers may share, and not in --data-dir
    #[arg(
        long,
        env = "HOOKSTEP_DATABASE_URL",
        value_name = "URL",
        hide_env_values = true,
        requires = "encryption_key"
    )]
    #[arg(value_parser = Hidden(trimmed::<DatabaseUrl>))]
    database_url: Option<DatabaseUrl>,

    /// A key that may do everything; may be repeated [default: made on the first start]
    #[arg(long, env = "HOOKSTEP_OPERATOR_KEY", value_name = "KEY", hide_env_values = true)]
    #[arg(value_delimiter = comma_in_variable("--operator-key"), value_parser = Hidden(operator_key))]
    operator_key: Vec<String>,

    /// 32 bytes in base64; if repeated, stored secrets move to the first [default: made in the data folder]
    #[arg(long, env = "HOOKSTEP_ENCRYPTION_KEY", value_name = "KEY", hide_env_values = true, value_delimiter = ',')]
    #[arg(value_parser = Hidden(trimmed::<EncryptionKey>))]
    encryption_key: Vec<EncryptionKey>,

    /// The base of links; a path in it is the prefix of every route [default: from --listen]
    #[arg(long, env = "HOOKSTEP_PUBLIC_URL", value_name = "URL", value_parser = trimmed::<PublicUrl>)]
    public_url: Option<PublicUrl>,

    /// Deliver to http:// URLs too
    #[arg(long, env = "HOOKSTEP_ALLOW_HTTP", value_parser = switch)]
    allow_http: bool,

    /// Deliver to this range although it is not public; may be repeated
    #[arg(long, env = "HOOKSTEP_ALLOW_NETWORK", value_name = "CIDR", value_delimiter = ',', value_parser = network)]
    allow_network: Vec<IpNet>,

    /// Send every attempt through a CONNECT tunnel of this proxy, such as http://user:password@proxy:3128
    #[arg(long, env = "HOOKSTEP_PROXY_URL", value_name = "URL", hide_env_values = true)]
    #[arg(value_parser = Hidden(trimmed::<Proxy>), required_if_eq("proxy_resolves", "true"))]
    proxy_url: Option<Proxy>,

    /// Give the proxy host names, and trust it to enforce the address rules on them
    #[arg(long, env = "HOOKSTEP_PROXY_RESOLVES", value_parser = switch)]
    proxy_resolves: bool,

    /// Trust the certificates in this file too
    #[arg(long, env = "HOOKSTEP_CA_FILE", value_name = "PEM", value_parser = path)]
    ca_file: Option<PathBuf>,

    /// The waits between a delivery's attempts, which are one more than the waits
    #[arg(long, env = "HOOKSTEP_RETRY_SCHEDULE", value_name = "WAITS", value_delimiter = ',', value_parser = duration)]
    #[arg(default_value = "1m,5m,30m,2h,5h,10h,24h,24h")]
    retry_schedule: Vec<Duration>,

    /// How long a receiver has to answer
    #[arg(long, env = "HOOKSTEP_DELIVERY_TIMEOUT", value_name = "DURATION", default_value = "10s")]
    #[arg(value_parser = positive_duration)]
    delivery_timeout: Duration,

    /// Failed attempts in a row that pause a webhook
    #[arg(long, env = "HOOKSTEP_PAUSE_AFTER", value_name = "N", default_value = "10")]
    #[arg(value_parser = count::<1_000_000_000>)]
    pause_after: u32,

    /// How long events and their deliveries are kept [default: as last given, or 30d]
    #[arg(long, env = "HOOKSTEP_RETENTION", value_name = "DURATION")]
    #[arg(value_parser = positive_duration)]
    retention: Option<Duration>,

    /// How long a delivery may wait in its line [default: as last given, or 90d]
    #[arg(long, env = "HOOKSTEP_MAX_PENDING_AGE", value_name = "DURATION")]
    #[arg(value_parser = positive_duration)]
    max_pending_age: Option<Duration>,

    /// How long entries of the audit log are kept [default: as last given, or 400d]
    #[arg(long, env = "HOOKSTEP_AUDIT_RETENTION", value_name = "DURATION")]
    #[arg(value_parser = positive_duration)]
    audit_retention: Option<Duration>,

    /// Also publish every organisation's webhook.* events in this one
    #[arg(long, env = "HOOKSTEP_NOTICES_ORG", value_name = "SLUG", value_parser = trimmed::<Slug>)]
    notices_org: Option<Slug>,

    /// Members for every new webhook that leaves them out, such as '{"payload":"data"}'
    #[arg(long, env = "HOOKSTEP_WEBHOOK_DEFAULTS", value_name = "JSON", hide_env_values = true)]
    #[arg(value_parser = Hidden(trimmed::<WebhookDefaults>))]
    webhook_defaults: Option<WebhookDefaults>,

    /// Make the organisation that an unknown X-Org-Slug names, for a key that serves all of them
    #[arg(long, env = "HOOKSTEP_CREATE_ORGS", value_parser = switch)]
    create_orgs: bool,

    /// Also serve Svix's API under /api/v1, for its SDKs
    #[arg(long, env = "HOOKSTEP_SVIX_API", value_parser = switch)]
    svix_api: bool,

    /// Let this site show the console in a frame, such as https://app.example.com; may be repeated
    #[arg(long, env = "HOOKSTEP_FRAME_ANCESTORS", value_name = "ORIGIN", value_delimiter = ',', value_parser = origin)]
    frame_ancestors: Vec<String>,

    /// The name in pages and mail [default: Hookstep]
    #[arg(long, env = "HOOKSTEP_BRAND_NAME", value_name = "TEXT")]
    #[arg(value_parser = |text: &str| Name::try_from(text.trim().to_owned()))]
    brand_name: Option<Name>,

    /// The logo in pages: SVG, PNG, JPEG or WebP, of up to 1 MiB
    #[arg(long, env = "HOOKSTEP_BRAND_LOGO", value_name = "FILE")]
    #[arg(value_parser = |text: &str| Logo::read(&path(text)?).map_err(|cause| cause.0))]
    brand_logo: Option<Logo>,

    /// The colour of links and buttons, such as '#0a7d55'
    #[arg(long, env = "HOOKSTEP_BRAND_COLOR", value_name = "HEX", value_parser = trimmed::<Color>)]
    brand_color: Option<Color>,

    /// Attempts in flight over all webhooks [default: 4096, or what the open-file limit allows]
    #[arg(long, env = "HOOKSTEP_MAX_CONNECTIONS", value_name = "N")]
    #[arg(value_parser = count::<1_000_000>)]
    max_connections: Option<u32>,

    #[command(flatten)]
    patience: http::Patience,

    /// The api_version of events that name none
    #[arg(long, env = "HOOKSTEP_API_VERSION", value_name = "TEXT", default_value = "1.0.0")]
    #[arg(value_parser = |text: &str| Name::try_from(text.trim().to_owned()))]
    api_version: Name,

    /// The largest body of one event, at most 16 MiB
    #[arg(long, env = "HOOKSTEP_MAX_EVENT_BYTES", value_name = "N", default_value = "1048576")]
    #[arg(value_parser = count::<{ 16 << 20 }>)]
    max_event_bytes: u32,

    /// The mail server for notices to admins, such as smtps://user:password@mail.example.com
    #[arg(long, env = "HOOKSTEP_SMTP_URL", value_name = "URL", hide_env_values = true, requires = "mail_from")]
    #[arg(value_parser = Hidden(trimmed::<SmtpUrl>))]
    smtp_url: Option<SmtpUrl>,

    /// The sender of that mail, such as 'Hookstep <hookstep@example.com>'
    #[arg(long, env = "HOOKSTEP_MAIL_FROM", value_name = "ADDRESS", requires = "smtp_url")]
    #[arg(value_parser = trimmed::<Mailbox>)]
    mail_from: Option<Mailbox>,

    /// How long to serve on, with /readyz failing, after SIGTERM
    #[arg(long, env = "HOOKSTEP_DRAIN_DELAY", value_name = "DURATION", default_value = "0s", value_parser = duration)]
    drain_delay: Duration,

    #[command(flatten)]
    pub logging: Logging,
}

fn operator_key(key: &str) -> Result<String, String> {
    match key.chars().count() {
        MIN_OPERATOR_KEY_CHARS.. => Ok(key.to_owned()),
        chars => {
            Err(format!("an operator key needs at least {MIN_OPERATOR_KEY_CHARS} characters, and this has {chars}"))
        }
    }
}

/// It goes into a header as it is, so it may hold only what an origin does.
fn origin(text: &str) -> Result<String, String> {
    let url = http_url(text)?;
    let origin = url.origin().ascii_serialization();
    let is_plain = origin.bytes().all(|byte| byte.is_ascii_alphanumeric() || b":/.-*[]".contains(&byte));
    (is_plain && url.path() == "/" && url.query().is_none())
        .then_some(origin)
        .ok_or_else(|| "must be an origin with no path, such as https://app.example.com".into())
}

pub(crate) async fn run(args: Args) -> Result<()> {
    let mut stop_requested = pin!(signals::stop_requested()?);
    let (patience, drain_delay) = (args.patience, args.drain_delay);
    let database_file = args.database_url.is_none().then(|| args.data_dir.join(DATABASE_FILE));
    let telemetry = Telemetry::start().await?;
    let (listener, store, service) = tokio::select! {
        () = &mut stop_requested => return Ok(()),
        started = start(args, &telemetry) => started.map_err(|error| locate(error, database_file.as_deref()))?,
    };

    let stop = CancellationToken::new();
    tokio::join!(listener.serve(service.router(), patience, stop.clone()), async {
        stop_requested.await;
        tracing::info!("stopping, once the attempts in flight have ended");
        service.drain();
        tokio::time::sleep(drain_delay).await;
        stop.cancel();
        service.stop().await;
    });
    tokio::join!(store.close(), telemetry.stop());
    Ok(())
}

async fn start(args: Args, telemetry: &Telemetry) -> Result<(Listener, Store, Service)> {
    let extra_roots = args.ca_file.as_ref().map(read_certificates).transpose().map_err(wrong_setting)?;
    let certificate = args.tls.watch()?;
    let store = Store::open(OpenOptions {
        location: args.database_url.map_or(Location::Folder(args.data_dir), Location::Postgres),
        encryption_keys: args.encryption_key,
    })
    .await?;
    let listener = Listener::bind(&args.listen, certificate).await?;
    let public_url = match args.public_url {
        Some(url) => url,
        None => format!("{}://{}", listener.scheme(), reachable(listener.address()?)).parse()?,
    };
    let listener = listener.under(public_url.prefix());

    if let Some(period) = args.audit_retention {
        store.keep_audit_for(period).await?;
    }
    let config = Config {
        operator_keys: operator_keys::settle(&args.operator_key, &store, &public_url).await?,
        addresses: AddressPolicy { allow_http: args.allow_http, allowed_networks: args.allow_network },
        proxy: args.proxy_url.map(|proxy| proxy.resolving(args.proxy_resolves)),
        extra_roots: extra_roots.unwrap_or_default(),
        delivery_timeout: args.delivery_timeout,
        retry: RetryPolicy { schedule: args.retry_schedule.into(), pause_after: args.pause_after },
        retention: Retention::settle(&store, args.retention, args.max_pending_age).await?,
        max_connections: max_connections(args.max_connections)?,
        client_timeout: args.patience.client_timeout,
        api_version: args.api_version.into(),
        max_event_bytes: args.max_event_bytes as usize,
        public_url,
        smtp: args.smtp_url.zip(args.mail_from).map(|(url, from)| Smtp { url, from }),
        frame_ancestors: args.frame_ancestors,
        brand: Brand { name: args.brand_name.map(Into::into), logo: args.brand_logo, color: args.brand_color },
        notices_org: args.notices_org,
        webhook_defaults: args.webhook_defaults.unwrap_or_default(),
        create_orgs: args.create_orgs,
        svix_api: args.svix_api,
        tracer: telemetry.tracer(),
    };
    let service = Service::start(config, store.clone()).await?;
    Ok((listener, store, service))
}

/// Has a failure to start that came from a SQLite store name its file.
fn locate(error: anyhow::Error, database_file: Option<&Path>) -> anyhow::Error {
    let is_from_store = error.is::<hookstep_store::Error>()
        || matches!(error.downcast_ref(), Some(OpenError::Store(_)))
        || matches!(error.downcast_ref(), Some(StartError::Store(_)));
    match database_file.filter(|_| is_from_store) {
        Some(file) => anyhow!(
            "cannot start on {}: {error:#}. If the file is damaged, `hookstep restore` puts back a backup, and sets it aside",
            file.display()
        ),
        None => error,
    }
}

/// An address to listen on may stand for every interface, and no browser opens that.
fn reachable(mut address: SocketAddr) -> SocketAddr {
    if address.ip().is_unspecified() {
        address.set_ip(if address.is_ipv4() { Ipv4Addr::LOCALHOST.into() } else { Ipv6Addr::LOCALHOST.into() });
    }
    // A URL has no room for the interface of a link-local address.
    SocketAddr::new(address.ip(), address.port())
}

fn read_certificates(path: &PathBuf) -> Result<Vec<CertificateDer<'static>>> {
    let context = || format!("cannot read --ca-file {}", path.display());
    let bytes = std::fs::read(path).with_context(context)?;
    let (text, ..) = encoding_rs::UTF_8.decode(&bytes);
    let certificates = CertificateDer::pem_slice_iter(text.as_bytes()).collect::<Result<Vec<_>, _>>();
    let certificates = certificates.with_context(context)?;
    ensure!(!certificates.is_empty(), "--ca-file {} holds no PEM certificate", path.display());
    let check = |certificate: &CertificateDer<'_>| RootCertStore::empty().add(certificate.clone());
    ensure!(
        certificates.iter().try_for_each(check).is_ok(),
        "--ca-file {} holds a malformed certificate",
        path.display()
    );
    Ok(certificates)
}

/// Raises the open-file limit as far as allowed. A third each goes to attempts, kept connections and callers.
fn max_connections(given: Option<u32>) -> Result<usize> {
    let files = rlimit::increase_nofile_limit(u64::MAX).context("cannot read the open-file limit")?;
    let allowed = (files / 3).max(1);
    let connections = given.map_or(allowed.min(DEFAULT_MAX_CONNECTIONS), u64::from);
    if connections > allowed {
        tracing::warn!(
            "the open-file limit of {files} is too low for --max-connections {connections}; it suits {allowed}"
        );
    }
    Ok(connections as usize)
}

//! An HTTP/1.1 connection to the application. It never goes through a proxy.

use super::request_first::RequestFirst;
use crate::{ClientError, client, handler::MAX_OUTPUT_BYTES};
use bytes::Bytes;
use http_body_util::{BodyExt, Full, Limited};
use hyper::header::{CONTENT_LENGTH, TRANSFER_ENCODING};
use hyper::{Response, StatusCode, body::Incoming, client::conn::http1};
use hyper_util::{client::legacy::connect::HttpConnector, rt::TokioIo};
use rustls::{ClientConfig, pki_types::ServerName};
use rustls_platform_verifier::Verifier;
use std::{io, net::SocketAddr, sync::Arc, time::Duration};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpStream;
use tokio::time::{Instant, timeout};
use tokio_rustls::TlsConnector;
use tokio_util::task::AbortOnDropHandle;
use tower_service::Service;
use url::Url;

/// Shorter than servers keep an idle connection, so that a request seldom meets one that is closing.
const IDLE_TIMEOUT: Duration = Duration::from_secs(1);
/// After this, a busy connection follows its host to a new address.
const MAX_AGE: Duration = Duration::from_secs(60);
/// Past this much of an answer's body, or this long, a new connection is cheaper than reading on.
const DRAINED_BYTES: usize = 64 << 10;
const DRAIN_TIME: Duration = Duration::from_secs(1);

pub(super) type Request = hyper::Request<Full<Bytes>>;

pub(super) struct Connector {
    host: String,
    /// The host as a URL writes it, with the port.
    authority: String,
    loopback: Option<Vec<SocketAddr>>,
    tls: Option<TlsConnector>,
}

impl Connector {
    pub(super) fn new(url: &Url) -> Result<Self, ClientError> {
        let tls = (url.scheme() == "https").then(tls).transpose();
        let host = url.host_str().unwrap_or_default();
        Ok(Self {
            host: host.trim_matches(['[', ']']).to_owned(),
            authority: format!("{host}:{}", url.port_or_known_default().unwrap_or_default()),
            loopback: client::loopback(url),
            tls: tls.map_err(|error| ClientError::of("cannot set up TLS", &error))?,
        })
    }

    pub(super) async fn connect(&self) -> Result<Connection, ClientError> {
        self.try_connect().await.map_err(|error| ClientError::of("cannot connect", &error))
    }

    async fn try_connect(&self) -> io::Result<Connection> {
        let stream = match &self.loopback {
            Some(addresses) => connect_to_first(addresses).await?,
            None => self.connect_by_name().await?,
        };
        stream.set_nodelay(true)?;
        let Some(tls) = &self.tls else { return Connection::over(stream).await };
        let name = ServerName::try_from(self.host.clone()).map_err(io::Error::other)?;
        Connection::over(tls.connect(name, stream).await?).await
    }

    /// Races IPv6 and IPv4.
    async fn connect_by_name(&self) -> io::Result<TcpStream> {
        let place = format!("http://{}", self.authority).parse().map_err(io::Error::other)?;
        Ok(HttpConnector::new().call(place).await.map_err(io::Error::other)?.into_inner())
    }
}

/// Reports the first address's error: that of `::1` may only say that the machine has no IPv6.
async fn connect_to_first(addresses: &[SocketAddr]) -> io::Result<TcpStream> {
    let (first, rest) = addresses.split_at(addresses.len().min(1));
    match TcpStream::connect(first).await {
        Err(error) => TcpStream::connect(rest).await.or(Err(error)),
        connected => connected,
    }
}

/// Trusts the same authorities as [`client_builder`](crate::client_builder).
fn tls() -> Result<TlsConnector, rustls::Error> {
    let provider = Arc::new(client::crypto_provider());
    let roots = webpki_root_certs::TLS_SERVER_ROOT_CERTS.iter().cloned();
    let verifier = Arc::new(Verifier::new_with_extra_roots(roots, provider.clone())?);
    let config = ClientConfig::builder_with_provider(provider).with_safe_default_protocol_versions()?;
    Ok(Arc::new(config.dangerous().with_custom_certificate_verifier(verifier).with_no_client_auth()).into())
}

pub(super) struct Connection {
    sender: http1::SendRequest<Full<Bytes>>,
    opened_at: Instant,
    used_at: Instant,
    _driver: AbortOnDropHandle<hyper::Result<()>>,
}

impl Connection {
    async fn over(stream: impl AsyncRead + AsyncWrite + Unpin + Send + 'static) -> io::Result<Self> {
        let (sender, driver) =
            http1::handshake(TokioIo::new(RequestFirst::new(stream))).await.map_err(io::Error::other)?;
        let (now, _driver) = (Instant::now(), AbortOnDropHandle::new(tokio::spawn(driver)));
        Ok(Self { sender, opened_at: now, used_at: now, _driver })
    }

    pub(super) fn is_fresh(&self) -> bool {
        self.used_at.elapsed() < IDLE_TIMEOUT && self.opened_at.elapsed() < MAX_AGE
    }

    pub(super) async fn send(&mut self, request: Request) -> Result<Response<Incoming>, ClientError> {
        let failed = |error| ClientError::of("the request failed", &error);
        self.sender.ready().await.map_err(failed)?;
        self.sender.send_request(request).await.map_err(failed)
    }

    /// As much of a body as comes soon. The connection is not used again.
    pub(super) async fn start_of(self, response: Response<Incoming>) -> String {
        let (mut body, mut start) = (response.into_body(), Vec::new());
        let read = async {
            while start.len() < MAX_OUTPUT_BYTES
                && let Some(Ok(frame)) = body.frame().await
            {
                start.extend_from_slice(&frame.into_data().unwrap_or_default());
            }
        };
        let _ = timeout(DRAIN_TIME, read).await;
        start.truncate(MAX_OUTPUT_BYTES);
        String::from_utf8_lossy(&start).into_owned()
    }

    /// Reads the rest of a success, and returns the connection if it can carry another request.
    pub(super) async fn finish(self, response: Response<Incoming>) -> Option<Self> {
        // A 204 has no body, but some servers announce one and send it all the same.
        let announces_body = response.headers().contains_key(TRANSFER_ENCODING)
            || response.headers().get(CONTENT_LENGTH).is_some_and(|length| length != "0");
        let may_leave_bytes = response.status() == StatusCode::NO_CONTENT && announces_body;
        let drained = timeout(DRAIN_TIME, Limited::new(response.into_body(), DRAINED_BYTES).collect()).await;
        (matches!(drained, Ok(Ok(_))) && !may_leave_bytes).then(|| Self { used_at: Instant::now(), ..self })
    }
}

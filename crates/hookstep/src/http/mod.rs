//! Serving a router over HTTP/1.1, with limits on how many clients there are and on how long each may keep silent.

mod conversation;
mod request_id;
mod tls;

pub(crate) use tls::{Certificate, TlsFiles};

use crate::{exit, panics};
use axum::http::header::{CONNECTION, CONTENT_TYPE, RETRY_AFTER};
use axum::{Json, Router, http::StatusCode, response::IntoResponse, routing::get_service};
use conversation::Conversation;
use std::io::{self, ErrorKind};
use std::{net::SocketAddr, sync::Arc, time::Duration};
use tokio::net::TcpListener;
use tokio::sync::Semaphore;
use tokio::time::{sleep, timeout};
use tokio_util::{sync::CancellationToken, task::TaskTracker};

const MAX_CLIENTS: u64 = 16_384;
/// Of all the connections, one in so many is kept for turning clients away.
const CONNECTIONS_PER_REFUSAL: usize = 16;
const REFUSAL_TIMEOUT: Duration = Duration::from_secs(3);
/// How long requests that are under way may take once the server is stopping.
const GRACE: Duration = Duration::from_secs(15);

#[derive(Clone, Copy, clap::Args)]
pub(crate) struct Patience {
    /// How long a client may stay idle, take over a request's head, or leave a reply unread
    #[arg(long, env = "HOOKSTEP_CLIENT_TIMEOUT", value_name = "DURATION", default_value = "75s")]
    #[arg(value_parser = crate::flags::positive_duration)]
    pub client_timeout: Duration,
}

pub(crate) struct Listener {
    socket: TcpListener,
    certificate: Option<Certificate>,
    /// What the paths of the router's routes start with.
    prefix: Arc<str>,
}

impl Listener {
    pub(crate) async fn bind(address: &str, certificate: Option<Certificate>) -> anyhow::Result<Self> {
        let socket = TcpListener::bind(address).await.map_err(|cause| {
            // The process that has the port may be on its way out, and the address's interface on its way up.
            let may_pass = matches!(cause.kind(), ErrorKind::AddrInUse | ErrorKind::AddrNotAvailable);
            let error = anyhow::Error::new(cause).context(format!("cannot listen on {address}"));
            if may_pass { error } else { exit::wrong_setting(error) }
        })?;
        Ok(Self { socket, certificate, prefix: "".into() })
    }

    pub(crate) fn under(self, prefix: &str) -> Self {
        Self { prefix: prefix.into(), ..self }
    }

    pub(crate) fn scheme(&self) -> &'static str {
        if self.certificate.is_some() { "https" } else { "http" }
    }

    pub(crate) fn address(&self) -> io::Result<SocketAddr> {
        self.socket.local_addr()
    }

    /// Serves until `stop` is cancelled and the requests under way are answered.
    pub(crate) async fn serve(self, router: Router, patience: Patience, stop: CancellationToken) {
        if let Ok(address) = self.address() {
            tracing::info!("listening on {}://{address}{}", self.scheme(), self.prefix);
        }
        self.serve_unannounced(router, patience, stop).await;
    }

    pub(crate) async fn serve_unannounced(self, router: Router, patience: Patience, stop: CancellationToken) {
        let Self { socket: listener, certificate, prefix } = self;
        let limit = connection_limit();
        let refusals = limit.div_ceil(CONNECTIONS_PER_REFUSAL);
        let [sockets, seats] = [limit, limit - refusals].map(|permits| Arc::new(Semaphore::new(permits)));
        let refuser = refuser(&router, &prefix);
        let connections = TaskTracker::new();
        let accept = async || (sockets.clone().acquire_owned().await, listener.accept().await);
        while let Some((socket, accepted)) = stop.run_until_cancelled(accept()).await {
            let Ok((stream, _)) = accepted.inspect_err(|error| tracing::warn!(%error, "cannot accept a connection"))
            else {
                sleep(Duration::from_millis(250)).await;
                continue;
            };
            let seat = seats.clone().try_acquire_owned();
            let conversation = Conversation {
                router: if seat.is_ok() { &router } else { &refuser }.clone(),
                prefix: prefix.clone(),
                client_timeout: patience.client_timeout,
                stop: stop.child_token(),
            };
            let conversation = conversation.hold(stream, certificate.as_ref().map(Certificate::acceptor));
            connections.spawn(panics::contained(async move {
                let _ = timeout(if seat.is_ok() { Duration::MAX } else { REFUSAL_TIMEOUT }, conversation).await;
                drop((seat, socket));
            }));
        }
        drop(listener);
        connections.close();
        let _ = timeout(GRACE, connections.wait()).await;
    }
}

/// A full server is alive, and its supervisor must not think otherwise.
fn refuser(router: &Router, prefix: &str) -> Router {
    let refuser = Router::new().route("/healthz", get_service(router.clone())).fallback(turn_away);
    if prefix.is_empty() { refuser } else { refuser.route(&format!("{prefix}/healthz"), get_service(router.clone())) }
}

/// A third of the open files, which leaves the rest to deliveries and the store however many clients come.
fn connection_limit() -> usize {
    let files = rlimit::Resource::NOFILE.get_soft().unwrap_or(u64::MAX);
    (files / 3).clamp(2, MAX_CLIENTS) as usize
}

async fn turn_away() -> impl IntoResponse {
    let status = StatusCode::SERVICE_UNAVAILABLE;
    let problem = serde_json::json!({
        "status": status.as_u16(),
        "title": status.canonical_reason(),
        "code": "unavailable",
        "detail": "too many connections are open at once; try again",
    });
    (status, [(CONTENT_TYPE, "application/problem+json"), (RETRY_AFTER, "1"), (CONNECTION, "close")], Json(problem))
}

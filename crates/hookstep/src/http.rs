//! Serving a router over HTTP/1.1, with limits on how many clients there are and on how long each may keep silent.

use crate::{exit, panics, request_id};
use axum::http::header::{CONNECTION, CONTENT_TYPE, RETRY_AFTER};
use axum::{Json, Router, http::StatusCode, response::IntoResponse, routing::get_service};
use hyper::{server::conn::http1, service::service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use std::{io::ErrorKind, pin::pin, sync::Arc, time::Duration};
use tokio::io::AsyncWriteExt;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::Semaphore;
use tokio::time::{sleep, timeout};
use tokio_io_timeout::TimeoutWriter;
use tokio_util::{sync::CancellationToken, task::TaskTracker};

const MAX_CLIENTS: u64 = 16_384;
/// Of all the connections, one in so many is kept for turning clients away.
const CONNECTIONS_PER_REFUSAL: usize = 16;
const REFUSAL_TIMEOUT: Duration = Duration::from_secs(3);
const MAX_BUFFER_BYTES: usize = 128 << 10;
const LINGER: Duration = Duration::from_secs(2);
/// How long requests that are under way may take once the server is stopping.
const GRACE: Duration = Duration::from_secs(15);

#[derive(Clone, Copy, clap::Args)]
pub(crate) struct Patience {
    /// How long a client may stay idle, take over a request's head, or leave a reply unread
    #[arg(long, env = "HOOKSTEP_CLIENT_TIMEOUT", value_name = "DURATION", default_value = "75s")]
    #[arg(value_parser = crate::flags::positive_duration)]
    pub client_timeout: Duration,
}

pub(crate) async fn bind(address: &str) -> anyhow::Result<TcpListener> {
    TcpListener::bind(address).await.map_err(|cause| {
        // The process that has the port may be on its way out, and the address's interface on its way up.
        let may_pass = matches!(cause.kind(), ErrorKind::AddrInUse | ErrorKind::AddrNotAvailable);
        let error = anyhow::Error::new(cause).context(format!("cannot listen on {address}"));
        if may_pass { error } else { exit::wrong_setting(error) }
    })
}

/// Serves until `stop` is cancelled and the requests under way are answered.
pub(crate) async fn serve(listener: TcpListener, router: Router, patience: Patience, stop: CancellationToken) {
    if let Ok(address) = listener.local_addr() {
        tracing::info!("listening on http://{address}");
    }
    serve_unannounced(listener, router, patience, stop).await;
}

pub(crate) async fn serve_unannounced(
    listener: TcpListener,
    router: Router,
    patience: Patience,
    stop: CancellationToken,
) {
    let limit = connection_limit();
    let refusals = limit.div_ceil(CONNECTIONS_PER_REFUSAL);
    let [sockets, seats] = [limit, limit - refusals].map(|permits| Arc::new(Semaphore::new(permits)));
    // A full server is alive, and its supervisor must not think otherwise.
    let refuser = Router::new().route("/healthz", get_service(router.clone())).fallback(turn_away);
    let connections = TaskTracker::new();
    let accept = async || (sockets.clone().acquire_owned().await, listener.accept().await);
    while let Some((socket, accepted)) = stop.run_until_cancelled(accept()).await {
        let Ok((stream, _)) = accepted.inspect_err(|error| tracing::warn!(%error, "cannot accept a connection")) else {
            sleep(Duration::from_millis(250)).await;
            continue;
        };
        let seat = seats.clone().try_acquire_owned();
        let router = if seat.is_ok() { &router } else { &refuser };
        let conversation = converse(stream, router.clone(), patience.client_timeout, stop.child_token());
        connections.spawn(panics::contained(async move {
            let _ = timeout(if seat.is_ok() { Duration::MAX } else { REFUSAL_TIMEOUT }, conversation).await;
            drop((seat, socket));
        }));
    }
    drop(listener);
    connections.close();
    let _ = timeout(GRACE, connections.wait()).await;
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

/// A client's faults end its connection, and concern nobody else.
async fn converse(mut stream: TcpStream, router: Router, client_timeout: Duration, stop: CancellationToken) {
    let _ = stream.set_nodelay(true);
    {
        let mut io = TimeoutWriter::new(&mut stream);
        io.set_timeout(Some(client_timeout));
        let io = pin!(io);
        let mut builder = http1::Builder::new();
        // The wait for a request's head is also the limit on an idle connection.
        builder.timer(TokioTimer::new()).header_read_timeout(client_timeout).max_buf_size(MAX_BUFFER_BYTES);
        // A request outlives a client that hangs up. Its write would stay queued, and so must still count as a load.
        builder.half_close(true);
        let router = TowerToHyperService::new(router);
        let service = service_fn(|request| request_id::identify(request, &router));
        let mut connection = pin!(builder.serve_connection(TokioIo::new(io), service));
        if stop.run_until_cancelled(connection.as_mut()).await.is_none() {
            connection.as_mut().graceful_shutdown();
            let _ = connection.await;
            return;
        }
    }
    // Closing on unread bytes resets the connection, and a client that is still sending would never see its refusal.
    let _ = stream.shutdown().await;
    let _ = stop.run_until_cancelled(timeout(LINGER, tokio::io::copy(&mut stream, &mut tokio::io::sink()))).await;
}

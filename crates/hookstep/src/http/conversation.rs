//! One client's connection. Its faults end that, and concern nobody else.

use super::request_id;
use axum::Router;
use hyper::{server::conn::http1, service::service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use std::{io, pin::pin, sync::Arc, time::Duration};
use tokio::io::{AsyncRead, AsyncWrite, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::time::timeout;
use tokio_io_timeout::TimeoutWriter;
use tokio_rustls::{TlsAcceptor, server::TlsStream};
use tokio_util::sync::CancellationToken;

const MAX_BUFFER_BYTES: usize = 128 << 10;
const LINGER: Duration = Duration::from_secs(2);
const LONGEST_HANDSHAKE: Duration = Duration::from_secs(10);
const NOT_TLS: &str = "HTTP/1.1 400 Bad Request\r\nconnection: close\r\ncontent-type: application/problem+json\r\n\r\n\
    {\"status\":400,\"title\":\"Bad Request\",\
    \"detail\":\"this port speaks HTTPS; start the URL with https://\"}";

pub(super) struct Conversation {
    pub router: Router,
    pub prefix: Arc<str>,
    pub client_timeout: Duration,
    pub stop: CancellationToken,
}

impl Conversation {
    pub(super) async fn hold(self, stream: TcpStream, tls: Option<TlsAcceptor>) {
        let _ = stream.set_nodelay(true);
        match tls {
            None => self.converse(stream).await,
            // Boxed, so that a plain connection does not pay for its size.
            Some(tls) => Box::pin(self.hold_securely(stream, tls)).await,
        }
    }

    async fn hold_securely(self, stream: TcpStream, tls: TlsAcceptor) {
        let handshake = timeout(self.client_timeout.min(LONGEST_HANDSHAKE), self.shake_hands(stream, tls));
        match self.stop.run_until_cancelled(handshake).await {
            Some(Ok(Ok(stream))) => self.converse(stream).await,
            Some(Ok(Err(error))) => tracing::debug!(%error, "a TLS handshake failed"),
            Some(Err(_)) | None => {}
        }
    }

    async fn shake_hands(&self, mut stream: TcpStream, tls: TlsAcceptor) -> io::Result<TlsStream<TcpStream>> {
        let mut first = [0];
        stream.peek(&mut first).await?;
        // A method starts with a capital, and no record of TLS does.
        if first.iter().any(u8::is_ascii_uppercase) {
            stream.write_all(NOT_TLS.as_bytes()).await?;
            self.linger(stream).await;
            return Err(io::Error::other("the client speaks plain HTTP"));
        }
        tls.accept(stream).await
    }

    async fn converse(&self, mut stream: impl AsyncRead + AsyncWrite + Unpin) {
        {
            let mut io = TimeoutWriter::new(&mut stream);
            io.set_timeout(Some(self.client_timeout));
            let io = pin!(io);
            let mut builder = http1::Builder::new();
            // The wait for a request's head is also the limit on an idle connection.
            builder.timer(TokioTimer::new()).header_read_timeout(self.client_timeout).max_buf_size(MAX_BUFFER_BYTES);
            // A request outlives a client that hangs up. Its write would stay queued, and so must still count as a load.
            builder.half_close(true);
            let router = TowerToHyperService::new(self.router.clone());
            let service = service_fn(|request| request_id::identify(request, &self.prefix, &router));
            let mut connection = pin!(builder.serve_connection(TokioIo::new(io), service));
            if self.stop.run_until_cancelled(connection.as_mut()).await.is_none() {
                connection.as_mut().graceful_shutdown();
                let _ = connection.await;
                return;
            }
        }
        self.linger(stream).await;
    }

    /// Closing on unread bytes resets the connection, and a client that is still sending would never see its refusal.
    async fn linger(&self, mut stream: impl AsyncRead + AsyncWrite + Unpin) {
        let drain = async {
            stream.shutdown().await?;
            tokio::io::copy(&mut stream, &mut tokio::io::sink()).await
        };
        let _ = self.stop.run_until_cancelled(timeout(LINGER, drain)).await;
    }
}

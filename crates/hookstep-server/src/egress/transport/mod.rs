//! Transport: a signed message goes by HTTP to an address that passed the guard, and the start of its answer comes back.

mod answer;
mod connect;
mod connection;
mod lookup;
mod pool;
pub(crate) mod proxy;
mod race;
mod request;
mod tls;
mod traffic;

use crate::egress::failure::Failure;
use crate::egress::sign::Signed;
use crate::egress::transport::answer::Answer;
use crate::egress::transport::connect::{Connector, Owner};
use crate::egress::transport::connection::Connection;
use crate::egress::transport::pool::Pool;
use crate::egress::transport::proxy::Proxy;
use hookstep_core::Invalid;
use hookstep_core::address::AddressPolicy;
use hookstep_core::destination::Destination;
use hookstep_core::id::WebhookKey;
use hookstep_core::options::{ClientTls, TimeoutSeconds};
use hookstep_store::Target;
use hyper::StatusCode;
use hyper::header::{HeaderValue, RETRY_AFTER};
use rustls::pki_types::CertificateDer;
use std::sync::Arc;
use std::time::Duration;
use tokio::time::Instant;
use tokio_rustls::TlsConnector;

/// Of the answer to a form.
const MAX_ANSWER_BYTES: usize = 64 << 10;

pub(crate) struct TransportConfig {
    pub addresses: AddressPolicy,
    pub proxy: Option<Proxy>,
    /// Trusted beside the built-in roots.
    pub extra_roots: Vec<CertificateDer<'static>>,
    pub timeout: Duration,
    /// That are kept open between requests. As many names may be looked up at once.
    pub max_connections: usize,
}

/// What a receiver made of a message.
pub(super) struct Response {
    pub status: u16,
    pub retry_after: Option<String>,
    pub answered_at: Instant,
    /// The start of its body.
    pub text: String,
    /// What the status and text of a refusal leave unsaid.
    pub note: Option<String>,
}

/// What a request shows, or trusts, beyond what all do.
#[derive(Clone, Copy, Default)]
pub(super) struct Access<'a> {
    pub tls: Option<&'a TlsConnector>,
    pub authorization: Option<&'a HeaderValue>,
}

/// When an attempt must have its answer's status and, for a success, have written all of its request.
#[derive(Clone, Copy)]
pub(super) struct Deadline {
    at: Instant,
    limit: Duration,
}

impl Deadline {
    pub(super) fn new(began: Instant, limit: Duration) -> Self {
        Self { at: began + limit, limit }
    }

    pub(super) async fn bound<T>(
        self,
        awaited: &str,
        work: impl Future<Output = Result<T, Failure>>,
    ) -> Result<T, Failure> {
        // Checked first, so that a process that was frozen past the deadline does not go on to send.
        if Instant::now() < self.at
            && let Ok(result) = tokio::time::timeout_at(self.at, work).await
        {
            return result;
        }
        Err(Failure::timeout(awaited, self.limit))
    }
}

pub(super) struct Transport {
    connector: Connector,
    pub pool: Pool,
    timeout: Duration,
}

impl Transport {
    pub(super) fn new(config: TransportConfig) -> Result<Self, rustls::Error> {
        let (pool, timeout) = (Pool::new(config.max_connections), config.timeout);
        Ok(Self { connector: Connector::new(config)?, pool, timeout })
    }

    pub(super) fn timeout(&self, target: &Target) -> Duration {
        target.options.timeout_seconds.map_or(self.timeout, TimeoutSeconds::duration)
    }

    /// Applies the address rules without connecting.
    pub(super) async fn vet(&self, url: &Destination, owner: Owner<'_>) -> Result<(), Failure> {
        self.connector.resolve(url, owner, Deadline::new(Instant::now(), self.timeout)).await.map(drop)
    }

    /// An error starts with the member's name.
    pub(super) fn connector_for(&self, own: &ClientTls) -> Result<TlsConnector, Invalid> {
        Ok(Arc::new(tls::own_config(&self.connector.extra_roots, own)?).into())
    }

    /// On behalf of a webhook, and under its organisation's address rules. Returns the answer's status and body.
    pub(super) async fn post_form(
        &self,
        url: &Destination,
        form: String,
        target: &Target,
        access: Access<'_>,
        deadline: Deadline,
    ) -> Result<(StatusCode, Vec<u8>), Failure> {
        let mut connection =
            self.connector.connect(url, (target.org, &target.allowed_networks), access.tls, deadline).await?;
        let mut answer = connection.send(request::form(url, form, access)?, deadline).await?.keeping(MAX_ANSWER_BYTES);
        connection.read_answer(&mut answer, MAX_ANSWER_BYTES, deadline).await?;
        Ok((answer.status, answer.into_start()))
    }

    /// Uses a connection that the `line` has left open, and leaves it one for its next request.
    pub(super) async fn send(
        &self,
        message: &Signed,
        target: &Arc<Target>,
        access: Access<'_>,
        line: Option<WebhookKey>,
        deadline: Deadline,
    ) -> Result<Response, Failure> {
        let kept = line.and_then(|line| self.pool.take(line, target));
        let (mut connection, mut answer) = self.exchange(kept, target, message, access, deadline).await?;
        // A success counts only once the receiver has been sent all that it acknowledges. A refusal need not wait.
        if answer.status.is_success() {
            connection.finish_request(&mut answer, deadline).await?;
        }
        let answered_at = Instant::now();
        connection.finish_answer(&mut answer).await;
        if let Some(line) = line {
            self.pool.put(line, target, connection, answered_at);
        }
        let (text, note) = answer.for_the_log(&target.url);
        let retry_after = answer.header(RETRY_AFTER).map(str::to_owned);
        Ok(Response { status: answer.status.as_u16(), retry_after, answered_at, text, note })
    }

    /// What went before on a kept connection is no failure of this request, which then goes on a new one.
    async fn exchange(
        &self,
        kept: Option<Connection>,
        target: &Target,
        message: &Signed,
        access: Access<'_>,
        deadline: Deadline,
    ) -> Result<(Connection, Answer), Failure> {
        if let Some(mut connection) = kept
            && connection.is_usable(Instant::now()).await
        {
            match connection.send(request::build(message, target, access)?, deadline).await {
                // The receiver gave up an idle connection just as the request set out.
                Ok(answer) if answer.ends_an_idle_connection() => {}
                Err(failure) if failure.is_closed() && !connection.has_answered() => {}
                // The answer before may have been longer than it said.
                Err(Failure::Garbled(_)) => {}
                result => return result.map(|answer| (connection, answer)),
            }
        }
        let (request, owner) = (request::build(message, target, access)?, (target.org, &*target.allowed_networks));
        // Boxed, since connecting needs kilobytes of state that a line with a connection can do without.
        let mut connection = Box::pin(self.connector.connect(&target.url, owner, access.tls, deadline)).await?;
        let answer = connection.send(request, deadline).await?;
        Ok((connection, answer))
    }
}

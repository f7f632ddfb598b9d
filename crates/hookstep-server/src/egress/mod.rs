//! One attempt: a signed request to an address that passed the guard, and the start of its answer.

mod connect;
mod connection;
mod failure;
mod proxy;
mod request;

pub(crate) use connection::Connection;
pub(crate) use failure::LocalFault;
pub use proxy::Proxy;

use crate::Config;
use connect::Connector;
use failure::Failure;
use hookstep_core::{Invalid, destination::Destination, line::Outcome};
use hookstep_store::{Attempt, Parcel, Target, now};
use hyper::{Response, body::Incoming, header::RETRY_AFTER};
use ipnet::IpNet;
use request::Request;
use std::{sync::Arc, time::Duration};
use tokio::{sync::Semaphore, time::Instant};

/// When an attempt must have its answer's status.
#[derive(Clone, Copy)]
struct Deadline {
    at: Instant,
    limit: Duration,
}

impl Deadline {
    async fn bound<T>(self, awaited: &str, work: impl Future<Output = Result<T, Failure>>) -> Result<T, Failure> {
        // Checked first, so that a process that was frozen past the deadline does not go on to send.
        if Instant::now() < self.at
            && let Ok(result) = tokio::time::timeout_at(self.at, work).await
        {
            return result;
        }
        Err(Failure::timeout(awaited, self.limit))
    }
}

pub(crate) struct Egress {
    connector: Connector,
    timeout: Duration,
    /// Connections that may outlive their attempt.
    keepable: Arc<Semaphore>,
}

impl Egress {
    pub(crate) fn new(config: &Config) -> Result<Self, rustls::Error> {
        Ok(Self {
            connector: Connector::new(config)?,
            timeout: config.delivery_timeout,
            keepable: Arc::new(Semaphore::new(config.max_connections)),
        })
    }

    fn deadline(&self) -> Deadline {
        Deadline { at: Instant::now() + self.timeout, limit: self.timeout }
    }

    /// Applies the address rules without connecting.
    pub(crate) async fn vet(&self, url: &Destination, opened: &[IpNet]) -> Result<Result<(), Invalid>, LocalFault> {
        match self.connector.resolve(url, opened, self.deadline()).await {
            Ok(_) => Ok(Ok(())),
            Err(Failure::Receiver(_, cause)) => Ok(Err(Invalid(cause))),
            Err(Failure::Local(fault)) => Err(fault),
        }
    }

    /// `kept` is the connection that the last attempt at this URL left open, and is left holding one for the next.
    pub(crate) async fn attempt(
        &self,
        kept: &mut Option<Connection>,
        target: &Target,
        parcel: &Parcel,
    ) -> Result<(Attempt, Outcome), LocalFault> {
        let (started_at, started) = (now(), Instant::now());
        let request = request::build(target, parcel, started_at)?;
        let answer = self.exchange(kept.take(), target, request).await;
        let mut attempt = Attempt {
            number: parcel.attempts + 1,
            started_at,
            duration_ms: started.elapsed().as_millis().try_into().unwrap_or(u32::MAX),
            status_code: None,
            response_body: None,
            error_code: None,
            error: None,
        };
        match answer {
            Ok((mut connection, response)) => {
                let status = response.status().as_u16();
                let retry_after = response.headers().get(RETRY_AFTER).and_then(|value| value.to_str().ok());
                let outcome = Outcome::of_answer(status, retry_after, now());
                attempt.status_code = Some(status);
                attempt.response_body = Some(connection.read_start(response.into_body()).await);
                *kept = connection.keep(&self.keepable);
                Ok((attempt, outcome))
            }
            Err(Failure::Receiver(code, cause)) => {
                Ok((Attempt { error_code: Some(code), error: Some(cause), ..attempt }, Outcome::NO_ANSWER))
            }
            Err(Failure::Local(fault)) => Err(fault),
        }
    }

    async fn exchange(
        &self,
        kept: Option<Connection>,
        target: &Target,
        request: Request,
    ) -> Result<(Connection, Response<Incoming>), Failure> {
        let deadline = self.deadline();
        if let Some(mut connection) = kept
            && connection.is_usable().await
        {
            match deadline.bound("answer", connection.send(request.clone())).await {
                Ok(response) => return Ok((connection, response)),
                // The receiver closed an idle connection just as the request set out, which is no failure of its own.
                Err(failure) if failure.is_closed() && !connection.has_answered() => {}
                Err(failure) => return Err(failure),
            }
        }
        // Boxed, since connecting needs kilobytes of state that a line with a connection can do without.
        let mut connection = Box::pin(self.connector.connect(&target.url, &target.allowed_networks, deadline)).await?;
        let response = deadline.bound("answer", connection.send(request)).await?;
        Ok((connection, response))
    }
}

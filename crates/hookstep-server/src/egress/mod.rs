//! One attempt: a signed request to an address that passed the guard, and the start of its answer.

mod answer;
mod connect;
mod connection;
mod failure;
mod proxy;
mod race;
mod request;
mod tls;
mod traffic;

pub(crate) use connection::Connection;
pub(crate) use failure::LocalFault;
pub use proxy::Proxy;

use crate::Config;
use answer::Answer;
use connect::Connector;
use failure::Failure;
use hookstep_core::{Invalid, destination::Destination, line::Outcome};
use hookstep_store::{Attempt, Parcel, Target, now};
use hyper::header::RETRY_AFTER;
use ipnet::IpNet;
use request::Request;
use std::{sync::Arc, time::Duration};
use tokio::{sync::Semaphore, time::Instant};

/// When an attempt must have its answer's status and, for a success, have written all of its request.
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
            Err(failure) => failure.for_the_log().map(|(_, cause)| Err(Invalid(cause))),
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
        let answer = match request::build(target, parcel, started_at) {
            Ok(request) => self.exchange(kept.take(), target, request).await,
            Err(failure) => Err(failure),
        };
        let mut attempt = Attempt {
            number: parcel.attempts + 1,
            started_at,
            duration_ms: started.elapsed().as_millis().try_into().unwrap_or(u32::MAX),
            status_code: None,
            response_body: None,
            note: None,
            error_code: None,
            error: None,
        };
        match answer {
            Ok((mut connection, mut answer)) => {
                let status = answer.status.as_u16();
                let outcome = Outcome::of_answer(status, answer.header(RETRY_AFTER), now());
                connection.finish_answer(&mut answer).await;
                let (body, note) = answer.for_the_log(&target.url);
                (attempt.status_code, attempt.response_body, attempt.note) = (Some(status), Some(body), note);
                *kept = connection.keep(&self.keepable);
                Ok((attempt, outcome))
            }
            Err(failure) => {
                let (code, cause) = failure.for_the_log()?;
                Ok((Attempt { error_code: Some(code), error: Some(cause), ..attempt }, Outcome::NO_ANSWER))
            }
        }
    }

    /// A success counts only once the receiver has been sent all that it acknowledges. A refusal need not wait.
    async fn exchange(
        &self,
        kept: Option<Connection>,
        target: &Target,
        request: Request,
    ) -> Result<(Connection, Answer), Failure> {
        let deadline = self.deadline();
        let (mut connection, mut answer) = self.send(kept, target, request, deadline).await?;
        if answer.status.is_success() {
            connection.finish_request(&mut answer, deadline).await?;
        }
        Ok((connection, answer))
    }

    /// What went before on a kept connection is no failure of this request, which then goes on a new one.
    async fn send(
        &self,
        kept: Option<Connection>,
        target: &Target,
        request: Request,
        deadline: Deadline,
    ) -> Result<(Connection, Answer), Failure> {
        if let Some(mut connection) = kept
            && connection.is_usable(Instant::now()).await
        {
            match connection.send(request.clone(), deadline).await {
                // The receiver gave up an idle connection just as the request set out.
                Ok(answer) if answer.ends_an_idle_connection() => {}
                Err(failure) if failure.is_closed() && !connection.has_answered() => {}
                // The answer before may have been longer than it said.
                Err(Failure::Garbled(_)) => {}
                result => return result.map(|answer| (connection, answer)),
            }
        }
        // Boxed, since connecting needs kilobytes of state that a line with a connection can do without.
        let mut connection = Box::pin(self.connector.connect(&target.url, &target.allowed_networks, deadline)).await?;
        let answer = connection.send(request, deadline).await?;
        Ok((connection, answer))
    }
}

//! The one seam for sending. An attempt takes these steps, and each knows only the one before it:
//!
//! [`shape`] → [`transform`] → [`sign`] → [`authorise`] → [`transport`] → [`outcome`]
//!
//! A webhook with no script and no credentials passes the second and the fourth by.

mod authorise;
pub(crate) mod failure;
mod oauth2;
mod outcome;
pub(crate) mod shape;
mod sign;
pub(crate) mod transform;
pub(crate) mod transport;

use crate::egress::authorise::Sessions;
use crate::egress::failure::{Failure, LocalFault};
use crate::egress::sign::Signed;
use crate::egress::transform::{Run, Transformer};
use crate::egress::transport::{Access, Deadline, Response, Transport, TransportConfig};
use crate::limits::offload::Offload;
use crate::spans::Spans;
use hookstep_core::Invalid;
use hookstep_core::destination::Destination;
use hookstep_core::id::WebhookKey;
use hookstep_core::line::Outcome;
use hookstep_core::options::{ClientTls, Transformation};
use hookstep_core::outgoing::{Event, Outgoing};
use hookstep_core::time::Timestamp;
use hookstep_store::{Attempt, ErrorCode, Org, Target};
use std::{sync::Arc, time::Duration};
use tokio::time::Instant;

const SWEEP_EVERY: Duration = Duration::from_secs(5);

pub(crate) struct Egress {
    pub transformer: Transformer,
    sessions: Sessions,
    transport: Transport,
    offload: Offload,
    spans: Arc<Spans>,
}

impl Egress {
    pub(crate) fn new(config: TransportConfig, spans: Arc<Spans>) -> Result<Self, rustls::Error> {
        Ok(Self {
            transformer: Transformer::default(),
            sessions: Sessions::default(),
            transport: Transport::new(config)?,
            offload: Offload::default(),
            spans,
        })
    }

    /// `rest` are the others of a batch. `began` is on the wall clock and the steady one. A test has no `line`, and so no connection that is kept.
    pub(crate) async fn attempt(
        &self,
        (delivery, rest): (&Outgoing, &[Outgoing]),
        target: &Arc<Target>,
        line: Option<WebhookKey>,
        began: (Timestamp, Instant),
    ) -> Result<(Attempt, Outcome), LocalFault> {
        let span = self.spans.attempt((delivery, rest), target);
        // Boxed, as is all that most attempts can do without.
        let signed = match &target.options.transformation {
            None => self.prepare((delivery, rest), target, began).await,
            Some(script) => match Box::pin(self.transform(script, delivery, target, began.0)).await.transpose() {
                Some(signed) => signed,
                None => return Ok(outcome::skipped(delivery.attempts + 1, began)),
            },
        };
        let response = match signed.and_then(|signed| signed.in_trace(span.trace(), target)) {
            Ok(signed) => {
                self.send(&signed, target, line, Deadline::new(began.1, self.transport.timeout(target))).await
            }
            Err(failure) => Err(failure),
        };
        let judged = outcome::judge(response, delivery.attempts + 1, began);
        match &judged {
            Ok((attempt, _)) => span.attempted(attempt),
            Err(_) => span.failed("not_sent"),
        }
        judged
    }

    /// A wait on this side counts against the receiver's time, so past this the request starts afresh.
    fn patience(&self, target: &Target) -> Duration {
        self.transport.timeout(target) / 4
    }

    async fn prepare(
        &self,
        (delivery, rest): (&Outgoing, &[Outgoing]),
        target: &Target,
        began: (Timestamp, Instant),
    ) -> Result<Signed, Failure> {
        let bytes = std::iter::once(delivery).chain(rest).map(|each| each.event.size_bytes()).sum();
        let prepare = || match began.1.elapsed() {
            waited if bytes > Event::LARGE_BYTES && waited > self.patience(target) => {
                Err(Failure::local("too much is being signed"))
            }
            _ => sign::sign(shape::shape(delivery, rest, target)?, target, began.0),
        };
        self.offload.run_if_large(target.org, bytes, prepare).await
    }

    /// `None` if the script wants nothing sent.
    async fn transform(
        &self,
        script: &Transformation,
        delivery: &Outgoing,
        target: &Target,
        now: Timestamp,
    ) -> Result<Option<Signed>, Failure> {
        let event =
            self.offload.run_if_large(target.org, delivery.event.size_bytes(), || shape::body(delivery, target));
        let event = event.await.map_err(Failure::unbuildable)?;
        let run = Run {
            org: target.org,
            webhook: Some(target.id),
            script,
            signing: target.options.signing.as_ref(),
            event: &event,
        };
        let transformed = self.transformer.run(run, self.patience(target)).await.map_err(Failure::Local)?;
        let failed =
            |fault| Failure::Receiver(ErrorCode::Transformation, format!("the transformation failed: {fault}"));
        let Some(reshaped) = transformed.map_err(failed)? else { return Ok(None) };
        let bytes = reshaped.body.len();
        self.offload
            .run_if_large(target.org, bytes, || sign::sign(shape::reshaped(delivery, reshaped, target)?, target, now))
            .await
            .map(Some)
    }

    async fn send(
        &self,
        message: &Signed,
        target: &Arc<Target>,
        line: Option<WebhookKey>,
        deadline: Deadline,
    ) -> Result<Response, Failure> {
        if target.credentials.oauth2.is_none() && target.credentials.tls.is_none() {
            return self.transport.send(message, target, Access::default(), line, deadline).await;
        }
        Box::pin(self.sessions.send(&self.transport, message, (target, line), deadline)).await
    }

    /// Applies the address rules without connecting.
    pub(crate) async fn vet(&self, url: &Destination, org: &Org) -> Result<Result<(), Invalid>, LocalFault> {
        match self.transport.vet(url, (org.key, &org.allowed_networks)).await {
            Ok(()) => Ok(Ok(())),
            Err(failure) => failure.for_the_log().map(|(_, cause)| Err(Invalid(cause))),
        }
    }

    /// An error starts with the member's name.
    pub(crate) fn vet_tls(&self, tls: &ClientTls) -> Result<(), Invalid> {
        self.transport.connector_for(tls).map(drop)
    }

    /// Closes the connections that were kept for a line.
    pub(crate) fn release(&self, line: WebhookKey) {
        self.transport.pool.close(line);
    }

    pub(crate) async fn keep_sweeping(self: Arc<Self>) {
        let the_rest = async {
            loop {
                tokio::time::sleep(SWEEP_EVERY).await;
                self.transformer.sweep(Instant::now());
                self.sessions.sweep(Instant::now());
            }
        };
        tokio::join!(self.transport.pool.keep_sweeping(), the_rest);
    }
}

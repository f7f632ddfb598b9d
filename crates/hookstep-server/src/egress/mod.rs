//! The one seam for sending. An attempt takes four steps, and each knows only the one before it:
//!
//! [`shape`] → [`sign`] → [`transport`] → [`outcome`]

pub(crate) mod failure;
mod outcome;
pub(crate) mod shape;
mod sign;
pub(crate) mod transport;

use crate::egress::failure::{Failure, LocalFault};
use crate::egress::transport::{Transport, TransportConfig};
use crate::limits::offload::Offload;
use hookstep_core::Invalid;
use hookstep_core::destination::Destination;
use hookstep_core::id::WebhookKey;
use hookstep_core::line::Outcome;
use hookstep_core::outgoing::{Event, Outgoing};
use hookstep_core::time::Timestamp;
use hookstep_store::{Attempt, Org, Target};
use std::sync::Arc;
use tokio::time::Instant;

pub(crate) struct Egress {
    transport: Transport,
    offload: Offload,
}

impl Egress {
    pub(crate) fn new(config: TransportConfig) -> Result<Self, rustls::Error> {
        Ok(Self { transport: Transport::new(config)?, offload: Offload::default() })
    }

    /// `rest` are the others of a batch. `began` is on the wall clock and the steady one. A test has no `line`, and so no connection that is kept.
    pub(crate) async fn attempt(
        &self,
        (delivery, rest): (&Outgoing, &[Outgoing]),
        target: &Arc<Target>,
        line: Option<WebhookKey>,
        began: (Timestamp, Instant),
    ) -> Result<(Attempt, Outcome), LocalFault> {
        let bytes = std::iter::once(delivery).chain(rest).map(|each| each.event.size_bytes()).sum();
        let prepare = || match began.1.elapsed() {
            // The time counts against the receiver's, so past this the request starts afresh.
            waited if bytes > Event::LARGE_BYTES && waited > self.transport.timeout(target) / 4 => {
                Err(Failure::local("too much is being signed"))
            }
            _ => sign::sign(shape::shape(delivery, rest, target)?, target, began.0),
        };
        let response = match self.offload.run_if_large(target.org, bytes, prepare).await {
            Ok(signed) => self.transport.send(&signed, target, line, began.1).await,
            Err(failure) => Err(failure),
        };
        outcome::judge(response, delivery.attempts + 1, began)
    }

    /// Applies the address rules without connecting.
    pub(crate) async fn vet(&self, url: &Destination, org: &Org) -> Result<Result<(), Invalid>, LocalFault> {
        match self.transport.vet(url, (org.key, &org.allowed_networks)).await {
            Ok(()) => Ok(Ok(())),
            Err(failure) => failure.for_the_log().map(|(_, cause)| Err(Invalid(cause))),
        }
    }

    /// Closes the connections that were kept for a line.
    pub(crate) fn release(&self, line: WebhookKey) {
        self.transport.pool.close(line);
    }

    pub(crate) async fn keep_sweeping(self: Arc<Self>) {
        self.transport.pool.keep_sweeping().await;
    }
}

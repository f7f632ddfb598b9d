//! One event's turn: whether it goes to the application, with which body, and what a failure then means.

use crate::arrival::data_of;
use crate::db::{DAMAGED, Pending, Report, Verdict, WHILE_REFUSED};
use crate::handler::{Blame, Failure};
use crate::{Feed, Handler};
use bytes::Bytes;
use hookstep_core::line::Kind;
use std::{sync::Arc, time::Duration};
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

pub(crate) struct Attempts {
    pub handler: Handler,
    pub timeout: Duration,
    /// The last wait repeats.
    pub retry_schedule: Vec<Duration>,
    pub max_attempts: Option<u32>,
    pub drop_stale: bool,
    /// For the data of thin events. It is the feed of a webhook that delivers here.
    pub data_from: Option<Feed>,
    pub stopping: CancellationToken,
}

impl Attempts {
    /// `None` if the stop came before any outcome.
    pub(super) async fn make(&self, event: Arc<Pending>, kind: Kind) -> Option<Report> {
        let (started_at, began) = (crate::now(), Instant::now());
        let verdict = if event.stale && self.drop_stale {
            tracing::info!(id = event.id, "a stale event is dropped");
            Verdict::Dropped
        } else {
            self.hand_on(&event).await?.map_or_else(|failure| self.judge(&event, kind, failure), |()| Verdict::Handled)
        };
        Some(Report { event, kind, started_at, duration: began.elapsed(), verdict })
    }

    async fn hand_on(&self, event: &Pending) -> Option<Result<(), Failure>> {
        match self.stopping.run_until_cancelled(self.body(event)).await? {
            Ok(body) => self.handler.handle(event, body, self.timeout, &self.stopping).await,
            Err(failure) => Some(Err(failure)),
        }
    }

    async fn body(&self, event: &Pending) -> Result<Bytes, Failure> {
        if event.is_damaged {
            return Err(Failure::of(Blame::Inbox, DAMAGED));
        }
        // A test is not in the feed.
        let mark = event.envelope.thin_mark.clone().filter(|_| !event.envelope.is_test);
        let Some((feed, mark)) = self.data_from.as_ref().zip(mark) else { return Ok(event.body.clone()) };
        let full = match feed.event(&event.id).await {
            // With another organisation's key, it would only seem to be gone.
            Ok(None) => feed.end().await.map(|_| None),
            full => full,
        };
        let full = full.map_err(|error| Failure::of(Blame::Inbox, format!("its data cannot be fetched: {error}")))?;
        let gone = || Failure::of(Blame::Event, "the feed does not have its data, which has expired or was erased");
        let data = full.as_deref().and_then(data_of).ok_or_else(gone)?;
        Ok([&event.body[..mark.start], br#""full","data":"#, data.as_bytes(), &event.body[mark.end..]].concat().into())
    }

    fn judge(&self, event: &Pending, kind: Kind, failure: Failure) -> Verdict {
        let counts = failure.blame == Blame::Event && kind != Kind::Probe;
        let scheduled = |so_far: u32| {
            self.retry_schedule.get(so_far as usize).or(self.retry_schedule.last()).copied().unwrap_or_default()
        };
        let wait = match failure.blame {
            Blame::Event => scheduled(event.failures),
            Blame::Inbox => scheduled(event.attempts),
            Blame::Refused => scheduled(event.attempts).min(WHILE_REFUSED),
        };
        let is_last = counts && self.max_attempts.is_some_and(|most| event.failures.saturating_add(1) >= most);
        let (id, cause, delay) = (&event.id, &failure.cause, wait.max(failure.retry_after));
        match failure.blame {
            _ if is_last => tracing::error!(id, "an event has failed for good, until `hookstep inbox retry`: {cause}"),
            Blame::Inbox => {
                tracing::error!(id, "an event cannot be handed on, and is tried again in {delay:?}: {cause}")
            }
            _ => tracing::warn!(id, "the application failed, and gets the event again in {delay:?}: {cause}"),
        }
        Verdict::Failed { failure, counts, wait: (!is_last).then_some(delay) }
    }
}

//! Sending a request until the server settles it, under one `Idempotency-Key` so that it takes effect at most once.

use crate::logging;
use crate::remote::{self, Failure, Remote};
use backon::{BackoffBuilder, ExponentialBuilder};
use hookstep_inbox::retry_after;
use indicatif::ProgressBar;
use reqwest::{Method, Response, StatusCode};
use serde::de::DeserializeOwned;
use std::time::Duration;

const LONGEST_WAIT: Duration = Duration::from_secs(60);
const WAITS: ExponentialBuilder =
    ExponentialBuilder::new().with_min_delay(Duration::from_millis(500)).with_max_delay(LONGEST_WAIT);

/// Why a request brought no receipt, by what that says about its events.
pub(super) enum Unconfirmed {
    /// Nothing was stored, because of what the request held.
    Invalid(String),
    /// Nothing was stored, for another reason.
    NotStored(String),
    /// The request may have been carried out, and its answer lost.
    InDoubt(String),
}

pub(super) struct Sender {
    remote: Remote,
    tries: u32,
}

impl Sender {
    pub(super) fn new(remote: Remote, tries: u32) -> Self {
        Self { remote, tries }
    }

    /// Warnings are printed above `bar`.
    pub(super) async fn post<T: DeserializeOwned>(
        &self,
        path: &str,
        body: &str,
        bar: &ProgressBar,
    ) -> Result<T, Unconfirmed> {
        let key = format!("publish:{:032x}", rand::random::<u128>());
        let (mut waits, mut in_doubt) = (WAITS.with_max_times(self.tries.saturating_sub(1) as usize).build(), false);
        loop {
            let request = self.remote.request(Method::POST, path, body.to_owned()).header("idempotency-key", &key);
            let answer = request.send().await;
            in_doubt |= may_have_stored(&answer);
            let asked = answer.as_ref().ok().and_then(|response| retry_after(response.headers()));
            let failure = match async { remote::read(answer?).await }.await {
                Ok(receipt) => return Ok(receipt),
                Err(failure) => failure,
            };

            if let Failure::RateLimited(cause) = failure {
                if cause.contains("smaller batches") {
                    return Err(if in_doubt { Unconfirmed::InDoubt(cause) } else { Unconfirmed::Invalid(cause) });
                }
                // The server is well, so this uses up no try.
                tokio::time::sleep(asked.unwrap_or(LONGEST_WAIT).min(LONGEST_WAIT)).await;
                continue;
            }
            // A conflict means that an earlier try is still being carried out.
            let may_pass = matches!(failure, Failure::Unreachable(_) | Failure::Refused(StatusCode::CONFLICT, _));
            let Some(wait) = waits.next().filter(|_| may_pass) else { return Err(unconfirmed(failure, in_doubt)) };
            let wait = asked.unwrap_or(wait).min(LONGEST_WAIT);
            bar.suspend(|| {
                tracing::warn!("{failure}; trying again in {} s", wait.as_secs_f32());
                logging::flush();
            });
            tokio::time::sleep(wait).await;
        }
    }
}

/// A 5xx counts, since it may come from a proxy that gave up waiting, or from a store that failed while committing.
fn may_have_stored(answer: &reqwest::Result<Response>) -> bool {
    match answer {
        Ok(response) => response.status().is_success() || response.status().is_server_error(),
        Err(error) => !error.is_connect(),
    }
}

fn unconfirmed(failure: Failure, in_doubt: bool) -> Unconfirmed {
    match failure {
        // This settles any doubt: had an earlier try been stored, its receipt would have been replayed.
        Failure::Refused(StatusCode::PAYLOAD_TOO_LARGE | StatusCode::UNPROCESSABLE_ENTITY, cause) => {
            Unconfirmed::Invalid(cause)
        }
        _ if in_doubt => Unconfirmed::InDoubt(failure.to_string()),
        _ => Unconfirmed::NotStored(failure.to_string()),
    }
}

//! Outcome: what the end of a request means for the line, and what the log keeps of it.

use crate::egress::failure::{Failure, LocalFault};
use crate::egress::transport::Response;
use hookstep_core::line::Outcome;
use hookstep_core::time::Timestamp;
use hookstep_store::Attempt;
use std::time::Duration;
use tokio::time::Instant;

pub(super) fn judge(
    sent: Result<Response, Failure>,
    number: u32,
    (started_at, began): (Timestamp, Instant),
) -> Result<(Attempt, Outcome), LocalFault> {
    let took = sent.as_ref().map_or_else(|_| Instant::now(), |response| response.answered_at) - began;
    let attempt = blank(number, started_at, took);
    match sent {
        Ok(Response { status, retry_after, text, note, .. }) => {
            let outcome = Outcome::of_answer(status, retry_after.as_deref(), started_at + took);
            Ok((Attempt { status_code: Some(status), response_body: Some(text), note, ..attempt }, outcome))
        }
        Err(failure) => {
            let (code, cause) = failure.for_the_log()?;
            Ok((Attempt { error_code: Some(code), error: Some(cause), ..attempt }, Outcome::NO_ANSWER))
        }
    }
}

pub(super) fn skipped(number: u32, (started_at, began): (Timestamp, Instant)) -> (Attempt, Outcome) {
    let note = Some("The transformation returned null, so nothing was sent.".into());
    (Attempt { note, ..blank(number, started_at, began.elapsed()) }, Outcome::Skipped)
}

fn blank(number: u32, started_at: Timestamp, took: Duration) -> Attempt {
    let duration_ms = took.as_millis().try_into().unwrap_or(u32::MAX);
    Attempt {
        number,
        started_at,
        duration_ms,
        status_code: None,
        response_body: None,
        note: None,
        error_code: None,
        error: None,
    }
}

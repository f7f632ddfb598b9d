//! Publishing to the server, and telling whose fault a refusal is: an event's, its organisation's, or the relay's.

use super::{Fault, row::Org};
use crate::remote::{Failure, Remote};
use reqwest::{Method, StatusCode};
use serde::{Deserialize, de::IgnoredAny};

/// A reason is written as it goes into a row's `error`.
pub(super) enum Refusal {
    /// Of the event at this place in the batch.
    Event(usize, String),
    Org(String),
    /// Of the batch as a whole, or of an event that the answer does not name.
    Batch,
    /// The organisation is past its `publish_rate_limit`.
    TooSoon,
}

/// Something in front of Hookstep may answer in its place, and must not be believed.
#[derive(Deserialize)]
#[serde(untagged)]
enum OwnAnswer {
    Receipts { data: Vec<Receipt> },
    Problem { status: u16, detail: String, code: String },
}

#[derive(Deserialize)]
struct Receipt {
    #[serde(rename = "id")]
    _id: IgnoredAny,
}

struct Problem {
    status: StatusCode,
    detail: String,
}

impl Problem {
    fn reason(&self) -> String {
        // It may quote what was sent, and a terminal would obey the control characters.
        format!("{}: {}", self.status, self.detail.replace(char::is_control, " "))
    }

    /// The place of the event that it names, and the problem as it reads for that event alone.
    fn of_one_event(&self) -> Option<(usize, Self)> {
        let (place, rest) = self.detail.strip_prefix("events[")?.split_once(']')?;
        let detail = rest.strip_prefix('.').map_or_else(|| format!("the event{rest}"), str::to_owned);
        Some((place.parse().ok()?, Self { status: self.status, detail }))
    }
}

pub(super) struct Publisher {
    remote: Remote,
    /// Whether Hookstep has been found at the URL, which is then not to blame for an answer by anybody else.
    has_worked: bool,
}

impl Publisher {
    pub(super) fn new(remote: Remote) -> Self {
        Self { remote, has_worked: false }
    }

    /// The organisation of rows that name none.
    pub(super) fn org(&self) -> &Org {
        &self.remote.org
    }

    /// Fails unless the URL, the key and any `--org` are good.
    pub(super) async fn check_access(&mut self) -> Result<(), Fault> {
        match self.probe(self.org()).await? {
            None => {}
            // No `--org` is needed while every row names its organisation.
            Some(problem) if problem.status == StatusCode::UNPROCESSABLE_ENTITY && self.org().is_none() => {}
            Some(problem) => return Err(Fault::WrongSetting(problem.reason())),
        }
        self.has_worked = true;
        Ok(())
    }

    /// Why no event can be published for this organisation, if none can.
    pub(super) async fn refusal_of(&mut self, org: &Org) -> Result<Option<String>, Fault> {
        let Some(problem) = self.probe(org).await? else { return Ok(None) };
        self.check_access().await?;
        Ok(Some(problem.reason()))
    }

    /// Publishes all of the events, or none.
    pub(super) async fn publish(&mut self, org: &Org, events: &[&str]) -> Result<Option<Refusal>, Fault> {
        let Some(problem) = self.post(org, events).await? else { return Ok(None) };
        if problem.status == StatusCode::TOO_MANY_REQUESTS {
            let is_too_large = events.len() > 1 && problem.detail.starts_with("events");
            return Ok(Some(if is_too_large { Refusal::Batch } else { Refusal::TooSoon }));
        }
        if let Some((place, problem)) = problem.of_one_event().filter(|(place, _)| *place < events.len()) {
            return Ok(Some(Refusal::Event(place, problem.reason())));
        }
        Ok(Some(match self.refusal_of(org).await? {
            Some(reason) => Refusal::Org(reason),
            None if events.len() == 1 => Refusal::Event(0, problem.reason()),
            None => Refusal::Batch,
        }))
    }

    /// An empty batch is refused for its `events` only once all else has passed.
    async fn probe(&self, org: &Org) -> Result<Option<Problem>, Fault> {
        Ok(self.post(org, &[]).await?.filter(|problem| !problem.detail.starts_with("events")))
    }

    async fn post(&self, org: &Org, events: &[&str]) -> Result<Option<Problem>, Fault> {
        let mut remote = self.remote.clone();
        remote.org.clone_from(org);
        let request = remote.request(Method::POST, "events/batch", format!(r#"{{"events":[{}]}}"#, events.join(",")));
        let exchange = async {
            let response = request.send().await?;
            Ok((response.status(), response.bytes().await?))
        };
        let (status, body) = exchange.await.map_err(|failure: Failure| Fault::Passing(failure.to_string()))?;

        let may_pass = status.is_server_error() || matches!(status.as_u16(), 408 | 429);
        match serde_json::from_slice(&body) {
            Ok(OwnAnswer::Receipts { data }) if status == StatusCode::ACCEPTED && data.len() == events.len() => {
                Ok(None)
            }
            Ok(OwnAnswer::Problem { status: own, detail, code }) if status == own => {
                let problem = Problem { status, detail };
                if may_pass && code != "rate_limited" {
                    Err(Fault::Passing(problem.reason()))
                } else {
                    Ok(Some(problem))
                }
            }
            // A proxy's limit on size does not pass, but a smaller batch may fit.
            _ if status == StatusCode::PAYLOAD_TOO_LARGE && !events.is_empty() => {
                Ok(Some(Problem { status, detail: "something in front of Hookstep refuses a body this large".into() }))
            }
            _ if may_pass || self.has_worked => Err(Fault::Passing(format!("the answer {status} is not Hookstep's"))),
            _ => Err(Fault::Lasting(format!("the answer {status} is not Hookstep's; check --url"))),
        }
    }
}

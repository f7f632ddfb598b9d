//! Publishing to the server, and telling whose fault a refusal is: an event's, its organisation's, or the relay's.

use super::Fault;
use super::row::{Org, Standing};
use crate::remote::{Failure, Remote};
use reqwest::{Method, StatusCode};
use serde::{Deserialize, de::IgnoredAny};

/// What became of one event. A reason is written as it goes into a row's `error`.
pub(super) enum Verdict {
    Published,
    Refused(String),
    OrgRefused(String),
    /// An earlier one about its object was refused.
    HeldBack,
    /// Its organisation is past its `publish_rate_limit`, or the server could not take it just now.
    TooSoon,
}

/// Something in front of Hookstep may answer in its place, and must not be believed.
#[derive(Deserialize)]
#[serde(untagged)]
enum OwnAnswer {
    Results { data: Vec<OwnResult> },
    Problem(Problem),
}

#[derive(Deserialize)]
#[serde(untagged)]
enum OwnResult {
    Refused {
        error: Problem,
    },
    Receipt {
        #[serde(rename = "id")]
        _id: IgnoredAny,
    },
}

#[derive(Deserialize)]
struct Problem {
    status: u16,
    code: String,
    detail: String,
}

impl Problem {
    fn reason(&self) -> String {
        let status = StatusCode::from_u16(self.status).unwrap_or_default();
        // It may quote what was sent, and a terminal would obey the control characters.
        format!("{status}: {}", self.detail.replace(char::is_control, " "))
    }
}

fn may_pass(status: u16) -> bool {
    matches!(status, 408 | 429 | 500..)
}

impl From<OwnResult> for Verdict {
    fn from(result: OwnResult) -> Self {
        match result {
            OwnResult::Receipt { .. } => Self::Published,
            OwnResult::Refused { error } if error.code == "held_back" => Self::HeldBack,
            OwnResult::Refused { error } if may_pass(error.status) => Self::TooSoon,
            OwnResult::Refused { error } => match error.reason() {
                reason if Standing::of(Some(&reason)) == Standing::OrgRefused => Self::OrgRefused(reason),
                reason => Self::Refused(reason),
            },
        }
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
            Some(problem) if StatusCode::UNPROCESSABLE_ENTITY == problem.status && self.org().is_none() => {}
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

    /// A verdict for each event, or `None` if they are too much for one request.
    pub(super) async fn publish(&mut self, events: &[&str]) -> Result<Option<Vec<Verdict>>, Fault> {
        let verdicts = match self.post("events/bulk", &None, events).await? {
            OwnAnswer::Results { data } => Vec::from_iter(data.into_iter().map(Verdict::from)),
            OwnAnswer::Problem(Problem { status: 413, .. }) if events.len() > 1 => return Ok(None),
            OwnAnswer::Problem(problem @ Problem { status: 413, .. }) => vec![Verdict::Refused(problem.reason())],
            OwnAnswer::Problem(problem) => {
                self.check_access().await?;
                return Err(Fault::Passing(problem.reason()));
            }
        };
        // No row is to blame if the relay's own `--org` has gone.
        if verdicts.iter().any(|verdict| matches!(verdict, Verdict::OrgRefused(_))) {
            self.check_access().await?;
        }
        Ok(Some(verdicts))
    }

    /// An empty batch is refused for its `events` only once all else has passed.
    async fn probe(&self, org: &Org) -> Result<Option<Problem>, Fault> {
        Ok(match self.post("events/batch", org, &[]).await? {
            OwnAnswer::Problem(problem) if !problem.detail.starts_with("events") => Some(problem),
            _ => None,
        })
    }

    async fn post(&self, path: &str, org: &Org, events: &[&str]) -> Result<OwnAnswer, Fault> {
        let mut remote = self.remote.clone();
        remote.org.clone_from(org);
        let request = remote.request(Method::POST, path, format!(r#"{{"events":[{}]}}"#, events.join(",")));
        let exchange = async {
            let response = request.send().await?;
            Ok((response.status(), response.bytes().await?))
        };
        let (status, body) = exchange.await.map_err(|failure: Failure| Fault::Passing(failure.to_string()))?;

        match serde_json::from_slice(&body) {
            Ok(OwnAnswer::Results { data }) if matches!(status.as_u16(), 202 | 422) && data.len() == events.len() => {
                Ok(OwnAnswer::Results { data })
            }
            Ok(OwnAnswer::Problem(problem)) if status == problem.status => {
                if may_pass(problem.status) {
                    Err(Fault::Passing(problem.reason()))
                } else {
                    Ok(OwnAnswer::Problem(problem))
                }
            }
            // A proxy's limit on size does not pass, but fewer events may fit.
            _ if status == StatusCode::PAYLOAD_TOO_LARGE && !events.is_empty() => {
                let detail = "something in front of Hookstep refuses a body this large".into();
                Ok(OwnAnswer::Problem(Problem { status: status.as_u16(), code: String::new(), detail }))
            }
            _ if may_pass(status.as_u16()) || self.has_worked => {
                Err(Fault::Passing(format!("the answer {status} is not Hookstep's")))
            }
            _ => Err(Fault::Lasting(format!("the answer {status} is not Hookstep's; check --url"))),
        }
    }
}

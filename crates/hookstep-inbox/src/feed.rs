//! Reading a sender's feed over HTTP.

use crate::{Answer, ClientError, client_builder, explain_refusal};
use hookstep_core::{id::OrgRef, pattern::Patterns, time::Timestamp};
use reqwest::{Client, Url};
use serde::Deserialize;
use serde_json::value::RawValue;
use std::time::Duration;

const PAGE_EVENTS: &str = "100";
/// Beyond any wait that was asked for.
const TIMEOUT: Duration = Duration::from_secs(30);

#[derive(Debug, thiserror::Error)]
pub enum FeedError {
    #[error("events after the cursor have expired")]
    CursorExpired,
    /// Asking again will not help.
    #[error("the feed refused: {0}")]
    Refused(String),
    #[error("the feed is out of reach: {0}")]
    Unreachable(String),
    /// The URL is wrong, or a proxy answered in the sender's place.
    #[error("the answer is not the feed's, so check the URL: {0}")]
    Foreign(String),
}

impl From<reqwest::Error> for FeedError {
    fn from(error: reqwest::Error) -> Self {
        Self::Unreachable(ClientError::from(error).to_string())
    }
}

#[derive(Deserialize)]
pub struct FeedPage {
    pub data: Vec<Box<RawValue>>,
    #[serde(default)]
    pub has_more: bool,
    pub next_cursor: Option<String>,
}

/// What a cursor belongs to.
pub(crate) struct FeedName {
    pub sender: String,
    pub webhook: String,
}

#[derive(Clone)]
pub struct Feed {
    client: Client,
    url: Url,
    key: String,
    org: Option<OrgRef>,
    webhook: Option<String>,
}

impl Feed {
    /// `org` is for a key that serves all organisations. With no `types`, every event is read.
    pub fn new(mut url: Url, key: String, org: Option<OrgRef>, types: Option<&Patterns>) -> Result<Self, ClientError> {
        url.set_path(&format!("{}/v1/webhook-events", url.path().trim_end_matches('/')));
        if let Some(types) = types {
            url.query_pairs_mut().append_pair("type", &types.to_string());
        }
        Ok(Self { client: client_builder(&url).build()?, url, key, org, webhook: None })
    }

    /// The same feed, narrowed to what a webhook would be sent.
    pub fn of_webhook(&self, id: String) -> Self {
        Self { webhook: Some(id), ..self.clone() }
    }

    pub(crate) fn name(&self) -> FeedName {
        let sender = format!("{}{}", self.url.origin().ascii_serialization(), self.url.path());
        FeedName { sender, webhook: self.webhook.clone().unwrap_or_default() }
    }

    pub async fn page(
        &self,
        since: Option<Timestamp>,
        cursor: Option<&str>,
        wait: Duration,
    ) -> Result<FeedPage, FeedError> {
        let mut url = self.url.clone();
        url.query_pairs_mut()
            .append_pair("limit", PAGE_EVENTS)
            .extend_pairs(self.webhook.as_ref().map(|id| ("webhook_id", id)))
            .extend_pairs(since.map(|since| ("created_since", since.to_string())))
            .extend_pairs(cursor.map(|cursor| ("cursor", cursor)))
            .extend_pairs((!wait.is_zero()).then(|| ("wait", wait.as_secs().to_string())));
        let mut request = self.client.get(url).bearer_auth(&self.key).timeout(wait + TIMEOUT);
        if let Some(org) = &self.org {
            request = request.header("x-org-id", org.to_string());
        }

        let response = request.send().await?;
        let answer = Answer::new(&self.url, response.status(), response.headers());
        read(&answer, &response.bytes().await?)
    }
}

fn read(answer: &Answer, body: &[u8]) -> Result<FeedPage, FeedError> {
    #[derive(Deserialize)]
    struct Problem {
        code: String,
        #[serde(rename = "detail")]
        _detail: String,
    }
    let refusal = || explain_refusal(answer.status, body);
    match answer.status.as_u16() {
        200 => serde_json::from_slice(body).map_err(|_| FeedError::Foreign("it is not a page of events".into())),
        408 | 429 | 500.. => Err(FeedError::Unreachable(refusal())),
        _ => Err(match serde_json::from_slice(body) {
            Ok(Problem { code, .. }) if code == "cursor_expired" => FeedError::CursorExpired,
            Ok(_) => FeedError::Refused(refusal()),
            Err(_) => FeedError::Foreign(answer.to_string()),
        }),
    }
}

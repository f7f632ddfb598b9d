//! Reading a sender's feed over HTTP.

use crate::{Answer, ClientError, arrival::Envelope, client_builder, explain_refusal};
use bytes::Bytes;
use hookstep_core::{id::OrgRef, options::Ordering, pattern::Patterns, time::Timestamp};
use reqwest::{Client, StatusCode, Url};
use serde::Deserialize;
use serde_json::value::RawValue;
use std::time::Duration;

const PAGE_EVENTS: &str = "100";
/// A filter that drops every event gives the cursor at the feed's end, whatever this machine's clock says.
const FAR_FUTURE: Timestamp = Timestamp::from_micros(220_000_000_000_000_000);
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
    /// Of the webhook, if one was named.
    pub status: Option<String>,
    pub ordering: Option<Ordering>,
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
        let (answer, body) = self.get(url, wait).await?;
        match answer.status {
            StatusCode::OK => {
                serde_json::from_slice(&body).map_err(|_| FeedError::Foreign("it is not a page of events".into()))
            }
            status => Err(match (refusal(&answer, &body), &self.webhook) {
                (FeedError::Refused(cause), Some(id)) if status == StatusCode::NOT_FOUND => {
                    FeedError::Refused(format!(
                        "{cause}; either {id} was deleted, or the key is of another organisation than that webhook"
                    ))
                }
                (error, _) => error,
            }),
        }
    }

    /// A page with no events, and the cursor at the feed's end.
    pub async fn end(&self) -> Result<FeedPage, FeedError> {
        self.page(Some(FAR_FUTURE), None, Duration::ZERO).await
    }

    /// `None` if the sender does not have it.
    pub async fn event(&self, id: &str) -> Result<Option<Bytes>, FeedError> {
        let mut url = self.url.clone();
        url.set_query(None);
        url.path_segments_mut().into_iter().for_each(|mut path| _ = path.push(id));
        let (answer, body) = self.get(url, Duration::ZERO).await?;
        if answer.status == StatusCode::OK && Envelope::of(&body).is_some_and(|event| event.id.as_deref() == Some(id)) {
            return Ok(Some(body));
        }
        match refusal(&answer, &body) {
            FeedError::Refused(_) if answer.status == StatusCode::NOT_FOUND => Ok(None),
            error => Err(error),
        }
    }

    async fn get(&self, url: Url, wait: Duration) -> Result<(Answer, Bytes), FeedError> {
        let mut request = self.client.get(url).bearer_auth(&self.key).timeout(wait + TIMEOUT);
        if let Some(org) = &self.org {
            request = request.header("x-org-id", org.to_string());
        }
        let response = request.send().await?;
        Ok((Answer::new(&self.url, response.status(), response.headers()), response.bytes().await?))
    }
}

fn refusal(answer: &Answer, body: &[u8]) -> FeedError {
    #[derive(Deserialize)]
    struct Problem {
        code: String,
        #[serde(rename = "detail")]
        _detail: String,
    }
    let explained = || explain_refusal(answer.status, body);
    match (answer.status.as_u16(), serde_json::from_slice(body)) {
        (408 | 429 | 500.., _) => FeedError::Unreachable(explained()),
        (_, Ok(Problem { code, .. })) if code == "cursor_expired" => FeedError::CursorExpired,
        (_, Ok(_)) => FeedError::Refused(explained()),
        (_, Err(_)) => FeedError::Foreign(answer.to_string()),
    }
}

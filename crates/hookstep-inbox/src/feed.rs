//! Reading a sender's feed over HTTP.

use crate::{ClientError, client_builder, explain_refusal};
use hookstep_core::{id::OrgRef, pattern::Patterns, time::Timestamp};
use reqwest::{Client, StatusCode, Url};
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

pub struct Feed {
    client: Client,
    url: Url,
    key: String,
    org: Option<OrgRef>,
}

impl Feed {
    /// `org` is for a key that serves all organisations. With no `types`, every event is read.
    pub fn new(mut url: Url, key: String, org: Option<OrgRef>, types: Option<&Patterns>) -> Result<Self, ClientError> {
        url.set_path(&format!("{}/v1/webhook-events", url.path().trim_end_matches('/')));
        if let Some(types) = types {
            url.query_pairs_mut().append_pair("type", &types.to_string());
        }
        Ok(Self { client: client_builder(&url).build()?, url, key, org })
    }

    /// Tells this feed from others.
    pub(crate) fn name(&self) -> String {
        format!("{}{}", self.url.origin().ascii_serialization(), self.url.path())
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
            .extend_pairs(since.map(|since| ("created_since", since.to_string())))
            .extend_pairs(cursor.map(|cursor| ("cursor", cursor)))
            .extend_pairs((!wait.is_zero()).then(|| ("wait", wait.as_secs().to_string())));
        let mut request = self.client.get(url).bearer_auth(&self.key).timeout(wait + TIMEOUT);
        if let Some(org) = &self.org {
            request = request.header("x-org-id", org.to_string());
        }

        let response = request.send().await?;
        let (status, body) = (response.status(), response.bytes().await?);
        match status {
            StatusCode::OK => serde_json::from_slice(&body)
                .map_err(|_| FeedError::Refused("its answer is not a page of events; check the URL".into())),
            StatusCode::GONE => Err(FeedError::CursorExpired),
            StatusCode::REQUEST_TIMEOUT | StatusCode::TOO_MANY_REQUESTS => {
                Err(FeedError::Unreachable(explain_refusal(status, &body)))
            }
            _ if status.is_server_error() => Err(FeedError::Unreachable(explain_refusal(status, &body))),
            _ => Err(FeedError::Refused(explain_refusal(status, &body))),
        }
    }
}

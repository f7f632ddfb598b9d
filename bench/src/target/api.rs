//! The calls in which Hookstep's API, which the relay shares, differs from Svix's.

use super::OPERATOR_KEY;
use crate::http::{Client, Request};
use anyhow::Result;
use hookstep_protocol::Secret;
use serde_json::json;
use std::fmt::{Display, Write};

pub(crate) enum Api {
    Hookstep,
    Svix { token: String },
}

/// How to act for one organisation, which Svix calls an application.
#[derive(Clone)]
pub(crate) struct Account {
    pub id: String,
    pub headers: String,
    pub publish_path: String,
    /// Set if that path is a source's, which takes requests as GitHub sends them.
    pub source_secret: Option<Secret>,
}

impl Api {
    pub(crate) fn promises_order(&self) -> bool {
        matches!(self, Self::Hookstep)
    }

    pub(crate) async fn create_org(&self, client: &mut Client) -> Result<Account> {
        let headers = |key| format!("Authorization: Bearer {key}\r\nContent-Type: application/json\r\n");
        let body = json!({ "name": "Benchmark" });
        match self {
            Self::Hookstep => {
                let headers = headers(OPERATOR_KEY);
                let id = client.create("/v1/orgs", &headers, body).await?;
                Ok(Account {
                    headers: format!("{headers}X-Org-Id: {id}\r\n"),
                    publish_path: "/v1/events".into(),
                    id,
                    source_secret: None,
                })
            }
            Self::Svix { token } => {
                let headers = headers(token);
                let id = client.create("/api/v1/app", &headers, body).await?;
                // Hookstep's reply leaves the data out, so in fairness Svix's does too.
                Ok(Account {
                    headers,
                    publish_path: format!("/api/v1/app/{id}/msg?with_content=false"),
                    id,
                    source_secret: None,
                })
            }
        }
    }

    /// Registers a webhook for every event, and returns its id.
    pub(crate) async fn create_webhook(&self, client: &mut Client, account: &Account, url: &str) -> Result<String> {
        let (path, body) = match self {
            Self::Hookstep => ("/v1/webhooks".into(), json!({ "url": url, "events": ["*"] })),
            Self::Svix { .. } => (format!("/api/v1/app/{}/endpoint", account.id), json!({ "url": url })),
        };
        client.create(&path, &account.headers, body).await
    }

    /// A Svix server outlives the run, and would otherwise retry into the next one.
    pub(crate) async fn leave(&self, client: &mut Client, account: &Account) -> Result<()> {
        if let Self::Svix { .. } = self {
            let path = format!("/api/v1/app/{}", account.id);
            client.fetch(Request { method: "DELETE", path: &path, headers: &account.headers, body: "" }).await?;
        }
        Ok(())
    }

    /// Appends the JSON that publishes one event.
    pub(crate) fn write_event(&self, body: &mut String, kind: &str, object: usize, data: impl Display) -> Result<()> {
        Ok(match self {
            Self::Hookstep => {
                write!(body, r#"{{"type":"{kind}","object":{{"type":"card","id":"c{object}"}},"data":{data}}}"#)
            }
            Self::Svix { .. } => write!(body, r#"{{"eventType":"{kind}","payload":{data}}}"#),
        }?)
    }
}

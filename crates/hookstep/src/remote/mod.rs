//! A client of a Hookstep server's API, for the commands that work over it.

pub(crate) mod pages;
pub(crate) mod reply;

use crate::exit;
use crate::flags::{Hidden, http_url, key, trimmed};
use hookstep_core::id::{OrgRef, WebhookId, WebhookRef};
use hookstep_inbox::{ClientError, client_builder, explain_refusal};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use reqwest::{Client, Method, RequestBuilder, Response, StatusCode};
use serde::de::DeserializeOwned;
use serde_json::Value;
use std::time::Duration;
use url::Url;

const TIMEOUT: Duration = Duration::from_secs(30);

#[derive(clap::Args)]
#[group(id = "remote")]
pub(crate) struct Args {
    /// The server's base URL
    #[arg(long, env = "HOOKSTEP_URL", value_name = "BASE", default_value = "http://127.0.0.1:8080", global = true)]
    #[arg(value_parser = Hidden(http_url))]
    pub url: Url,

    /// An API key
    #[arg(long, env = "HOOKSTEP_KEY", hide_env_values = true, global = true, value_parser = Hidden(key))]
    key: Option<String>,

    /// The organisation's slug or id, for a key that serves all of them; slug:42 is only a slug, and '*' is all
    #[arg(long, env = "HOOKSTEP_ORG", global = true, value_parser = orgs)]
    org: Option<Orgs>,
}

#[derive(clap::Args)]
pub(crate) struct Command<Action: clap::Subcommand> {
    #[command(subcommand)]
    pub action: Action,

    #[command(flatten)]
    pub remote: Args,

    /// Print JSON
    #[arg(long, global = true)]
    pub json: bool,
}

#[derive(Clone)]
enum Orgs {
    One(OrgRef),
    All,
}

fn orgs(text: &str) -> Result<Orgs, String> {
    if text.trim() == "*" { Ok(Orgs::All) } else { trimmed(text).map(Orgs::One) }
}

impl Args {
    /// For a command that cannot work on all of them.
    pub(crate) fn one_org(&self) -> Option<OrgRef> {
        match self.org.clone()? {
            Orgs::One(org) => Some(org),
            Orgs::All => exit::wrong_usage("--org '*' is not taken here; name one"),
        }
    }

    /// Required, but clap cannot require a flag that may stand on either side of a subcommand.
    pub(crate) fn key(&self) -> String {
        self.key.clone().unwrap_or_else(|| exit::wrong_usage("give an API key with --key or HOOKSTEP_KEY"))
    }
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum Failure {
    /// Asking again will not help.
    #[error("{1}")]
    Refused(StatusCode, String),
    #[error("the server is out of reach: {0}")]
    Unreachable(String),
    #[error("{0}")]
    RateLimited(String),
}

impl From<reqwest::Error> for Failure {
    fn from(error: reqwest::Error) -> Self {
        Self::Unreachable(ClientError::from(error).to_string())
    }
}

#[derive(Clone)]
pub(crate) struct Remote {
    client: Client,
    base: String,
    key: String,
    pub org: Option<OrgRef>,
    spans_orgs: bool,
}

impl Remote {
    /// As [`Self::new`], for a command that takes `--org '*'`.
    pub(crate) fn spanning(mut args: Args) -> Result<Self, ClientError> {
        let spans_orgs = args.org.take_if(|org| matches!(org, Orgs::All)).is_some();
        Ok(Self { spans_orgs, ..Self::new(args)? })
    }

    pub(crate) fn new(args: Args) -> Result<Self, ClientError> {
        let (key, base) = (args.key(), args.url.as_str().trim_end_matches('/').to_owned());
        Ok(Self {
            client: client_builder(&args.url).timeout(TIMEOUT).build()?,
            base,
            key,
            org: args.one_org(),
            spans_orgs: false,
        })
    }

    pub(crate) async fn webhook_id(&self, name: WebhookRef) -> Result<WebhookId, Failure> {
        #[derive(serde::Deserialize)]
        struct Found {
            id: WebhookId,
        }
        match name {
            WebhookRef::Id(id) => Ok(id),
            WebhookRef::Uid(uid) => {
                let path = format!("webhooks/{}", utf8_percent_encode(uid.as_str(), NON_ALPHANUMERIC));
                self.call(Method::GET, &path, String::new()).await.map(|Found { id }| id)
            }
        }
    }

    pub(crate) async fn post<T: DeserializeOwned>(&self, path: &str, body: impl ToString) -> Result<T, Failure> {
        self.call(Method::POST, path, body.to_string()).await
    }

    pub(crate) async fn call<T: DeserializeOwned>(
        &self,
        method: Method,
        path: &str,
        body: String,
    ) -> Result<T, Failure> {
        read(self.request(method, path, body).send().await?).await
    }

    /// For a caller that adds headers or looks at those of the answer, and then hands the answer to [`read`].
    pub(crate) fn request(&self, method: Method, path: &str, body: String) -> RequestBuilder {
        let mut request = self.client.request(method, format!("{}/v1/{path}", self.base)).bearer_auth(&self.key);
        if let Some(org) = &self.org {
            request = request.header("x-org-id", org.to_string());
        } else if self.spans_orgs {
            request = request.header("x-org-id", "*");
        }
        request.header("content-type", "application/json").body(body)
    }
}

pub(crate) async fn read<T: DeserializeOwned>(response: Response) -> Result<T, Failure> {
    let (status, body) = (response.status(), response.bytes().await?);
    let refusal = || explain_refusal(status, &body);
    match status.as_u16() {
        204 => serde_json::from_str("null")
            .map_err(|_| Failure::Refused(status, "the answer is empty; check --url".into())),
        200..=299 => serde_json::from_slice(&body)
            .map_err(|_| Failure::Refused(status, "the answer is not Hookstep's; check --url".into())),
        429 if serde_json::from_slice::<Value>(&body).is_ok_and(|problem| problem["code"] == "rate_limited") => {
            Err(Failure::RateLimited(refusal()))
        }
        408 | 429 | 500.. => Err(Failure::Unreachable(refusal())),
        _ => Err(Failure::Refused(status, refusal())),
    }
}

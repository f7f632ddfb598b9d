//! Calls to either server, tried again while it is busy or out of reach.

use crate::remote::reply::text;
use backon::{BackoffBuilder, ExponentialBuilder};
use hookstep_inbox::{ClientError, client_builder, retry_after};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use reqwest::{Method, StatusCode};
use serde_json::Value;
use std::fmt::Display;
use std::time::Duration;
use url::Url;

const TIMEOUT: Duration = Duration::from_secs(30);
const LONGEST_WAIT: Duration = Duration::from_secs(300);
const WAITS: ExponentialBuilder = ExponentialBuilder::new().with_min_delay(Duration::from_millis(500));
const RETRIES_AFTER_FAULTS: usize = 4;
/// A server that answers 429 is well, and gets far more patience.
const RETRIES_WHEN_BUSY: usize = 50;

/// No error quotes a body that was sent, or one that succeeded, since either may hold a secret.
#[derive(Debug, thiserror::Error)]
pub(super) enum Failure {
    /// It concerns one item, and the import goes on without that.
    #[error("{0}")]
    Refused(String),
    #[error("{0}")]
    Fatal(String),
}

pub(super) type Result<T = ()> = std::result::Result<T, Failure>;

pub(super) trait IfKnown<T> {
    /// For a route that a server need not have.
    fn if_known(self) -> Result<Option<T>>;
}

impl<T> IfKnown<T> for Result<T> {
    fn if_known(self) -> Result<Option<T>> {
        if let Err(Failure::Refused(_)) = self { Ok(None) } else { self.map(Some) }
    }
}

/// For a path or a query.
pub(super) fn escaped(name: &Value) -> impl Display {
    utf8_percent_encode(name.as_str().unwrap_or_default(), NON_ALPHANUMERIC).to_string()
}

#[derive(Clone)]
pub(super) struct Client {
    name: &'static str,
    http: reqwest::Client,
    base: String,
    token: String,
    /// Whether it only pretends to make changes.
    is_read_only: bool,
    org: Option<String>,
}

impl Client {
    pub(super) fn new(name: &'static str, url: &Url, token: String, is_read_only: bool) -> anyhow::Result<Self> {
        let base = url.as_str().trim_end_matches('/').trim_end_matches("/api/v1").to_owned();
        Ok(Self { name, http: client_builder(url).timeout(TIMEOUT).build()?, base, token, is_read_only, org: None })
    }

    pub(super) fn in_org(&self, id: &Value) -> Self {
        Self { org: Some(format!("id:{id}")), ..self.clone() }
    }

    pub(super) async fn get(&self, path: &str) -> Result<Value> {
        self.call(Method::GET, path, None).await
    }

    /// In a dry run the answer is null.
    pub(super) async fn change(&self, method: Method, path: &str, body: &Value) -> Result<Value> {
        if self.is_read_only { Ok(Value::Null) } else { self.call(method, path, Some(body)).await }
    }

    /// Every item of a list in either API. `path` has a query.
    pub(super) async fn list(&self, path: &str) -> Result<Vec<Value>> {
        let (mut items, mut place) = (Vec::new(), String::new());
        loop {
            let mut page = self.get(&format!("{path}{place}")).await?;
            items.append(
                page.get_mut("data")
                    .and_then(Value::as_array_mut)
                    .ok_or_else(|| self.fatal("sent no list; check its URL"))?,
            );
            let next = match (page["done"].as_bool(), page["has_more"].as_bool()) {
                (Some(false), _) => format!("&iterator={}", escaped(&page["iterator"])),
                (_, Some(true)) => format!("&cursor={}", escaped(&page["next_cursor"])),
                _ => return Ok(items),
            };
            if std::mem::replace(&mut place, next) == place {
                return Err(self.fatal("sent a list that does not advance"));
            }
        }
    }

    async fn call(&self, method: Method, path: &str, body: Option<&Value>) -> Result<Value> {
        let key = format!("import:{:032x}", rand::random::<u128>());
        let mut after_faults = WAITS.with_max_times(RETRIES_AFTER_FAULTS).build();
        let mut when_busy = WAITS.with_max_times(RETRIES_WHEN_BUSY).build();
        loop {
            let mut request =
                self.http.request(method.clone(), format!("{}/{path}", self.base)).bearer_auth(&self.token);
            if let Some(org) = &self.org {
                request = request.header("x-org-id", org);
            }
            if let Some(body) = body {
                request = request
                    .header("idempotency-key", &key)
                    .header("content-type", "application/json")
                    .body(body.to_string());
            }
            let answer = async {
                let response = request.send().await?;
                let asked = retry_after(response.headers());
                Ok::<_, ClientError>((response.status(), asked, response.bytes().await?))
            };
            let (wait, cause) = match answer.await {
                Ok((status @ StatusCode::TOO_MANY_REQUESTS, asked, _)) => {
                    (when_busy.next().map(|wait| asked.unwrap_or(wait)), format!("keeps answering {status}"))
                }
                Ok((status, ..)) if status.is_server_error() => {
                    (after_faults.next(), format!("keeps answering {status}"))
                }
                Ok((status, _, body)) => return self.read(status, &body),
                Err(error) => (after_faults.next(), format!("is out of reach: {error}")),
            };
            tokio::time::sleep(wait.ok_or_else(|| self.fatal(cause))?.min(LONGEST_WAIT)).await;
        }
    }

    fn read(&self, status: StatusCode, body: &[u8]) -> Result<Value> {
        let json = if body.is_empty() { Ok(Value::Null) } else { serde_json::from_slice(body) };
        if status.is_success() {
            return json.map_err(|_| self.fatal("sent something other than JSON; check its URL"));
        }
        let detail = json.map(|problem| problem["detail"].clone()).unwrap_or_default();
        let words = text(detail.pointer("/0/msg").unwrap_or(&detail)).replace(&self.token, "…");
        match status {
            StatusCode::UNAUTHORIZED => Err(self.fatal(format_args!("answered {status}: {words}"))),
            _ => Err(Failure::Refused(format!("{} answered {status}: {words}", self.name))),
        }
    }

    fn fatal(&self, cause: impl Display) -> Failure {
        Failure::Fatal(format!("{} {cause}", self.name))
    }
}

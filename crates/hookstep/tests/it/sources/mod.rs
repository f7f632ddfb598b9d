//! Other companies' webhooks, at a source and at the inbox.

mod commands;
mod inbox;
mod intake;
mod managing;

use std::net::SocketAddr;

use hookstep_protocol::{Message, Scheme, Secret};
use serde_json::{Value, json};

use crate::harness::{Api, Caller, Json, Reply};

const SECRET: &str = "a dummy secret, of the provider's";

/// Sends as a provider does.
#[derive(Clone)]
struct Sender {
    api: Api,
    path: String,
    scheme: Scheme,
    secret: Secret,
    age_seconds: i64,
}

impl Sender {
    fn new(api: &Api, path: &str, scheme: Scheme) -> Self {
        let (api, secret) = (api.without_header("authorization"), Secret::from_text(SECRET).unwrap());
        Self { api, path: path.into(), scheme, secret, age_seconds: 0 }
    }

    fn with_header(&self, name: &'static str, value: impl ToString) -> Self {
        Self { api: self.api.with_header(name, value), ..self.clone() }
    }

    fn with_secret(&self, text: &str) -> Self {
        Self { secret: Secret::from_text(text).unwrap(), ..self.clone() }
    }

    /// GitHub's headers.
    fn of(&self, event: &str, delivery: impl ToString) -> Self {
        self.with_header("x-github-event", event).with_header("x-github-delivery", delivery)
    }

    fn signature(&self, body: &str) -> Vec<(String, String)> {
        let message = Message::new("msg_1", jiff::Timestamp::now().as_second() - self.age_seconds, body.as_bytes());
        self.scheme.sign([&self.secret], &message).map(|(name, value)| (name.to_owned(), value)).collect()
    }

    fn signing(&self, body: &str) -> Api {
        self.signature(body)
            .into_iter()
            .fold(self.api.clone(), |api, (name, value)| api.with_header(name.leak(), value))
    }

    async fn send(&self, body: impl ToString) -> Reply {
        let body = body.to_string();
        self.signing(&body).send("POST", &self.path, body).await
    }

    /// With a line of its own for each part of the signature. Returns the status.
    async fn send_split(&self, address: SocketAddr, body: &str) -> u16 {
        let mut lines = vec![format!("Content-Length: {}", body.len())];
        for (name, value) in self.signature(body) {
            lines.extend(value.split(',').map(|part| format!("{name}: {part}")));
        }
        let mut caller =
            Caller::asking(address, &format!("POST {}", self.path), &Vec::from_iter(lines.iter().map(String::as_str)))
                .await;
        caller.send(body).await;
        caller.head().await.status
    }
}

fn path_in(source: &Value) -> &str {
    let url = source["url"].text();
    &url[url.find("/in/").unwrap()..]
}

/// Returns its sender, and its path in the API.
async fn add_with(api: &Api, members: Value, scheme: Scheme) -> (Sender, String) {
    let source = api.post("/v1/sources", members).await.expect(201);
    (Sender::new(api, path_in(&source), scheme), format!("/v1/sources/{}", source["id"].text()))
}

async fn add(api: &Api, provider: &str, scheme: Scheme) -> (Sender, String) {
    add_with(api, json!({"name": provider, "provider": provider, "secret": SECRET}), scheme).await
}

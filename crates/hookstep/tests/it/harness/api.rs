//! A client of the HTTP API: plain requests first, then shortcuts for the steps that many tests share.

use std::error::Error;
use std::net::SocketAddr;

use bytes::Bytes;
use http_body_util::{BodyExt, Full};
use hyper::Request;
use hyper::header::{HeaderMap, HeaderValue};
use hyper_util::rt::TokioIo;
use serde_json::{Value, json};
use tokio::net::TcpStream;
use tokio::sync::watch;

use super::{Json, Reply, Webhook, in_time};

#[derive(Clone)]
pub struct Api {
    address: watch::Receiver<SocketAddr>,
    headers: HeaderMap,
}

impl Api {
    pub fn new(address: watch::Receiver<SocketAddr>) -> Self {
        Self { address, headers: HeaderMap::new() }
    }

    pub fn with_header(&self, name: &'static str, value: impl ToString) -> Self {
        let mut api = self.clone();
        api.headers.insert(name, HeaderValue::try_from(value.to_string()).unwrap());
        api
    }

    pub fn without_header(&self, name: &str) -> Self {
        let mut api = self.clone();
        api.headers.remove(name);
        api
    }

    pub fn with_key(&self, key: &str) -> Self {
        self.with_header("authorization", format!("Bearer {key}"))
    }

    pub fn in_org(&self, id_or_slug: impl ToString) -> Self {
        self.with_header("x-org-id", id_or_slug)
    }

    pub async fn get(&self, target: &str) -> Reply {
        self.send("GET", target, "").await
    }

    pub async fn post(&self, target: &str, body: Value) -> Reply {
        self.with_header("content-type", "application/json").send("POST", target, body.to_string()).await
    }

    pub async fn put(&self, target: &str, body: Value) -> Reply {
        self.with_header("content-type", "application/json").send("PUT", target, body.to_string()).await
    }

    pub async fn patch(&self, target: &str, body: Value) -> Reply {
        self.with_header("content-type", "application/json").send("PATCH", target, body.to_string()).await
    }

    pub async fn delete(&self, target: &str) -> Reply {
        self.send("DELETE", target, "").await
    }

    /// Sends exactly these bytes, on a connection of their own.
    pub async fn send(&self, method: &str, target: &str, body: impl Into<Bytes>) -> Reply {
        self.try_send(method, target, body).await.unwrap_or_else(|error| panic!("{method} {target}: {error:?}"))
    }

    /// [`Self::send`] to a server that may be gone.
    pub async fn try_send(
        &self,
        method: &str,
        target: &str,
        body: impl Into<Bytes>,
    ) -> Result<Reply, Box<dyn Error + Send + Sync>> {
        let address = *self.address.borrow();
        let mut request = Request::builder()
            .method(method)
            .uri(target)
            .header("host", address.to_string())
            .body(Full::new(body.into()))?;
        request.headers_mut().extend(self.headers.clone());
        let call = format!("{method} {target}");
        in_time(&format!("a reply to {call}"), async {
            let stream = TcpStream::connect(address).await?;
            let (mut sender, connection) = hyper::client::conn::http1::handshake(TokioIo::new(stream)).await?;
            tokio::spawn(connection);
            let (head, body) = sender.send_request(request).await?.into_parts();
            let body = body.collect().await?.to_bytes();
            Ok(Reply { call, status: head.status.as_u16(), headers: head.headers, body })
        })
        .await
    }
}

impl Api {
    /// Makes an organisation with this slug, and returns this client acting in it.
    pub async fn create_org(&self, slug: &str) -> Self {
        self.post("/v1/orgs", json!({"name": slug, "slug": slug})).await.expect(201);
        self.in_org(slug)
    }

    /// Makes a key of the current organisation, and returns a client that holds it and names no organisation.
    pub async fn create_key(&self, role: &str, scopes: &[&str]) -> Self {
        let created = self.post("/v1/api-keys", json!({"role": role, "scopes": scopes})).await.expect(201);
        self.with_key(created["key"].text()).without_header("x-org-id")
    }

    /// Registers a webhook for `*`.
    pub async fn register(&self, url: &str) -> Webhook {
        self.register_with(json!({"url": url, "events": ["*"]})).await
    }

    pub async fn register_with(&self, body: Value) -> Webhook {
        let created = self.post("/v1/webhooks", body).await.expect(201);
        Webhook { api: self.clone(), id: created["id"].text().to_owned(), secret: created["secret"].text().to_owned() }
    }

    /// Publishes an event that has only a type, and returns the reply's body.
    pub async fn publish(&self, event_type: &str) -> Value {
        self.publish_with(json!({"type": event_type})).await
    }

    pub async fn publish_with(&self, event: Value) -> Value {
        self.post("/v1/events", event).await.expect(202)
    }

    /// Publishes one batch with an event of each of these types.
    pub async fn publish_batch(&self, types: &[&str]) -> Vec<Value> {
        self.publish_all(types.iter().map(|event_type| json!({"type": event_type}))).await
    }

    pub async fn publish_all(&self, events: impl IntoIterator<Item = Value>) -> Vec<Value> {
        let batch = json!({"events": Vec::from_iter(events)});
        self.post("/v1/events/batch", batch).await.expect(202)["data"].items().to_vec()
    }

    /// Every item of a list, page after page.
    pub async fn list(&self, target: &str) -> Vec<Value> {
        let separator = if target.contains('?') { '&' } else { '?' };
        let mut page = self.get(target).await.expect(200);
        let mut items = page["data"].items().to_vec();
        while page["has_more"] == true {
            let next = self.get(&format!("{target}{separator}cursor={}", page["next_cursor"].text())).await.expect(200);
            assert_ne!(next["next_cursor"], page["next_cursor"], "{target}: the cursor does not move");
            page = next;
            items.extend_from_slice(page["data"].items());
        }
        items
    }

    /// The whole feed, oldest first.
    pub async fn feed(&self) -> Vec<Value> {
        self.list("/v1/webhook-events").await
    }
}

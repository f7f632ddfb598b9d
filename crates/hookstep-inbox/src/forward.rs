//! Sending an event to a local application, as a freshly signed delivery.

use crate::{ClientError, client_builder};
use bytes::Bytes;
use hookstep_protocol::{Secret, header, sign};
use reqwest::{Client, StatusCode, Url, header::CONTENT_TYPE};
use std::time::Duration;

const STALE_HEADER: &str = "x-kb-stale";
/// Shorter than servers keep an idle connection, so that a request seldom meets one that is closing.
const IDLE_TIMEOUT: Duration = Duration::from_secs(1);

pub struct Outgoing<'a> {
    pub id: &'a str,
    pub r#type: &'a str,
    pub attempt: u32,
    pub stale: bool,
    /// Serves as the delivery's id too.
    pub sequence: Option<u64>,
    pub body: Bytes,
}

pub struct Forwarder {
    client: Client,
    url: Url,
    secret: Secret,
}

impl Forwarder {
    pub fn new(url: Url, secret: Secret) -> Result<Self, ClientError> {
        Ok(Self { client: client_builder(&url).no_proxy().pool_idle_timeout(IDLE_TIMEOUT).build()?, url, secret })
    }

    pub async fn send(&self, event: Outgoing<'_>, limit: Duration) -> Result<StatusCode, ClientError> {
        let timestamp = crate::now().seconds();
        let signatures = sign([&self.secret], event.id, timestamp, &event.body);
        let mut request = (self.client.post(self.url.clone()).timeout(limit))
            .header(CONTENT_TYPE, "application/json")
            .header(header::ID, event.id)
            .header(header::TIMESTAMP, timestamp)
            .header(header::SIGNATURE, signatures.standard)
            .header(header::KB_SIGNATURE, signatures.kb)
            .header(header::KB_EVENT_ID, event.id)
            .header(header::KB_EVENT, event.r#type)
            .header(header::KB_ATTEMPT, event.attempt);
        if let Some(sequence) = event.sequence {
            request = request.header(header::KB_DELIVERY, sequence).header(header::KB_SEQUENCE, sequence);
        }
        if event.stale {
            request = request.header(STALE_HEADER, "true");
        }
        Ok(request.body(event.body).send().await?.status())
    }
}

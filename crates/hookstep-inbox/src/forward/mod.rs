//! Sending an event to a local application, as a freshly signed delivery.

mod connection;
mod request_first;

use crate::{Answer, ClientError};
use bytes::Bytes;
use connection::{Connection, Connector, Request};
use hookstep_core::{destination::split_login, extras::SourceHeaders, options::Headers, provider::Recipe};
use hookstep_protocol::{Message, Secret, header};
use hyper::header::{ACCEPT, AUTHORIZATION, CONTENT_TYPE, HOST, HeaderMap, HeaderName, USER_AGENT};
use parking_lot::Mutex;
use std::time::Duration;
use tokio::time::timeout;
use url::{Position, Url};

const STALE_HEADER: &str = "x-kb-stale";

#[derive(Clone)]
pub struct Outgoing<'a> {
    pub id: &'a str,
    pub r#type: &'a str,
    pub attempt: u32,
    pub stale: bool,
    /// Serves as the delivery's id too.
    pub sequence: Option<u64>,
    pub body: Bytes,
    pub source_headers: Option<&'a SourceHeaders>,
}

pub struct Forwarder {
    url: Url,
    /// The `Authorization` that the URL stands for.
    login: Option<String>,
    recipe: Recipe,
    secrets: Vec<Secret>,
    headers: HeaderMap,
    connector: Connector,
    idle: Mutex<Vec<Connection>>,
}

impl Forwarder {
    /// It signs with each of `secrets`, so that the application may hold any of them, and as `recipe`'s provider does.
    pub fn new(url: Url, recipe: Recipe, secrets: Vec<Secret>, headers: &Headers) -> Result<Self, ClientError> {
        let header = |(name, value): (&str, &str)| Ok((name.try_into()?, value.try_into()?));
        let headers = headers.iter().map(header).collect::<hyper::http::Result<_>>();
        let headers = headers.map_err(|error| ClientError::of("a header cannot be sent", &error))?;
        let (_, login) = split_login(url.as_str());
        Ok(Self { connector: Connector::new(&url)?, url, login, recipe, secrets, headers, idle: Mutex::default() })
    }

    /// A 2xx is returned only if the whole request was written. Any other answer comes with the start of its body.
    pub async fn send(&self, event: Outgoing<'_>, limit: Duration) -> Result<(Answer, String), ClientError> {
        let request = self.request(event).map_err(|error| ClientError::of("the request cannot be made", &error))?;
        let exchange = async {
            if let Some(mut connection) = self.idle_connection()
                // It may have been closing, or held what was left of the last answer. Neither is this event's failure.
                && let Ok(response) = connection.send(request.clone()).await
            {
                return Ok((connection, response));
            }
            let mut connection = self.connector.connect().await?;
            connection.send(request).await.map(|response| (connection, response))
        };
        let (connection, response) = timeout(limit, exchange).await.map_err(|_| ClientError::timeout())??;
        let answer = Answer::new(&self.url, response.status(), response.headers());
        if !answer.status.is_success() {
            return Ok((answer, connection.start_of(response).await));
        }
        let kept = connection.finish(response).await;
        self.idle.lock().extend(kept);
        Ok((answer, String::new()))
    }

    fn idle_connection(&self) -> Option<Connection> {
        let mut idle = self.idle.lock();
        idle.retain(Connection::is_fresh);
        idle.pop()
    }

    /// The provider's own headers, and then fresh signatures. Of two with one name, the later counts.
    fn signed_headers<'a>(&'a self, event: &Outgoing<'a>) -> Vec<(&'a str, String)> {
        static NONE: SourceHeaders = SourceHeaders::new();
        let (message, own) =
            (Message::new(event.id, crate::now().seconds(), &event.body), event.source_headers.unwrap_or(&NONE));
        let mut headers = Vec::from_iter(own.iter().map(|(name, value)| (name.as_str(), value.clone())));
        headers.push((header::ID, event.id.to_owned()));
        self.recipe.schemes_for(own).iter().for_each(|scheme| headers.extend(scheme.sign(&self.secrets, &message)));
        headers
    }

    fn request(&self, event: Outgoing<'_>) -> hyper::http::Result<Request> {
        let mut request = hyper::Request::post(&self.url[Position::BeforePath..Position::AfterQuery])
            .header(HOST, &self.url[Position::BeforeHost..Position::AfterPort])
            .header(USER_AGENT, crate::client::USER_AGENT)
            .header(ACCEPT, "*/*")
            .header(CONTENT_TYPE, "application/json")
            .header(header::KB_EVENT_ID, event.id)
            .header(header::KB_EVENT, event.r#type)
            .header(header::KB_ATTEMPT, event.attempt);
        if let Some(login) = &self.login {
            request = request.header(AUTHORIZATION, login.as_str());
        }
        if let Some(sequence) = event.sequence {
            request = request.header(header::KB_DELIVERY, sequence).header(header::KB_SEQUENCE, sequence);
        }
        if event.stale {
            request = request.header(STALE_HEADER, "true");
        }
        let mut request = request.body(event.body.clone().into())?;
        for (name, value) in self.signed_headers(&event) {
            request.headers_mut().insert(HeaderName::try_from(name)?, value.try_into()?);
        }
        request.headers_mut().extend(self.headers.clone());
        Ok(request)
    }
}

//! An HTTP proxy that every attempt tunnels through.

use super::race;
use crate::egress::failure::Failure;
use bytes::Bytes;
use hookstep_core::{Invalid, destination::split_login};
use hookstep_store::ErrorCode;
use http_body_util::Empty;
use hyper::header::{HOST, PROXY_AUTHORIZATION};
use hyper::{Request, client::conn::http1, upgrade::Upgraded};
use hyper_util::rt::TokioIo;
use std::str::FromStr;
use tokio::net::lookup_host;
use url::Url;

/// It has no `Debug`, and no error repeats its URL, which may hold a password.
#[derive(Clone)]
pub struct Proxy {
    address: String,
    authorization: Option<String>,
    /// Whether it looks names up, and is trusted to enforce the address rules on them.
    pub(super) resolves: bool,
}

impl FromStr for Proxy {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        let url = Url::parse(text).ok().filter(|url| url.scheme() == "http" && url.path() == "/");
        let url =
            url.ok_or_else(|| Invalid::new("write it like http://proxy:3128 or http://user:password@proxy:3128"))?;
        Ok(Self {
            address: format!("{}:{}", url.host_str().unwrap_or_default(), url.port().unwrap_or(80)),
            authorization: split_login(url.as_str()).1,
            resolves: false,
        })
    }
}

impl Proxy {
    pub fn resolving(self, resolves: bool) -> Self {
        Self { resolves, ..self }
    }

    /// Errors reach the receiver's owner, so they leave the proxy's address out.
    pub(super) async fn tunnel(&self, to: &str) -> Result<TokioIo<Upgraded>, Failure> {
        const NAME: &str = "the sender's proxy";
        let addresses = lookup_host(&self.address).await.map_err(|error| Failure::connect(NAME, error))?;
        let stream = race::dial(addresses.collect(), NAME).await?;
        let failed = |cause: &dyn std::fmt::Display| {
            Failure::Receiver(ErrorCode::Connect, format!("{NAME} did not connect: {cause}"))
        };

        let mut request = Request::connect(to).header(HOST, to);
        if let Some(authorization) = &self.authorization {
            request = request.header(PROXY_AUTHORIZATION, authorization);
        }
        let request = request.body(Empty::<Bytes>::new()).map_err(|error| failed(&error))?;
        let (mut sender, connection) = http1::handshake(TokioIo::new(stream)).await.map_err(|error| failed(&error))?;
        let ask = async move {
            let response = sender.send_request(request).await.map_err(|error| failed(&error))?;
            if !response.status().is_success() {
                return Err(failed(&response.status()));
            }
            hyper::upgrade::on(response).await.map_err(|error| failed(&error))
        };
        let (tunnel, ()) = tokio::try_join!(ask, async { connection.with_upgrades().await.or(Ok(())) })?;
        Ok(TokioIo::new(tunnel))
    }
}

//! A client with one connection and one request at a time.

use super::connection::{Connection, Message};
use anyhow::{Context, Result};
use serde_json::Value;
use std::{io::Write, net::SocketAddr, time::Duration};
use tokio::{net::TcpStream, time::timeout};

const ANSWER_TIME: Duration = Duration::from_secs(60);

#[derive(Clone, Copy)]
pub(crate) struct Request<'a> {
    pub method: &'a str,
    pub path: &'a str,
    /// Whole lines, each with its CRLF.
    pub headers: &'a str,
    pub body: &'a str,
}

impl<'a> Request<'a> {
    pub(crate) fn get(path: &'a str, headers: &'a str) -> Self {
        Self { method: "GET", path, headers, body: "" }
    }

    pub(crate) fn post(path: &'a str, headers: &'a str, body: &'a str) -> Self {
        Self { method: "POST", path, headers, body }
    }
}

pub(crate) struct Client {
    connection: Connection<TcpStream>,
    host: String,
    outgoing: Vec<u8>,
}

impl Client {
    pub(crate) async fn connect(address: SocketAddr) -> Result<Self> {
        let stream = TcpStream::connect(address).await.with_context(|| format!("cannot connect to {address}"))?;
        stream.set_nodelay(true)?;
        Ok(Self { connection: Connection::new(stream), host: address.to_string(), outgoing: Vec::new() })
    }

    /// The answer, whatever its status.
    pub(crate) async fn send(&mut self, Request { method, path, headers, body }: Request<'_>) -> Result<Message<'_>> {
        let (host, length) = (&self.host, body.len());
        self.outgoing.clear();
        write!(self.outgoing, "{method} {path} HTTP/1.1\r\nHost: {host}\r\nContent-Length: {length}\r\n")?;
        write!(self.outgoing, "{headers}\r\n{body}")?;
        let exchange = async {
            self.connection.write(&self.outgoing).await?;
            self.connection.read().await
        };
        let answer = timeout(ANSWER_TIME, exchange).await.context("no answer came");
        answer.flatten().with_context(|| format!("{method} {path}"))
    }

    /// The body of an answer that must be a success.
    pub(crate) async fn fetch(&mut self, request: Request<'_>) -> Result<&[u8]> {
        let answer = self.send(request).await?.success();
        Ok(answer.with_context(|| format!("{} {}", request.method, request.path))?.body)
    }

    /// Creates something, and returns its id.
    pub(crate) async fn create(&mut self, path: &str, headers: &str, body: Value) -> Result<String> {
        let reply: Value = serde_json::from_slice(self.fetch(Request::post(path, headers, &body.to_string())).await?)?;
        let id = reply.get("id").with_context(|| format!("the reply to POST {path} has no id"))?;
        Ok(id.as_str().map_or_else(|| id.to_string(), str::to_owned))
    }
}

//! What a receiver does with a request, from a plain 200 to the ways in which real ones misbehave.

use std::io;
use std::time::Duration;

use tokio::io::{AsyncWrite, AsyncWriteExt};
use tokio::sync::watch;

#[derive(Clone)]
pub struct Answer {
    gate: Option<watch::Receiver<bool>>,
    interim: String,
    status: u16,
    headers: String,
    rest: Rest,
}

#[derive(Clone)]
enum Rest {
    Body(Vec<u8>),
    Endless { chunk: Vec<u8>, every: Duration },
    Raw(Vec<u8>),
    Silence,
}

/// Holds an answer back until it is opened. From then on it holds nothing back.
pub struct Gate(watch::Sender<bool>);

impl Gate {
    pub fn open(&self) {
        self.0.send_replace(true);
    }
}

impl Answer {
    /// This status with an empty body. The connection stays open for the next request.
    pub fn status(status: u16) -> Self {
        Self { gate: None, interim: String::new(), status, headers: String::new(), rest: Rest::Body(Vec::new()) }
    }

    /// Exactly these bytes, and then the connection is closed.
    pub fn raw(bytes: impl Into<Vec<u8>>) -> Self {
        Self { rest: Rest::Raw(bytes.into()), ..Self::status(0) }
    }

    /// Closes the connection without a byte.
    pub fn close() -> Self {
        Self::raw([])
    }

    /// Keeps the connection open and says nothing.
    pub fn never() -> Self {
        Self { rest: Rest::Silence, ..Self::status(0) }
    }

    pub fn header(mut self, name: &str, value: &str) -> Self {
        self.headers += &format!("{name}: {value}\r\n");
        self
    }

    pub fn body(self, body: impl Into<Vec<u8>>) -> Self {
        Self { rest: Rest::Body(body.into()), ..self }
    }

    /// A body without end, as fast as it is read.
    pub fn flood(self) -> Self {
        Self { rest: Rest::Endless { chunk: vec![b'x'; 64 * 1024], every: Duration::ZERO }, ..self }
    }

    /// A body without end, at one byte a second.
    pub fn trickle(self) -> Self {
        Self { rest: Rest::Endless { chunk: vec![b'x'], every: Duration::from_secs(1) }, ..self }
    }

    /// Sends this 1xx status first.
    pub fn after_interim(mut self, status: u16) -> Self {
        self.interim += &format!("HTTP/1.1 {status} Interim\r\n\r\n");
        self
    }

    /// The same answer, given only once the gate is open.
    pub fn held(self) -> (Self, Gate) {
        let (gate, opened) = watch::channel(false);
        (Self { gate: Some(opened), ..self }, Gate(gate))
    }

    /// Returns whether the connection may carry another request.
    pub(super) async fn write(self, stream: &mut (impl AsyncWrite + Unpin)) -> io::Result<bool> {
        if let Some(mut gate) = self.gate {
            gate.wait_for(|open| *open).await.map_err(io::Error::other)?;
        }
        let head = format!("{}HTTP/1.1 {} Scripted\r\n{}", self.interim, self.status, self.headers);
        match self.rest {
            Rest::Body(body) => {
                let head = format!("{head}Content-Length: {}\r\n\r\n", body.len());
                send(stream, &[head.as_bytes(), &body].concat()).await.map(|()| true)
            }
            Rest::Endless { chunk, every } => {
                send(stream, format!("{head}\r\n").as_bytes()).await?;
                loop {
                    send(stream, &chunk).await?;
                    tokio::time::sleep(every).await;
                }
            }
            Rest::Raw(bytes) => send(stream, &bytes).await.map(|()| false),
            Rest::Silence => std::future::pending().await,
        }
    }
}

impl From<u16> for Answer {
    fn from(status: u16) -> Self {
        Self::status(status)
    }
}

async fn send(stream: &mut (impl AsyncWrite + Unpin), bytes: &[u8]) -> io::Result<()> {
    stream.write_all(bytes).await?;
    stream.flush().await
}

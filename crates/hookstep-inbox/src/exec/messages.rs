//! What the inbox and a keeper say to each other: lines of JSON, and after an order its event's body.

use serde::{Deserialize, Serialize, de::DeserializeOwned};
use std::{io, time::Duration};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::UnixStream;

#[derive(Serialize, Deserialize)]
pub(super) struct Order {
    pub id: String,
    pub r#type: String,
    pub stale: bool,
    pub limit: Duration,
}

#[derive(Serialize, Deserialize)]
pub(super) enum Report {
    /// The keeper holds its lock.
    Ready,
    Started {
        group: i32,
    },
    Ended {
        result: Result<(), String>,
        /// The end of its standard error, if it failed.
        output: String,
        left_running: bool,
    },
}

pub(super) struct Channel(BufReader<UnixStream>);

impl Channel {
    pub(super) fn new(socket: std::os::unix::net::UnixStream) -> io::Result<Self> {
        socket.set_nonblocking(true)?;
        Ok(Self(BufReader::new(UnixStream::from_std(socket)?)))
    }

    pub(super) async fn send(&mut self, message: &impl Serialize) -> io::Result<()> {
        let mut line = serde_json::to_vec(message)?;
        line.push(b'\n');
        self.0.write_all(&line).await
    }

    pub(super) async fn receive<T: DeserializeOwned>(&mut self) -> io::Result<T> {
        let mut line = Vec::new();
        match self.0.read_until(b'\n', &mut line).await? {
            0 => Err(io::ErrorKind::UnexpectedEof.into()),
            _ => Ok(serde_json::from_slice(&line)?),
        }
    }

    pub(super) async fn send_order(&mut self, order: &Order, body: &[u8]) -> io::Result<()> {
        self.send(&(order, body.len())).await?;
        self.0.write_all(body).await
    }

    pub(super) async fn receive_order(&mut self) -> io::Result<(Order, Vec<u8>)> {
        let (order, length) = self.receive().await?;
        let mut body = vec![0; length];
        self.0.read_exact(&mut body).await?;
        Ok((order, body))
    }

    /// Completes when the other end is gone. Call it only while that end has nothing to say.
    pub(super) async fn hung_up(&mut self) {
        let _ = self.0.fill_buf().await;
    }
}

//! The receivers: one listener, on which the path of a webhook's URL says who is meant and how to answer.

use super::{Ledger, marks};
use crate::http::Connection;
use anyhow::Result;
use std::time::{Duration, Instant};
use std::{cell::RefCell, net::Ipv4Addr, rc::Rc};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpListener, TcpSocket, TcpStream};
use tokio::task::JoinSet;
use tokio_rustls::TlsAcceptor;

/// Thousands of webhooks may connect at once, and one that finds no room tries again only after a second.
const BACKLOG: u32 = 8192;
const DISTANCE: Duration = Duration::from_millis(300);
const BATCH_TIME: Duration = Duration::from_millis(100);
const FAILED: &str = "HTTP/1.1 500 Failing\r\nContent-Length: 0\r\n\r\n";
const GONE: &str = "HTTP/1.1 410 Gone\r\nContent-Length: 0\r\n\r\n";
const ACCEPTED: &str = "HTTP/1.1 204 No Content\r\n\r\n";

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Manner {
    /// Answers 204 at once.
    Healthy,
    /// Answers 204 after 300 ms, and the ledger counts that as the arrival.
    Distant,
    /// Takes a batch, or one event, after 100 ms.
    Batching,
    /// Answers 500 to an event that has no mark, and otherwise is healthy.
    Picky,
    /// Answers 500 at once. The ledger counts that as the arrival, so the run must end before the retry.
    Failing,
    /// Answers 410.
    Gone,
    /// Never answers.
    Hanging,
    /// Does not even read.
    Deaf,
    /// Answers 204 at once, and nothing is expected of it.
    Unwatched,
}

pub(crate) struct Receiver {
    origin: String,
    deaf_origin: String,
    /// It accepts nothing, so its connections wait in its backlog.
    _deaf: TcpListener,
    desk: Rc<Desk>,
    /// Dropping it closes the listener and every connection.
    _listening: JoinSet<()>,
}

/// What all connections share.
struct Desk {
    /// Starts every path. A server that outlives a run may send late to a port that another run has by then.
    prefix: String,
    ledger: Rc<RefCell<Ledger>>,
    tls: Option<TlsAcceptor>,
}

impl Receiver {
    pub(crate) fn start(ledger: Rc<RefCell<Ledger>>, tls: Option<TlsAcceptor>) -> Result<Self> {
        let socket = TcpSocket::new_v4()?;
        socket.bind((Ipv4Addr::LOCALHOST, 0).into())?;
        let origin = format!("{}://{}", if tls.is_some() { "https" } else { "http" }, socket.local_addr()?);
        let desk = Rc::new(Desk { prefix: format!("/{:08x}/", rand::random::<u32>()), ledger, tls });
        let mut listening = JoinSet::new();
        listening.spawn_local(desk.clone().listen(socket.listen(BACKLOG)?));
        let deaf = TcpSocket::new_v4()?;
        deaf.bind((Ipv4Addr::LOCALHOST, 0).into())?;
        let deaf_origin = format!("http://{}", deaf.local_addr()?);
        Ok(Self { origin, deaf_origin, _deaf: deaf.listen(BACKLOG)?, desk, _listening: listening })
    }

    pub(crate) fn url(&self, manner: Manner, reader: Option<usize>) -> String {
        let manner = match manner {
            Manner::Healthy => "healthy",
            Manner::Distant => "distant",
            Manner::Batching => "batching",
            Manner::Picky => "picky",
            Manner::Failing => "failing",
            Manner::Gone => "gone",
            Manner::Hanging => "hanging",
            Manner::Unwatched => "unwatched",
            Manner::Deaf => return self.deaf_origin.clone(),
        };
        format!("{}{}{manner}/{}", self.origin, self.desk.prefix, reader.unwrap_or_default())
    }
}

impl Desk {
    async fn listen(self: Rc<Self>, listener: TcpListener) {
        let mut connections = JoinSet::new();
        loop {
            match listener.accept().await {
                Ok((stream, _)) => connections.spawn_local(self.clone().serve(stream)),
                Err(error) => return eprintln!("the receivers have stopped: {error}"),
            };
            // A target may close a connection whenever it likes. If that loses anything, the ledger shows it.
            while connections.try_join_next().is_some() {}
        }
    }

    async fn serve(self: Rc<Self>, stream: TcpStream) -> Result<()> {
        stream.set_nodelay(true)?;
        match &self.tls {
            Some(tls) => self.answer(tls.accept(stream).await?).await,
            None => self.answer(stream).await,
        }
    }

    async fn answer(&self, stream: impl AsyncRead + AsyncWrite + Unpin) -> Result<()> {
        let mut connection = Connection::new(stream);
        loop {
            let request = connection.read().await?;
            let (answer, reader) = match request.path().strip_prefix(&self.prefix).and_then(|path| path.split_once('/'))
            {
                Some(("healthy", reader)) => (ACCEPTED, reader),
                Some(("distant", reader)) => {
                    tokio::time::sleep(DISTANCE).await;
                    (ACCEPTED, reader)
                }
                Some(("batching", reader)) => {
                    tokio::time::sleep(BATCH_TIME).await;
                    let (reader, now) = (reader.parse()?, Instant::now());
                    marks(request.body).for_each(|event| self.ledger.borrow_mut().arrive(reader, Some(event), now));
                    connection.write(ACCEPTED.as_bytes()).await?;
                    continue;
                }
                Some(("picky", _)) if marks(request.body).next().is_none() => {
                    connection.write(FAILED.as_bytes()).await?;
                    continue;
                }
                Some(("picky", reader)) => (ACCEPTED, reader),
                Some(("failing", reader)) => (FAILED, reader),
                Some(("hanging", _)) => continue,
                Some((manner @ ("unwatched" | "gone"), _)) => {
                    let answer = if manner == "gone" { GONE } else { ACCEPTED };
                    connection.write(answer.as_bytes()).await?;
                    continue;
                }
                _ => return Ok(()),
            };
            self.ledger.borrow_mut().arrive(reader.parse()?, marks(request.body).next(), Instant::now());
            connection.write(answer.as_bytes()).await?;
        }
    }
}

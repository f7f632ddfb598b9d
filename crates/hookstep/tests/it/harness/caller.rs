//! A client that writes HTTP by hand on one connection, and so may stop wherever it likes.

use std::net::SocketAddr;

use hyper::header::{HeaderMap, HeaderName};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpSocket, TcpStream};

use super::{OPERATOR_KEY, Reply, in_time};

pub struct Caller(BufReader<TcpStream>);

impl Caller {
    /// Its receive buffer is small, so that what it leaves unread stays with the server.
    pub async fn connect(address: SocketAddr) -> Self {
        let socket = TcpSocket::new_v4().unwrap();
        socket.set_recv_buffer_size(128 << 10).unwrap();
        Self(BufReader::new(in_time("a connection", socket.connect(address)).await.unwrap()))
    }

    /// Connects, and [begins](Self::begin) a request.
    pub async fn asking(address: SocketAddr, request: &str, headers: &[&str]) -> Self {
        let mut caller = Self::connect(address).await;
        caller.begin(request, headers).await;
        caller
    }

    /// Sends the head of a request such as `GET /v1/orgs`, with the operator's key and these header lines.
    pub async fn begin(&mut self, request: &str, headers: &[&str]) {
        let headers = String::from_iter(headers.iter().map(|line| format!("{line}\r\n")));
        self.send(format!("{request} HTTP/1.1\r\nHost: test\r\nAuthorization: Bearer {OPERATOR_KEY}\r\n{headers}\r\n"))
            .await;
    }

    pub async fn call(&mut self, request: &str, body: &str) -> Reply {
        self.begin(request, &[&format!("Content-Length: {}", body.len())]).await;
        self.send(body).await;
        self.reply().await
    }

    /// Returns whether the connection took the bytes.
    pub async fn send(&mut self, bytes: impl AsRef<[u8]>) -> bool {
        in_time("the server to read", self.0.write_all(bytes.as_ref())).await.is_ok()
    }

    /// To the server, this is a client that has hung up.
    pub async fn finish_sending(&mut self) {
        let _ = self.0.shutdown().await;
    }

    /// The next reply, with its body left unread.
    pub async fn head(&mut self) -> Reply {
        let status = self.line().await.split(' ').nth(1).expect("closed without a reply").parse().unwrap();
        let mut headers = HeaderMap::new();
        while let Some((name, value)) = self.line().await.split_once(':') {
            headers.append(HeaderName::try_from(name).unwrap(), value.trim().parse().unwrap());
        }
        Reply { call: "a request by hand".into(), status, headers, body: Default::default() }
    }

    pub async fn reply(&mut self) -> Reply {
        let head = self.head().await;
        let mut body = vec![0; head.header("content-length").map_or(0, |length| length.parse().unwrap())];
        in_time("the body of a reply", self.0.read_exact(&mut body)).await.unwrap();
        Reply { body: body.into(), ..head }
    }

    /// Waits for the server to end the connection, and returns how many bytes came first.
    pub async fn closed(&mut self) -> usize {
        let mut rest = Vec::new();
        let _ = in_time("the server to hang up", self.0.read_to_end(&mut rest)).await;
        rest.len()
    }

    async fn line(&mut self) -> String {
        let mut line = String::new();
        in_time("a reply", self.0.read_line(&mut line)).await.unwrap();
        line
    }
}

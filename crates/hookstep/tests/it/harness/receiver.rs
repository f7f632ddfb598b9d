//! A receiver on loopback that records what arrives and answers as scripted.
//!
//! It reads HTTP by hand, so that the tests see the request as it was sent and may answer in ways no library would.

use std::collections::VecDeque;
use std::io;
use std::net::SocketAddr;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Instant;

use hyper::header::{HeaderMap, HeaderName};
use serde_json::Value;
use tokio::io::{AsyncBufRead, AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWrite, BufReader};
use tokio::net::TcpListener;
use tokio::task::{AbortHandle, JoinSet};
use tokio_rustls::TlsAcceptor;

use super::{Answer, eventually};

/// Dropping it closes the listener and every connection.
pub struct Receiver {
    scheme: &'static str,
    address: SocketAddr,
    state: Arc<Mutex<State>>,
    task: AbortHandle,
}

type Rule = Box<dyn FnMut(&Received) -> Answer + Send>;

struct State {
    requests: Vec<Received>,
    connections: usize,
    script: VecDeque<Answer>,
    rule: Rule,
}

impl Receiver {
    /// Plain HTTP, answering 200 until told otherwise.
    pub async fn start() -> Self {
        Self::listen(None).await
    }

    /// HTTPS, with a certificate from an [`super::Authority`].
    pub async fn start_https(certificate: TlsAcceptor) -> Self {
        Self::listen(Some(certificate)).await
    }

    async fn listen(tls: Option<TlsAcceptor>) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let state =
            State { requests: Vec::new(), connections: 0, script: VecDeque::new(), rule: Box::new(|_| 200.into()) };
        let state = Arc::new(Mutex::new(state));
        Self {
            scheme: if tls.is_some() { "https" } else { "http" },
            address: listener.local_addr().unwrap(),
            task: tokio::spawn(accept(listener, tls, state.clone())).abort_handle(),
            state,
        }
    }

    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// A URL that ends in `/hook`.
    pub fn url(&self) -> String {
        format!("{}://{}/hook", self.scheme, self.address)
    }

    /// Answers every request so, once the script has run out.
    pub fn always(&self, answer: impl Into<Answer>) {
        let answer = answer.into();
        self.answer_with(move |_| answer.clone());
    }

    /// Like [`Self::always`], with an answer that depends on the request.
    pub fn answer_with(&self, rule: impl FnMut(&Received) -> Answer + Send + 'static) {
        self.state().rule = Box::new(rule);
    }

    /// Gives the next requests these answers, one each.
    pub fn script(&self, answers: impl IntoIterator<Item = impl Into<Answer>>) {
        self.state().script.extend(answers.into_iter().map(Into::into));
    }

    /// Answers the first request of each connection with 200, and hangs up on the second.
    pub fn drop_second_requests(&self) {
        self.answer_with(|request| if request.on_connection == 1 { 200.into() } else { Answer::close() });
    }

    /// What has arrived so far, in order.
    pub fn requests(&self) -> Vec<Received> {
        self.requests_after(0)
    }

    pub fn requests_after(&self, count: usize) -> Vec<Received> {
        self.state().requests[count..].to_vec()
    }

    /// How many requests have arrived.
    pub fn count(&self) -> usize {
        self.state().requests.len()
    }

    /// How many connections were made, with or without a request.
    pub fn connections(&self) -> usize {
        self.state().connections
    }

    /// Waits until at least `count` requests have arrived, and returns all that have.
    pub async fn wait_for(&self, count: usize) -> Vec<Received> {
        eventually(&format!("{count} requests"), async || (self.state().requests.len() >= count).then_some(())).await;
        self.requests()
    }

    /// Waits for the request with this number, counted from 1.
    pub async fn request(&self, number: usize) -> Received {
        self.wait_for(number).await.swap_remove(number - 1)
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }
}

impl Drop for Receiver {
    fn drop(&mut self) {
        self.task.abort();
    }
}

/// One request, as it arrived.
#[derive(Clone, Debug)]
pub struct Received {
    pub method: String,
    pub target: String,
    pub headers: HeaderMap,
    pub body: Vec<u8>,
    pub at: Instant,
    /// Which of the receiver's connections carried it, from 1.
    pub connection: usize,
    /// Its place on that connection, from 1.
    pub on_connection: usize,
}

impl Received {
    #[track_caller]
    pub fn header(&self, name: &str) -> &str {
        let Some(value) = self.headers.get(name) else { panic!("no {name} in {:?}", self.headers) };
        value.to_str().unwrap()
    }

    pub fn text(&self) -> &str {
        str::from_utf8(&self.body).unwrap()
    }

    pub fn json(&self) -> Value {
        serde_json::from_slice(&self.body).unwrap()
    }

    pub fn sequence(&self) -> u64 {
        self.header("x-kb-sequence").parse().unwrap()
    }

    pub fn attempt(&self) -> u64 {
        self.header("x-kb-attempt").parse().unwrap()
    }
}

async fn accept(listener: TcpListener, tls: Option<TlsAcceptor>, state: Arc<Mutex<State>>) {
    let mut connections = JoinSet::new();
    while let Ok((stream, _)) = listener.accept().await {
        let (tls, state) = (tls.clone(), state.clone());
        let connection = connections.len() + 1;
        state.lock().unwrap().connections = connection;
        connections.spawn(async move {
            stream.set_nodelay(true)?;
            match tls {
                Some(tls) => serve(tls.accept(stream).await?, connection, &state).await,
                None => serve(stream, connection, &state).await,
            }
        });
    }
}

async fn serve(stream: impl AsyncRead + AsyncWrite + Unpin, connection: usize, state: &Mutex<State>) -> io::Result<()> {
    let mut stream = BufReader::new(stream);
    for on_connection in 1.. {
        let request = read_request(&mut stream, connection, on_connection).await?;
        let answer = {
            let mut state = state.lock().unwrap();
            let answer = state.script.pop_front().unwrap_or_else(|| (state.rule)(&request));
            state.requests.push(request);
            answer
        };
        if !answer.write(&mut stream).await? {
            break;
        }
    }
    Ok(())
}

async fn read_request(
    stream: &mut (impl AsyncBufRead + Unpin),
    connection: usize,
    on_connection: usize,
) -> io::Result<Received> {
    let request_line = read_line(stream).await?;
    let mut words = request_line.split(' ').map(str::to_owned);
    let (method, target) = (words.next().unwrap(), words.next().unwrap());
    let mut headers = HeaderMap::new();
    while let Some((name, value)) = read_line(stream).await?.split_once(':') {
        headers.append(HeaderName::try_from(name).unwrap(), value.trim().parse().unwrap());
    }
    let length = headers.get("content-length").map_or(0, |length| length.to_str().unwrap().parse().unwrap());
    let mut body = vec![0; length];
    stream.read_exact(&mut body).await?;
    Ok(Received { method, target, headers, body, at: Instant::now(), connection, on_connection })
}

async fn read_line(stream: &mut (impl AsyncBufRead + Unpin)) -> io::Result<String> {
    let mut line = String::new();
    stream.read_line(&mut line).await?;
    line.strip_suffix("\r\n").map(str::to_owned).ok_or_else(|| io::ErrorKind::UnexpectedEof.into())
}

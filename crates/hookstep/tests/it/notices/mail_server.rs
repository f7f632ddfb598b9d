//! An SMTP server on loopback that keeps the mail it accepts, and refuses what a test tells it to.

use std::collections::HashMap;
use std::io;
use std::net::SocketAddr;
use std::sync::{Arc, Mutex, MutexGuard};

use base64::prelude::{BASE64_STANDARD, Engine};
use quoted_printable::ParseMode;
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncWrite, AsyncWriteExt, BufReader};
use tokio::net::TcpSocket;
use tokio_rustls::TlsAcceptor;

use crate::harness::eventually;

pub struct MailServer {
    address: SocketAddr,
    /// Holds the port, and refuses connections, until the server is brought up.
    down: Option<TcpSocket>,
    state: Arc<Mutex<State>>,
}

#[derive(Clone)]
pub enum Tls {
    AtOnce(TlsAcceptor),
    /// After `STARTTLS`.
    Offered(TlsAcceptor),
}

trait Duplex: AsyncRead + AsyncWrite + Send + Unpin {}
impl<T: AsyncRead + AsyncWrite + Send + Unpin> Duplex for T {}
type Stream = BufReader<Box<dyn Duplex>>;

#[derive(Default)]
struct State {
    tls: Option<Tls>,
    is_silent: bool,
    /// Replies that take the place of the usual one, by the start of the command.
    refusals: HashMap<String, &'static str>,
    connections: usize,
    /// Each with whether it came in the clear.
    commands: Vec<(String, bool)>,
    letters: Vec<Letter>,
}

impl MailServer {
    pub fn start() -> Self {
        let mut server = Self::down();
        server.bring_up();
        server
    }

    pub fn with_tls(tls: Tls) -> Self {
        let server = Self::start();
        server.state().tls = Some(tls);
        server
    }

    pub fn down() -> Self {
        Self::down_at("127.0.0.1:0".parse().unwrap())
    }

    pub fn down_at(address: SocketAddr) -> Self {
        let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }.unwrap();
        socket.bind(address).unwrap();
        Self { address: socket.local_addr().unwrap(), down: Some(socket), state: Arc::default() }
    }

    /// Serves until the test's runtime ends.
    pub fn bring_up(&mut self) {
        let (listener, state) = (self.down.take().unwrap().listen(16).unwrap(), self.state.clone());
        tokio::spawn(async move {
            while let Ok((stream, _)) = listener.accept().await {
                tokio::spawn(converse(BufReader::new(Box::new(stream)), state.clone()));
            }
        });
    }

    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// From now on, takes connections and never greets them.
    pub fn fall_silent(&self) {
        self.state().is_silent = true;
    }

    /// Gives this reply to every command that starts so.
    pub fn refuse(&self, command: &str, reply: &'static str) {
        self.state().refusals.insert(command.to_owned(), reply);
    }

    /// Greets and accepts again.
    pub fn mend(&self) {
        let mut state = self.state();
        state.is_silent = false;
        state.refusals.clear();
    }

    pub fn connections(&self) -> usize {
        self.state().connections
    }

    /// How many commands so far started so.
    pub fn heard(&self, command: &str) -> usize {
        self.state().commands.iter().filter(|(heard, _)| heard.starts_with(command)).count()
    }

    pub fn heard_in_the_clear(&self, command: &str) -> bool {
        self.state().commands.iter().any(|(heard, is_clear)| *is_clear && heard.starts_with(command))
    }

    /// Waits until this address has at least `count` letters, and returns all that it has.
    pub async fn letters(&self, to: &str, count: usize) -> Vec<Letter> {
        eventually(&format!("{count} letters to {to}"), async || {
            Some(self.letters_so_far(to)).filter(|letters| letters.len() >= count)
        })
        .await
    }

    pub fn letters_so_far(&self, to: &str) -> Vec<Letter> {
        self.state().letters.iter().filter(|letter| letter.recipients.iter().any(|one| one == to)).cloned().collect()
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }
}

#[derive(Clone, Debug)]
pub struct Letter {
    /// Those of the envelope, whatever the headers say.
    pub recipients: Vec<String>,
    pub headers: Vec<(String, String)>,
    /// Decoded, as a mail program would show it.
    pub body: String,
}

impl Letter {
    fn parse(recipients: Vec<String>, data: &str) -> Self {
        let (head, body) = data.split_once("\r\n\r\n").unwrap();
        let head = head.replace("\r\n ", " ");
        let headers = head.lines().map(|line| line.split_once(": ").expect(line));
        let headers = headers.map(|(name, value)| (name.to_owned(), value.to_owned())).collect();
        let letter = Self { recipients, headers, body: String::new() };
        let body = match letter.header("Content-Transfer-Encoding") {
            "quoted-printable" => quoted_printable::decode(body, ParseMode::Strict).unwrap(),
            "base64" => BASE64_STANDARD.decode(body.replace("\r\n", "")).unwrap(),
            _ => body.into(),
        };
        Self { body: String::from_utf8(body).unwrap(), ..letter }
    }

    #[track_caller]
    pub fn header(&self, name: &str) -> &str {
        let Some((_, value)) = self.headers.iter().find(|(found, _)| found == name) else {
            panic!("no {name} in {self:?}")
        };
        value
    }

    /// The subject up to its colon, such as `Webhook paused`.
    pub fn news(&self) -> &str {
        self.header("Subject").split(':').next().unwrap()
    }

    #[track_caller]
    pub fn assert_line(&self, expected: &str) {
        assert!(self.body.lines().any(|line| line == expected), "no line {expected:?} in:\n{}", self.body);
    }
}

async fn converse(mut stream: Stream, state: Arc<Mutex<State>>) -> io::Result<()> {
    state.lock().unwrap().connections += 1;
    if state.lock().unwrap().is_silent {
        return std::future::pending().await;
    }
    let (mut tls, mut is_clear) = (state.lock().unwrap().tls.clone(), true);
    if let Some(Tls::AtOnce(acceptor)) = &tls {
        (stream, is_clear) = (encrypt(stream, acceptor).await?, false);
    }
    let (mut reply, mut recipients, mut is_starting_tls) = ("220 Ready", Vec::new(), false);
    loop {
        stream.write_all(format!("{reply}\r\n").as_bytes()).await?;
        if let Some(Tls::Offered(acceptor)) = tls.take_if(|_| is_starting_tls) {
            (stream, is_clear) = (encrypt(stream, &acceptor).await?, false);
        }
        let command = read_line(&mut stream).await?;
        let refusal = {
            let mut state = state.lock().unwrap();
            state.commands.push((command.clone(), is_clear));
            state.refusals.iter().find_map(|(start, &reply)| command.starts_with(start).then_some(reply))
        };
        reply = match (refusal, command.get(..4)) {
            (Some(refusal), _) => refusal,
            (_, Some("EHLO")) if is_clear && tls.is_some() => "250-Hello\r\n250-STARTTLS\r\n250 AUTH PLAIN",
            (_, Some("STAR")) => {
                is_starting_tls = true;
                "220 Go ahead"
            }
            (_, Some("EHLO")) => "250-Hello\r\n250 AUTH PLAIN",
            (_, Some("AUTH")) => "235 Welcome",
            (_, Some("RCPT")) => {
                recipients.push(command.split(['<', '>']).nth(1).unwrap().to_owned());
                "250 OK"
            }
            (_, Some("DATA")) => {
                stream.write_all(b"354 Go on\r\n").await?;
                let letter = Letter::parse(std::mem::take(&mut recipients), &read_data(&mut stream).await?);
                state.lock().unwrap().letters.push(letter);
                "250 Kept"
            }
            (_, Some("QUIT")) => "221 Bye",
            _ => "250 OK",
        };
    }
}

async fn encrypt(stream: Stream, acceptor: &TlsAcceptor) -> io::Result<Stream> {
    Ok(BufReader::new(Box::new(acceptor.accept(stream).await?)))
}

/// Up to the line that holds a dot alone. Any other line's leading dot was added by the client.
async fn read_data(stream: &mut Stream) -> io::Result<String> {
    let mut data = String::new();
    loop {
        match read_line(stream).await?.as_str() {
            "." => return Ok(data),
            line => data.extend([line.strip_prefix('.').unwrap_or(line), "\r\n"]),
        }
    }
}

async fn read_line(stream: &mut Stream) -> io::Result<String> {
    let mut line = String::new();
    stream.read_line(&mut line).await?;
    line.strip_suffix("\r\n").map(str::to_owned).ok_or_else(|| io::ErrorKind::UnexpectedEof.into())
}

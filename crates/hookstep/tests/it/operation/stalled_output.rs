//! Standard output and standard error that nobody reads.

use std::io::{ErrorKind, Write};
use std::net::{SocketAddr, TcpListener};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::process::Command;

use nix::sys::signal::Signal;
use tempfile::TempDir;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::TcpStream;
use tokio::sync::watch;

use crate::harness::{Api, OPERATOR_KEY, Process, SECRET, Setup, eventually, hookstep, in_time};

/// More than the log's queue holds.
const REFUSALS: usize = 4500;

/// A process whose output goes to a socket that is full from the start, as a stalled journal's is.
struct Stalled {
    process: Process,
    journal: UnixStream,
    address: SocketAddr,
    api: Api,
}

impl Stalled {
    async fn start(mut command: Command) -> Self {
        let (journal, mut output) = UnixStream::pair().unwrap();
        output.set_nonblocking(true).unwrap();
        let full = std::iter::repeat_with(|| output.write(&[b'\n'; 256])).find_map(Result::err).unwrap();
        assert_eq!(full.kind(), ErrorKind::WouldBlock);
        output.set_nonblocking(false).unwrap();

        let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
        let output = || OwnedFd::from(output.try_clone().unwrap());
        command.env("HOOKSTEP_LISTEN", address.to_string());
        let process = Process::spawn_with(&mut command, |command| command.stdout(output()).stderr(output()));
        let api = Api::new(watch::channel(address).1).with_key(OPERATOR_KEY);
        eventually("an answer", async || api.try_send("GET", "/healthz", "").await.ok()).await;
        Self { process, journal, address, api }
    }

    async fn refuse_many(&self) {
        let request = "POST /v1/events HTTP/1.1\r\nhost: hookstep\r\ncontent-length: 0\r\n\r\n";
        let (mut stream, mut replies) = (TcpStream::connect(self.address).await.unwrap(), String::new());
        let (mut from, mut to) = stream.split();
        let send = async { to.write_all(request.repeat(REFUSALS).as_bytes()).await.and(to.shutdown().await) };
        let exchange = async { tokio::try_join!(send, from.read_to_string(&mut replies)) };
        in_time("the refusals", exchange).await.unwrap();
        assert_eq!(replies.matches("HTTP/1.1 4").count(), REFUSALS);
    }

    async fn assert_stops(mut self) {
        self.process.signal(Signal::SIGTERM);
        assert_eq!(self.process.exit().await.code(), Some(0));
    }
}

#[tokio::test]
async fn a_server_serves_on_and_counts_the_lines_that_it_drops() {
    let setup = Setup::new().without("--listen");
    let server = Stalled::start(setup.command()).await;
    let (api, journal) = (&server.api, server.journal.try_clone().unwrap());

    server.refuse_many().await;

    api.publish("a").await;
    let metrics = api.get("/metrics").await;
    let dropped = metrics.text().lines().find_map(|line| line.strip_prefix("hookstep_log_lines_dropped_total "));
    let dropped: usize = dropped.unwrap().parse().unwrap();

    journal.set_nonblocking(true).unwrap();
    let (mut lines, mut logged) = (BufReader::new(tokio::net::UnixStream::from_std(journal).unwrap()).lines(), 0);
    let notice = loop {
        match in_time("the log", lines.next_line()).await.unwrap().unwrap() {
            line if line.contains("dropped") => break line,
            line => logged += usize::from(line.contains("answered")),
        }
    };
    assert!(dropped > 0 && notice.contains(&format!("dropped {dropped} lines")), "{notice}");
    assert_eq!(logged + dropped, REFUSALS);
}

#[tokio::test]
async fn a_server_makes_its_first_start_and_stops() {
    let setup = Setup::on_sqlite().without("--listen").without("--operator-key");

    let server = Stalled::start(setup.command()).await;

    let key = std::fs::read_to_string(setup.data_dir().join("operator.key")).unwrap();
    server.api.with_key(key.trim()).publish("a").await;
    server.assert_stops().await;
}

#[tokio::test]
async fn an_inbox_answers_and_stops() {
    let (folder, mut receive) = (TempDir::new().unwrap(), hookstep(&["receive"]));
    receive.env("HOOKSTEP_SECRET", SECRET).current_dir(&folder);
    let inbox = Stalled::start(receive).await;

    inbox.refuse_many().await;

    inbox.assert_stops().await;
}

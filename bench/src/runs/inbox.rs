//! How fast `hookstep receive` verifies and stores deliveries, while it prints them for an application.

use super::Run;
use crate::http::{Client, Request};
use crate::load::{CONNECTIONS, Filler, Ledger, marks, settled};
use crate::report::{Figure, Unit};
use crate::target::Process;
use anyhow::{Result, bail};
use futures_util::future::try_join_all;
use hookstep_protocol::{Secret, header, sign};
use std::time::{Instant, UNIX_EPOCH};
use std::{cell::RefCell, convert::Infallible, net::SocketAddr};
use tempfile::TempDir;
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::ChildStdout;

const EVENTS: usize = 80_000;

pub(super) async fn measure(run: Run<'_>) -> Result<Vec<Figure>> {
    let (folder, secret) = (TempDir::new()?, Secret::generate()?);
    let args = ["receive", "--secret", secret.expose(), "--data-dir", &folder.path().display().to_string()];
    let mut inbox = Process::start(run.options.places.binary()?, &args).await?;

    let mut ledger = Ledger::default();
    let org = ledger.add_org();
    let application = ledger.add_reader(org);
    let sender = Sender { ledger: ledger.into(), org, secret, filler: Filler::new(1 << 10), events: run.size(EVENTS) };

    let output = inbox.take_output()?;
    let send_all = async {
        let started = Instant::now();
        try_join_all((0..CONNECTIONS).map(|_| sender.work(inbox.address))).await?;
        let time = started.elapsed();
        settled(&sender.ledger, true).await.map(|()| time)
    };
    let time = tokio::select! {
        time = send_all => time?,
        Err(error) = read_output(output, &sender.ledger, application) => return Err(error),
    };
    let handed_on = sender.ledger.borrow().timing(&[application].into(), 0)?;
    let figures = vec![
        Figure::new("events stored", sender.events as f64 / time.as_secs_f64(), Unit::PerSecond),
        Figure::new("events handed on", handed_on.deliveries_per_second, Unit::PerSecond),
        Figure::memory("peak memory", inbox.peak_memory_bytes()?),
    ];
    inbox.kill().await?;
    Ok(figures)
}

/// Plays the server that delivers to the inbox.
struct Sender {
    ledger: RefCell<Ledger>,
    org: usize,
    secret: Secret,
    filler: Filler,
    events: usize,
}

impl Sender {
    async fn work(&self, inbox: SocketAddr) -> Result<()> {
        let mut client = Client::connect(inbox).await?;
        while self.ledger.borrow().event_count() < self.events {
            let events = self.ledger.borrow_mut().send(self.org, 1, Instant::now());
            let (headers, body) = self.delivery(events.start)?;
            client.fetch(Request::post("/", &headers, &body)).await?;
            self.ledger.borrow_mut().accept(events, Instant::now());
        }
        Ok(())
    }

    fn delivery(&self, event: usize) -> Result<(String, String)> {
        // Another sender's ids need not rise, and random ones are the harder case for an index.
        let id = format!("evt_{:032x}", rand::random::<u128>());
        let body = format!(
            concat!(
                r#"{{"id":"{}","type":"card.updated","created_at":"2026-01-01T00:00:00.000000Z","org_id":1,"#,
                r#""sequence":{},"object":{{"type":"card","id":"c{}"}},"payload":"full","data":{},"test":false}}"#
            ),
            id,
            event + 1,
            event % 1000,
            self.filler.data(event)
        );
        let now = i64::try_from(UNIX_EPOCH.elapsed()?.as_secs())?;
        let signature = sign([&self.secret], &id, now, body.as_bytes()).standard;
        let headers =
            format!("{}: {id}\r\n{}: {now}\r\n{}: {signature}\r\n", header::ID, header::TIMESTAMP, header::SIGNATURE);
        Ok((headers, body))
    }
}

async fn read_output(output: ChildStdout, ledger: &RefCell<Ledger>, reader: usize) -> Result<Infallible> {
    let mut lines = BufReader::with_capacity(64 << 10, output).lines();
    while let Some(line) = lines.next_line().await? {
        ledger.borrow_mut().arrive(reader, marks(line.as_bytes()).next(), Instant::now());
    }
    bail!("the inbox has ended")
}

//! How fast `hookstep receive` stores deliveries and hands them on, and what its commands take on a large inbox.

use super::Run;
use crate::http::{Client, Request};
use crate::load::{CONNECTIONS, Filler, Ledger, Manner, Receiver, marks, settled};
use crate::report::{Figure, Unit};
use crate::target::{Process, run_to_its_end};
use anyhow::{Result, bail, ensure};
use futures_util::future::try_join_all;
use hookstep_protocol::{Secret, header, sign};
use serde_json::Value;
use std::time::{Instant, UNIX_EPOCH};
use std::{cell::RefCell, convert::Infallible, net::SocketAddr, rc::Rc};
use tempfile::TempDir;
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::ChildStdout;

pub(super) async fn printing(run: Run<'_>) -> Result<Vec<Figure>> {
    let sender = Sender::new(run.size(80_000))?;
    let (_folder, mut inbox) = sender.start_inbox(run, &[]).await?;
    let output = inbox.take_output()?;
    tokio::select! {
        figures = sender.send_all(&inbox, true) => figures,
        Err(error) = read_output(output, &sender.ledger, sender.application) => Err(error),
    }
}

pub(super) async fn forwarding(run: Run<'_>) -> Result<Vec<Figure>> {
    let sender = Sender::new(run.size(120_000))?;
    let (_application, _folder, inbox) = sender.start_forwarding(run, Manner::Healthy, "16").await?;
    sender.send_all(&inbox, false).await
}

pub(super) async fn to_a_slow_application(run: Run<'_>) -> Result<Vec<Figure>> {
    let sender = Sender::new(run.size(6_000))?;
    let (_application, _folder, inbox) = sender.start_forwarding(run, Manner::Batching, "64").await?;
    sender.send_all(&inbox, false).await
}

pub(super) async fn replay(run: Run<'_>) -> Result<Vec<Figure>> {
    let sender = Sender::new(run.size(1_000_000))?;
    let (_application, folder, inbox) = sender.start_forwarding(run, Manner::Healthy, "16").await?;
    sender.send_all(&inbox, false).await?;

    let (binary, folder) = (run.options.places.binary()?, folder.path().display().to_string());
    let command = async |name| run_to_its_end(&binary, &["inbox", name, "--json", "--data-dir", &folder]).await;
    let status = command("status").await?;
    inbox.reset_peak_memory()?;
    let replay = command("replay").await?;
    let queued = serde_json::from_slice::<Value>(&replay.output)?["queued"].take();
    ensure!(queued == sender.events, "the replay queued {queued} of {} events", sender.events);
    Ok(vec![
        Figure::time("status", status.time),
        Figure::new("events queued", sender.events as f64 / replay.time.as_secs_f64(), Unit::PerSecond),
        Figure::memory("peak memory of the replay", replay.peak_memory_bytes),
        Figure::memory("peak memory of the inbox meanwhile", inbox.peak_memory_bytes()?),
    ])
}

/// Plays the server that delivers to the inbox.
struct Sender {
    ledger: Rc<RefCell<Ledger>>,
    org: usize,
    /// Its number in the ledger.
    application: usize,
    secret: Secret,
    filler: Filler,
    events: usize,
}

impl Sender {
    fn new(events: usize) -> Result<Self> {
        let mut ledger = Ledger::default();
        let org = ledger.add_org();
        let (application, secret, filler) = (ledger.add_reader(org), Secret::generate()?, Filler::new(1 << 10));
        Ok(Self { ledger: Rc::new(ledger.into()), org, application, secret, filler, events })
    }

    async fn start_inbox(&self, run: Run<'_>, flags: &[&str]) -> Result<(TempDir, Process)> {
        let folder = TempDir::new()?;
        let args = ["receive", "--secret", self.secret.expose(), "--data-dir", &folder.path().display().to_string()];
        let inbox = Process::start(run.options.places.binary()?, &[&args, flags].concat()).await?;
        Ok((folder, inbox))
    }

    async fn start_forwarding(
        &self,
        run: Run<'_>,
        manner: Manner,
        in_flight: &str,
    ) -> Result<(Receiver, TempDir, Process)> {
        let application = Receiver::start(self.ledger.clone(), None)?;
        let url = application.url(manner, Some(self.application));
        let flags = ["--forward-to", &url, "--ordering", "object", "--max-in-flight", in_flight];
        let (folder, inbox) = self.start_inbox(run, &flags).await?;
        Ok((application, folder, inbox))
    }

    async fn send_all(&self, inbox: &Process, is_in_order: bool) -> Result<Vec<Figure>> {
        let started = Instant::now();
        try_join_all((0..CONNECTIONS).map(|_| self.work(inbox.address))).await?;
        let time = started.elapsed();
        settled(&self.ledger, is_in_order).await?;
        let handed_on = self.ledger.borrow().timing(&[self.application].into(), 0)?;
        Ok(vec![
            Figure::new("events stored", self.events as f64 / time.as_secs_f64(), Unit::PerSecond),
            Figure::new("events handed on", handed_on.deliveries_per_second, Unit::PerSecond),
            Figure::memory("peak memory", inbox.peak_memory_bytes()?),
        ])
    }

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

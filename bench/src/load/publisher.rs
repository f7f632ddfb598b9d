//! The publishers: connections that each wait for one answer before they send the next request.

use super::{Filler, Ledger, Org};
use crate::http::{Client, Request};
use crate::target::Server;
use anyhow::{Context, Result, bail};
use futures_util::future::try_join_all;
use hookstep_protocol::{Message, Scheme};
use std::cell::{Cell, RefCell};
use std::time::{Duration, Instant};
use std::{fmt::Write, ops::Range};
use tokio::time::{sleep, sleep_until};

pub(crate) const CONNECTIONS: usize = 64;
const OVERLOAD_PAUSE: Duration = Duration::from_millis(10);
const OVERLOAD_TRIES: usize = 3000;

#[derive(Clone, Copy)]
pub(crate) enum Amount {
    /// This many events, as fast as they are accepted.
    Events(usize),
    /// As many as are accepted in this time.
    Flood(Duration),
    /// At a steady pace for this time.
    Paced { requests_per_second: u32, time: Duration },
}

#[derive(Clone, Copy)]
pub(crate) struct Load {
    pub amount: Amount,
    pub connections: usize,
    pub kind: &'static str,
    pub data_bytes: usize,
    /// Events in a request. More than one go to the batch route.
    pub batch: usize,
    pub idempotency_keys: bool,
}

impl Load {
    pub(crate) fn of(amount: Amount) -> Self {
        let kind = "card.updated";
        Self { amount, connections: CONNECTIONS, kind, data_bytes: 1 << 10, batch: 1, idempotency_keys: false }
    }

    pub(crate) fn events(count: usize) -> Self {
        Self::of(Amount::Events(count))
    }

    /// The same events in batches, from few enough connections that not too many are under way at once.
    pub(crate) fn batched(self) -> Self {
        Self { batch: 100, connections: 8, ..self }
    }
}

pub(crate) async fn publish(server: &Server, ledger: &RefCell<Ledger>, orgs: &[Org], load: Load) -> Result<()> {
    let filler = Filler::new(load.data_bytes);
    let addresses = server.addresses.iter().cycle().take(load.connections);
    let clients = try_join_all(addresses.map(|&address| Client::connect(address))).await?;
    let publisher = Publisher { server, ledger, orgs, load, filler, started: Instant::now(), turns: Cell::new(0) };
    try_join_all(clients.into_iter().map(|client| publisher.work(client))).await?;
    Ok(())
}

struct Publisher<'a> {
    server: &'a Server,
    ledger: &'a RefCell<Ledger>,
    orgs: &'a [Org],
    load: Load,
    filler: Filler,
    started: Instant,
    /// Requests begun so far, over all connections.
    turns: Cell<usize>,
}

impl Publisher<'_> {
    async fn work(&self, mut client: Client) -> Result<()> {
        let (mut headers, mut body) = (String::new(), String::new());
        loop {
            let turn = self.turns.replace(self.turns.get() + 1);
            let Some((count, sent)) = self.wait_for(turn).await else { return Ok(()) };
            let org = &self.orgs[turn % self.orgs.len()];
            let events = self.ledger.borrow_mut().send(org.number, count, sent);

            headers.clone_from(&org.account.headers);
            if self.load.idempotency_keys {
                // Random, as callers' keys are. Rising ones would be kinder to an index.
                write!(headers, "Idempotency-Key: {:032x}\r\n", rand::random::<u128>())?;
            }
            self.write_body(&mut body, events.clone())?;
            if let Some(secret) = &org.account.source_secret {
                headers = format!("X-GitHub-Event: updated\r\nX-GitHub-Delivery: {:032x}\r\n", rand::random::<u128>());
                for (name, value) in Scheme::GITHUB.sign([secret], &Message::new("", 0, body.as_bytes())) {
                    write!(headers, "{name}: {value}\r\n")?;
                }
            }
            let path = if self.load.batch > 1 { "/v1/events/batch" } else { &org.account.publish_path };
            send_until_taken(&mut client, Request::post(path, &headers, &body)).await?;
            self.ledger.borrow_mut().accept(events, Instant::now());
        }
    }

    /// How many events this turn sends, and when they count as sent. `None` once the load is over.
    async fn wait_for(&self, turn: usize) -> Option<(usize, Instant)> {
        let (batch, now) = (self.load.batch, Instant::now());
        match self.load.amount {
            Amount::Events(total) => (turn * batch < total).then(|| (batch.min(total - turn * batch), now)),
            Amount::Flood(time) => (now < self.started + time).then_some((batch, now)),
            Amount::Paced { requests_per_second, time } => {
                let due = self.started + Duration::from_secs(turn as u64) / requests_per_second;
                if due >= self.started + time {
                    return None;
                }
                // No connection was free on time. That wait is the server's doing, so it counts as latency.
                if due <= now {
                    return Some((batch, due));
                }
                sleep_until(due.into()).await;
                Some((batch, Instant::now()))
            }
        }
    }

    fn write_body(&self, body: &mut String, events: Range<usize>) -> Result<()> {
        let (opening, closing) = if self.load.batch > 1 { (r#"{"events":["#, "]}") } else { ("", "") };
        body.clear();
        for (place, event) in events.enumerate() {
            body.push_str(if place == 0 { opening } else { "," });
            self.server.api.write_event(body, self.load.kind, event, self.filler.data(event))?;
        }
        body.push_str(closing);
        Ok(())
    }
}

/// A 429 means that nothing was stored, so the request is sent again. Any other refusal fails the run.
async fn send_until_taken(client: &mut Client, request: Request<'_>) -> Result<()> {
    for _ in 0..OVERLOAD_TRIES {
        let answer = client.send(request).await?;
        if answer.status() != "429" {
            return answer.success().map(drop).context("cannot publish");
        }
        sleep(OVERLOAD_PAUSE).await;
    }
    bail!("cannot publish: the answer was 429 {OVERLOAD_TRIES} times in a row")
}

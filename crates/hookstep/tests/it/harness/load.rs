//! Publishers that keep going through any failure, and the one check of what then happened.

use std::collections::{BTreeMap, HashSet};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde_json::json;
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};

use super::{Api, Json, Received, Receiver, eventually, in_time};

const PUBLISHERS: usize = 3;
const MAX_EVENTS_EACH: usize = 100_000;
const WEBHOOKS: usize = 6;
/// Leaves the lines time to keep up, in a debug build on a busy machine.
const BETWEEN_EVENTS: Duration = Duration::from_millis(50);

pub struct Load {
    pub receiver: Receiver,
    acknowledged: Arc<Mutex<Vec<String>>>,
    is_over: Arc<AtomicBool>,
    publishers: JoinSet<()>,
}

impl Load {
    /// Registers webhooks, and publishes to these servers in turn. An event is repeated until it is acknowledged.
    pub async fn start(servers: Vec<Api>) -> Self {
        let receiver = Receiver::start().await;
        for number in 0..WEBHOOKS {
            servers[0].register(&format!("{}/{number}", receiver.url())).await;
        }
        let mut load =
            Self { receiver, acknowledged: Arc::default(), is_over: Arc::default(), publishers: JoinSet::new() };
        for publisher in 0..PUBLISHERS {
            let (servers, acknowledged, is_over) = (servers.clone(), load.acknowledged.clone(), load.is_over.clone());
            load.publishers.spawn(async move {
                let mut servers = servers.iter().cycle().skip(publisher);
                for number in (0..MAX_EVENTS_EACH).take_while(|_| !is_over.load(Relaxed)) {
                    let id = publish(&mut servers, format!("{publisher}-{number}")).await;
                    acknowledged.lock().unwrap().push(id);
                    sleep(BETWEEN_EVENTS).await;
                }
            });
        }
        load
    }

    pub fn acknowledged(&self) -> Vec<String> {
        self.acknowledged.lock().unwrap().clone()
    }

    /// Waits until an event that is published from now on has reached every webhook.
    pub async fn flows(&self) {
        let place = self.acknowledged().len() + PUBLISHERS;
        let id = eventually("another event", async || self.acknowledged.lock().unwrap().get(place).cloned()).await;
        let reached = |requests: Vec<Received>| {
            HashSet::<_>::from_iter(requests.into_iter().filter(|r| r.header("webhook-id") == id).map(|r| r.target))
                .len()
        };
        eventually("every webhook to get it", async || (reached(self.receiver.requests()) == WEBHOOKS).then_some(()))
            .await;
    }

    /// Stops publishing, lets the lines drain, and checks the whole history.
    pub async fn check(mut self, api: &Api, repeats_each: usize) {
        self.is_over.store(true, Relaxed);
        in_time("the publishers to finish", std::mem::take(&mut self.publishers).join_all()).await;
        let is_drained = async || api.list("/v1/webhooks").await.iter().all(|hook| hook["pending"] == 0).then_some(());
        eventually("the lines to drain", is_drained).await;

        let feed = Vec::from_iter(
            api.list("/v1/webhook-events?type=*&limit=1000").await.iter().map(|e| e["id"].text().to_owned()),
        );
        let mut acknowledged = self.acknowledged();
        acknowledged.sort();
        assert!(
            feed == acknowledged,
            "the feed has {} events, and {} were acknowledged",
            feed.len(),
            acknowledged.len()
        );

        let mut lines: BTreeMap<_, Vec<_>> = BTreeMap::new();
        self.receiver
            .requests()
            .into_iter()
            .for_each(|request| lines.entry(request.target.clone()).or_default().push(request));
        assert_eq!(lines.len(), WEBHOOKS);
        lines.values().for_each(|requests| check_line(requests, &feed, repeats_each));
    }
}

async fn publish(servers: &mut impl Iterator<Item = &Api>, key: String) -> String {
    let event = json!({"type": "card.updated", "idempotency_key": key}).to_string();
    in_time("an acknowledgement", async {
        for server in servers {
            match timeout(Duration::from_secs(1), server.try_send("POST", "/v1/events", event.clone())).await {
                Ok(Ok(reply)) if reply.status != 503 => return reply.expect(202)["id"].text().to_owned(),
                _ => sleep(Duration::from_millis(10)).await,
            }
        }
        unreachable!("the servers come round for ever")
    })
    .await
}

/// A webhook must get the feed's events, each under its own sequence and first in that order. A repeat is an attempt
/// that was made and never recorded, so it comes again under the same number.
pub fn check_line(requests: &[Received], feed: &[String], allowed_repeats: usize) {
    let (mut reached, mut attempts, mut repeats) = (0, HashSet::new(), 0);
    for request in requests {
        let sequence = request.sequence() as usize;
        assert_eq!(
            feed.get(sequence - 1).map(String::as_str),
            Some(request.header("webhook-id")),
            "sequence {sequence} was reused"
        );
        assert!(sequence <= reached + 1, "{sequence} came before {}", reached + 1);
        reached = reached.max(sequence);
        repeats += usize::from(!attempts.insert((sequence, request.attempt())));
    }
    assert_eq!(reached, feed.len(), "deliveries were lost");
    assert!(repeats <= allowed_repeats, "{repeats} attempts were repeated, and {allowed_repeats} may be");
}

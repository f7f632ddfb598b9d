//! Publishers that keep going through any failure, and whose [`History`] is checked at the end.

use std::collections::HashSet;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};

use super::inbox::signed;
use super::{Api, Counts, History, Inbox, Json, Receiver, Repeats, eventually, in_time};

const PUBLISHERS: usize = 3;
const MAX_EVENTS_EACH: usize = 100_000;
/// Of the requests to a sender, one in so many is a batch.
const BATCH_EVERY: usize = 4;
const BATCH: usize = 3;
const WEBHOOKS: usize = 6;
const BETWEEN_EVENTS: Duration = Duration::from_millis(50);
/// For each so many events that they are ahead of the lines, publishers rest once more, so a busy machine keeps up.
const LEAD: usize = 20;
const MAX_RESTS: usize = 10;

pub struct Load {
    pub receiver: Arc<Receiver>,
    lines: usize,
    progress: Arc<Progress>,
    /// Each returns the ids that it had acknowledged.
    publishers: JoinSet<Vec<String>>,
}

#[derive(Default)]
struct Progress {
    /// Each id, with the time of its first try.
    acknowledged: Mutex<Vec<(String, Instant)>>,
    refusals: AtomicUsize,
    is_over: AtomicBool,
}

/// Where events go in.
#[derive(Clone)]
enum Door {
    Sender(Api),
    Inbox(Api),
}

impl Load {
    /// Registers webhooks, and publishes to these servers in turn. An event is repeated until it is acknowledged.
    pub async fn start(servers: Vec<Api>) -> Self {
        Self::on_senders(servers, 1).await
    }

    /// [`Self::start`], as fast as the lines can follow.
    pub async fn heavy(servers: Vec<Api>) -> Self {
        Self::on_senders(servers, 0).await
    }

    /// A heavy load of deliveries to an inbox that forwards to `application`.
    pub fn on_inbox(inbox: &Inbox, application: Receiver) -> Self {
        Self::through(&[Door::Inbox(inbox.client())], application, 1, 0)
    }

    async fn on_senders(servers: Vec<Api>, min_rests: usize) -> Self {
        let receiver = Receiver::start().await;
        for number in 0..WEBHOOKS {
            servers[0].register(&format!("{}/{number}", receiver.url())).await;
        }
        Self::through(&Vec::from_iter(servers.into_iter().map(Door::Sender)), receiver, WEBHOOKS, min_rests)
    }

    fn through(doors: &[Door], receiver: Receiver, lines: usize, min_rests: usize) -> Self {
        let mut load = Self { receiver: receiver.into(), lines, progress: Arc::default(), publishers: JoinSet::new() };
        for publisher in 0..PUBLISHERS {
            let (doors, receiver, progress) = (doors.to_vec(), load.receiver.clone(), load.progress.clone());
            load.publishers.spawn(async move {
                let (mut doors, mut own) = (doors.iter().cycle().skip(publisher), Vec::new());
                for number in (0..MAX_EVENTS_EACH).take_while(|_| !progress.is_over.load(Relaxed)) {
                    let begun = Instant::now();
                    let batch = if number % BATCH_EVERY == BATCH_EVERY - 1 { BATCH } else { 1 };
                    let ids = publish(&mut doors, &format!("{publisher}-{number}"), batch, &progress).await;
                    progress.acknowledged.lock().unwrap().extend(ids.iter().map(|id| (id.clone(), begun)));
                    own.extend(ids);
                    let ahead = progress.count().saturating_sub(receiver.count() / lines);
                    sleep(BETWEEN_EVENTS * (ahead / LEAD).clamp(min_rests, MAX_RESTS) as u32).await;
                }
                own
            });
        }
        load
    }

    /// Waits until an event that is published from now on has reached every webhook.
    pub async fn flows(&self) {
        let (earlier, now, acknowledged) = (self.receiver.count(), Instant::now(), &self.progress.acknowledged);
        let first_new = async || acknowledged.lock().unwrap().iter().find(|(_, begun)| *begun > now).cloned();
        let (id, _) = eventually("another event", first_new).await;
        eventually("every webhook to get it", async || {
            let requests = self.receiver.requests_after(earlier).into_iter().filter(|r| r.header("webhook-id") == id);
            (HashSet::<_>::from_iter(requests.map(|request| request.target)).len() == self.lines).then_some(())
        })
        .await;
    }

    /// Waits until publishers have been answered 503 a few more times.
    pub async fn is_refused(&self) {
        let enough = self.progress.refusals.load(Relaxed) + PUBLISHERS;
        eventually("refusals", async || (self.progress.refusals.load(Relaxed) >= enough).then_some(())).await;
    }

    /// Stops publishing, lets the lines drain, and checks the whole history.
    pub async fn check(self, api: &Api, allowed: Repeats) -> Counts {
        self.finish(allowed, async {
            let is_drained = async || api.list("/v1/webhooks").await.iter().all(|w| w["pending"] == 0).then_some(());
            eventually("the lines to drain", is_drained).await;
            let feed = ids(&api.list("/v1/webhook-events?type=*&limit=1000").await);
            assert!(feed.is_sorted(), "ids do not rise along the feed");
            feed
        })
        .await
    }

    /// [`Self::check`] for a load [on an inbox](Self::on_inbox).
    pub async fn check_inbox(self, inbox: &Inbox, allowed: Repeats) -> Counts {
        let is_drained = async || Some(inbox.list().await).filter(|all| all.iter().all(|e| e["status"] == "handled"));
        self.finish(allowed, async { ids(eventually("the inbox to drain", is_drained).await.iter().rev()) }).await
    }

    async fn finish(self, allowed: Repeats, drained_feed: impl Future<Output = Vec<String>>) -> Counts {
        self.progress.is_over.store(true, Relaxed);
        let acknowledged = in_time("the publishers to finish", self.publishers.join_all()).await;
        let feed = drained_feed.await;
        let history = History { acknowledged, feed, lines: History::lines_of(&self.receiver.requests()) };
        assert_eq!(history.lines.len(), self.lines);
        history.check(allowed).unwrap_or_else(|breach| panic!("{breach}"))
    }
}

impl Progress {
    fn count(&self) -> usize {
        self.acknowledged.lock().unwrap().len()
    }
}

/// Returns the events' ids. An inbox gets only one.
async fn publish(doors: &mut impl Iterator<Item = &Door>, key: &str, count: usize, progress: &Progress) -> Vec<String> {
    let events =
        Vec::from_iter((0..count).map(|at| json!({"type": "card.updated", "idempotency_key": format!("{key}.{at}")})));
    let (event, batch) = (events[0].to_string(), json!({"events": events}).to_string());
    in_time("an acknowledgement", async {
        for door in doors {
            let (client, path, body) = match door {
                Door::Sender(api) if count > 1 => (api, "/v1/events/batch", &batch),
                Door::Sender(api) => (api, "/v1/events", &event),
                Door::Inbox(client) => (&signed(client, key, event.as_bytes(), 0), "/v1/events", &event),
            };
            match (door, timeout(Duration::from_secs(1), client.try_send("POST", path, body.clone())).await) {
                (_, Ok(Ok(reply))) if reply.status == 503 => _ = progress.refusals.fetch_add(1, Relaxed),
                (Door::Sender(_), Ok(Ok(reply))) if count > 1 => {
                    return ids(reply.expect(202)["data"].as_array().unwrap());
                }
                (Door::Sender(_), Ok(Ok(reply))) => return ids([&reply.expect(202)]),
                (Door::Inbox(_), Ok(Ok(reply))) => {
                    reply.expect(204);
                    return vec![key.to_owned()];
                }
                _ => {}
            }
            sleep(Duration::from_millis(10)).await;
        }
        unreachable!("the servers come round for ever")
    })
    .await
}

fn ids<'a>(events: impl IntoIterator<Item = &'a Value>) -> Vec<String> {
    events.into_iter().map(|event| event["id"].text().to_owned()).collect()
}

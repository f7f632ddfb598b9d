//! Beside the main load, an organisation with a webhook for each ordering, one with batches, and one that keeps changing.
//! Their receiver fails some first attempts, so that deliveries are parked and batches are repeated and halved.

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use serde_json::{Value, json};
use tokio::task::JoinHandle;
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;

use crate::harness::{Api, Json, Received, Receiver, Reply, each, eventually, in_time};

const EVENTS: usize = 6;
const OBJECTS: usize = 4;
const IN_FLIGHT: usize = 3;
const MAX_ROUNDS: usize = 2000;
const BETWEEN_ROUNDS: Duration = Duration::from_millis(60);
const LINES: [&str; 4] = ["object", "none", "batches", "changing"];

fn options(line: &str) -> Value {
    match line {
        "object" | "none" => json!({"ordering": line, "max_in_flight": IN_FLIGHT, "batch": null}),
        "batches" => json!({"ordering": "strict", "max_in_flight": 1, "batch": {"max_events": 4}}),
        _ => json!({"ordering": "strict", "max_in_flight": 1, "batch": null}),
    }
}

fn events_in(request: &Received) -> Vec<Value> {
    let body = request.json();
    body.get("events").map_or_else(|| vec![body.clone()], |events| events.items().to_vec())
}

fn status_for(request: &Received) -> u16 {
    let sequences = each(&events_in(request), "sequence");
    let holds_one_in = |so_many| sequences.iter().any(|sequence| sequence.as_u64().unwrap() % so_many == 0);
    match request.attempt() {
        1 if holds_one_in(29) => 422,
        1 if holds_one_in(17) => 500,
        _ => 200,
    }
}

pub struct OrderingsLoad {
    receiver: Receiver,
    is_over: CancellationToken,
    /// Returns the events that were acknowledged.
    publisher: JoinHandle<Vec<Value>>,
}

impl OrderingsLoad {
    pub async fn start(servers: &[Api]) -> Self {
        let (api, receiver) = (servers[0].create_org("orderings").await, Receiver::start().await);
        receiver.answer_with(|request| status_for(request).into());
        let mut changing = String::new();
        for line in LINES {
            let mut body = options(line);
            (body["url"], body["events"]) = (json!(format!("{}/{line}", receiver.url())), json!(["*"]));
            body["retry_schedule"] = json!(["100ms", "100ms", "100ms", "1m"]);
            changing = api.register_with(body).await.path();
        }
        let servers = Vec::from_iter(servers.iter().map(|api| api.in_org("orderings")));
        let is_over = CancellationToken::new();
        Self { receiver, publisher: tokio::spawn(keep_publishing(servers, changing, is_over.clone())), is_over }
    }

    /// `kills` is `None` after power cuts, which may repeat more than was in flight.
    pub async fn check(self, api: &Api, kills: Option<usize>) {
        self.is_over.cancel();
        let (acknowledged, api) = (in_time("the last round", self.publisher).await.unwrap(), api.in_org("orderings"));
        let is_drained = async || api.list("/v1/webhooks").await.iter().all(|it| it["pending"] == 0).then_some(());
        eventually("the lines of each ordering to drain", is_drained).await;

        let (requests, acknowledged) = (self.receiver.requests(), HashSet::from_iter(each(&acknowledged, "id")));
        for line in LINES {
            let requests = Vec::from_iter(requests.iter().filter(|request| request.target.ends_with(line)));
            let taken = Vec::from_iter(requests.iter().filter(|it| status_for(it) == 200).flat_map(|it| events_in(it)));
            assert!(HashSet::<Value>::from_iter(each(&taken, "id")) == acknowledged, "{line}: events were lost");
            if let Some(kills) = kills {
                assert!(taken.len() - acknowledged.len() <= kills * 4, "{line}: more was repeated than was in flight");
                check_order(line, &requests);
            }
        }
    }
}

/// Nothing is sent before the receiver has taken what it must follow, and an id always names the same batch.
///
/// If batches are turned off while one is in flight at a kill, its events come again one by one. So an event may come
/// again after a later one only if both were in that batch, and then the later one must come again too.
fn check_order(line: &str, requests: &[&Received]) {
    let step = match line {
        "none" => return,
        "batches" => 1,
        _ => OBJECTS as u64,
    };
    let sequences_in = |request| Vec::from_iter(events_in(request).iter().map(|it| it["sequence"].as_u64().unwrap()));
    // With each sequence goes the place of the request in which it was taken.
    let (mut taken, mut owed, mut batches) = (HashMap::new(), HashSet::new(), HashMap::new());
    for (place, &request) in requests.iter().enumerate() {
        let sequences = sequences_in(request);
        let lately = || {
            Vec::from_iter(
                requests[place.saturating_sub(20)..=place].iter().map(|it| (sequences_in(it), status_for(it))),
            )
        };
        for &sequence in &sequences {
            let follows =
                sequence <= step || taken.contains_key(&(sequence - step)) || sequences.contains(&(sequence - step));
            assert!(follows, "{line}: {sequence} came before {}: {:?}", sequence - step, lately());
            let mut later = sequence + step;
            while !sequences.contains(&later)
                && let Some(its_place) = taken.remove(&later)
            {
                let came_together = line == "changing" && taken.get(&sequence) == Some(&its_place);
                assert!(came_together, "{line}: {sequence} came again after {later}: {:?}", lately());
                owed.insert(later);
                later += step;
            }
        }
        taken.extend(sequences.iter().filter(|_| status_for(request) == 200).map(|&sequence| (sequence, place)));
        // A repeat of an attempt that was never recorded has the same number.
        let batch = (request.header("webhook-id"), sequences.clone());
        let earlier = batches.insert((sequences[0], request.attempt()), batch.clone());
        assert!(
            line != "batches" || earlier.is_none_or(|earlier| earlier == batch),
            "{batch:?} was repeated as another"
        );
    }
    assert!(owed.iter().all(|sequence| taken.contains_key(sequence)), "{line}: one of {owed:?} did not come again");
}

async fn keep_publishing(servers: Vec<Api>, changing: String, is_over: CancellationToken) -> Vec<Value> {
    let (mut servers, mut acknowledged) = (servers.iter().cycle(), Vec::new());
    for round in 0..MAX_ROUNDS {
        let about =
            |at| json!({"type": "card.updated", "object": {"type": "card", "id": (round * EVENTS + at) % OBJECTS}});
        let batch = json!({"events": Vec::from_iter((0..EVENTS).map(about))});
        let reply = insist(&mut servers, ("POST", "/v1/events/batch"), round, &batch).await.expect(202);
        acknowledged.extend(reply["data"].items().iter().cloned());
        let next = options(["object", "batches", "object", "strict"][round % 4]);
        insist(&mut servers, ("PATCH", &changing), round, &next).await.expect(200);
        if is_over.run_until_cancelled(sleep(BETWEEN_ROUNDS)).await.is_none() {
            break;
        }
    }
    acknowledged
}

async fn insist(
    servers: &mut impl Iterator<Item = &Api>,
    (method, path): (&str, &str),
    key: usize,
    body: &Value,
) -> Reply {
    loop {
        let api = servers.next().unwrap().with_header("idempotency-key", format!("{method}-{key}"));
        match timeout(Duration::from_secs(5), api.try_send(method, path, body.to_string())).await {
            Ok(Ok(reply)) if reply.status != 503 => return reply,
            _ => sleep(Duration::from_millis(10)).await,
        }
    }
}

//! Beside the main load, an organisation whose every batch makes more deliveries than one group commit takes.

use std::time::Duration;

use serde_json::{Value, json};
use tokio::task::JoinHandle;
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;

use crate::harness::{Api, Receiver, each, in_time};

const WEBHOOKS: usize = 105;
const EVENTS: usize = 40;
const MAX_BATCHES: usize = 500;
const BETWEEN_BATCHES: Duration = Duration::from_millis(700);

pub struct WideLoad {
    is_over: CancellationToken,
    /// Returns the events that were acknowledged.
    publisher: JoinHandle<Vec<Value>>,
}

impl WideLoad {
    /// Its webhooks are paused, so that it costs the other lines little.
    pub async fn start(servers: &[Api]) -> Self {
        let (api, receiver) = (servers[0].create_org("wide").await, Receiver::start().await);
        for _ in 0..WEBHOOKS {
            api.register(&receiver.url()).await.pause().await;
        }
        let (servers, is_over) =
            (Vec::from_iter(servers.iter().map(|api| api.in_org("wide"))), CancellationToken::new());
        Self { publisher: tokio::spawn(keep_publishing(servers, is_over.clone())), is_over }
    }

    /// Every line must hold each acknowledged event once, in order, and nothing else.
    pub async fn check(self, api: &Api) {
        self.is_over.cancel();
        let (acknowledged, api) =
            (each(&in_time("the last batch", self.publisher).await.unwrap(), "id"), api.in_org("wide"));
        assert_eq!(
            each(&api.list("/v1/webhook-events?limit=1000").await, "id"),
            acknowledged,
            "acknowledged events were lost"
        );
        let webhooks = api.list("/v1/webhooks").await;
        assert_eq!(each(&webhooks, "pending"), vec![json!(acknowledged.len()); WEBHOOKS]);
        for webhook in [&webhooks[0], &webhooks[WEBHOOKS - 1]] {
            let mut line =
                api.list(&format!("/v1/webhooks/{}/deliveries?limit=100", webhook["id"].as_str().unwrap())).await;
            line.reverse();
            assert_eq!(each(&line, "event_id"), acknowledged);
        }
    }
}

/// A batch is repeated under its `Idempotency-Key` until it is acknowledged.
async fn keep_publishing(servers: Vec<Api>, is_over: CancellationToken) -> Vec<Value> {
    let (mut servers, mut acknowledged) = (servers.iter().cycle(), Vec::new());
    let batch = json!({"events": vec![json!({"type": "wide"}); EVENTS]}).to_string();
    for key in 0..MAX_BATCHES {
        let reply = loop {
            let api = servers.next().unwrap().with_header("idempotency-key", key);
            match timeout(Duration::from_secs(5), api.try_send("POST", "/v1/events/batch", batch.clone())).await {
                Ok(Ok(reply)) if reply.status != 503 => break reply.expect(202),
                _ => sleep(Duration::from_millis(10)).await,
            }
        };
        acknowledged.extend(reply["data"].as_array().unwrap().iter().cloned());
        if is_over.run_until_cancelled(sleep(BETWEEN_BATCHES)).await.is_none() {
            break;
        }
    }
    acknowledged
}

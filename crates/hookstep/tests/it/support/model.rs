//! Verdicts and recoveries agree with a plain model, through edits, outages, deletions and kills.

use rand::{RngExt, SeedableRng, rngs::StdRng};
use serde_json::{Value, json};

use super::{ended, impatient, outcomes, recover, server};
use crate::harness::{Api, Json, Receiver, Server, Webhook};

const STEPS: usize = 70;

struct Twin {
    webhook: Webhook,
    receiver: Receiver,
    answer: u16,
    pattern: &'static str,
    /// The only `/data/n` that passes.
    filter: Option<u8>,
    is_disabled: bool,
    /// How many events there were when it was deleted.
    deleted_at: Option<usize>,
    /// For each event, with whether it is dismissed.
    verdicts: Vec<(&'static str, bool)>,
    line: Vec<usize>,
}

impl Twin {
    fn is_undelivered(&self, event: usize) -> bool {
        matches!(self.verdicts[event], ("exhausted" | "disabled", false))
    }

    fn queue(&mut self, event: usize) {
        self.verdicts[event] = ("pending", false);
        self.line.push(event);
    }

    async fn settle(&mut self) {
        self.is_disabled |= self.answer == 410 && !self.line.is_empty();
        if !self.is_disabled {
            for event in self.line.drain(..) {
                self.verdicts[event].0 = if self.answer == 200 { "delivered" } else { "exhausted" };
            }
        }
        self.webhook.until("status", if self.is_disabled { "disabled" } else { "active" }).await;
        let real = self.webhook.until("pending", self.line.len()).await;
        assert_eq!(real["undelivered"], (0..self.verdicts.len()).filter(|&event| self.is_undelivered(event)).count());
    }
}

struct World {
    server: Server,
    api: Api,
    random: StdRng,
    twins: Vec<Twin>,
    events: Vec<Value>,
}

fn live(twins: &mut [Twin]) -> impl Iterator<Item = &mut Twin> {
    twins.iter_mut().filter(|twin| twin.deleted_at.is_none())
}

impl World {
    async fn register(&mut self) {
        let (receiver, verdicts) = (Receiver::start().await, vec![("registered_later", false); self.events.len()]);
        let (webhook, line) = (impatient(&self.api, &receiver).await, Vec::new());
        self.twins.push(Twin {
            webhook,
            receiver,
            answer: 200,
            pattern: "*",
            filter: None,
            is_disabled: false,
            deleted_at: None,
            verdicts,
            line,
        });
    }

    async fn publish(&mut self) {
        let (r#type, n) = (["a", "b"][self.random.random_range(0..2)], self.random.random_range(0..2));
        self.events.push(self.api.publish_with(json!({"type": r#type, "data": {"n": n}})).await);
        for twin in live(&mut self.twins) {
            let verdict = match () {
                () if twin.pattern != "*" && twin.pattern != r#type => "not_subscribed",
                () if twin.filter.is_some_and(|only| only != n) => "filtered",
                () if twin.is_disabled => "disabled",
                () => "pending",
            };
            twin.verdicts.push((verdict, false));
            twin.line.extend((verdict == "pending").then_some(self.events.len() - 1));
        }
    }

    async fn meddle(&mut self) {
        let pick = self.random.random_range(0..self.twins.len());
        let Some(twin) = live(&mut self.twins[pick..]).next() else { return self.register().await };
        match self.random.random_range(0..12) {
            0..3 => {
                twin.pattern = ["*", "*", "a", "b"][self.random.random_range(0..4)];
                twin.filter = [None, None, Some(0), Some(1)][self.random.random_range(0..4)];
                let filter = twin.filter.map(|only| json!({"/data/n": [only]}));
                twin.webhook.patch(json!({"events": [twin.pattern], "filter": filter})).await.expect(200);
            }
            3..11 => {
                twin.answer = [200, 500, 500, 410][self.random.random_range(0..4)];
                twin.receiver.always(twin.answer);
                twin.webhook.post("resume", json!({"redeliver_exhausted": false})).await.expect(200);
                twin.is_disabled = false;
            }
            _ => {
                self.api.delete(&twin.webhook.path()).await.expect(204);
                twin.deleted_at = Some(self.events.len());
            }
        }
    }

    async fn recover(&mut self) {
        let (first, dismiss) = (self.random.random_range(0..self.events.len()), self.random.random_ratio(1, 4));
        let (mut undelivered, mut taken) = (0, 0);
        for twin in live(&mut self.twins) {
            for event in Vec::from_iter((first..self.events.len()).filter(|&event| twin.is_undelivered(event))) {
                undelivered += 1;
                taken += usize::from(dismiss || !twin.is_disabled);
                if dismiss {
                    twin.verdicts[event].1 = true;
                } else if !twin.is_disabled {
                    twin.queue(event);
                }
            }
        }
        let orders = |dry_run: bool| json!({"created_since": self.events[first]["created_at"], "dismiss": dismiss, "dry_run": dry_run});
        assert_eq!(self.api.post("/v1/recoveries", orders(true)).await.expect(200)["undelivered"], undelivered);
        let recovery = self.api.post("/v1/recoveries", orders(false)).await.expect(202);
        if self.random.random_ratio(1, 3) {
            self.server.restart().await;
        }
        assert_eq!(ended(&self.api, &recovery).await[if dismiss { "dismissed" } else { "queued" }], taken);
    }

    async fn compare(&self) {
        for (number, event) in self.events.iter().enumerate() {
            let expected = self.twins.iter().filter_map(|twin| match twin.deleted_at {
                Some(at) => (number < at).then_some((&*twin.webhook.id, "webhook_deleted")),
                None => Some((&*twin.webhook.id, twin.verdicts[number].0)),
            });
            let real = outcomes(&self.api, event).await;
            let real = real.iter().map(|outcome| (outcome["webhook_id"].text(), outcome["verdict"].text()));
            assert_eq!(Vec::from_iter(real), Vec::from_iter(expected), "event {number}");
        }
    }
}

async fn run(seed: u64) {
    let server = server().await;
    let mut world =
        World { api: server.api(), server, random: StdRng::seed_from_u64(seed), twins: Vec::new(), events: Vec::new() };
    world.register().await;
    world.register().await;
    world.publish().await;
    for _ in 0..STEPS {
        for twin in live(&mut world.twins) {
            twin.settle().await;
        }
        match world.random.random_range(0..20) {
            0..9 => world.publish().await,
            9..16 => world.meddle().await,
            16 => world.register().await,
            _ => world.recover().await,
        }
    }
    for twin in live(&mut world.twins) {
        twin.settle().await;
    }
    world.compare().await;

    for twin in live(&mut world.twins) {
        twin.receiver.always(200);
        twin.webhook.post("resume", json!({"redeliver_exhausted": false})).await.expect(200);
        twin.webhook.until("pending", 0).await;
    }
    let before = Vec::from_iter(live(&mut world.twins).map(|twin| twin.receiver.count()));
    recover(&world.api, json!({})).await;
    assert_eq!(recover(&world.api, json!({})).await["queued"], 0);
    for (twin, before) in live(&mut world.twins).zip(before) {
        twin.webhook.until("pending", 0).await;
        let missed = (0..world.events.len())
            .filter(|&event| twin.is_undelivered(event))
            .map(|event| world.events[event]["id"].clone());
        let sent = twin.receiver.requests_after(before).into_iter().map(|request| request.json()["id"].clone());
        assert_eq!(Vec::from_iter(sent), Vec::from_iter(missed));
    }
}

#[tokio::test]
async fn verdicts_and_recoveries_agree_with_it() {
    let seeds = std::env::var("MODEL_SEEDS").map_or(3, |seeds| seeds.parse().unwrap());
    for seed in 0..seeds {
        eprintln!("seed {seed}");
        run(seed).await;
    }
}

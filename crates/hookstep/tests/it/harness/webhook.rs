//! A registered webhook, as its owner sees it through the API.

use serde_json::{Value, json};

use super::{Api, Reply, eventually};

#[derive(Clone)]
pub struct Webhook {
    pub(super) api: Api,
    pub id: String,
    /// The secret that registration showed.
    pub secret: String,
}

impl Webhook {
    pub fn path(&self) -> String {
        format!("/v1/webhooks/{}", self.id)
    }

    pub async fn get(&self) -> Value {
        self.api.get(&self.path()).await.expect(200)
    }

    pub async fn patch(&self, changes: Value) -> Reply {
        self.api.patch(&self.path(), changes).await
    }

    /// Posts to a route under the webhook, such as `resume` or `deliveries/7/skip`.
    pub async fn post(&self, action: &str, body: Value) -> Reply {
        self.api.post(&format!("{}/{action}", self.path()), body).await
    }

    pub async fn pause(&self) -> Value {
        self.post("pause", json!({})).await.expect(200)
    }

    pub async fn resume(&self) -> Value {
        self.post("resume", json!({})).await.expect(200)
    }

    /// The whole delivery log, newest first.
    pub async fn deliveries(&self) -> Vec<Value> {
        self.api.list(&format!("{}/deliveries", self.path())).await
    }

    /// Waits until a member of the webhook has this value, and returns the webhook.
    pub async fn until(&self, member: &str, value: impl Into<Value>) -> Value {
        let value = value.into();
        eventually(&format!("the webhook's {member} to be {value}"), async || {
            Some(self.get().await).filter(|webhook| webhook[member] == value)
        })
        .await
    }

    /// Waits until the delivery with this sequence has this status, and returns it.
    pub async fn until_delivery(&self, sequence: u64, status: &str) -> Value {
        self.until_delivery_is(sequence, status, |delivery| delivery["status"] == status).await
    }

    /// Waits until the delivery with this sequence has logged at least so many attempts, and returns it.
    pub async fn until_attempts(&self, sequence: u64, count: usize) -> Value {
        let state = format!("attempted {count} times");
        self.until_delivery_is(sequence, &state, |delivery| delivery["attempts"].get(count - 1).is_some()).await
    }

    async fn until_delivery_is(&self, sequence: u64, state: &str, reached: impl Fn(&Value) -> bool) -> Value {
        eventually(&format!("delivery {sequence} to be {state}"), async || {
            self.deliveries().await.into_iter().find(|delivery| delivery["sequence"] == sequence && reached(delivery))
        })
        .await
    }
}

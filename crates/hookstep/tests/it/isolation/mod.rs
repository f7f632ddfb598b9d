//! Whatever one organisation does within the limits, another's events get through. How fast is for the benchmark.

mod locks;
mod lookups;
mod publish_rate;
mod sending;
mod wide;

use crate::harness::{Api, Receiver, Server};

/// An organisation that does nothing unusual.
struct Bystander {
    api: Api,
    receiver: Receiver,
}

impl Bystander {
    async fn on(server: &Server) -> Self {
        let (api, receiver) = (server.api().create_org("bystander").await, Receiver::start().await);
        api.register(&receiver.url()).await;
        Self { api, receiver }
    }

    /// Two events, since the second goes only once the outcome of the first is committed.
    async fn is_served(&self) {
        let before = self.receiver.count();
        self.api.publish_batch(&["one", "two"]).await;
        self.receiver.wait_for(before + 2).await;
    }
}

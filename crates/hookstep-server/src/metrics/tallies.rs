//! Counts attempts in memory and adds them to the store every few seconds, so that charts cost a delivery no write.
//! A crash loses those seconds from the charts, and nothing from the log.

use hookstep_core::{id::WebhookKey, tally::Bin};
use hookstep_store::Store;
use parking_lot::Mutex;
use std::{collections::HashMap, sync::Arc, time::Duration};

const SAVE_EVERY: Duration = Duration::from_secs(5);
/// With thousands of lines that each send now and then, saving so often would write a row for every delivery.
const MANY_COUNTS: usize = 2000;
const SAVE_MANY_EVERY: Duration = Duration::from_secs(30);

pub(crate) struct Tallies {
    store: Store,
    unsaved: Mutex<HashMap<(WebhookKey, Bin), u32>>,
}

impl Tallies {
    pub(crate) fn new(store: Store) -> Self {
        Self { store, unsaved: Mutex::default() }
    }

    pub(crate) fn count(&self, webhook: WebhookKey, bin: Bin) {
        *self.unsaved.lock().entry((webhook, bin)).or_default() += 1;
    }

    pub(crate) async fn save(&self) {
        self.save_of(|_| true).await;
    }

    pub(crate) async fn save_of(&self, is_wanted: impl Fn(WebhookKey) -> bool) {
        let unsaved = Vec::from_iter(self.unsaved.lock().extract_if(|&(webhook, _), _| is_wanted(webhook)));
        let counts = unsaved.into_iter().map(|((webhook, bin), count)| (webhook, bin, count));
        if let Err(error) = self.store.add_tallies(counts.collect()).await {
            tracing::warn!(%error, "some attempts will be missing from the charts");
        }
    }

    pub(crate) async fn keep_saving(self: Arc<Self>) {
        loop {
            tokio::time::sleep(SAVE_EVERY).await;
            if self.unsaved.lock().len() > MANY_COUNTS {
                tokio::time::sleep(SAVE_MANY_EVERY - SAVE_EVERY).await;
            }
            self.save().await;
        }
    }
}

//! Counts what comes to sources in memory, and adds it to the store every few seconds, so that no refusal costs a write.

use hookstep_store::{Store, Traffic, now};
use parking_lot::Mutex;
use std::{collections::BTreeMap, sync::Arc, time::Duration};

const SAVE_EVERY: Duration = Duration::from_secs(2);

pub(crate) struct SourceTraffic {
    store: Store,
    /// By the source's key.
    unsaved: Mutex<BTreeMap<i64, Traffic>>,
    saving: tokio::sync::Mutex<()>,
}

impl SourceTraffic {
    pub(crate) fn new(store: Store) -> Self {
        Self { store, unsaved: Mutex::default(), saving: Default::default() }
    }

    pub(crate) fn accepted(&self, source: i64) {
        self.unsaved.lock().entry(source).or_default().last_accepted_at = Some(now());
    }

    pub(crate) fn refused(&self, source: i64, cause: String) {
        let mut unsaved = self.unsaved.lock();
        let traffic = unsaved.entry(source).or_default();
        (traffic.refusals, traffic.last_refusal) = (traffic.refusals + 1, Some((now(), cause)));
    }

    /// Returns when all that was counted before is stored, unless the store fails. Then it is kept for the next time.
    pub(crate) async fn save(&self) {
        let _alone = self.saving.lock().await;
        let taken = Vec::from_iter(std::mem::take(&mut *self.unsaved.lock()));
        if taken.is_empty() || self.store.add_traffic(taken.clone()).await.is_ok() {
            return;
        }
        let mut unsaved = self.unsaved.lock();
        for (source, older) in taken {
            let newer = unsaved.entry(source).or_default();
            newer.refusals += older.refusals;
            newer.last_accepted_at = newer.last_accepted_at.or(older.last_accepted_at);
            newer.last_refusal = newer.last_refusal.take().or(older.last_refusal);
        }
    }

    pub(crate) async fn keep_saving(self: Arc<Self>) {
        loop {
            tokio::time::sleep(SAVE_EVERY).await;
            self.save().await;
        }
    }
}

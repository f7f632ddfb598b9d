//! The gauges that are read from the store. However many scrape, one count runs at a time, with a rest after it.

use super::{Label, add};
use hookstep_core::line::Status;
use hookstep_store::{LineGroup, Store, now};
use prometheus_client::metrics::{family::Family, gauge::Gauge};
use prometheus_client::registry::Registry;
use std::{sync::Arc, time::Duration};
use tokio::{sync::Mutex, time::Instant};

const STATES: [&str; 7] =
    ["healthy", "failing", "paused_by_hand", "paused_by_failures", "damaged", "disabled", "disabled_by_hand"];
/// A rest is this many times as long as the count before it, within the next two bounds.
const REST_FACTOR: u32 = 20;
const SHORTEST_REST: Duration = Duration::from_secs(1);
const LONGEST_REST: Duration = Duration::from_secs(60);
/// Well within Prometheus's own timeout, so that a store that hangs does not take the other metrics with it.
const PATIENCE: Duration = Duration::from_secs(5);

pub(super) struct Backlog {
    store: Store,
    /// Locked while a count runs.
    next_count: Arc<Mutex<Instant>>,
    store_up: Gauge,
    webhooks: Family<Label, Gauge>,
    pending: Family<Label, Gauge>,
    undelivered: Gauge,
    age_seconds: Family<Label, Gauge>,
}

impl Backlog {
    pub(super) fn new(store: Store, r: &mut Registry) -> Self {
        Self {
            store,
            next_count: Arc::new(Mutex::new(Instant::now())),
            store_up: add(r, "store_up", "Whether the store could be read", Gauge::default()),
            webhooks: add(r, "webhooks", "Webhooks in the store", Family::default()),
            pending: add(r, "pending_deliveries", "Deliveries that wait in a line", Family::default()),
            undelivered: add(r, "undelivered_events", "Events that webhooks wanted and never got", Gauge::default()),
            age_seconds: add(r, "oldest_pending_age_seconds", "The longest wait so far", Family::default()),
        }
    }

    pub(super) async fn refresh(self: &Arc<Self>) {
        let refresh = async {
            let (mut next_count, backlog) = (self.next_count.clone().lock_owned().await, self.clone());
            if *next_count <= Instant::now() {
                // A task of its own, so that scrapers who hang up cannot leave several counts running.
                let _ = tokio::spawn(async move { *next_count = backlog.count().await }).await;
            }
        };
        if tokio::time::timeout(PATIENCE, refresh).await.is_err() {
            self.store_up.set(0);
        }
    }

    /// Returns when the next count may start. After a failure the gauges keep their last values.
    async fn count(&self) -> Instant {
        let started = Instant::now();
        let census = tokio::try_join!(self.store.census(), self.store.count_undelivered());
        self.store_up.set(census.is_ok().into());
        match census {
            Ok((groups, undelivered)) => {
                self.show(&groups);
                self.undelivered.set(undelivered);
            }
            Err(error) => {
                tracing::warn!(%error, "cannot count the backlog");
                return Instant::now() + SHORTEST_REST;
            }
        }
        Instant::now() + (started.elapsed() * REST_FACTOR).clamp(SHORTEST_REST, LONGEST_REST)
    }

    fn show(&self, groups: &[LineGroup]) {
        for state in STATES {
            let (label, groups) = ([("state", state)], groups.iter().filter(|group| state_of(group) == state));
            self.webhooks.get_or_create(&label).set(groups.clone().map(|group| group.webhooks).sum());
            self.pending.get_or_create(&label).set(groups.clone().map(|group| group.pending).sum());
            let age = groups.filter_map(|group| group.oldest).min().map(|at| now().since(at)).unwrap_or_default();
            self.age_seconds.get_or_create(&label).set(age.as_secs().cast_signed());
        }
    }
}

fn state_of(group: &LineGroup) -> &'static str {
    match group.status {
        Status::Active if group.has_failures => "failing",
        Status::Active => "healthy",
        Status::PausedByHand => "paused_by_hand",
        Status::PausedByFailures => "paused_by_failures",
        Status::PausedByDamage => "damaged",
        Status::Disabled => "disabled",
        Status::DisabledByHand => "disabled_by_hand",
    }
}

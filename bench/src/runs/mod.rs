//! How each scenario is run and measured.

mod backlog;
mod chores;
mod data;
mod disk;
mod idle;
mod inbox;
mod latency;
mod neighbours;
mod outbox;
mod pages;
mod rates;
mod readers;
mod scripts;
mod sources;
mod stuck;
mod waits;

use crate::load::Rig;
use crate::options::Options;
use crate::report::Figure;
use crate::scenario::Scenario;
use crate::target::{Server, Target};
use anyhow::Result;
use std::time::Duration;

/// One run of a scenario on one target.
#[derive(Clone, Copy)]
pub(crate) struct Run<'a> {
    pub options: &'a Options,
    pub target: Target,
}

impl Run<'_> {
    pub(crate) async fn measure(self, scenario: Scenario) -> Result<Vec<Figure>> {
        match scenario {
            Scenario::Many => rates::many(self).await,
            Scenario::Https => rates::https(self).await,
            Scenario::Idempotent => rates::idempotent(self).await,
            Scenario::Readers => readers::measure(self).await,
            Scenario::Batch => rates::batch(self).await,
            Scenario::TwoServers => rates::two_servers(self).await,
            Scenario::Retention => rates::retention(self).await,
            Scenario::Sparse => rates::sparse(self).await,
            Scenario::Sources => sources::verified(self).await,
            Scenario::Forgeries => sources::forged(self).await,
            Scenario::Scripts => scripts::many(self).await,
            Scenario::ScriptsLatency => scripts::latency(self, 0).await,
            Scenario::Loops => scripts::latency(self, 10).await,
            Scenario::Fanout => rates::fanout(self).await,
            Scenario::Single => rates::single(self).await,
            Scenario::Parallel => rates::parallel(self).await,
            Scenario::Batches => rates::batches(self).await,
            Scenario::Stuck => stuck::measure(self).await,
            Scenario::Large => rates::large(self).await,
            Scenario::Latency => latency::plain(self).await,
            Scenario::Hang => latency::hang(self).await,
            Scenario::Hang2000 => latency::hang_2000(self).await,
            Scenario::Flood => latency::flood(self).await,
            Scenario::Wide => neighbours::wide(self).await,
            Scenario::Filters => neighbours::filters(self).await,
            Scenario::Slots => neighbours::slots(self).await,
            Scenario::Bytes => neighbours::bytes(self).await,
            Scenario::Schemas => neighbours::schemas(self).await,
            Scenario::RoundTrips => waits::round_trips(self).await,
            Scenario::SlowDisk => waits::slow_disk(self).await,
            Scenario::Data => data::measure(self).await,
            Scenario::Idle => idle::measure(self).await,
            Scenario::Backlog => backlog::measure(self).await,
            Scenario::Chores => chores::measure(self).await,
            Scenario::Recovery => chores::recovery(self).await,
            Scenario::Disk => disk::measure(self).await,
            Scenario::Outbox => outbox::measure(self).await,
            Scenario::Inbox => inbox::printing(self).await,
            Scenario::InboxHttp => inbox::forwarding(self).await,
            Scenario::InboxSlow => inbox::to_a_slow_application(self).await,
            Scenario::InboxReplay => inbox::replay(self).await,
        }
    }

    async fn server(self, flags: &[&str]) -> Result<Server> {
        Server::start(&self.options.places, self.target, flags).await
    }

    async fn rig(self) -> Result<Rig> {
        Rig::around(self.server(&[]).await?, None)
    }

    /// A size at this run's scale. Svix gets a tenth, so that its runs take about as long as the others'.
    fn size(self, full: usize) -> usize {
        let share = if self.target == Target::Svix { 0.1 } else { 1.0 };
        (full as f64 * self.options.scale * share).ceil() as usize
    }

    /// A duration at this run's scale, though never too short to measure anything in.
    fn seconds(self, full: u64) -> Duration {
        Duration::from_secs(full).mul_f64(self.options.scale).max(Duration::from_millis(250))
    }
}

/// Ends a run, and adds the server's peak memory to its figures.
async fn finish(rig: Rig, mut figures: Vec<Figure>) -> Result<Vec<Figure>> {
    figures.extend(rig.server.peak_memory_bytes()?.map(|bytes| Figure::memory("peak memory", bytes)));
    rig.finish().await?;
    Ok(figures)
}

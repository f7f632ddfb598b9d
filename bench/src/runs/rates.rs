//! Scenarios that publish as fast as the target accepts, and count deliveries a second.

use super::{Run, finish};
use crate::load::{Amount, Authority, Load, Manner, Rig, Timing};
use crate::report::{Figure, Unit};
use anyhow::Result;

/// The size of `many`, and of the scenarios that are compared with it.
pub(super) const ORGS: usize = 100;
pub(super) const EVENTS: usize = 80_000;

pub(super) async fn many(run: Run<'_>) -> Result<Vec<Figure>> {
    let rig = run.rig().await?;
    let idle = rig.server.peak_memory_bytes()?.map(|bytes| Figure::memory("memory before any load", bytes));
    let mut figures = measure(rig, ORGS, 1, Load::events(run.size(EVENTS))).await?;
    figures.extend(idle);
    Ok(figures)
}

pub(super) async fn fanout(run: Run<'_>) -> Result<Vec<Figure>> {
    measure(run.rig().await?, 10, 10, Load::events(run.size(15_000))).await
}

pub(super) async fn single(run: Run<'_>) -> Result<Vec<Figure>> {
    measure(run.rig().await?, 1, 1, Load::events(run.size(30_000))).await
}

pub(super) async fn parallel(run: Run<'_>) -> Result<Vec<Figure>> {
    let mut rig = run.rig().await?;
    let orgs = rig.add_orgs(1, 1, Manner::Distant).await?;
    rig.configure(&orgs[0], r#"{"max_in_flight":64}"#).await?;
    // Each event is about an object of its own, so none has to arrive before another.
    rig.checks_order = false;
    let timing = rig.deliver(&orgs, Load::events(run.size(1_280))).await?;
    finish(rig, vec![rate(&timing)]).await
}

pub(super) async fn batches(run: Run<'_>) -> Result<Vec<Figure>> {
    let mut rig = run.rig().await?;
    let orgs = rig.add_orgs(1, 1, Manner::Batching).await?;
    rig.configure(&orgs[0], r#"{"batch":{"max_events":1000}}"#).await?;
    let timing = rig.deliver(&orgs, Load::events(run.size(EVENTS)).batched()).await?;
    finish(rig, vec![rate(&timing)]).await
}

pub(super) async fn https(run: Run<'_>) -> Result<Vec<Figure>> {
    let authority = Authority::new()?;
    let rig = Rig::around(run.server(&["--ca-file", &authority.file()]).await?, Some(&authority))?;
    measure(rig, ORGS, 1, Load::events(run.size(EVENTS))).await
}

pub(super) async fn idempotent(run: Run<'_>) -> Result<Vec<Figure>> {
    measure(run.rig().await?, ORGS, 1, Load { idempotency_keys: true, ..Load::events(run.size(EVENTS)) }).await
}

pub(super) async fn batch(run: Run<'_>) -> Result<Vec<Figure>> {
    measure(run.rig().await?, ORGS, 1, Load::events(run.size(EVENTS)).batched()).await
}

pub(super) async fn large(run: Run<'_>) -> Result<Vec<Figure>> {
    measure(run.rig().await?, ORGS, 1, Load { data_bytes: 100 << 10, ..Load::events(run.size(5_000)) }).await
}

pub(super) async fn two_servers(run: Run<'_>) -> Result<Vec<Figure>> {
    let mut rig = run.rig().await?;
    rig.server.add_process().await?;
    measure(rig, ORGS, 1, Load::events(run.size(EVENTS))).await
}

pub(super) async fn retention(run: Run<'_>) -> Result<Vec<Figure>> {
    let mut rig = Rig::around(run.server(&["--retention", "1s"]).await?, None)?;
    let orgs = rig.add_orgs(ORGS, 1, Manner::Healthy).await?;
    // So that deleting is under way from the first event that counts.
    rig.deliver(&orgs, Load::of(Amount::Flood(run.seconds(2)))).await?;
    let timing = rig.deliver(&orgs, Load::events(run.size(EVENTS))).await?;
    finish(rig, vec![rate(&timing)]).await
}

pub(super) async fn sparse(run: Run<'_>) -> Result<Vec<Figure>> {
    measure(run.rig().await?, run.size(9_000), 1, Load::events(run.size(EVENTS))).await
}

async fn measure(mut rig: Rig, orgs: usize, webhooks_each: usize, load: Load) -> Result<Vec<Figure>> {
    let orgs = rig.add_orgs(orgs, webhooks_each, Manner::Healthy).await?;
    let timing = rig.deliver(&orgs, load).await?;
    finish(rig, vec![rate(&timing)]).await
}

pub(super) fn rate(timing: &Timing) -> Figure {
    Figure::new("deliveries", timing.deliveries_per_second, Unit::PerSecond)
}

//! What webhooks cost while they have nothing to do.

use super::Run;
use crate::load::{Load, Manner, Rig};
use crate::report::{Figure, Unit};
use anyhow::Result;
use tokio::time::sleep;

/// Of each manner. An organisation may have 1,000 webhooks, so 100,000 take 100 of them.
const ORGS: usize = 50;
const WEBHOOKS_EACH: usize = 1_000;

pub(super) async fn measure(run: Run<'_>) -> Result<Vec<Figure>> {
    // The default schedule's first retry would fall within the run. This is the state that it reaches later.
    let mut rig = Rig::around(run.server(&["--retry-schedule", "5h"]).await?, None)?;
    let webhooks_each = run.size(WEBHOOKS_EACH).min(WEBHOOKS_EACH);
    let idle = rig.add_orgs(ORGS, webhooks_each, Manner::Healthy).await?;
    let failing = rig.add_orgs(ORGS, webhooks_each, Manner::Failing).await?;
    rig.deliver(&failing, Load::events(ORGS)).await?;

    let process = rig.server.process()?;
    let peak_before = process.peak_memory_bytes()?;
    process.stop().await?;
    let time_to_ready = process.start_again().await?;

    // Work that was put off until after the start is not yet rest.
    sleep(run.seconds(3)).await;
    let (rest, cpu_before) = (run.seconds(10), process.cpu_time()?);
    sleep(rest).await;
    let figures = vec![
        Figure::time("time to ready", time_to_ready),
        Figure::new("share of a core at rest", (process.cpu_time()? - cpu_before).div_duration_f64(rest), Unit::Share),
        Figure::memory("peak memory since the start", process.peak_memory_bytes()?),
        Figure::memory("peak memory while half of them failed at once", peak_before),
    ];
    // A server could rest cheaply by forgetting its webhooks.
    rig.deliver(&idle, Load::events(1)).await?;
    rig.finish().await?;
    Ok(figures)
}

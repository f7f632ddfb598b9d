//! Whether memory stays flat while one webhook's line grows very long, and while it drains.

use super::Run;
use crate::http::Request;
use crate::load::{Load, Manner, Org, Rig, drained};
use crate::report::{Figure, Unit, whole};
use anyhow::Result;
use std::time::Instant;

const DELIVERIES: usize = 1_000_000;

pub(super) async fn measure(run: Run<'_>) -> Result<Vec<Figure>> {
    let mut rig = run.rig().await?;
    let orgs = rig.add_orgs(1, 1, Manner::Healthy).await?;
    let total = run.size(DELIVERIES);
    let mut figures = Vec::new();

    command(&rig, &orgs[0], "pause").await?;
    // The peak after a tenth is what the later ones should stay near.
    for pending in [total.div_ceil(10), total] {
        let missing = pending - rig.ledger.borrow().event_count();
        rig.publish(&orgs, Load::events(missing).batched()).await?;
        let name = format!("peak memory up to {} pending", whole(pending as f64));
        figures.push(Figure::memory(name, rig.server.process()?.peak_memory_bytes()?));
    }

    rig.server.process()?.reset_peak_memory()?;
    let resumed = Instant::now();
    command(&rig, &orgs[0], "resume").await?;
    drained(&rig.ledger).await?;
    let rate = total as f64 / resumed.elapsed().as_secs_f64();
    figures.push(Figure::memory("peak memory while it drains", rig.server.process()?.peak_memory_bytes()?));
    figures.push(Figure::new("deliveries while it drains", rate, Unit::PerSecond));
    rig.finish().await?;
    Ok(figures)
}

pub(super) async fn command(rig: &Rig, org: &Org, verb: &str) -> Result<()> {
    let path = format!("/v1/webhooks/{}/{verb}", org.webhooks[0].id);
    rig.client().await?.fetch(Request::post(&path, &org.account.headers, "")).await?;
    Ok(())
}

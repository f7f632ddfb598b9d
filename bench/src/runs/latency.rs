//! Scenarios that publish at an easy pace, and time each event from its publish to its arrival at a healthy receiver.

use super::{Run, finish, rates::ORGS};
use crate::load::{Amount, Load, Manner, Org, Rig, drained};
use crate::report::Figure;
use anyhow::Result;
use std::time::Duration;

pub(super) const SECONDS: u64 = 4;

pub(super) async fn plain(run: Run<'_>) -> Result<Vec<Figure>> {
    let mut rig = run.rig().await?;
    let healthy = rig.add_orgs(ORGS, 1, Manner::Healthy).await?;
    rig.publish(&healthy, paced(run.seconds(SECONDS))).await?;
    conclude(rig, &healthy).await
}

pub(super) async fn hang(run: Run<'_>) -> Result<Vec<Figure>> {
    let mut rig = run.rig().await?;
    let healthy = rig.add_orgs(ORGS * 4 / 5, 1, Manner::Healthy).await?;
    let hanging = rig.add_orgs(ORGS / 5, 1, Manner::Hanging).await?;
    let every_fifth_hangs = healthy.chunks(4).zip(&hanging).flat_map(|(four, fifth)| four.iter().chain([fifth]));
    rig.publish(&every_fifth_hangs.cloned().collect::<Vec<_>>(), paced(run.seconds(SECONDS))).await?;
    conclude(rig, &healthy).await
}

pub(super) async fn hang_2000(run: Run<'_>) -> Result<Vec<Figure>> {
    let mut rig = run.rig().await?;
    let healthy = rig.add_orgs(ORGS, 1, Manner::Healthy).await?;
    let hanging = rig.add_orgs(20, run.size(100), Manner::Hanging).await?;
    // Long enough to take in both bursts: all 2,000 connect at the start, and all time out 10 s later.
    let steady = rig.publish(&healthy, paced(run.seconds(12)));
    tokio::try_join!(steady, rig.publish(&hanging, Load::events(hanging.len())))?;
    conclude(rig, &healthy).await
}

pub(super) async fn flood(run: Run<'_>) -> Result<Vec<Figure>> {
    let mut rig = run.rig().await?;
    let healthy = rig.add_orgs(ORGS, 1, Manner::Healthy).await?;
    let flooding = rig.add_orgs(1, 10, Manner::Healthy).await?;
    let time = run.seconds(SECONDS);
    tokio::try_join!(rig.publish(&healthy, paced(time)), rig.publish(&flooding, Load::of(Amount::Flood(time))))?;
    conclude(rig, &healthy).await
}

pub(super) fn paced(time: Duration) -> Load {
    Load::of(Amount::Paced { requests_per_second: 200, time })
}

pub(super) async fn conclude(rig: Rig, healthy: &[Org]) -> Result<Vec<Figure>> {
    drained(&rig.ledger).await?;
    let timing = rig.timing(healthy, 0)?;
    finish(rig, vec![Figure::time("median latency", timing.median), Figure::time("p99 latency", timing.p99)]).await
}

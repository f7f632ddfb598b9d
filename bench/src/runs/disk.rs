//! How much the store grows for each event with its delivery.

use super::{Run, rates::ORGS};
use crate::load::{Load, Manner};
use crate::report::{Figure, Unit};
use crate::target::Server;
use anyhow::Result;

const EVENTS: usize = 100_000;

pub(super) async fn measure(run: Run<'_>) -> Result<Vec<Figure>> {
    let mut rig = run.rig().await?;
    let orgs = rig.add_orgs(ORGS, 1, Manner::Healthy).await?;
    let events = run.size(EVENTS);

    let before = bytes_at_rest(&mut rig.server).await?;
    rig.deliver(&orgs, Load::events(events)).await?;
    let growth = bytes_at_rest(&mut rig.server).await?.saturating_sub(before);

    rig.finish().await?;
    Ok(vec![Figure::new("stored for each event", growth as f64 / events as f64, Unit::Bytes)])
}

/// Stopping records the last outcomes, and folds SQLite's write-ahead log into its database.
async fn bytes_at_rest(server: &mut Server) -> Result<u64> {
    server.process()?.stop().await?;
    let bytes = server.stored_bytes().await?;
    server.process()?.start_again().await?;
    Ok(bytes)
}

//! What a million deliveries that are stuck behind one object cost the other objects of their webhook.

use super::Run;
use crate::http::Request;
use crate::load::{Load, Manner, Org, Rig};
use crate::report::{Figure, Unit};
use anyhow::Result;
use futures_util::future::try_join_all;
use serde_json::json;
use std::slice::from_ref;

const STUCK: usize = 1_000_000;
const BATCH: usize = 100;
const CONNECTIONS: usize = 8;
const EVENTS: usize = 10_000;
/// The webhook with the stuck deliveries and one without take turns.
const TURNS: usize = 3;

pub(super) async fn measure(run: Run<'_>) -> Result<Vec<Figure>> {
    let mut rig = Rig::around(run.server(&["--retry-schedule", "5h"]).await?, None)?;
    // Each event that is measured is about an object of its own.
    rig.checks_order = false;
    let orgs = rig.add_orgs(2, 1, Manner::Picky).await?;
    try_join_all(orgs.iter().map(|org| rig.configure(org, r#"{"ordering":"object","max_in_flight":16}"#))).await?;

    let (mut figures, total) = (Vec::new(), run.size(STUCK));
    for (count, share) in [(total / 10, "a tenth"), (total - total / 10, "all")] {
        pile_up(&rig, &orgs[0], count).await?;
        figures.push(Figure::memory(
            format!("peak memory with {share} stuck"),
            rig.server.process()?.peak_memory_bytes()?,
        ));
    }
    let first = rig.deliver(&orgs[..1], Load::events(1)).await?;
    figures.push(Figure::time("the next free delivery", first.median));

    let mut seconds = [0.0; 2];
    for _ in 0..TURNS {
        for (org, seconds) in orgs.iter().zip(&mut seconds) {
            let timing = rig.deliver(from_ref(org), Load::events(run.size(EVENTS))).await?;
            *seconds += run.size(EVENTS) as f64 / timing.deliveries_per_second;
        }
    }
    figures.push(Figure::new(
        "deliveries beside them",
        (TURNS * run.size(EVENTS)) as f64 / seconds[0],
        Unit::PerSecond,
    ));
    figures.push(Figure::new("share of a webhook with none stuck", seconds[1] / seconds[0], Unit::Share));

    let process = rig.server.process()?;
    process.stop().await?;
    figures.push(Figure::time("time to ready", process.start_again().await?));
    figures.push(Figure::time("the first delivery after that", rig.deliver(&orgs[..1], Load::events(1)).await?.median));
    rig.finish().await?;
    Ok(figures)
}

/// These events have no mark, so the receiver rejects the first and the ledger expects none.
async fn pile_up(rig: &Rig, org: &Org, count: usize) -> Result<()> {
    let event = json!({"type": "card.updated", "object": {"type": "card", "id": "stuck"}});
    let body = json!({"events": vec![event; BATCH]}).to_string();
    let publish = async |_| {
        let mut client = rig.client().await?;
        for _ in 0..count.div_ceil(BATCH * CONNECTIONS) {
            client.fetch(Request::post("/v1/events/batch", &org.account.headers, &body)).await?;
        }
        anyhow::Ok(())
    };
    try_join_all((0..CONNECTIONS).map(publish)).await.map(drop)
}

//! How often the store is waited for, which shows when each wait is long: a round trip, or a sync.

use super::backlog::command;
use super::latency::paced;
use super::{Run, finish, rates::ORGS};
use crate::load::{Load, Manner, Rig, drained};
use crate::report::{Figure, Unit};
use crate::target::{Places, Server};
use anyhow::Result;
use std::time::Duration;

const WAIT: Duration = Duration::from_millis(5);

pub(super) async fn round_trips(run: Run<'_>) -> Result<Vec<Figure>> {
    let mut places = run.options.places.clone();
    places.distance = Some(WAIT);
    measure(run, &places).await
}

pub(super) async fn slow_disk(run: Run<'_>) -> Result<Vec<Figure>> {
    let mut places = run.options.places.clone();
    places.slow_sync = Some(WAIT);
    measure(run, &places).await
}

async fn measure(run: Run<'_>, places: &Places) -> Result<Vec<Figure>> {
    let mut rig = Rig::around(Server::start(places, run.target, &[]).await?, None)?;
    let orgs = rig.add_orgs(ORGS + 1, 1, Manner::Healthy).await?;
    let (behind, others) = orgs.split_at(1);
    let waits = |name, time: Duration| Figure::new(name, time.div_duration_f64(WAIT), Unit::Times);

    command(&rig, &behind[0], "pause").await?;
    let backlog = run.size(600);
    let started = std::time::Instant::now();
    rig.publish(behind, Load { connections: 1, ..Load::events(backlog) }).await?;
    let publish = started.elapsed() / backlog as u32;

    let first = rig.ledger.borrow().event_count();
    tokio::try_join!(rig.publish(others, paced(run.seconds(8))), command(&rig, &behind[0], "resume"))?;
    drained(&rig.ledger).await?;
    let figures = vec![
        waits("a lone publish", publish),
        waits("from the publish to the receiver, at 200 a second", rig.timing(others, first)?.median),
        waits("each delivery of a backlog beside those", rig.timing(behind, 0)?.interval),
    ];
    finish(rig, figures).await
}

//! How fast `hookstep outbox` empties a table whose rows are of one organisation, and of many in turn.

use super::{Run, backlog::command, rates::ORGS};
use crate::load::{Filler, Manner, Org, Rig, drained};
use crate::report::{Figure, Unit};
use crate::target::{Database, OPERATOR_KEY, run_to_its_end};
use anyhow::{Context, Result, ensure};
use std::process::Stdio;
use std::time::{Duration, Instant};
use tokio::process::Command;
use tokio_postgres::Client;

const ROWS: usize = 30_000;
const LOOK_EVERY: Duration = Duration::from_millis(20);
const INSERT: &str = "INSERT INTO hookstep_outbox (org, type, data)
    SELECT org, 'card.updated', data::json FROM unnest($1::text[], $2::text[]) given (org, data)";

pub(super) async fn measure(run: Run<'_>) -> Result<Vec<Figure>> {
    let (alone, in_turn) = (rate(run, 1, false).await?, rate(run, ORGS, false).await?);
    // A hundred lines deliver several times as much meanwhile as one can, and on the same cores.
    let share_alone = rate(run, ORGS, true).await? / rate(run, 1, true).await?;
    Ok(vec![
        Figure::new("rows of one organisation", alone, Unit::PerSecond),
        Figure::new("rows of 100 in turn", in_turn, Unit::PerSecond),
        Figure::new("share kept", in_turn / alone, Unit::Share),
        Figure::new("share kept with the webhooks paused", share_alone, Unit::Share),
    ])
}

async fn rate(run: Run<'_>, orgs: usize, is_paused: bool) -> Result<f64> {
    let (binary, rows, mut rig) = (run.options.places.binary()?, run.size(ROWS), run.rig().await?);
    let orgs = rig.add_orgs(orgs, 1, Manner::Healthy).await?;
    let database = Database::create(run.options.places.postgres_url.as_ref().context("give --postgres-url")?).await?;
    let (table, definition) = (database.connect().await?, run_to_its_end(&binary, &["outbox", "--print-sql"]).await?);
    table.batch_execute(str::from_utf8(&definition.output)?).await?;
    fill(&table, &rig, &orgs, rows).await?;
    let paused = if is_paused { &orgs[..] } else { &[] };
    for org in paused {
        command(&rig, org, "pause").await?;
    }

    let (url, started) = (format!("http://{}", rig.server.addresses[0]), Instant::now());
    let arguments = ["outbox", "--url", &url, "--key", OPERATOR_KEY, "--source-url", &database.url_at(None)?];
    let mut relay = Command::new(binary).args(arguments).stderr(Stdio::null()).kill_on_drop(true).spawn()?;
    while table.query_opt("SELECT FROM hookstep_outbox ORDER BY id DESC LIMIT 1", &[]).await?.is_some() {
        ensure!(relay.try_wait()?.is_none(), "the relay has ended");
        tokio::time::sleep(LOOK_EVERY).await;
    }
    let time = started.elapsed();
    relay.kill().await?;
    for org in paused {
        command(&rig, org, "resume").await?;
    }
    drained(&rig.ledger).await?;
    rig.finish().await?;
    database.remove().await?;
    Ok(rows as f64 / time.as_secs_f64())
}

async fn fill(table: &Client, rig: &Rig, orgs: &[Org], rows: usize) -> Result<()> {
    let filler = Filler::new(1 << 10);
    let row = |org: &Org| {
        let (mut ledger, now) = (rig.ledger.borrow_mut(), Instant::now());
        let event = ledger.send(org.number, 1, now);
        ledger.accept(event.clone(), now);
        (org.account.id.clone(), filler.data(event.start).to_string())
    };
    let (orgs, data): (Vec<_>, Vec<_>) = orgs.iter().cycle().take(rows).map(row).unzip();
    table.execute(INSERT, &[&orgs, &data]).await?;
    Ok(table.batch_execute("ANALYZE hookstep_outbox").await?)
}

//! Whether long work on one organisation's million events holds up the others.

use super::latency::paced;
use super::{Run, finish, rates::ORGS};
use crate::http::Request;
use crate::load::{Load, Manner, Org, Rig, drained};
use crate::report::{Figure, Unit};
use anyhow::{Result, ensure};
use serde_json::Value;
use std::time::{Duration, Instant};

const EVENTS: usize = 1_000_000;
const SECONDS: u64 = 5;
const POLL: Duration = Duration::from_millis(100);
const LONGEST_REPLAY: Duration = Duration::from_secs(600);

pub(super) async fn measure(run: Run<'_>) -> Result<Vec<Figure>> {
    let mut rig = run.rig().await?;
    let others = rig.add_orgs(ORGS, 1, Manner::Healthy).await?;
    let large = rig.add_orgs(1, 0, Manner::Healthy).await?;
    let (account, total) = (&large[0].account, run.size(EVENTS));
    rig.publish(&large, Load::events(total).batched()).await?;

    // The receiver never answers, so the whole replay is still pending at the end, to be counted.
    let mut client = rig.client().await?;
    let webhook = format!("/v1/webhooks/{}", rig.add_webhook(&mut client, &large[0], Manner::Hanging).await?.id);
    let replay = format!("{webhook}/replay");
    rig.server.process()?.reset_peak_memory()?;
    let started = Instant::now();
    client.fetch(Request::post(&replay, &account.headers, r#"{"created_since":"2020-01-01T00:00:00Z"}"#)).await?;
    let replayed = async {
        loop {
            let state: Value = serde_json::from_slice(client.fetch(Request::get(&webhook, &account.headers)).await?)?;
            if state["replay"].is_null() {
                ensure!(state["pending"] == total, "{} of {total} events were replayed", state["pending"]);
                return Ok(total as f64 / started.elapsed().as_secs_f64());
            }
            ensure!(started.elapsed() < LONGEST_REPLAY, "the replay has not ended");
            tokio::time::sleep(POLL).await;
        }
    };
    let (rate, during_replay) = tokio::try_join!(replayed, p99(run, &rig, &others))?;
    let memory = rig.server.process()?.peak_memory_bytes()?;

    let org = format!("/v1/orgs/{}", account.id);
    client.fetch(Request { method: "DELETE", path: &org, headers: &others[0].account.headers, body: "" }).await?;
    let during_deletion = p99(run, &rig, &others).await?;
    rig.finish().await?;
    Ok(vec![
        Figure::new("events queued by the replay", rate, Unit::PerSecond),
        Figure::memory("peak memory during the replay", memory),
        Figure::time("others' p99 latency during the replay", during_replay),
        Figure::time("others' p99 latency during the deletion", during_deletion),
    ])
}

/// The events are missed by a disabled webhook, whose receiver then takes them as fast as it can.
pub(super) async fn recovery(run: Run<'_>) -> Result<Vec<Figure>> {
    let mut rig = run.rig().await?;
    let others = rig.add_orgs(ORGS, 1, Manner::Healthy).await?;
    let large = rig.add_orgs(1, 1, Manner::Gone).await?;
    let (headers, path) = (&large[0].account.headers, format!("/v1/webhooks/{}", large[0].webhooks[0].id));
    // A connection each, since one would be idle for too long.
    let call = async |request: Request<'_>| {
        anyhow::Ok(serde_json::from_slice::<Value>(rig.client().await?.fetch(request).await?)?)
    };
    rig.publish(&large, Load::events(1)).await?;
    while call(Request::get(&path, headers)).await?["status"] != "disabled" {
        tokio::time::sleep(POLL).await;
    }
    let total = run.size(EVENTS);
    rig.publish(&large, Load::events(total).batched()).await?;
    let url = call(Request::get(&path, headers)).await?["url"].to_string().replace("/gone/", "/unwatched/");
    call(Request { method: "PATCH", path: &path, headers, body: &format!(r#"{{"url":{url}}}"#) }).await?;
    call(Request::post(&format!("{path}/resume"), headers, "{}")).await?;

    let started = Instant::now();
    let recovery = call(Request::post("/v1/recoveries", headers, r#"{"created_since":"2020-01-01"}"#)).await?;
    let (path, first_event) =
        (format!("/v1/recoveries/{}", recovery["id"].as_str().unwrap_or_default()), rig.ledger.borrow().event_count());
    let rate = loop {
        rig.publish(&others, paced(Duration::from_secs(1))).await?;
        let state = call(Request::get(&path, headers)).await?;
        if state["status"] == "done" {
            ensure!(state["queued"] == total, "{} of {total} events were recovered", state["queued"]);
            break total as f64 / started.elapsed().as_secs_f64();
        }
        ensure!(started.elapsed() < LONGEST_REPLAY, "the recovery has not ended");
    };
    drained(&rig.ledger).await?;
    let p99 = rig.timing(&others, first_event)?.p99;
    finish(rig, vec![Figure::new("events queued", rate, Unit::PerSecond), Figure::time("others' p99 latency", p99)])
        .await
}

async fn p99(run: Run<'_>, rig: &Rig, orgs: &[Org]) -> Result<Duration> {
    let first_event = rig.ledger.borrow().event_count();
    rig.publish(orgs, paced(run.seconds(SECONDS))).await?;
    drained(&rig.ledger).await?;
    Ok(rig.timing(orgs, first_event)?.p99)
}

//! One organisation does its worst within the limits, while the others publish at an easy pace and are timed.

use super::latency::paced;
use super::{Run, finish, rates::ORGS};
use crate::http::Request;
use crate::load::{Amount, Load, Manner, Org, Rig, drained};
use crate::report::Figure;
use anyhow::Result;
use serde_json::{Map, Value, json};

const SECONDS: u64 = 8;
const WEBHOOKS: usize = 1_000;

pub(super) async fn wide(run: Run<'_>) -> Result<Vec<Figure>> {
    let mut rig = run.rig().await?;
    let noisy = rig.add_orgs(1, webhooks(run), Manner::Unwatched).await?;
    beside(run, rig, &noisy, Load { batch: 100, connections: 10, ..Load::events(1_000) }).await
}

pub(super) async fn filters(run: Run<'_>) -> Result<Vec<Figure>> {
    let mut rig = run.rig().await?;
    let noisy = rig.add_orgs(1, webhooks(run), Manner::Unwatched).await?;
    // None passes, but each leads into the data.
    let filter = |number| {
        let passing = [("/api_version".into(), json!(["1.0.0"])), ("/data/zzz".into(), json!([number]))];
        json!({"filter": Map::from_iter(passing.into_iter().chain([(format!("/data/note_{number:05}"), json!(["x"]))]))})
    };
    change_each(&rig, &noisy[0], filter).await?;
    let flood = Load::of(Amount::Flood(run.seconds(SECONDS)));
    beside(run, rig, &noisy, Load { batch: 100, data_bytes: 100 << 10, connections: 6, ..flood }).await
}

pub(super) async fn slots(run: Run<'_>) -> Result<Vec<Figure>> {
    let mut rig = run.rig().await?;
    let noisy = rig.add_orgs(1, run.size(100), Manner::Hanging).await?;
    change_each(&rig, &noisy[0], |_| json!({"max_in_flight": 64})).await?;
    beside(run, rig, &noisy, Load::events(100)).await
}

pub(super) async fn bytes(run: Run<'_>) -> Result<Vec<Figure>> {
    let mut rig = run.rig().await?;
    let noisy = rig.add_orgs(1, webhooks(run), Manner::Deaf).await?;
    beside(run, rig, &noisy, Load { data_bytes: (1 << 20) - 1024, ..Load::events(1) }).await
}

pub(super) async fn schemas(run: Run<'_>) -> Result<Vec<Figure>> {
    let mut rig = run.rig().await?;
    let noisy = rig.add_orgs(1, 0, Manner::Unwatched).await?;
    let costly = json!({"additionalProperties": {"not": {"pattern": r"^(?=(.*)(.*)\2\1!)"}}});
    let (headers, body) = (&noisy[0].account.headers, &json!({"schema": costly}).to_string());
    rig.client().await?.fetch(Request { method: "PUT", path: "/v1/event-types/costly", headers, body }).await?;
    let flood = Load::of(Amount::Flood(run.seconds(SECONDS)));
    beside(run, rig, &noisy, Load { kind: "costly", data_bytes: 32 << 10, ..flood }).await
}

fn webhooks(run: Run<'_>) -> usize {
    run.size(WEBHOOKS).min(WEBHOOKS)
}

async fn change_each(rig: &Rig, org: &Org, patch: impl Fn(usize) -> Value) -> Result<()> {
    let mut client = rig.client().await?;
    for (number, webhook) in org.webhooks.iter().enumerate() {
        let (path, body) = (&format!("/v1/webhooks/{}", webhook.id), &patch(number).to_string());
        client.fetch(Request { method: "PATCH", path, headers: &org.account.headers, body }).await?;
    }
    Ok(())
}

async fn beside(run: Run<'_>, mut rig: Rig, noisy: &[Org], noise: Load) -> Result<Vec<Figure>> {
    let others = rig.add_orgs(ORGS, 1, Manner::Healthy).await?;
    tokio::try_join!(rig.publish(&others, paced(run.seconds(SECONDS))), rig.publish(noisy, noise))?;
    drained(&rig.ledger).await?;
    let timing = rig.timing(&others, 0)?;
    finish(rig, vec![Figure::time("others' p99 latency", timing.p99), Figure::time("their median", timing.median)])
        .await
}

//! Webhooks with transformations.

use super::latency::{SECONDS, conclude, paced};
use super::rates::{EVENTS, ORGS, rate};
use super::{Run, finish};
use crate::load::{Load, Manner, Org, Rig};
use crate::report::Figure;
use anyhow::Result;
use serde_json::json;

const SMALL: &str = "function transform(event) {
  return { body: { text: `${event.type}: ${event.object.id}`, data: event.data }, headers: { 'X-Topic': event.type } };
}";
const ENDLESS: &str = "function transform() { for (;;); }";

pub(super) async fn many(run: Run<'_>) -> Result<Vec<Figure>> {
    let mut rig = run.rig().await?;
    let orgs = add_orgs(&mut rig, ORGS, Manner::Healthy, SMALL).await?;
    let timing = rig.deliver(&orgs, Load::events(run.size(EVENTS))).await?;
    finish(rig, vec![rate(&timing)]).await
}

pub(super) async fn latency(run: Run<'_>, looping: usize) -> Result<Vec<Figure>> {
    let mut rig = run.rig().await?;
    let healthy = add_orgs(&mut rig, ORGS, Manner::Healthy, SMALL).await?;
    // Nothing is expected at a receiver that hangs, and nothing reaches these.
    let hostile = add_orgs(&mut rig, looping, Manner::Hanging, ENDLESS).await?;
    for org in &hostile {
        rig.configure(org, &json!({"retry_schedule": vec!["100ms"; 20]}).to_string()).await?;
        rig.publish(std::slice::from_ref(org), Load::events(1)).await?;
    }
    rig.publish(&healthy, paced(run.seconds(SECONDS))).await?;
    conclude(rig, &healthy).await
}

async fn add_orgs(rig: &mut Rig, count: usize, manner: Manner, script: &str) -> Result<Vec<Org>> {
    let orgs = rig.add_orgs(count, 1, manner).await?;
    for org in &orgs {
        rig.configure(org, &json!({"transformation": script}).to_string()).await?;
    }
    Ok(orgs)
}

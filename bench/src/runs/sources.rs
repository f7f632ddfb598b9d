//! Requests to sources, genuine and forged.

use super::latency::{SECONDS, conclude, paced};
use super::rates::{EVENTS, ORGS, rate};
use super::{Run, finish};
use crate::http::Request;
use crate::load::{CONNECTIONS, Filler, Load, Manner, Org, Rig};
use crate::report::{Figure, Unit};
use anyhow::{Context, Result, ensure};
use futures_util::future::try_join_all;
use hookstep_protocol::Secret;
use serde_json::{Value, json};
use std::time::Instant;

const SECRET: &str = "the secret of the benchmark's sources";

pub(super) async fn verified(run: Run<'_>) -> Result<Vec<Figure>> {
    let mut rig = run.rig().await?;
    let mut orgs = rig.add_orgs(ORGS, 1, Manner::Healthy).await?;
    for org in &mut orgs {
        org.account.publish_path = add_source(&rig, org).await?;
        org.account.source_secret = Some(Secret::from_text(SECRET)?);
    }
    let timing = rig.deliver(&orgs, Load::events(run.size(EVENTS))).await?;
    finish(rig, vec![rate(&timing)]).await
}

pub(super) async fn forged(run: Run<'_>) -> Result<Vec<Figure>> {
    let mut rig = run.rig().await?;
    let (healthy, besieged) =
        (rig.add_orgs(ORGS, 1, Manner::Healthy).await?, rig.add_orgs(1, 0, Manner::Healthy).await?);
    let (path, body) = (add_source(&rig, &besieged[0]).await?, Filler::new(1 << 10).data(0).to_string());
    let (headers, time) = (format!("X-Hub-Signature-256: sha256={}\r\n", "0".repeat(64)), run.seconds(SECONDS));
    let forge = async |_| {
        let (mut client, started, mut refused) = (rig.client().await?, Instant::now(), 0);
        while started.elapsed() < time {
            ensure!(
                client.send(Request::post(&path, &headers, &body)).await?.status() == "401",
                "a forgery was not refused"
            );
            refused += 1;
        }
        Ok(refused)
    };
    let ((), refused) =
        tokio::try_join!(rig.publish(&healthy, paced(time)), try_join_all((0..CONNECTIONS).map(forge)))?;
    let mut figures = conclude(rig, &healthy).await?;
    figures.push(Figure::new(
        "forgeries",
        f64::from(refused.iter().sum::<u32>()) / time.as_secs_f64(),
        Unit::PerSecond,
    ));
    Ok(figures)
}

/// Returns the path of its URL.
async fn add_source(rig: &Rig, org: &Org) -> Result<String> {
    let (body, mut client) =
        (json!({"name": "card", "provider": "github", "secret": SECRET}).to_string(), rig.client().await?);
    let source: Value =
        serde_json::from_slice(client.fetch(Request::post("/v1/sources", &org.account.headers, &body)).await?)?;
    let url = source["url"].as_str().context("the source has no url")?;
    Ok(url[url.find("/in/").context("the source's url is not under /in/")?..].to_owned())
}

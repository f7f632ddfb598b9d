//! Whether the server slows down as its store grows tenfold.

use super::pages::{self, Visitor};
use super::rates::{EVENTS, ORGS};
use super::{Run, finish};
use crate::http::Request;
use crate::load::{Load, Manner, Org, Rig, drained};
use crate::report::{Figure, Unit, median, whole};
use anyhow::Result;
use serde_json::Value;
use std::iter::repeat_n;

const SMALL: usize = 500_000;
const LARGE: usize = 5_000_000;
const RARE_KIND: &str = "card.archived";
/// A store takes minutes to fill, so each size is measured several times over, and one round may be enough.
const RATE_SAMPLES: usize = 3;
const PAGE_SAMPLES: usize = 9;

pub(super) async fn measure(run: Run<'_>) -> Result<Vec<Figure>> {
    let (small, large) = (run.size(SMALL), run.size(LARGE));
    let mut rig = run.rig().await?;
    let orgs = rig.add_orgs(ORGS, 1, Manner::Healthy).await?;
    rig.deliver(&orgs[..1], Load { kind: RARE_KIND, ..Load::events(3) }).await?;

    fill(&rig, &orgs, small).await?;
    let small_rate = rate(run, &rig, &orgs).await?;
    fill(&rig, &orgs, large).await?;
    let page_times = time_pages(&rig, &orgs[0]).await?;
    let large_rate = rate(run, &rig, &orgs).await?;

    let (small, large) = (whole(small as f64), whole(large as f64));
    let mut figures = vec![
        Figure::new(format!("rate at {large} events, against {small}"), large_rate / small_rate, Unit::Share),
        Figure::new(format!("deliveries at {small}"), small_rate, Unit::PerSecond),
        Figure::new(format!("deliveries at {large}"), large_rate, Unit::PerSecond),
    ];
    figures.extend(page_times);
    finish(rig, figures).await
}

/// Delivers events until `total` are stored. A fifth go to the first organisation, to give its pages much to search.
async fn fill(rig: &Rig, orgs: &[Org], total: usize) -> Result<()> {
    let turns: Vec<_> = repeat_n(&orgs[0], orgs.len() / 4).chain(orgs).cloned().collect();
    let missing = total.saturating_sub(rig.ledger.borrow().event_count());
    rig.publish(&turns, Load::events(missing).batched()).await?;
    drained(&rig.ledger).await
}

async fn rate(run: Run<'_>, rig: &Rig, orgs: &[Org]) -> Result<f64> {
    let mut rates = Vec::new();
    for _ in 0..RATE_SAMPLES {
        rates.push(rig.deliver(orgs, Load::events(run.size(EVENTS / 2))).await?.deliveries_per_second);
    }
    Ok(median(rates))
}

async fn time_pages(rig: &Rig, org: &Org) -> Result<Vec<Figure>> {
    let mut visitor = Visitor::sign_in(rig, org).await?;
    let mut figures = Vec::new();
    let (mut client, first) = (rig.client().await?, Request::get("/v1/webhook-events?limit=1", &org.account.headers));
    let feed: Value = serde_json::from_slice(client.fetch(first).await?)?;
    for page in
        pages::searches(org, RARE_KIND).into_iter().chain(pages::console(org)).chain(pages::support(&feed["data"][0]))
    {
        let mut times = Vec::new();
        for _ in 0..PAGE_SAMPLES {
            times.push(visitor.time(&page).await?);
        }
        times.sort_unstable();
        figures.push(Figure::time(page.name, times[PAGE_SAMPLES / 2]));
    }
    Ok(figures)
}

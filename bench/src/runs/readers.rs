//! The load of `many`, while one organisation follows its feed and looks through the console.

use super::pages::{self, Visitor};
use super::rates::{EVENTS, ORGS, rate};
use super::{Run, finish};
use crate::http::Request;
use crate::load::{Load, Manner, Org, Rig, marks};
use crate::report::Figure;
use anyhow::{Context, Result};
use serde::Deserialize;
use std::convert::Infallible;
use std::time::{Duration, Instant};
use tokio::time::sleep;

/// About twenty pages a second: a roomful of people.
const BETWEEN_PAGES: Duration = Duration::from_millis(50);

pub(super) async fn measure(run: Run<'_>) -> Result<Vec<Figure>> {
    let mut rig = run.rig().await?;
    let orgs = rig.add_orgs(ORGS, 1, Manner::Healthy).await?;
    let org = &orgs[0];
    // As a reader in the ledger, the feed is held to the same promises as a webhook.
    let feed = rig.ledger.borrow_mut().add_reader(org.number);
    let visitor = Visitor::sign_in(&rig, org).await?;

    let mut page_times = Vec::new();
    let timing = tokio::select! {
        timing = rig.deliver(&orgs, Load::events(run.size(EVENTS))) => timing?,
        Err(error) = follow_feed(&rig, org, feed) => return Err(error),
        Err(error) = browse(visitor, org, &mut page_times) => return Err(error),
    };
    let feed_timing = rig.ledger.borrow().timing(&[feed].into(), 0)?;
    page_times.sort_unstable();
    let slowest = *page_times.last().context("no console page came back during the load")?;
    let figures = vec![
        rate(&timing),
        Figure::time("median latency of the feed", feed_timing.median),
        Figure::time("median console page", page_times[page_times.len() / 2]),
        Figure::time("slowest console page", slowest),
    ];
    finish(rig, figures).await
}

#[derive(Deserialize)]
struct FeedPage {
    next_cursor: String,
}

async fn follow_feed(rig: &Rig, org: &Org, reader: usize) -> Result<Infallible> {
    const FEED: &str = "/v1/webhook-events?wait=30&limit=1000";
    let (mut client, mut path) = (rig.client().await?, FEED.to_owned());
    loop {
        let page = client.fetch(Request::get(&path, &org.account.headers)).await?;
        let now = Instant::now();
        marks(page).for_each(|event| rig.ledger.borrow_mut().arrive(reader, Some(event), now));
        path = format!("{FEED}&cursor={}", serde_json::from_slice::<FeedPage>(page)?.next_cursor);
    }
}

async fn browse(mut visitor: Visitor, org: &Org, times: &mut Vec<Duration>) -> Result<Infallible> {
    loop {
        for page in pages::console(org) {
            times.push(visitor.time(&page).await?);
            sleep(BETWEEN_PAGES).await;
        }
    }
}

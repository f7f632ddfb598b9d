//! Reading an organisation's pages, in the API and in the console, and timing them.

use crate::http::{Client, Request};
use crate::load::{Org, Rig};
use crate::target::OPERATOR_KEY;
use anyhow::{Context, Result};
use serde_json::Value;
use std::time::{Duration, Instant};

pub(super) struct Page {
    pub name: &'static str,
    pub path: String,
}

/// A connection that holds both an organisation's key and a sign-in to the console.
pub(super) struct Visitor {
    client: Client,
    headers: String,
}

impl Visitor {
    pub(super) async fn sign_in(rig: &Rig, org: &Org) -> Result<Self> {
        let mut client = rig.client().await?;
        let headers = "Content-Type: application/x-www-form-urlencoded\r\nSec-Fetch-Site: same-origin\r\n";
        let answer = client.send(Request::post("/console/sign-in", headers, &format!("key={OPERATOR_KEY}"))).await?;
        let cookie = answer.header("set-cookie").and_then(|cookie| cookie.split(';').next());
        let cookie =
            cookie.with_context(|| format!("cannot sign in to the console: the answer was {}", answer.status()))?;
        Ok(Self { headers: format!("{}Cookie: {cookie}\r\n", org.account.headers), client })
    }

    pub(super) async fn time(&mut self, page: &Page) -> Result<Duration> {
        let started = Instant::now();
        self.client.fetch(Request::get(&page.path, &self.headers)).await?;
        Ok(started.elapsed())
    }
}

/// The console's main pages, for the organisation and its first webhook.
pub(super) fn console(org: &Org) -> [Page; 4] {
    let (base, webhook) = (format!("/console/orgs/{}", org.account.id), &org.webhooks[0].id);
    [
        Page { name: "console: webhooks", path: format!("{base}/webhooks") },
        Page { name: "console: webhook", path: format!("{base}/webhooks/{webhook}") },
        Page { name: "console: log", path: format!("{base}/webhooks/{webhook}/deliveries") },
        Page { name: "console: events", path: format!("{base}/events") },
    ]
}

/// What support asks about one event, which is as the feed lists it.
pub(super) fn support(event: &Value) -> [Page; 3] {
    let [id, object] = [&event["id"], &event["object"]["id"]].map(|text| text.as_str().unwrap_or_default());
    [
        Page { name: "feed, one object", path: format!("/v1/webhook-events?object_id={object}") },
        Page { name: "verdicts", path: format!("/v1/webhook-events/{id}/outcomes") },
        Page { name: "console: search of all organisations", path: format!("/console/search?q={object}") },
    ]
}

/// The log and the feed, whole and with filters that match so little that a scan would have to read everything.
pub(super) fn searches(org: &Org, rare_kind: &str) -> [Page; 6] {
    let (base, webhook) = (format!("/console/orgs/{}", org.account.id), &org.webhooks[0].id);
    let log = format!("webhooks/{webhook}/deliveries");
    [
        Page { name: "log", path: format!("/v1/{log}") },
        Page { name: "log, rare status", path: format!("/v1/{log}?status=exhausted") },
        Page { name: "feed", path: "/v1/webhook-events".into() },
        Page { name: "feed, rare type", path: format!("/v1/webhook-events?type={rare_kind}") },
        Page { name: "console: log, rare status", path: format!("{base}/{log}?status=exhausted") },
        Page { name: "console: events, rare type", path: format!("{base}/events?types={rare_kind}") },
    ]
}

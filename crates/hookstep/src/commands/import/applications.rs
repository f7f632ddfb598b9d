//! Applications, which become organisations.

use super::Import;
use super::client::{Failure, Result};
use super::report::{Entry, Kind, differences};
use futures_util::{TryStreamExt, stream};
use reqwest::Method;
use serde_json::{Value, json};
use std::collections::HashMap;

const AT_ONCE: usize = 4;

/// Under the name that either version of Svix has for it.
pub(super) fn rate_of(item: &Value) -> Option<u64> {
    item["throttleRate"].as_u64().or(item["rateLimit"].as_u64())
}

pub(super) fn metadata_of(item: &Value) -> Value {
    item["metadata"].as_object().cloned().unwrap_or_default().into()
}

impl Import {
    pub(super) async fn applications(&self) -> Result {
        let (apps, orgs) =
            (self.svix.list("api/v1/app?limit=250").await?, self.hookstep.list("v1/orgs?limit=1000").await?);
        let by = |member| HashMap::<_, _>::from_iter(orgs.iter().filter_map(|org| Some((org[member].as_str()?, org))));
        let (by_svix_id, by_slug) = (by("svix_id"), by("slug"));
        self.begin(apps.len(), "applications");
        let copy = async |app: &Value| {
            let entry = self.report.about(Kind::Application, &[&app["id"], &app["uid"]]);
            let present = app["id"].as_str().and_then(|id| by_svix_id.get(id)).copied();
            let result = match app["uid"].as_str().and_then(|uid| by_slug.get(uid)).filter(|_| present.is_none()) {
                Some(other) => Err(Failure::Refused(format!(
                    "with its endpoints, since its uid is the slug of the organisation {}; change or delete that one",
                    other["id"]
                ))),
                None => self.application(app, present, &entry).await,
            };
            self.progress.inc(1);
            entry.settle(result)
        };
        stream::iter(apps.iter().map(Ok)).try_for_each_concurrent(AT_ONCE, &copy).await
    }

    async fn application(&self, app: &Value, present: Option<&Value>, entry: &Entry<'_>) -> Result {
        let mut wanted = json!({"name": app["name"], "slug": app["uid"], "metadata": metadata_of(app)});
        if let Some(rate) = rate_of(app) {
            entry.left_out(format!("its rate limit of {rate} a second, since Hookstep limits only each endpoint"));
        }
        let Some(org) = present else {
            wanted["svix_id"] = app["id"].clone();
            let made = self.hookstep.change(Method::POST, "v1/orgs", &wanted).await?;
            entry.made("");
            return self.endpoints(app, &made["id"], Vec::new()).await;
        };
        let changes = differences(&wanted, org);
        if !changes.is_empty() {
            self.hookstep.change(Method::PATCH, &format!("v1/orgs/id:{}", org["id"]), &changes.clone().into()).await?;
        }
        entry.changed(&Vec::from_iter(changes.into_iter().map(|(name, _)| name)));
        self.endpoints(app, &org["id"], self.hookstep.in_org(&org["id"]).list("v1/webhooks?limit=1000").await?).await
    }
}

//! Endpoints, which become webhooks that are sent to as Svix would.

use super::Import;
use super::applications::{metadata_of, rate_of};
use super::client::{Client, Failure, Result, escaped};
use super::credentials::{Credentials, names};
use super::report::{Entry, Kind, differences};
use crate::remote::reply::text;
use hookstep_core::destination::{Destination, split_login};
use hookstep_server::svix_starting_values;
use reqwest::Method;
use serde_json::{Value, json};

const HELD: &str = "; it is paused until you mend that and resume it";

/// One endpoint on its way.
pub(super) struct Transfer<'a> {
    pub import: &'a Import,
    /// Hookstep, in the endpoint's organisation.
    pub hookstep: &'a Client,
    pub endpoint: &'a Value,
    /// Of the endpoint, in Svix's API on either server.
    pub path: String,
    pub entry: Entry<'a>,
}

impl Import {
    pub(super) async fn endpoints(&self, app: &Value, org: &Value, webhooks: Vec<Value>) -> Result {
        let (hookstep, path) = (&self.hookstep.in_org(org), format!("api/v1/app/{}/endpoint", escaped(&app["id"])));
        let endpoints = self.svix.list(&format!("{path}?limit=250&order=ascending")).await?;
        // First, so that a successor can have the uid.
        let is_gone = |webhook: &&Value| {
            webhook["svix_id"].is_string() && endpoints.iter().all(|it| it["id"] != webhook["svix_id"])
        };
        for webhook in webhooks.iter().filter(is_gone) {
            let entry = self.report.about(Kind::Endpoint, &[&app["id"], &webhook["svix_id"]]);
            entry.settle(retire(hookstep, webhook, &entry).await)?;
        }
        for endpoint in &endpoints {
            let entry = self.report.about(Kind::Endpoint, &[&app["id"], &endpoint["id"]]);
            let transfer = Transfer {
                import: self,
                hookstep,
                endpoint,
                path: format!("{path}/{}", escaped(&endpoint["id"])),
                entry,
            };
            let present = webhooks.iter().find(|webhook| webhook["svix_id"] == endpoint["id"]);
            let outcome = match (transfer.run(present).await, present) {
                // It would go on sending as the endpoint no longer does.
                (Err(Failure::Refused(cause)), Some(webhook)) => {
                    transfer.hold(webhook).await.and_then(|advice| Err(Failure::Refused(format!("{cause}{advice}"))))
                }
                (outcome, _) => outcome,
            };
            transfer.entry.settle(outcome)?;
        }
        Ok(())
    }
}

pub(super) fn path_of(webhook: &Value) -> String {
    format!("v1/webhooks/{}", text(&webhook["id"]))
}

fn is_disabled_by_hand(webhook: &Value) -> bool {
    webhook["status"] == "disabled" && webhook["status_reason"] == "manual"
}

async fn retire(hookstep: &Client, webhook: &Value, entry: &Entry<'_>) -> Result {
    if !is_disabled_by_hand(webhook) || !webhook["uid"].is_null() {
        hookstep.change(Method::POST, &format!("{}/disable", path_of(webhook)), &json!({})).await?;
        hookstep.change(Method::PATCH, &path_of(webhook), &json!({"uid": null})).await?;
        entry.changed(&["disabled, since Svix no longer has it".into()]);
    }
    Ok(())
}

/// Svix keeps sets, which come in any order.
fn sorted(list: &Value) -> Vec<&str> {
    let mut all = Vec::from_iter(names(list));
    all.sort_unstable();
    all
}

impl Transfer<'_> {
    async fn run(&self, present: Option<&Value>) -> Result {
        let endpoint = self.endpoint;
        let (url, login) = split_login(endpoint["url"].as_str().unwrap_or_default());
        url.parse::<Destination>().map_err(|cause| Failure::Refused(format!("its URL {cause}")))?;
        let types =
            [&endpoint["eventTypes"], &endpoint["filterTypes"]].map(sorted).into_iter().find(|types| !types.is_empty());
        let wanted = json!({
            "url": url,
            "events": types.unwrap_or(vec!["*"]),
            "channels": sorted(&endpoint["channels"]),
            "uid": endpoint["uid"],
            "description": endpoint["description"].as_str().filter(|text| !text.is_empty()),
            "metadata": metadata_of(endpoint),
            "rate_limit": rate_of(endpoint),
        });
        let credentials = Credentials::read(self, login).await?;
        let (lacks, advice) = match present {
            None => {
                let lacks = credentials.lacking(None);
                let is_held = self.create(wanted, &credentials, !lacks.is_empty()).await?;
                (lacks, if is_held { HELD } else { "" })
            }
            Some(webhook) => {
                self.update(webhook, &wanted, &credentials).await?;
                // Read again, since a login does not follow its URL to another receiver.
                let lacks = credentials.lacking(Some(&self.hookstep.get(&path_of(webhook)).await?));
                let advice = if lacks.is_empty() { "" } else { self.hold(webhook).await? };
                (lacks, advice)
            }
        };
        if !lacks.is_empty() {
            self.entry.left_out(format!("{}{advice}", lacks.join(", and ")));
        }
        Ok(())
    }

    /// Pauses a webhook that would send wrongly, unless it is disabled. Returns what to say of that.
    async fn hold(&self, webhook: &Value) -> Result<&'static str> {
        let path = path_of(webhook);
        if self.hookstep.get(&path).await?["status"] == "disabled" {
            return Ok("");
        }
        self.hookstep.change(Method::POST, &format!("{path}/pause"), &json!({})).await.map(|_| HELD)
    }

    /// Returns whether it is paused.
    async fn create(&self, wanted: Value, credentials: &Credentials, is_lacking: bool) -> Result<bool> {
        let status = match (self.endpoint["disabled"] == true, is_lacking) {
            (true, _) => "disabled",
            (false, true) => "paused",
            (false, false) => "active",
        };
        let own = json!({"svix_id": self.endpoint["id"], "status": status});
        let parts = [svix_starting_values(&self.import.header_prefix), wanted, credentials.members(), own];
        let members =
            parts.iter().filter_map(Value::as_object).flatten().map(|(name, value)| (name.clone(), value.clone()));
        self.hookstep.change(Method::POST, "v1/webhooks", &members.collect()).await?;
        self.entry.made(status);
        Ok(status == "paused")
    }

    /// A pause is never ended, since only an admin knows what it waits for.
    async fn update(&self, webhook: &Value, wanted: &Value, credentials: &Credentials) -> Result {
        let (mut changes, path) = (differences(wanted, webhook), path_of(webhook));
        let mut changed = Vec::from_iter(changes.keys().cloned());
        // First, so that no refusal below leaves it undone.
        let is_disabled = self.endpoint["disabled"] == true;
        if is_disabled != is_disabled_by_hand(webhook) {
            let step = if is_disabled { "disable" } else { "resume" };
            self.hookstep.change(Method::POST, &format!("{path}/{step}"), &json!({})).await?;
            changed.push("status".into());
        }
        // Only Svix's API takes the stored headers along to another host.
        if self.import.reads_back && changes.remove("url").is_some() {
            self.hookstep.change(Method::PATCH, &self.path, &json!({"url": self.endpoint["url"]})).await?;
        }
        if !changes.is_empty() {
            self.hookstep.change(Method::PATCH, &path, &changes.into()).await?;
        }
        changed.extend(credentials.update(self, webhook).await?);
        self.entry.changed(&changed);
        Ok(())
    }
}

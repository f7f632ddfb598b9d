//! Event types, which become entries of the catalog with schemas that are not enforced.

use super::Import;
use super::client::{Failure, Result, escaped};
use super::report::{Entry, Kind, differences};
use hookstep_core::event::EventType;
use hookstep_store::Notes;
use reqwest::Method;
use serde_json::{Value, json};

impl Import {
    pub(super) async fn event_types(&self) -> Result {
        let types = self.svix.list("api/v1/event-type?limit=250&include_archived=true&with_content=true").await?;
        let catalog = self.hookstep.list("v1/event-types?limit=250").await?;
        self.begin(types.len(), "event types");
        for r#type in self.progress.wrap_iter(types.iter()) {
            let entry = self.report.about(Kind::EventType, &[&r#type["name"]]);
            let present = catalog.iter().find(|present| present["type"] == r#type["name"]);
            entry.settle(self.event_type(r#type, present, &entry).await)?;
        }
        Ok(())
    }

    async fn event_type(&self, r#type: &Value, present: Option<&Value>, entry: &Entry<'_>) -> Result {
        let name = r#type["name"].as_str().unwrap_or_default().parse().and_then(EventType::publishable);
        name.map_err(|cause| Failure::Refused(cause.0))?;
        let one_flag = Vec::from_iter(r#type["featureFlag"].as_str());
        let notes = json!({
            "archived": r#type["archived"] == true,
            "deprecated": r#type["deprecated"] == true,
            "group": r#type["groupName"],
            "feature_flags": r#type["featureFlags"].as_array().map_or(json!(one_flag), |flags| json!(flags)),
            "schema_versions": r#type["schemas"],
        });
        let typed: Notes =
            serde_json::from_str(&notes.to_string()).map_err(|error| Failure::Refused(error.to_string()))?;
        let mut wanted = json!({
            "description": r#type["description"].as_str().filter(|text| !text.is_empty()),
            "example": typed.example(0),
            "hidden": typed.is_withheld(),
            "notes": notes,
        });
        let changed =
            present.map(|present| Vec::from_iter(differences(&wanted, present).into_iter().map(|(name, _)| name)));
        if changed.as_ref().is_none_or(|members| !members.is_empty()) {
            // One that was added here to be enforced stays.
            wanted["schema"] = present.map(|present| present["schema"].clone()).unwrap_or_default();
            self.hookstep.change(Method::PUT, &format!("v1/event-types/{}", escaped(&r#type["name"])), &wanted).await?;
        }
        changed.map_or_else(|| entry.made(""), |members| entry.changed(&members));
        Ok(())
    }
}

//! `/console`, which leads to the right first page for the key.

use crate::console::frame::{Frame, Section};
use crate::console::{Result, Routes, form::Faults, form::send_back, params::Query, public, show, visitor::Visitor};
use crate::ops::{Error, OrgChoice};
use askama::Template;
use axum::response::{IntoResponse, Redirect};
use axum::routing::get;
use hookstep_core::{access::Permission, id::OrgRef};
use hookstep_store::Error as StoreError;
use serde::Deserialize;

pub(super) fn routes() -> Routes {
    let to_console = get(async || Redirect::to(&public("/console")));
    Routes::new().route("/", to_console.clone()).route("/console/", to_console).route("/console", get(home))
}

#[derive(Deserialize)]
struct Choice {
    org: Option<String>,
}

/// For a key that serves every organisation, and may not list them.
#[derive(Template)]
#[template(path = "choose_org.html")]
struct ChooseOrg {
    frame: Frame,
    typed: String,
    faults: Faults,
}

async fn home(visitor: Visitor, Query(Choice { org: typed }): Query<Choice>) -> Result {
    let mut faults = Faults::default();
    let chosen = match typed.as_ref().map(|text| faults.check("org", text.trim().parse::<OrgRef>())) {
        Some(Some(name)) => {
            let found = async { visitor.caller.clone().choose(OrgChoice::One(Some(name)))?.org_if_clear().await };
            match found.await {
                Err(Error::Store(cause @ (StoreError::UnknownOrg(_) | StoreError::Invalid(_)))) => {
                    faults.check("org", Err(cause))
                }
                found => found?,
            }
        }
        Some(None) => None,
        None => visitor.org.clone(),
    };
    if let Some(org) = chosen {
        return Ok(Redirect::to(&public(format_args!("/console/orgs/{}/webhooks", org.id.0))).into_response());
    }
    if visitor.caller.may(Permission::ManageOrgs) {
        return Ok(Redirect::to(&public("/console/orgs")).into_response());
    }
    let page = ChooseOrg { frame: visitor.frame(Section::Orgs).await?, typed: typed.unwrap_or_default(), faults };
    if page.faults.is_empty() { show(page) } else { send_back(page) }
}

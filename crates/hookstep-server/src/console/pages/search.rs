//! What the search box of every page finds.

use crate::console::frame::{Frame, Section};
use crate::console::public;
use crate::console::words::{AboutTime, AboutWebhook};
use crate::console::{Result, Routes, params::Query, show, visitor::Visitor};
use crate::ops::Finds;
use askama::Template;
use axum::response::{IntoResponse, Redirect};
use axum::routing::get;
use hookstep_core::{event::Object, text::Text};
use serde::Deserialize;

pub(super) fn routes() -> Routes {
    super::with_or_without_org([("search", get(search))])
}

#[derive(Deserialize)]
struct Asked {
    #[serde(default)]
    q: String,
}

#[derive(Template)]
#[template(path = "search.html")]
struct Results {
    frame: Frame,
    text: String,
    finds: Finds,
}

/// The query of a feed that shows only one object.
fn about(object: &Object) -> String {
    serde_html_form::to_string([("object", &object.id)]).unwrap_or_default()
}

async fn search(visitor: Visitor, Query(Asked { q }): Query<Asked>) -> Result {
    // As it is copied out of JSON or a log.
    let text = q.trim().trim_matches('"').to_owned();
    let finds = match Text::<1, 2048>::try_from(text.clone()) {
        Ok(_) => visitor.caller.search(&text).await?,
        Err(_) => Finds::default(),
    };
    let named = match (&finds.events[..], &finds.webhooks[..]) {
        ([(org, event)], []) if event.id.to_string() == text => {
            public(format_args!("/console/orgs/{}/events/{text}", org.id.0))
        }
        ([], [webhook]) if webhook.id.to_string() == text => webhook.path(),
        _ => return show(Results { frame: visitor.frame(Section::Search).await?, text, finds }),
    };
    Ok(Redirect::to(&named).into_response())
}

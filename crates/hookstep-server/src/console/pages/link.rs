//! Making a link that signs a customer in to their own organisation.

use crate::console::confirm::Answer;
use crate::console::failure::Failure;
use crate::console::frame::{Frame, Section};
use crate::console::visitor::Visitor;
use crate::console::words::AboutTime;
use crate::console::{Result, Routes, show};
use crate::ops::LinkRequest;
use askama::Template;
use axum::{http::StatusCode, routing::get};
use hookstep_store::ConsoleLink;

pub(super) fn routes() -> Routes {
    Routes::new().route("/console/orgs/{org}/link", get(make).post(make))
}

#[derive(Template)]
#[template(path = "link.html")]
struct Make {
    frame: Frame,
    link: Option<ConsoleLink>,
}

async fn make(visitor: Visitor, answer: Answer) -> Result {
    // A customer could otherwise renew their own sign-in for ever.
    if !visitor.caller.serves_all_orgs() {
        return Err(Failure::new(StatusCode::FORBIDDEN, "This needs a key for all organisations."));
    }
    let (frame, links) = (visitor.frame(Section::Webhooks).await?, visitor.caller.links().await?);
    // Or staff could act under no name, by way of a link of their own making.
    let actor = frame.portal.actor.as_ref().and_then(|maker| format!("a link made by {maker:.200}").try_into().ok());
    let link = if answer.is_given() {
        Some(links.create(LinkRequest { actor, ..LinkRequest::default() }, None).await?)
    } else {
        None
    };
    show(Make { frame, link })
}

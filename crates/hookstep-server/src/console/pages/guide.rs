//! How a customer's receiver verifies what it is sent.

use crate::console::frame::{Frame, Section};
use crate::console::{Result, Routes, show, visitor::Visitor};
use askama::Template;
use axum::routing::get;

pub(super) fn routes() -> Routes {
    super::with_or_without_org([("guide", get(guide))])
}

#[derive(Template)]
#[template(path = "guide.html")]
struct Guide {
    frame: Frame,
}

async fn guide(visitor: Visitor) -> Result {
    show(Guide { frame: visitor.frame(Section::Guide).await? })
}

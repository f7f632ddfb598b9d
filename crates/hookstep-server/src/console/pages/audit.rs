//! The audit log, of one organisation or of all.

use crate::console::frame::{Frame, Section};
use crate::console::params::{Pager, Place};
use crate::console::{Result, Routes, show, visitor::Visitor, words::AboutTime};
use askama::Template;
use axum::routing::get;
use hookstep_store::AuditEntry;

pub(super) fn routes() -> Routes {
    super::with_or_without_org([("audit", get(list))])
}

#[derive(Template)]
#[template(path = "audit.html")]
struct List {
    frame: Frame,
    spans_orgs: bool,
    entries: Vec<AuditEntry>,
    pager: Pager,
}

async fn list(visitor: Visitor, place: Place) -> Result {
    let caller = visitor.widest()?;
    let (page, spans_orgs) = (caller.audit_log(place.paging()).await?, caller.spans_orgs());
    let frame = visitor.frame(if spans_orgs { Section::AllAudits } else { Section::Audit }).await?;
    show(List { frame, spans_orgs, pager: place.pager(&page)?, entries: page.data })
}

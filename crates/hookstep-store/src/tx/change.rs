//! What a commit tells its own server, and the others.

use crate::engine::Engine;
use crate::engine::sql::params;
use crate::error::Result;
use crate::tx::to_json;
use hookstep_core::id::{OrgId, OrgKey, WebhookId, WebhookKey};
use hookstep_core::line::{LineState, Notice};
use hookstep_core::outgoing::Outgoing;
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;

/// Something that a running server must react to.
#[derive(Debug)]
#[expect(clippy::large_enum_variant, reason = "the large one is the commonest")]
pub enum Change {
    /// A line's new state, with the deliveries that joined it.
    Line(LineState, Vec<Outgoing>),
    LineDeleted(WebhookKey),
    /// The organisation's feed has new events.
    Published(OrgKey),
    /// One of Hookstep's own events was published about a webhook.
    Reported(Box<Reported>),
    /// An organisation was made, which ends the time in which another can be implied.
    NewOrg,
    /// An API key, an organisation or a source was changed or removed.
    Access,
    Catalog,
}

/// A notice that was raised, as the log may tell of it.
#[derive(Debug)]
pub struct Reported {
    pub notice: Notice,
    pub webhook: WebhookId,
    pub org: OrgId,
    pub org_name: String,
    /// What the attempt that raised it met. It leaves out an answer's body, which may repeat the payload.
    pub last_error: Option<String>,
    /// How many deliveries expired.
    pub count: Option<i64>,
}

/// What one commit changed, as a row of the change log. Only keys travel; a reader looks up the present state.
#[derive(Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Summary {
    pub lines: BTreeSet<i64>,
    pub feeds: BTreeSet<i64>,
    pub new_org: bool,
    pub access: bool,
    pub catalog: bool,
}

/// Lets other servers, if there can be any, hear of these changes once they are committed.
pub(crate) fn announce(engine: &mut dyn Engine, changes: &[Change]) -> Result<()> {
    if engine.shared().is_none() {
        return Ok(());
    }
    let mut summary = Summary::default();
    for change in changes {
        match change {
            Change::Line(state, _) => _ = summary.lines.insert(state.webhook.0),
            Change::LineDeleted(webhook) => _ = summary.lines.insert(webhook.0),
            Change::Published(org) => _ = summary.feeds.insert(org.0),
            Change::NewOrg => summary.new_org = true,
            Change::Access => summary.access = true,
            Change::Catalog => summary.catalog = true,
            Change::Reported(..) => {}
        }
    }
    if summary == Summary::default() {
        return Ok(());
    }
    engine.defer("INSERT INTO news (changes) VALUES (?1)", &params![to_json(&summary)?.as_bytes()])
}

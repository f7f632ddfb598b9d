//! A webhook's Repair tab: replaying a range of the feed, and skipping many deliveries at once.

use super::feed::utc;
use crate::console::form::{Faults, Form, send_back};
use crate::console::frame::{Confirm, Done, Frame};
use crate::console::words::{AboutNumber, AboutTime, AboutWebhook};
use crate::console::{Result, Routes, on_webhook::OnWebhook, params::Query, show};
use crate::ops::{ReplayRange, SkipThrough};
use askama::Template;
use axum::routing::get;
use hookstep_core::line::{Line, Status};
use hookstep_store::{Replay, Webhook};
use serde::Deserialize;

pub(super) fn routes() -> Routes {
    Routes::new()
        .route("/console/orgs/{org}/webhooks/{webhook}/repair", get(tab).post(replay))
        .route("/console/orgs/{org}/webhooks/{webhook}/skip", get(ask_to_skip).post(skip))
}

/// Of both forms.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Fields {
    created_since: String,
    created_before: String,
    through_sequence: String,
}

impl Fields {
    fn range(&self, faults: &mut Faults) -> Option<ReplayRange> {
        let since = faults.check("created_since", utc(self.created_since.trim()));
        let before = faults.optional("created_before", &self.created_before, |text| utc(&text));
        Some(ReplayRange { created_since: since?, created_before: before? })
    }

    /// A number beyond the line's end is refused, or it would take deliveries that arrive before the confirmation.
    fn last_to_skip(&self, line: &Line) -> Result<i64, String> {
        let (first, last) = (line.head, line.next_position - 1);
        match self.through_sequence.trim().trim_start_matches('#').parse() {
            _ if line.pending == 0 => Err("no delivery is waiting".into()),
            Ok(sequence) if (first..=last).contains(&sequence) => Ok(sequence),
            _ => Err(format!("must be a whole number from {first} to {last}")),
        }
    }
}

#[derive(Template)]
#[template(path = "repair.html")]
struct Repair {
    frame: Frame,
    webhook: Webhook,
    fields: Fields,
    faults: Faults,
}

impl Repair {
    /// By time, since nobody has counted the events ahead.
    fn percent(replay: &Replay) -> u128 {
        let [covered, all] = [replay.reached, replay.created_through].map(|end| end.since(replay.created_since));
        covered.as_micros() * 100 / all.as_micros().max(1)
    }
}

async fn tab(OnWebhook { frame, webhook, .. }: OnWebhook) -> Result {
    show(Repair { frame, webhook, fields: Fields::default(), faults: Faults::default() })
}

async fn replay(OnWebhook { frame, webhooks, webhook, .. }: OnWebhook, Form(fields, claim): Form<Fields>) -> Result {
    let (tab, mut faults) = (format!("{}/repair", webhook.path()), Faults::default());
    if let Some(range) = fields.range(&mut faults) {
        match webhooks.replay(webhook.id, range, Some(claim)).await {
            Ok(after) if after.replay.is_some() => return Ok(Done::Replaying.at(&tab)),
            Ok(after) if after.state.line.next_position > webhook.state.line.next_position => {
                return Ok(Done::Replayed.at(&tab));
            }
            Ok(_) => faults.add("", "the feed has no event in that range that this webhook asks for"),
            Err(error) => faults.note(error)?,
        }
    }
    send_back(Repair { frame, webhook, fields, faults })
}

async fn ask_to_skip(OnWebhook { frame, webhook, .. }: OnWebhook, Query(fields): Query<Fields>) -> Result {
    let mut faults = Faults::default();
    let Some(last) = faults.check("through_sequence", fields.last_to_skip(&webhook.state.line)) else {
        return send_back(Repair { frame, webhook, fields, faults });
    };
    let consequence = "The receiver will not get these events, and the line moves on without them. \
        You can still replay them while the feed keeps them.";
    show(Confirm {
        frame,
        question: format!("Skip every waiting delivery up to and including #{last}?"),
        subject: webhook.url.clone(),
        consequence: consequence.into(),
        button: "Skip deliveries",
        back: format!("{}/repair", webhook.path()),
    })
}

async fn skip(OnWebhook { frame, webhooks, webhook, .. }: OnWebhook, Query(fields): Query<Fields>) -> Result {
    let mut faults = Faults::default();
    let Some(through_sequence) = faults.check("through_sequence", fields.last_to_skip(&webhook.state.line)) else {
        return send_back(Repair { frame, webhook, fields, faults });
    };
    webhooks.skip_through(webhook.id, SkipThrough { through_sequence }, None).await?;
    Ok(Done::SkippedMany.at(&format!("{}/repair", webhook.path())))
}
